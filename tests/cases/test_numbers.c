/* Values and long sums that have broken other tensor libraries. */
#include "cases/fixture.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONG_SUM = 1 << 29 };

static void assert_sums_of_tenths(double terms) {
    test_product_run(&p, session, 1, 0);
    for (int64_t i = 0; i < test_count(p.d); i++)
        ck_assert_double_eq_tol(test_get(p.d, i).re, terms / 10, terms / 10 * 1e-5);
}

/* A vector of LONG_SUM equal values. With stride 1, its 2 GiB are one small file mapped many times
 * over. */
static test_tensor *long_vector(double value, int64_t stride) {
    enum { BLOCK = 1 << 20 };
    test_tensor *t = test_tensor_new(FLOAT32, "i", INTS(LONG_SUM), INTS(stride));
    if (stride) {
        int file = memfd_create("block", 0);
        ck_assert(file >= 0 && ftruncate(file, BLOCK * sizeof(float)) == 0);
        for (int i = 0; i < LONG_SUM; i += BLOCK)
            ck_assert(mmap(test_address(t, i), BLOCK * sizeof(float), PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
        close(file);
    }
    for (int i = 0; i < BLOCK; i++)
        test_set(t, i, REAL(value));
    return t;
}

START_TEST(axpby_with_beta_0_ignores_nan_in_y) {
    use_engine(_i);
    p = test_product_new(FLOAT32, "i->i", INTS(1001));
    test_fill(p.a, 1, 1);
    test_fill(p.d, NAN, 0);
    ASSERT_OK(tenon_axpby(session, REAL(3), &p.a->operand, REAL(0), &p.d->operand, NULL));
    ASSERT_FILLED(p.d, 3, 3);
}
END_TEST

static void check_long_dot(int64_t stride) {
    p.a = long_vector(0.1, stride);
    p.b = long_vector(1, stride);
    p.d = test_tensor_new(FLOAT32, "", NULL, NULL);
    assert_sums_of_tenths(LONG_SUM);
}

START_TEST(a_dot_of_2_to_the_29_elements_is_accurate) {
    use_engine(_i);
    check_long_dot(1);
}
END_TEST

START_TEST(a_dot_of_2_to_the_29_broadcast_elements_is_accurate) {
    use_engine(_i);
    check_long_dot(0);
}
END_TEST

START_TEST(a_gram_matrix_over_2_to_the_22_rows_is_accurate) {
    use_engine(_i);
    p = test_product_new(FLOAT32, "ki,kj->ij", INTS(1 << 22, 3, 2));
    test_fill(p.a, 0.1, 0);
    test_fill(p.b, 1, 0);
    assert_sums_of_tenths(1 << 22);
}
END_TEST

/* The outputs come from the pool, as does the scratch of the second product. */
START_TEST(a_second_product_leaves_the_first_result_alone) {
    enum { M = 60, K = 40, N = 50 };
    use_engine(_i);
    DLManagedTensor *results[2];
    p.d = test_tensor_describe(FLOAT64, "ij", INTS(M, N), NULL);
    p.a = test_tensor_new(FLOAT64, "ik", INTS(M, K), INTS(2, 2 * M));
    p.b = test_tensor_new(FLOAT64, "kj", INTS(K, N), NULL);
    test_fill(p.b, 1, 0);
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(tenon_allocate(session, FLOAT64, 2, p.d->shape, (int32_t[]){1, 0}, &results[i]));
        p.d->dl.data = results[i]->dl_tensor.data;
        test_fill(p.a, i + 1, 0);
        test_product_run(&p, session, 1, 0);
    }
    for (int i = 0; i < 2; i++) {
        p.d->dl.data = results[i]->dl_tensor.data;
        ASSERT_FILLED(p.d, K * (i + 1), 0);
        results[i]->deleter(results[i]);
    }
}
END_TEST

Suite *test_suite(void) {
    const TTest *tests[] = {axpby_with_beta_0_ignores_nan_in_y,
                            a_gram_matrix_over_2_to_the_22_rows_is_accurate,
                            a_second_product_leaves_the_first_result_alone};
    const TTest *long_tests[] = {a_dot_of_2_to_the_29_elements_is_accurate,
                                 a_dot_of_2_to_the_29_broadcast_elements_is_accurate};
    Suite *suite = suite_create("numbers");
    add_cases(suite, tests, COUNT(tests), TEST_ENGINES);
    add_cases(suite, long_tests, COUNT(long_tests), 1);
    return suite;
}
