/* Copies keep every bit, and conversions round as C does. */
#include "support/trial.h"

#include <math.h>

static const DLDataType copied[] = {{kDLUInt, 8, 1},     {kDLFloat, 16, 1},   {kDLUInt, 24, 1},
                                    {kDLFloat, 32, 1},   {kDLFloat, 64, 1},   {kDLUInt, 64, 1},
                                    {kDLComplex, 64, 1}, {kDLComplex, 128, 1}};

/* Indices into test_dtypes: every pair but complex to real. */
static const struct {
    int from, to;
} conversions[] = {{0, 1}, {0, 2}, {0, 3}, {1, 0}, {1, 2}, {1, 3}, {2, 3}, {3, 2}};

START_TEST(copy_keeps_every_bit_at_any_element_width) {
    test_sessions sessions = test_sessions_new(TEST_EACH_BUDGET);
    for (int round = 0; round < test_rounds(60); round++) {
        test_problem problem = test_draw_copy(copied[_i], copied[_i], test_seed(_i, round));
        test_check_problem(&problem, TEST_RAW_BITS, &sessions);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(copy_converts_in_any_layout) {
    test_sessions sessions = test_sessions_new(TEST_EACH_BUDGET);
    for (int round = 0; round < test_rounds(25); round++) {
        test_rng rng = {test_seed(_i, round)};
        test_problem problem = test_draw_copy(test_dtypes[conversions[_i].from],
                                              test_dtypes[conversions[_i].to], rng.state);
        problem.views[TEST_A].conjugate = test_chance(&rng, 50);
        test_data data = test_chance(&rng, 70) ? TEST_INTEGERS : TEST_NONFINITE;
        test_check_problem(&problem, data, &sessions);
    }
    test_sessions_free(&sessions);
}
END_TEST

START_TEST(conversion_rounds_to_nearest_and_keeps_the_sign_of_zero) {
    static const double values[] = {0.1,   -1.0 / 3, 1 + 0x1p-24, 1 + 0x3p-24, 1e300,
                                    1e-42, -1e-300,  -0.0,        -INFINITY};
    enum { LENGTH = 5 * COUNT(values) };
    DLDataType to = test_dtypes[conversions[_i].to];
    test_tensor *x = test_tensor_new(test_dtypes[conversions[_i].from], "i", INTS(LENGTH), NULL);
    test_tensor *y = test_tensor_new(to, "i", INTS(LENGTH), NULL);
    test_tensor *expected = test_tensor_new(to, "i", INTS(LENGTH), NULL);
    for (int i = 0; i < LENGTH; i++) {
        test_set(x, i, (tenon_scalar){values[i % COUNT(values)], values[i / 5]});
        test_set(expected, i, test_get(x, i));
    }
    test_sessions sessions = test_sessions_new(TEST_EACH_ISA);
    for (int i = 0; i < sessions.count; i++) {
        test_fill(y, NAN, 0);
        ASSERT_OK(tenon_copy(sessions.at[i], &x->operand, &y->operand, NULL));
        ck_assert_mem_eq(y->span, expected->span, y->span_bytes);
    }
    test_sessions_free(&sessions);
    test_tensor_free(x);
    test_tensor_free(y);
    test_tensor_free(expected);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("copy");
    test_add_seeded(suite, copy_keeps_every_bit_at_any_element_width, COUNT(copied));
    test_add_seeded(suite, copy_converts_in_any_layout, COUNT(conversions));
    TCase *tcase = tcase_create("rounding");
    tcase_add_loop_test(tcase, conversion_rounds_to_nearest_and_keeps_the_sign_of_zero, 0,
                        COUNT(conversions));
    suite_add_tcase(suite, tcase);
    return suite;
}
