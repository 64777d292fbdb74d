/* The TAPP adapter under a shortage. Its session lasts, so leaks are left to AddressSanitizer. */
#include "faults/shortage.h"
#include "support/support.h"
#include "tapp.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 5000 };
static float a[LENGTH], d[LENGTH];

/* D = A*A + D, computed in double precision: every operand is converted. */
static TAPP_error square_and_add(void) {
    const int64_t *i = INTS('i');
    const float one = 1;
    TAPP_tensor_info info = 0;
    TAPP_tensor_product plan = 0;
    TAPP_error error = TAPP_create_tensor_info(&info, TAPP_F32, 1, INTS(LENGTH), INTS(1));
    if (!error)
        error = TAPP_create_tensor_product(&plan, 0, 0, info, i, 0, info, i, 0, info, i, 0, info, i,
                                           TAPP_F64F64_ACCUM_F64);
    if (!error)
        error = TAPP_execute_product(plan, 0, NULL, &one, a, a, &one, d, d);
    TAPP_destroy_tensor_product(plan);
    TAPP_destroy_tensor_info(info);
    return error;
}

static void assert_d(float value) {
    int wrong = 0;
    for (int i = 0; i < LENGTH; i++)
        wrong += d[i] != value;
    ck_assert_int_eq(wrong, 0);
}

enum { MOST_REQUESTS = 100 };

/* A process for each request, so that the session is made under the shortage too. */
START_TEST(any_request_may_fail_once_or_from_then_on) {
    const int request = _i / 2;
    for (int i = 0; i < LENGTH; i++) {
        a[i] = 3;
        d[i] = 1;
    }
    shortage_begin(request, _i % 2);
    const TAPP_error error = square_and_add();
    const bool refused = shortage_end();
    ck_assert(request > 0 || error);
    ck_assert(request < MOST_REQUESTS - 1 || !refused);
    if (error) {
        char message[600];
        TAPP_explain_error(error, sizeof message, message);
        ck_assert_msg(error == 100 + TENON_ERROR_MEMORY && strstr(message, "memory"), "%s",
                      message);
        assert_d(1);
        ck_assert_int_eq(square_and_add(), 0);
    }
    assert_d(10);
}
END_TEST

enum { SIDE = 200, ENTRIES = 3 };
typedef float matrix[SIDE * SIDE];

static TAPP_tensor_product matrix_product(void) {
    TAPP_tensor_info info = 0;
    TAPP_tensor_product plan = 0;
    ck_assert_int_eq(TAPP_create_tensor_info(&info, TAPP_F32, 2, INTS(SIDE, SIDE), INTS(SIDE, 1)),
                     0);
    const int64_t *ij = INTS('i', 'j');
    ck_assert_int_eq(TAPP_create_tensor_product(&plan, 0, 0, info, INTS('i', 'k'), 0, info,
                                                INTS('k', 'j'), 0, info, ij, 0, info, ij,
                                                TAPP_DEFAULT_PREC),
                     0);
    TAPP_destroy_tensor_info(info);
    return plan;
}

/* Squares a matrix of ones into each output. The last entry's factors are its output, and so need
 * copies. Returns how many outputs are done, or -1 if the result does not tell the same. */
static int square_thrice(TAPP_tensor_product plan, matrix m[ENTRIES + 1]) {
    const float one = 1, zero = 0;
    for (int i = 0; i < (ENTRIES + 1) * SIDE * SIDE; i++)
        m[i / (SIDE * SIDE)][i % (SIDE * SIDE)] = 1;
    const void *factors[ENTRIES] = {m[ENTRIES], m[ENTRIES], m[2]};
    const TAPP_error error = TAPP_execute_batched_product(
        plan, 0, NULL, ENTRIES, &one, factors, factors, &zero, NULL, (void *[]){m[0], m[1], m[2]});
    const int done = (m[0][0] == SIDE) + (m[1][0] == SIDE) + (m[2][0] == SIDE);
    return done == (error ? 0 : ENTRIES) ? done : -1;
}

enum { BATCH_REQUESTS = 30 };

START_TEST(a_batch_is_done_whole_or_not_at_all) {
    static matrix m[ENTRIES + 1];
    const int request = _i / 2;
    setenv("TENON_NUM_THREADS", "1", 1);
    setenv("TENON_POOL_LIMIT", _i % 2 ? "0" : "1G", 1);
    const TAPP_tensor_product plan = matrix_product();
    shortage_begin(request, true);
    const int done = square_thrice(plan, m);
    const bool refused = shortage_end();
    ck_assert_int_eq(done, request == 0 || (refused && !done) ? 0 : ENTRIES);
    ck_assert(request < BATCH_REQUESTS - 1 || !refused);
    TAPP_destroy_tensor_product(plan);
}
END_TEST

static void *run_batches(void *plan) {
    matrix *m = test_allocate(ENTRIES + 1, sizeof *m);
    for (int round = 0; round < 50; round++)
        ck_assert_int_ge(square_thrice(*(TAPP_tensor_product *)plan, m), 0);
    free(m);
    return NULL;
}

/* The limits run from too little for one batch to enough for two at once. */
START_TEST(batches_that_compete_for_memory_are_never_half_done) {
    static const char *const limits[] = {"300K", "500K", "700K", "1M", "2M"};
    setenv("TENON_NUM_THREADS", "1", 1);
    setenv("TENON_MEMORY_LIMIT", limits[_i], 1);
    TAPP_tensor_product plan = matrix_product();
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, run_batches, &plan), 0);
    run_batches(&plan);
    pthread_join(other, NULL);
    TAPP_destroy_tensor_product(plan);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("shortages");
    tcase_add_loop_test(tests, any_request_may_fail_once_or_from_then_on, 0, 2 * MOST_REQUESTS);
    tcase_add_loop_test(tests, a_batch_is_done_whole_or_not_at_all, 0, 2 * BATCH_REQUESTS);
    tcase_add_loop_test(tests, batches_that_compete_for_memory_are_never_half_done, 0, 5);
    Suite *suite = suite_create("TAPP faults");
    suite_add_tcase(suite, tests);
    return suite;
}
