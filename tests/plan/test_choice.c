/* What the planner says it will do: the engine and the flops. */
#include "plan/blocking/search.h"
#include "plan/model/prices.h"
#include "session/plan.h"
#include "support/product.h"

#include <string.h>

typedef struct example {
    const char *engine, *equation;
    int64_t extents[4];
} example;

static void assert_engine(tenon_session *session, const example *e, bool used) {
    for (int i = 0; i < TEST_DTYPES; i++) {
        test_product p = test_product_describe(test_dtypes[i], e->equation, e->extents);
        tenon_plan *plan = test_product_plan(&p, session);
        tenon_plan_info info = test_plan_info(plan);
        ck_assert_msg((strcmp(info.engine, e->engine) == 0) == used, "%s on %s goes to %s: %s",
                      e->equation, test_session_info(session).isa, info.engine, info.description);
        tenon_plan_destroy(plan);
        test_product_free(&p);
    }
}

static void assert_forced_engine(const example *e, bool used) {
    test_sessions defaults = test_sessions_new(TEST_EACH_ISA);
    for (int i = 0; i < defaults.count; i++) {
        tenon_session *session = test_session(2, test_session_info(defaults.at[i]).isa, e->engine);
        assert_engine(session, e, used);
        tenon_session_destroy(session);
    }
    test_sessions_free(&defaults);
}

static const example forced[] = {
    {"map", "ijk->kij", {30, 40, 50}},
    {"map", "ij,ij->ij", {300, 200}},
    {"packed", "ik,kj->ij", {5, 4, 3}},
    {"packed", "ik,kj->ij", {10000, 8, 8}},
    {"packed", "bik,bkj->bij", {50, 16, 16, 16}},
    {"direct", "ik,kj->ij", {10000, 8, 8}},
    {"direct", "ik,kj->ij", {200, 200, 200}},
    {"direct", "bik,bkj->bij", {50, 16, 16, 16}},
    {"stream", "ki,k->i", {300, 500}},
    {"stream", "ikb,kjb->ijb", {3, 3, 1000, 3}},
    {"stream", "i,j->ij", {200, 200}},
    {"reduce", "k,k->", {100000}},
    {"reduce", "ik,k->i", {300, 500}},
    {"reduce", "ik,jk->ij", {200, 200, 200}},
    {"blas", "ik,kj->ij", {5, 4, 3}},
    {"blas", "akb,jk->bja", {20, 30, 40, 50}},
    {"blas", "bik,bkj->bij", {50, 16, 16, 16}},
};

START_TEST(a_forced_engine_is_used_where_it_can_serve) {
    assert_forced_engine(&forced[_i], true);
}
END_TEST

START_TEST(a_forced_engine_gives_way_where_it_cannot_serve) {
    assert_forced_engine(&(example){"map", "ik,kj->ij", {200, 200, 200}}, false);
    assert_forced_engine(&(example){"stream", "ik,kj->ij", {200, 200, 200}}, false);
    assert_forced_engine(&(example){"reduce", "i,j->ij", {200, 200}}, false);
}
END_TEST

START_TEST(plain_shapes_go_to_the_engine_made_for_them) {
    static const example plain[] = {{"map", "i->i", {100000}},
                                    {"map", "ij->ji", {1000, 1000}},
                                    {"reduce", "k,k->", {100000}},
                                    {"packed", "ki,kj->ij", {2048, 2048, 2048}}};
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    for (int i = 0; i < sessions.count; i++) {
        /* On the generic ISA the last one may go to OpenBLAS, if that has kernels for this CPU. */
        bool generic = strcmp(test_session_info(sessions.at[i]).isa, "generic") == 0;
        for (int j = 0; j < COUNT(plain) - generic; j++)
            assert_engine(sessions.at[i], &plain[j], true);
    }
    test_sessions_free(&sessions);
}
END_TEST

/* The planner is asked directly, since it runs no kernel: so any CPU tests each ISA of the build.
 */
START_TEST(only_the_widest_vectors_read_long_rows_of_a_large_product_in_place) {
    enum { SIDE = 2048 };
    static const tn_isa built[] = {
#ifdef __x86_64__
        TN_ISA_AVX512, TN_ISA_AVX2
#else
        TN_ISA_NEON
#endif
    };
    for (int i = 0; i < COUNT(built) * TN_FLOATING_COMPUTE_TYPES; i++) {
        const tn_target target = {.isa = built[i / TN_FLOATING_COMPUTE_TYPES],
                                  .prices = tn_prices_for(built[i / TN_FLOATING_COMPUTE_TYPES])};
        tn_nest nest;
        tn_choice choice;
        tn_nest_start(&nest, i % TN_FLOATING_COMPUTE_TYPES);
        tn_nest_add(&nest, SIDE, SIDE, 0, SIDE);
        tn_nest_add(&nest, SIDE, 0, 1, 1);
        tn_nest_add(&nest, SIDE, 1, SIDE, 0);
        tn_choose_blocking(&nest, false, &target, &choice);
        ck_assert_int_eq(choice.engine,
                         target.isa == TN_ISA_AVX512 ? TN_ENGINE_DIRECT : TN_ENGINE_PACKED);
    }
}
END_TEST

START_TEST(a_product_too_small_for_the_widest_vectors_is_not_packed) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    test_product p = test_product_describe(FLOAT64, "ik,kj->ij", INTS(4, 4, 4));
    for (int i = 0; i < sessions.count; i++) {
        tenon_plan *plan = test_product_plan(&p, sessions.at[i]);
        const tenon_plan_info info = test_plan_info(plan);
        ck_assert_msg(!strstr(info.description, "into a panel"), "on %s: %s",
                      test_session_info(sessions.at[i]).isa, info.description);
        tenon_plan_destroy(plan);
    }
    test_product_free(&p);
    test_sessions_free(&sessions);
}
END_TEST

static const struct {
    const char *equation;
    int64_t extents[4];
    double multiply_adds;
} counted[] = {
    {"ik,kj->ij", {30, 50, 70}, 30 * 50 * 70},
    {"bik,bkj->bij", {11, 3, 5, 7}, 11 * 3 * 5 * 7},
    {"k,k->", {1000}, 1000},
    {"i,j->ij", {30, 50}, 30 * 50},
    {"iik,k->i", {30, 50}, 30 * 50},
    {"ik,kj->ij", {0, 50, 70}, 0},
    {"ik,kj->ij", {30, 0, 70}, 0},
    {"ik,kj->ij", {1 << 14, 1 << 14, 1 << 14}, 0x1p42},
};

START_TEST(a_multiply_add_is_2_flops_if_real_and_8_if_complex) {
    tenon_session *session = test_session(2, NULL, NULL);
    for (int i = 0; i < TEST_DTYPES; i++) {
        test_product p =
            test_product_describe(test_dtypes[i], counted[_i].equation, counted[_i].extents);
        tenon_plan *plan = test_product_plan(&p, session);
        ck_assert_double_eq(test_plan_info(plan).flops,
                            counted[_i].multiply_adds *
                                (test_dtypes[i].code == kDLComplex ? 8 : 2));
        tenon_plan_destroy(plan);
        test_product_free(&p);
    }
    tenon_session_destroy(session);
}
END_TEST

START_TEST(labels_in_one_input_are_summed_before_the_product) {
    enum { SIDE = 200 };
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p =
        test_product_describe(FLOAT64, "ikx,kjy->ij", INTS(SIDE, SIDE, SIDE, SIDE, SIDE));
    tenon_plan *plan = test_product_plan(&p, session);
    ck_assert_double_le(test_plan_info(plan).flops, 3 * 2.0 * SIDE * SIDE * SIDE);
    tenon_plan_destroy(plan);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_splits_of_a_sum_are_about_equally_long) {
    tenon_session *session = test_session(2, NULL, NULL);
    for (int64_t terms = 6000; terms < 40000; terms += 1777) {
        test_product p = test_product_describe(FLOAT64, "ki,kj->ij", INTS(terms, 120, 130));
        tenon_plan *plan = test_product_plan(&p, session);
        const tn_tiled *tiled = plan->usual.schedule.first->tiled;
        const int64_t blocks = tiled->loops[TN_K].blocks;
        ck_assert_int_gt(tiled->splits, 1);
        ck_assert_double_le((double)tn_round_up(blocks, tiled->splits), 1.07 * (double)blocks);
        tenon_plan_destroy(plan);
        test_product_free(&p);
    }
    tenon_session_destroy(session);
}
END_TEST

START_TEST(a_large_product_with_much_reuse_is_not_cut_into_pieces) {
    tenon_session *session = test_session(2, NULL, NULL);
    test_product p =
        test_product_describe(FLOAT64, "imae,mbej->ijab", INTS(14, 14, 76, 76, 76, 14));
    tenon_plan *plan = test_product_plan(&p, session);
    ck_assert_ptr_eq(plan->usual.schedule.first, plan->usual.schedule.last);
    tenon_plan_destroy(plan);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("the planner's choices");
    TCase *tcase = tcase_create("plans");
    tcase_add_loop_test(tcase, a_forced_engine_is_used_where_it_can_serve, 0, COUNT(forced));
    tcase_add_test(tcase, a_forced_engine_gives_way_where_it_cannot_serve);
    tcase_add_test(tcase, plain_shapes_go_to_the_engine_made_for_them);
    tcase_add_test(tcase, only_the_widest_vectors_read_long_rows_of_a_large_product_in_place);
    tcase_add_test(tcase, a_product_too_small_for_the_widest_vectors_is_not_packed);
    tcase_add_loop_test(tcase, a_multiply_add_is_2_flops_if_real_and_8_if_complex, 0,
                        COUNT(counted));
    tcase_add_test(tcase, labels_in_one_input_are_summed_before_the_product);
    tcase_add_test(tcase, the_splits_of_a_sum_are_about_equally_long);
    tcase_add_test(tcase, a_large_product_with_much_reuse_is_not_cut_into_pieces);
    suite_add_tcase(suite, tcase);
    return suite;
}
