/* Products whose intermediates leave the range of their dtype, and what a host learns of one that
 * does itself. */
#include "session/fixture.h"
#include "support/executors.h"

#include <fenv.h>
#include <math.h>

enum { N = 100, WATCHED = FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID };

static test_tensor *full(DLDataType dtype, const char *labels, const int64_t *shape, double value) {
    test_tensor *t = keep(test_tensor_new(dtype, labels, shape, NULL));
    test_fill(t, value, 0);
    return t;
}

static void assert_all_near(const test_tensor *t, double expected) {
    for (int64_t i = 0; i < test_count(t); i++)
        if (!(fabs(test_get(t, i).re / expected - 1) < 1e-5))
            ck_abort_msg("element %lld is %g, not %g", (long long)i, test_get(t, i).re, expected);
}

/* Variant `_i` has a dtype, a direction, and a beta. */
enum { VARIANTS = 4 * TEST_DTYPES };

static double extreme(int variant) {
    const double size = test_part_bytes(test_dtypes[variant % TEST_DTYPES]) == 4 ? 1e25 : 1e200;
    return variant / TEST_DTYPES % 2 ? size : 1 / size;
}

static void check_product(int variant, const tenon_einsum_spec *spec, const char *labels,
                          const int64_t *shape, double product) {
    const int beta = variant / TEST_DTYPES / 2;
    test_tensor *out = full(test_dtypes[variant % TEST_DTYPES], labels, shape, product);
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(tenon_einsum(session, REAL(2), spec, REAL(beta), &out->operand, NULL));
    ck_assert_int_eq(fetestexcept(WATCHED), 0);
    assert_all_near(out, (2 + beta) * product);
}

START_TEST(two_extreme_factors_may_meet_first) {
    const DLDataType dtype = test_dtypes[_i % TEST_DTYPES];
    const double x = extreme(_i);
    test_tensor *v = full(dtype, "i", INTS(N), x), *m = full(dtype, "ij", INTS(N, N), 1 / x);
    check_product(_i, SPEC("i,ij,i->j", &v->operand, &m->operand, &v->operand), "j", INTS(N),
                  N * x);
}
END_TEST

START_TEST(so_may_they_in_a_fused_loop) {
    const DLDataType dtype = test_dtypes[_i % TEST_DTYPES];
    const double x = extreme(_i);
    test_tensor *a = full(dtype, "ij", INTS(500, 600), x);
    test_tensor *b = full(dtype, "ij", INTS(500, 600), 1 / x);
    tenon_einsum_spec *spec = SPEC("ij,ij,ij->ij", &a->operand, &a->operand, &b->operand);
    spec->path = (const int32_t[]){0, 1, 0, 1};
    spec->path_steps = 2;
    check_product(_i, spec, "ij", INTS(500, 600), x);
}
END_TEST

START_TEST(or_in_slices) {
    const DLDataType dtype = test_dtypes[_i % TEST_DTYPES];
    const double x = extreme(_i);
    test_tensor *a = full(dtype, "ij", INTS(7, 7), x), *b = full(dtype, "ij", INTS(7, 7), 1 / x);
    tenon_einsum_spec *spec =
        SPEC("ij,jk,kl,lm->im", &a->operand, &a->operand, &b->operand, &b->operand);
    spec->path = (const int32_t[]){0, 1, 0, 1, 0, 1};
    spec->path_steps = 3;
    spec->slices = (const tenon_slice[]){{0, 0, 3}, {1, 1, 2}};
    spec->slice_count = 2;
    check_product(_i, spec, "im", INTS(7, 7), 7 * 7 * 7);
}
END_TEST

START_TEST(a_pair_may_sum_one_factor_first) {
    const DLDataType dtype = test_dtypes[_i];
    const double x = test_part_bytes(dtype) == 4 ? 1e38 : 1e308;
    test_tensor *a = full(dtype, "i", INTS(1000), x), *b = full(dtype, "j", INTS(1000), 1e-20);
    check_product(_i, SPEC("i,j->j", &a->operand, &b->operand), "j", INTS(1000), x * 1e-17);
}
END_TEST

START_TEST(the_output_may_be_a_factor) {
    const DLDataType dtype = test_dtypes[_i % TEST_DTYPES];
    const double x = extreme(_i);
    test_tensor *v = full(dtype, "i", INTS(N), x), *m = full(dtype, "ij", INTS(N, N), 1 / x);
    ASSERT_OK(einsum(SPEC("i,ij,i->ij", &v->operand, &m->operand, &v->operand), m));
    assert_all_near(m, x);
}
END_TEST

START_TEST(underflow_that_does_not_count_is_not_done_again) {
    const DLDataType dtype = test_dtypes[_i];
    test_tensor *v = full(dtype, "i", INTS(N), 3), *m = full(dtype, "ij", INTS(N, N), 2);
    test_tensor *out = full(dtype, "j", INTS(N), 0);
    test_set(v, 5, REAL(extreme(_i)));
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(einsum(SPEC("i,ij,i->j", &v->operand, &m->operand, &v->operand), out));
    ck_assert_int_eq(fetestexcept(WATCHED), FE_UNDERFLOW);
    ASSERT_FILLED(out, (N - 1) * 18, 0);
    ck_assert_uint_eq(test_session_info(session).plan_misses, 1);
}
END_TEST

/* Only the last rows overflow, which the calling thread does not compute. */
START_TEST(the_caller_gets_the_exceptions_of_all_workers) {
    const tenon_call_options options = {.size = sizeof options, .executor = &test_pthreads};
    const tenon_call_options *chosen = _i ? &options : NULL;
    test_tensor *a = full(FLOAT32, "ik", INTS(600, 600), 1);
    test_tensor *b = full(FLOAT32, "kj", INTS(600, 600), 4);
    test_tensor *d = full(FLOAT32, "ij", INTS(600, 600), 0);
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(multiply(a, b, d, chosen));
    ck_assert_int_eq(fetestexcept(WATCHED), 0);
    test_set(a, 600 * 600 - 1, REAL(3e38));
    ASSERT_OK(multiply(a, b, d, chosen));
    ck_assert_int_eq(fetestexcept(WATCHED), FE_OVERFLOW);
    test_fill(a, 1, 0);
    ASSERT_OK(multiply(a, b, d, chosen));
    ck_assert_int_eq(fetestexcept(WATCHED), FE_OVERFLOW);
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(multiply(a, b, d, chosen));
    ck_assert_int_eq(fetestexcept(WATCHED), 0);
}
END_TEST

START_TEST(a_result_out_of_range_overflows) {
    const DLDataType dtype = test_dtypes[_i];
    test_tensor *v = full(dtype, "i", INTS(N), 1 / extreme(_i));
    test_tensor *out = full(dtype, "", NULL, 0);
    ck_assert_int_eq(feclearexcept(FE_ALL_EXCEPT), 0);
    ASSERT_OK(einsum(SPEC("i,i,i->", &v->operand, &v->operand, &v->operand), out));
    ck_assert(fetestexcept(FE_OVERFLOW) && test_get(out, 0).re == INFINITY);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("range");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, two_extreme_factors_may_meet_first, 0, VARIANTS);
    tcase_add_loop_test(all, so_may_they_in_a_fused_loop, 0, VARIANTS);
    tcase_add_loop_test(all, or_in_slices, 0, VARIANTS);
    tcase_add_loop_test(all, a_pair_may_sum_one_factor_first, 0, TEST_DTYPES);
    tcase_add_loop_test(all, the_output_may_be_a_factor, 0, VARIANTS / 2);
    tcase_add_loop_test(all, underflow_that_does_not_count_is_not_done_again, 0, TEST_DTYPES);
    tcase_add_loop_test(all, the_caller_gets_the_exceptions_of_all_workers, 0, 2);
    tcase_add_loop_test(all, a_result_out_of_range_overflows, 0, TEST_DTYPES);
    return suite;
}
