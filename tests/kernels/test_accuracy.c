/* Long float32 sums stay accurate in every engine. Equal terms are the hard case, since their
 * rounding errors all lean the same way. */
#include "support/product.h"

#include <math.h>

static const struct {
    const char *equation;
    int64_t extents[4];
} sums[] = {
    {"k,k->", {1 << 23}},
    {"k->", {1 << 23}},
    {"kl,lk->", {2049, 2047}},
    {"klm,mk->", {1 << 20, 2, 3}},
    {"ik,k->i", {3, 1 << 21}},
    {"ki,k->i", {1 << 19, 17}},
    {"ki->i", {1 << 21, 3}},
    {"kb,kb->b", {1 << 19, 9}},
    {"ik,jk->ij", {3, 1 << 21, 2}},
    {"ik,kj->ij", {48, 1 << 16, 8}},
    {"ki,kj->ij", {1 << 19, 17, 7}},
    {"ki,kj->ij", {1 << 16, 64, 64}},
};

START_TEST(long_sums_have_a_relative_error_under_1e_5) {
    test_product p = test_product_new(FLOAT32, sums[_i].equation, sums[_i].extents);
    double terms = 1;
    for (int i = 0; sums[_i].extents[i]; i++)
        terms *= (double)sums[_i].extents[i];
    double exact = terms / (double)test_count(p.d) * 0.1F;
    test_fill(p.a, 0.1, 0);
    if (p.b)
        test_fill(p.b, 1, 0);

    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int i = 0; i < sessions.count; i++) {
        tenon_session_info info = test_session_info(sessions.at[i]);
        test_fill(p.d, NAN, 0);
        test_product_run(&p, sessions.at[i], 1, 0);
        for (int64_t j = 0; j < test_count(p.d); j++) {
            double error = fabs(test_get(p.d, j).re / exact - 1);
            ck_assert_msg(error < 1e-5, "%s is off by %.2g with isa %s, engine %s",
                          sums[_i].equation, error, info.isa, info.engine);
        }
    }
    test_sessions_free(&sessions);
    test_product_free(&p);
}
END_TEST

START_TEST(vdot_and_norm_squared_have_a_relative_error_under_1e_5) {
    enum { LENGTH = 1 << 23 };
    const double exact = (double)LENGTH * 0.1F * 0.1F;
    test_tensor *x = test_tensor_new(_i ? COMPLEX64 : FLOAT32, "k", INTS(LENGTH), NULL);
    test_fill(x, 0.1, 0);
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    for (int i = 0; i < sessions.count; i++) {
        tenon_scalar dot = {0};
        double norm = 0;
        ASSERT_OK(tenon_vdot(sessions.at[i], &x->operand, &x->operand, &dot, NULL));
        ASSERT_OK(tenon_norm_squared(sessions.at[i], &x->operand, &norm, NULL));
        ck_assert_double_eq_tol(dot.re, exact, exact * 1e-5);
        ck_assert_double_eq_tol(norm, exact, exact * 1e-5);
    }
    test_sessions_free(&sessions);
    test_tensor_free(x);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("accuracy");
    TCase *tcase = tcase_create("long sums");
    tcase_add_loop_test(tcase, long_sums_have_a_relative_error_under_1e_5, 0, COUNT(sums));
    tcase_add_loop_test(tcase, vdot_and_norm_squared_have_a_relative_error_under_1e_5, 0, 2);
    suite_add_tcase(suite, tcase);
    return suite;
}
