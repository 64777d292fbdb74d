/* What the blas engine copies, as the pool's counters tell it. */
#include "support/product.h"

enum { M = 96, K = 64, N = 80 };

/* Runs a product of ones, and returns the counters after it. */
static tenon_session_info run(const test_product *p, tenon_session *session) {
    test_fill(p->a, 1, 0);
    test_fill(p->b, 1, 0);
    test_fill(p->d, -1, 0);
    test_product_run(p, session, 1, 0);
    ASSERT_FILLED(p->d, K, 0);
    tenon_session_info info = test_session_info(session);
    ck_assert_ptr_nonnull(info.blas);
    ck_assert_uint_eq(info.bytes_in_use, 0);
    return info;
}

static test_product with_strides_of_a(DLDataType dtype, const int64_t *strides) {
    test_product p = test_product_new(dtype, "ik,kj->ij", INTS(M, K, N));
    test_tensor_free(p.a);
    p.a = test_tensor_new(dtype, "ik", INTS(M, K), strides);
    return p;
}

START_TEST(a_strided_input_is_materialized_once_per_call) {
    tenon_session *session = test_session(2, NULL, "blas");
    test_product p = with_strides_of_a(test_dtypes[_i], INTS(2, 2 * M + 1));
    ck_assert_uint_eq(run(&p, session).materializations, 1);
    ck_assert_uint_eq(run(&p, session).materializations, 2);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_second_call_reuses_the_buffers_of_the_first) {
    tenon_session *session = test_session(2, NULL, "blas");
    test_product p = with_strides_of_a(test_dtypes[_i], INTS(3 * K, -3));
    tenon_session_info first = run(&p, session), second = run(&p, session);
    ck_assert_uint_gt(first.pool_misses, 0);
    ck_assert_uint_eq(first.pool_hits, 0);
    ck_assert_uint_eq(second.pool_misses, first.pool_misses);
    ck_assert_uint_eq(second.pool_hits, first.pool_misses);
    ck_assert_uint_eq(second.bytes_idle, first.bytes_idle);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(compact_matrices_are_never_materialized) {
    static const struct {
        const char *equation;
        int64_t extents[4];
    } products[] = {{"ik,kj->ij", {M, K, N}},          {"ik,kj->ji", {M, K, N}},
                    {"ik,jk->ij", {M, K, N}},          {"ik,jk->ji", {M, K, N}},
                    {"ki,kj->ij", {K, M, N}},          {"ki,kj->ji", {K, M, N}},
                    {"ki,jk->ij", {K, M, N}},          {"ki,jk->ji", {K, M, N}},
                    {"hik,kj->hij", {8, M / 8, K, N}}, {"ikl,klj->ij", {M, 8, K / 8, N}},
                    {"bik,bkj->bij", {3, M, K, N}}};
    tenon_session *session = test_session(2, NULL, "blas");
    for (int i = 0; i < COUNT(products); i++) {
        test_product p =
            test_product_new(test_dtypes[_i], products[i].equation, products[i].extents);
        ck_assert_msg(run(&p, session).materializations == 0, "%s was copied",
                      products[i].equation);
        test_product_free(&p);
    }
    tenon_session_destroy(session);
}
END_TEST

START_TEST(a_matrix_with_padded_columns_is_not_materialized) {
    tenon_session *session = test_session(2, NULL, "blas");
    test_product p = with_strides_of_a(test_dtypes[_i], INTS(1, M + 5));
    ck_assert_uint_eq(run(&p, session).materializations, 0);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("blas engine");
    TCase *tcase = tcase_create("counters");
    tcase_add_loop_test(tcase, a_strided_input_is_materialized_once_per_call, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, the_second_call_reuses_the_buffers_of_the_first, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, compact_matrices_are_never_materialized, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, a_matrix_with_padded_columns_is_not_materialized, 0, TEST_DTYPES);
    suite_add_tcase(suite, tcase);
    return suite;
}
