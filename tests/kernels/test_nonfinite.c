/* The rules for Inf and NaN that random problems do not reach: zeros in the data, odd scalars. */
#include "support/product.h"

#include <math.h>

static const struct {
    const char *equation;
    int64_t extents[3];
} shapes[] = {{"i,i->", {37}},
              {"i,i->i", {37}},
              {"ik,k->i", {37, 19}},
              {"ki,k->i", {19, 37}},
              {"i,j->ij", {37, 19}},
              {"ik,kj->ij", {3, 3, 3}},
              {"ik,kj->ij", {67, 35, 50}}};

/* Fills the operands with `a`, `b` and 5, and expects one value, or NaN, in all of D. */
static void check(DLDataType dtype, double alpha, double a, double b, double beta, double want) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int i = 0; i < COUNT(shapes) * sessions.count; i++) {
        tenon_session *session = sessions.at[i / COUNT(shapes)];
        const char *equation = shapes[i % COUNT(shapes)].equation;
        test_product p = test_product_new(dtype, equation, shapes[i % COUNT(shapes)].extents);
        test_fill(p.a, a, 0);
        test_fill(p.b, b, 0);
        test_fill(p.d, 5, 0);
        test_product_run(&p, session, alpha, beta);
        for (int64_t j = 0; j < test_count(p.d); j++) {
            double got = test_get(p.d, j).re;
            if (isnan(want) ? !isnan(got) : got != want)
                ck_abort_msg("%s gives %g, not %g, with isa %s, engine %s", equation, got, want,
                             test_session_info(session).isa, test_session_info(session).engine);
        }
        test_product_free(&p);
    }
    test_sessions_free(&sessions);
}

START_TEST(a_zero_element_times_inf_is_nan) {
    check(test_dtypes[_i], 1, 0, INFINITY, 0, NAN);
    check(test_dtypes[_i], 1, INFINITY, 0, 1, NAN);
}
END_TEST

START_TEST(a_zero_alpha_times_inf_is_zero) {
    check(test_dtypes[_i], 0, INFINITY, INFINITY, 0, 0);
    check(test_dtypes[_i], -0.0, INFINITY, NAN, 2, 10);
}
END_TEST

START_TEST(a_nan_scalar_propagates) {
    check(test_dtypes[_i], NAN, 1, 1, 0, NAN);
    check(test_dtypes[_i], 1, 1, 1, NAN, NAN);
}
END_TEST

START_TEST(an_empty_sum_is_zero_whatever_alpha_is) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    test_product p = test_product_new(test_dtypes[_i], "ik,kj->ij", INTS(9, 0, 17));
    for (int i = 0; i < sessions.count; i++) {
        test_fill(p.d, 1, 1);
        test_product_run(&p, sessions.at[i], INFINITY, 2);
        ASSERT_FILLED(p.d, 2, 2);
    }
    test_product_free(&p);
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(a_real_scalar_keeps_inf_out_of_the_other_part) {
    enum { LENGTH = 37 };
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    test_product p = test_product_new(_i ? COMPLEX128 : COMPLEX64, "i->i", INTS(LENGTH));
    for (int i = 0; i < sessions.count; i++) {
        for (int j = 0; j < LENGTH; j++) {
            test_set(p.a, j, (tenon_scalar){j % 2 ? INFINITY : 1, 1});
            test_set(p.d, j, (tenon_scalar){1, j % 2 ? 1 : -INFINITY});
        }
        ASSERT_OK(
            tenon_axpby(sessions.at[i], REAL(1), &p.a->operand, REAL(2), &p.d->operand, NULL));
        for (int j = 0; j < LENGTH; j++) {
            ck_assert_double_eq(test_get(p.d, j).re, j % 2 ? INFINITY : 3);
            ck_assert_double_eq(test_get(p.d, j).im, j % 2 ? 3 : -INFINITY);
        }
    }
    test_product_free(&p);
    test_sessions_free(&sessions);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("Inf and NaN");
    TCase *tcase = tcase_create("rules");
    tcase_add_loop_test(tcase, a_zero_element_times_inf_is_nan, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, a_zero_alpha_times_inf_is_zero, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, a_nan_scalar_propagates, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, an_empty_sum_is_zero_whatever_alpha_is, 0, TEST_DTYPES);
    tcase_add_loop_test(tcase, a_real_scalar_keeps_inf_out_of_the_other_part, 0, 2);
    suite_add_tcase(suite, tcase);
    return suite;
}
