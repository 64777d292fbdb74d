/* The machine's caches and family change how work is blocked, but no bit of a result. */
#include "session/plan.h"
#include "support/product.h"
#include "support/trial.h"

/* Those of the second and third are far smaller and larger than any real CPU's. */
static const int64_t l2_bytes[] = {512 << 10, 16 << 10, 4 << 20};

static tenon_session *tuned_session(const char *isa, int which) {
    tenon_session *session = test_session(2, isa, NULL);
    session->settings.target.tuning =
        tn_tuning_for(which ? "" : "AuthenticAMD", 25, l2_bytes[which], 4 * l2_bytes[which]);
    return session;
}

START_TEST(bits_do_not_depend_on_the_tuning) {
    test_sessions defaults = test_sessions_new(TEST_EACH_ISA);
    for (int round = 0; round < test_variant_rounds(_i, 10); round++) {
        const test_problem problem = test_variant_problem(_i, round);
        test_trial *trial = test_trial_new(&problem, TEST_FRACTIONS);
        for (int i = 0; i < defaults.count * COUNT(l2_bytes); i++) {
            tenon_session *session = tuned_session(
                test_session_info(defaults.at[i / COUNT(l2_bytes)]).isa, i % COUNT(l2_bytes));
            test_trial_run(trial, session, NULL);
            if (i % COUNT(l2_bytes) == 0)
                test_trial_expect_output(trial, trial);
            test_trial_verify(trial);
            tenon_session_destroy(session);
        }
        test_trial_free(trial);
    }
    test_sessions_free(&defaults);
}
END_TEST

START_TEST(a_larger_l2_gets_fewer_and_taller_blocks) {
    test_product p = test_product_describe(FLOAT64, "ki,kj->ij", INTS(4096, 4096, 4096));
    int64_t blocks[COUNT(l2_bytes)];
    for (int i = 0; i < COUNT(l2_bytes); i++) {
        tenon_session *session = tuned_session(NULL, i);
        session->settings.target.engine = TN_ENGINE_PACKED;
        tenon_plan *plan = test_product_plan(&p, session);
        blocks[i] = plan->usual.schedule.main->tiled->loops[TN_M].blocks;
        tenon_plan_destroy(plan);
        tenon_session_destroy(session);
    }
    ck_assert_int_gt(blocks[1], blocks[0]);
    ck_assert_int_gt(blocks[0], blocks[2]);
    test_product_free(&p);
}
END_TEST

START_TEST(a_family_has_its_own_row_and_any_other_the_last) {
    const int64_t l2 = l2_bytes[0], l3 = 32 << 20;
    const int64_t unknown = tn_tuning_for("", 0, l2, l3).nontemporal_bytes;
    ck_assert_int_ne(tn_tuning_for("AuthenticAMD", 25, l2, l3).nontemporal_bytes, unknown);
    ck_assert_int_eq(tn_tuning_for("AuthenticAMD", 1, l2, l3).nontemporal_bytes, unknown);
    ck_assert_int_ne(tn_tuning_for("AuthenticAMD", 25, 2 * l2, l3).streams,
                     tn_tuning_for("AuthenticAMD", 25, l2, l3).streams);
    ck_assert_int_eq(tn_tuning_for("GenuineIntel", 25, l2, l3).nontemporal_bytes, unknown);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("tuning");
    test_add_seeded(suite, bits_do_not_depend_on_the_tuning, TEST_VARIANTS);
    TCase *tcase = tcase_create("table");
    tcase_add_test(tcase, a_larger_l2_gets_fewer_and_taller_blocks);
    tcase_add_test(tcase, a_family_has_its_own_row_and_any_other_the_last);
    suite_add_tcase(suite, tcase);
    return suite;
}
