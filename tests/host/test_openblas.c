/* OpenBLAS as a guest, below the engines. */
#include "kernels/openblas.h"
#include "threads/process.h"

#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <stdatomic.h>

/* Big enough that OpenBLAS would use threads if it were let. */
enum { N = 160 };

static bool multiplies(void *unused) {
    (void)unused;
    double *a = test_allocate(2, sizeof(double[N][N]));
    double *c = a + (ptrdiff_t)N * N;
    for (int i = 0; i < N * N; i++)
        a[i] = 2;
    tn_openblas_gemm(&(tn_gemm){TN_F64, TN_BLAS_PLAIN, TN_BLAS_PLAIN, N, N, N, N, N, N, a, a, c});
    bool right = true;
    for (int i = 0; i < N * N; i++)
        right &= c[i] == 4 * N;
    free(a);
    return right;
}

enum { PITCH = 5 };

/* Element (i, j) of op(X), for a column-major X. */
static double complex entry(const test_tensor *x, tn_blas_op op, int i, int j) {
    const tenon_scalar z = test_get(x, op == TN_BLAS_PLAIN ? i + j * PITCH : j + i * PITCH);
    return z.re + (op == TN_BLAS_ADJOINT ? -z.im : z.im) * I;
}

/* The extents differ, and so do all elements, so any mix-up shows. */
START_TEST(each_dtype_and_op_overwrites_c_with_the_product) {
    enum { ROWS = 2, COLUMNS = 3, TERMS = 4 };
    const tn_blas_op op_a = _i % 3, op_b = _i / 3 % 3;
    test_tensor *x[3];
    for (int i = 0; i < 3; i++) {
        x[i] = test_tensor_new(test_dtypes[_i / 9], "ji", INTS(PITCH, PITCH), NULL);
        for (int at = 0; at < PITCH * PITCH; at++)
            test_set(x[i], at, i < 2 ? (tenon_scalar){at + 30 * i, at * at % 11 + i} : REAL(NAN));
    }
    ck_assert(tn_openblas_open());
    tn_openblas_gemm(&(tn_gemm){_i / 9, op_a, op_b, ROWS, COLUMNS, TERMS, PITCH, PITCH, PITCH,
                                x[0]->span, x[1]->span, x[2]->span});
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        double complex sum = 0;
        for (int k = 0; k < TERMS; k++)
            sum += entry(x[0], op_a, at % ROWS, k) * entry(x[1], op_b, k, at / ROWS);
        ck_assert(entry(x[2], TN_BLAS_PLAIN, at % ROWS, at / ROWS) == sum);
    }
    for (int i = 0; i < 3; i++)
        test_tensor_free(x[i]);
}
END_TEST

START_TEST(a_product_starts_no_thread_and_keeps_the_openmp_count) {
    const long before = thread_count();
    omp_set_num_threads(3);
    ck_assert_ptr_null(tn_openblas_core());
    ck_assert(tn_openblas_open());
    ck_assert_ptr_nonnull(tn_openblas_core());
    const long opened = thread_count();
    ck_assert(multiplies(NULL));
    ck_assert_int_eq(omp_get_max_threads(), 3);
    ck_assert_int_eq(thread_count(), opened);
    /* Only a pthreads build, the last resort, starts threads as it loads. */
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    int (*get_build)(void) =
        library ? (int (*)(void))dlsym(library, "openblas_get_parallel") : NULL;
    if (!get_build || get_build() != 1)
        ck_assert_int_eq(opened, before);
}
END_TEST

static atomic_int wrong;

static void *multiply_some(void *unused) {
    for (int i = 0; i < 4; i++)
        wrong += !multiplies(NULL);
    return unused;
}

START_TEST(the_hosts_own_openblas_keeps_its_thread_count) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | (_i ? RTLD_GLOBAL : RTLD_LOCAL));
    ck_assert_ptr_nonnull(library);
    int (*get_threads)(void) = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    ((void (*)(int))dlsym(library, "openblas_set_num_threads"))(3);
    const int before = get_threads();
    ck_assert(tn_openblas_open());
    ck_assert(multiplies(NULL));
    on_threads(8, multiply_some, NULL);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(get_threads(), before);
}
END_TEST

START_TEST(a_child_can_multiply_after_a_fork_amid_products) {
    ck_assert(tn_openblas_open());
    pthread_t threads[40];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, multiply_some, NULL), 0);
    assert_in_child(multiplies, NULL);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(it_stays_closed_under_an_address_space_limit) {
    limit_address_space((rlim_t)100 << 20);
    ck_assert(!tn_openblas_open());
    ck_assert_ptr_null(tn_openblas_core());
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("openblas");
    tcase_add_loop_test(tests, each_dtype_and_op_overwrites_c_with_the_product, 0,
                        9 * TN_FLOATING_COMPUTE_TYPES);
    tcase_add_test(tests, a_product_starts_no_thread_and_keeps_the_openmp_count);
    tcase_add_loop_test(tests, the_hosts_own_openblas_keeps_its_thread_count, 0, 2);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(tests, a_child_can_multiply_after_a_fork_amid_products);
    tcase_add_test(tests, it_stays_closed_under_an_address_space_limit);
    Suite *suite = suite_create("openblas");
    suite_add_tcase(suite, tests);
    return suite;
}
