/* Random problems against the naive reference, on every ISA, engine and budget. */
#include "support/trial.h"

static void sweep(int variant, int percent, test_data data, int vary) {
    test_sessions sessions = test_sessions_new(vary);
    for (int round = 0; round < test_variant_rounds(variant, percent); round++) {
        test_problem problem = test_variant_problem(variant, round);
        test_check_problem(&problem, data, &sessions);
    }
    test_sessions_free(&sessions);
}

START_TEST(results_match_the_reference) {
    sweep(_i, 100, TEST_INTEGERS, TEST_EACH_ENGINE | TEST_EACH_BUDGET);
}
END_TEST

/* A family of few problems might otherwise miss an end. */
START_TEST(operands_may_lie_flush_against_a_guard_page_at_either_end) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    test_problem problem = test_variant_problem(_i, 0);
    for (int low = 0; low < 2; low++) {
        for (int i = 0; i < TEST_OPERANDS; i++) {
            problem.views[i].low = low;
            problem.views[i].margin = 0;
        }
        test_check_problem(&problem, TEST_INTEGERS, &sessions);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(inf_and_nan_reach_only_the_elements_that_use_them) {
    sweep(_i, 40, TEST_NONFINITE, TEST_EACH_ENGINE);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("random problems");
    test_add_seeded(suite, results_match_the_reference, TEST_VARIANTS);
    test_add_seeded(suite, operands_may_lie_flush_against_a_guard_page_at_either_end,
                    TEST_VARIANTS);
    test_add_seeded(suite, inf_and_nan_reach_only_the_elements_that_use_them, TEST_VARIANTS);
    return suite;
}
