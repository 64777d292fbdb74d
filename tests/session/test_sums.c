/* Sums of terms from C. tests/python/test_sums.py has the random ones. */
#include "session/fixture.h"

#include <math.h>
#include <string.h>

#define TEXTS(...) ((const char *const[]){__VA_ARGS__})
#define SCALARS(...) ((const tenon_scalar[]){__VA_ARGS__})

static tenon_status add_up(tenon_sum_spec spec, double beta, const test_tensor *out) {
    spec.size = sizeof spec;
    return tenon_einsum_sum(session, &spec, REAL(beta), &out->operand, NULL);
}

START_TEST(a_matrix_is_antisymmetrized_in_place) {
    enum { N = 70 };
    test_tensor *a = filled("ij", INTS(N, N), 0, 1);
    ASSERT_OK(add_up((tenon_sum_spec){.count = 2,
                                      .factors = INTS(1, 1),
                                      .inputs = OPERANDS(&a->operand, &a->operand),
                                      .subscripts = TEXTS("ij->ij", "ji->ij"),
                                      .coefficients = SCALARS({1, 0}, {-1, 0})},
                     0, a));
    for (int64_t i = 0; i < N; i++)
        for (int64_t j = 0; j < N; j++)
            ck_assert_double_eq(test_get(a, i * N + j).re, (double)((i - j) * (N - 1)));
}
END_TEST

START_TEST(labels_serve_in_place_of_subscripts) {
    test_tensor *a = filled("ik", INTS(5, 40), 1, 0), *b = filled("kj", INTS(40, 6), 2, 0);
    test_tensor *c = filled("ij", INTS(5, 6), 0, 1), *d = filled("ij", INTS(5, 6), 10, 0);
    ASSERT_OK(add_up((tenon_sum_spec){.count = 2,
                                      .factors = INTS(2, 1),
                                      .inputs = OPERANDS(&a->operand, &b->operand, &c->operand)},
                     3, d));
    ASSERT_FILLED(d, 80 + 30, 1);
}
END_TEST

/* x/y*z*0.1 - z, with y transposed. Volatile keeps this file's compiler from fusing operations. */
START_TEST(each_operation_rounds_as_one_of_its_own) {
    enum { N = 37 };
    const double special[] = {0.0, -0.0, INFINITY, NAN, 5e-324};
    test_tensor *x = filled("ij", INTS(N, N), -7, 1.0 / 3),
                *y = filled("ji", INTS(N, N), 0.3, 1.0 / 7);
    test_tensor *z = filled("j", INTS(N), 0, -1.0 / 11), *d = filled("ij", INTS(N, N), NAN, 0);
    for (int i = 0; i < COUNT(special) * COUNT(special); i++) {
        test_set(x, i, REAL(special[i % COUNT(special)]));
        test_set(y, (int64_t)i * N, REAL(special[i / COUNT(special)]));
    }
    y->operand.flags = TENON_DIVISOR;
    test_sessions sessions = test_sessions_new(TEST_EACH_BUDGET);
    const tenon_sum_spec spec = {
        sizeof spec, 2,
        INTS(3, 1),  OPERANDS(&x->operand, &y->operand, &z->operand, &z->operand),
        NULL,        SCALARS({0.1, 0}, {-1, 0})};
    for (int s = 0; s < sessions.count; s++) {
        ASSERT_OK(tenon_einsum_sum(sessions.at[s], &spec, REAL(0), &d->operand, NULL));
        for (int64_t i = 0; i < (int64_t)N * N; i++) {
            const double own = test_get(z, i % N).re, found = test_get(d, i).re;
            const volatile double product =
                test_get(x, i).re / test_get(y, i % N * N + i / N).re * own * 0.1;
            const double expected = product - own;
            ck_assert_msg(isnan(expected)
                              ? isnan(found)
                              : found == expected && !signbit(found) == !signbit(expected),
                          "element %d is %a, not %a", (int)i, found, expected);
        }
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(a_divisor_needs_an_elementwise_real_sum) {
    test_tensor *x = filled("ij", INTS(3, 3), 1, 0), *y = filled("j", INTS(3), 1, 0);
    test_tensor *rows = filled("i", INTS(3), 5, 0);
    y->operand.flags = TENON_DIVISOR;
    const tenon_sum_spec spec = {
        .count = 1, .factors = INTS(2), .inputs = OPERANDS(&x->operand, &y->operand)};
    ck_assert_int_ne(add_up(spec, 0, rows), TENON_OK);
    ck_assert_ptr_nonnull(strstr(tenon_last_error(), "divisor"));
    ck_assert_int_ne(multiply(x, y, rows, NULL), TENON_OK);
    ck_assert_ptr_nonnull(strstr(tenon_last_error(), "TENON_DIVISOR"));
    ASSERT_FILLED(rows, 5, 0);
}
END_TEST

START_TEST(a_bad_spec_is_refused_and_nothing_is_written) {
    test_tensor *x = filled("i", INTS(3), 1, 0), *y = filled("i", INTS(4), 1, 0),
                *d = filled("i", INTS(3), 5, 0);
    const tenon_operand *const *inputs = OPERANDS(&x->operand, &y->operand);
    const tenon_status argument = TENON_ERROR_ARGUMENT;
    ASSERT_REFUSED(add_up((tenon_sum_spec){.factors = INTS(1), .inputs = inputs}, 0, d), argument,
                   "the count of terms is 0");
    ASSERT_REFUSED(add_up((tenon_sum_spec){.count = 1, .inputs = inputs}, 0, d), argument,
                   "list of factor counts");
    ASSERT_REFUSED(
        add_up((tenon_sum_spec){.count = 2, .factors = INTS(1, 0), .inputs = inputs}, 0, d),
        argument, "term 1 has 0 inputs");
    ASSERT_REFUSED(
        add_up((tenon_sum_spec){.count = 2, .factors = INTS(1, 1), .inputs = inputs}, 0, d),
        TENON_ERROR_SHAPE, "term 1");
    ASSERT_FILLED(d, 5, 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sums");
    TCase *all = case_with_session(suite);
    tcase_add_test(all, a_matrix_is_antisymmetrized_in_place);
    tcase_add_test(all, labels_serve_in_place_of_subscripts);
    tcase_add_test(all, each_operation_rounds_as_one_of_its_own);
    tcase_add_test(all, a_divisor_needs_an_elementwise_real_sum);
    tcase_add_test(all, a_bad_spec_is_refused_and_nothing_is_written);
    return suite;
}
