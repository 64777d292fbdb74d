/* vdot and norm_squared, on the layouts of random copies. */
#include "support/executors.h"
#include "support/reference.h"
#include "support/report.h"
#include "support/trial.h"

#include <math.h>

typedef struct sums {
    tenon_scalar dot;
    double norm;
} sums;

/* A is x and D is y. Neither is written, so both may be conjugated. */
static test_trial *draw_pair(int variant, int round, test_data data) {
    test_rng rng = {test_seed(variant, round)};
    test_problem problem = test_draw_copy(test_dtypes[variant], test_dtypes[variant], rng.state);
    problem.views[TEST_A].conjugate = test_chance(&rng, 40);
    problem.views[TEST_D].conjugate = test_chance(&rng, 40);
    problem.beta = REAL(1); /* so that y holds numbers */
    return test_trial_new(&problem, data);
}

static tenon_scalar read_element(const test_tensor *t, int64_t element, bool conjugate) {
    tenon_scalar value = test_get(t, element);
    bool flagged = t->operand.flags & TENON_CONJUGATE;
    return (tenon_scalar){value.re, conjugate != flagged ? -value.im : value.im};
}

static sums naive_sums(const test_tensor *x, const test_tensor *y) {
    sums total = {0};
    for (int64_t i = 0, count = test_count(x); i < count; i++) {
        tenon_scalar left = read_element(x, i, true);
        tenon_scalar term = test_multiply(left, read_element(y, i, false));
        total.dot = (tenon_scalar){total.dot.re + term.re, total.dot.im + term.im};
        total.norm += left.re * left.re + left.im * left.im;
    }
    return total;
}

static sums tenon_sums(test_trial *trial, tenon_session *session,
                       const tenon_call_options *options) {
    const tenon_operand *x = test_trial_operand(trial, TEST_A);
    sums total = {{NAN, NAN}, NAN};
    test_trial_reset(trial, session);
    ASSERT_OK(tenon_vdot(session, x, test_trial_operand(trial, TEST_D), &total.dot, options));
    ASSERT_OK(tenon_norm_squared(session, x, &total.norm, options));
    return total;
}

static void assert_equal(sums got, sums want) {
    if (got.dot.re != want.dot.re || got.dot.im != want.dot.im || got.norm != want.norm)
        ck_abort_msg("vdot(A, D) and norm_squared(A) are %.17g%+.17gi and %.17g, "
                     "not %.17g%+.17gi and %.17g%s",
                     got.dot.re, got.dot.im, got.norm, want.dot.re, want.dot.im, want.norm,
                     test_report());
}

START_TEST(sums_match_a_naive_loop) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE | TEST_EACH_BUDGET);
    for (int round = 0; round < test_rounds(25); round++) {
        test_trial *trial = draw_pair(_i, round, TEST_INTEGERS);
        test_trial_reset(trial, sessions.at[0]);
        sums expected = naive_sums(trial->tensors[TEST_A], trial->tensors[TEST_D]);
        for (int i = 0; i < sessions.count; i++)
            assert_equal(tenon_sums(trial, sessions.at[i], NULL), expected);
        test_trial_free(trial);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(sums_have_the_same_bits_at_any_budget) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int round = 0; round < test_rounds(25); round++) {
        test_trial *trial = draw_pair(_i, round, TEST_FRACTIONS);
        const test_problem problem = test_shifted(trial->problem);
        test_trial *moved = test_trial_new(&problem, TEST_FRACTIONS);
        for (int i = 0; i < sessions.count; i++) {
            tenon_session *session = sessions.at[i];
            ASSERT_OK(tenon_session_set_threads(session, 1));
            const sums serial = tenon_sums(trial, session, NULL);
            ASSERT_OK(tenon_session_set_threads(session, test_budgets[(round + i) % TEST_BUDGETS]));
            assert_equal(tenon_sums(trial, session, NULL), serial);
            test_shuffler host;
            test_shuffler_start(&host, problem.seed);
            assert_equal(tenon_sums(moved, session, &host.options), serial);
        }
        test_trial_free(trial);
        test_trial_free(moved);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(sums_of_nothing_are_zero) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_tensor *x = test_tensor_new(test_dtypes[_i], "ij", INTS(3, 0), NULL);
    sums total = {{NAN, NAN}, NAN};
    ASSERT_OK(tenon_vdot(session, &x->operand, &x->operand, &total.dot, NULL));
    ASSERT_OK(tenon_norm_squared(session, &x->operand, &total.norm, NULL));
    assert_equal(total, (sums){0});
    test_tensor_free(x);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_norm_of_an_infinite_element_is_infinite) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    test_tensor *x = test_tensor_new(test_dtypes[_i], "i", INTS(37), NULL);
    test_set(x, 35, REAL(-INFINITY));
    for (int i = 0; i < sessions.count; i++) {
        double norm = 0;
        ASSERT_OK(tenon_norm_squared(sessions.at[i], &x->operand, &norm, NULL));
        ck_assert_double_eq(norm, INFINITY);
    }
    test_tensor_free(x);
    test_sessions_free(&sessions);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("vdot and norm_squared");
    test_add_seeded(suite, sums_match_a_naive_loop, TEST_DTYPES);
    test_add_seeded(suite, sums_have_the_same_bits_at_any_budget, TEST_DTYPES);
    TCase *tcase = tcase_create("edges");
    tcase_add_loop_test(tcase, sums_of_nothing_are_zero, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, the_norm_of_an_infinite_element_is_infinite, 0, TEST_DTYPES);
    suite_add_tcase(suite, tcase);
    return suite;
}
