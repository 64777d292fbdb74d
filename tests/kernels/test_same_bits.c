/* The bits of a result do not depend on the budget, the executor or the alignment of pointers. */
#include "support/executors.h"
#include "support/trial.h"

/* Returns the most tasks that the call asked for at once. */
static uint64_t run_on_shuffler(test_trial *trial, tenon_session *session, int threads) {
    test_shuffler host;
    test_shuffler_start(&host, trial->problem.seed);
    ASSERT_OK(tenon_session_set_threads(session, threads));
    test_trial_run(trial, session, &host.options);
    return host.most_tasks;
}

static void run_at_budget(test_trial *trial, tenon_session *session, int threads) {
    ASSERT_OK(tenon_session_set_threads(session, threads));
    test_trial_run(trial, session, NULL);
}

START_TEST(bits_depend_on_the_problem_alone) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int round = 0; round < test_variant_rounds(_i, 20); round++) {
        test_problem problem = test_variant_problem(_i, round),
                     moved_problem = test_shifted(problem);
        test_trial *trial = test_trial_new(&problem, TEST_FRACTIONS);
        test_trial *moved = test_trial_new(&moved_problem, TEST_FRACTIONS);
        for (int i = 0; i < sessions.count; i++) {
            run_at_budget(trial, sessions.at[i], 1);
            test_trial_expect_output(trial, trial);
            test_trial_expect_output(moved, trial);

            /* Each session meets every budget in each family, by both routes. */
            const int turn = _i + round + i;
            run_at_budget(trial, sessions.at[i], test_budgets[turn % TEST_BUDGETS]);
            test_trial_verify(trial);
            run_on_shuffler(trial, sessions.at[i], test_budgets[(turn + 2) % TEST_BUDGETS]);
            test_trial_verify(trial);
            run_at_budget(moved, sessions.at[i], 1);
            test_trial_verify(moved);
        }
        test_trial_free(trial);
        test_trial_free(moved);
    }
    test_sessions_free(&sessions);
}
END_TEST

static void compare_every_budget(test_trial *trial, tenon_session *session) {
    run_at_budget(trial, session, 1);
    test_trial_expect_output(trial, trial);
    for (int i = 0; i < TEST_BUDGETS; i++) {
        run_on_shuffler(trial, session, test_budgets[i]);
        test_trial_verify(trial);
    }
}

/* Varying the budget proves nothing on a problem too small to be split, so this looks for one that
 * is not. The blas engine splits few. */
START_TEST(each_family_has_a_problem_that_is_split_and_keeps_its_bits) {
    enum { ROUNDS = 400 };
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int i = 0; i < sessions.count; i++) {
        uint64_t tasks = 0;
        for (int round = 0; round < ROUNDS && tasks < 2; round++) {
            test_problem problem = test_draw_problem((test_family)_i, COMPLEX128, (uint64_t)round);
            test_trial *trial = test_trial_new(&problem, TEST_FRACTIONS);
            tasks = run_on_shuffler(trial, sessions.at[i], 2);
            if (tasks >= 2)
                compare_every_budget(trial, sessions.at[i]);
            test_trial_free(trial);
        }
        tenon_session_info info = test_session_info(sessions.at[i]);
        ck_assert_msg(tasks >= 2, "nothing was split with isa %s, engine %s", info.isa,
                      info.engine);
    }
    test_sessions_free(&sessions);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("same bits");
    test_add_seeded(suite, bits_depend_on_the_problem_alone, TEST_VARIANTS);
    TCase *tcase = tcase_create("coverage");
    tcase_add_loop_test(tcase, each_family_has_a_problem_that_is_split_and_keeps_its_bits,
                        TEST_TINY + 1, TEST_FAMILIES);
    suite_add_tcase(suite, tcase);
    return suite;
}
