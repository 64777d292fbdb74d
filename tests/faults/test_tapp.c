/* The TAPP adapter under a shortage. Its session lasts, so leaks are left to AddressSanitizer. */
#include "faults/shortage.h"
#include "support/support.h"
#include "tapp.h"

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

enum { MOST_REQUESTS = 60 };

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

Suite *test_suite(void) {
    TCase *tests = tcase_create("shortages");
    tcase_add_loop_test(tests, any_request_may_fail_once_or_from_then_on, 0, 2 * MOST_REQUESTS);
    Suite *suite = suite_create("TAPP faults");
    suite_add_tcase(suite, tests);
    return suite;
}
