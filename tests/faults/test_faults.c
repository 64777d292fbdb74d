/* Under any shortage a call gives the right result, or a clean error with its output untouched.
 * Either way nothing leaks, and the session stays good. */
#include "faults/calls.h"
#include "faults/shortage.h"
#include "support/product.h"
#include "threads/process.h"

typedef struct trial {
    const staged_call *call;
    stage stage;
    void *before, *expected; /* images of the output */
    int failures;
    uint64_t peak_bytes; /* with no shortage */
} trial;

static void *image(const trial *t) {
    return memcpy(test_allocate(t->stage.out->span_bytes, 1), t->stage.out->span,
                  t->stage.out->span_bytes);
}

/* A new session, and the output as it was. */
static void reset(trial *t) {
    const tenon_session_options options = {
        .size = sizeof options,
        .threads = 3,
        .engine = t->call->engine,
    };
    ASSERT_OK(tenon_session_create(&options, &t->stage.session));
    memcpy(t->stage.out->span, t->before, t->stage.out->span_bytes);
}

/* A thread keeps it, which must not count as a leak. */
static void make_message_buffer(void) {
    ASSERT_REFUSED(tenon_session_trim(NULL), TENON_ERROR_ARGUMENT, "NULL");
}

static trial start(int which) {
    trial t = {.call = &staged_calls[which], .stage = stage_new()};
    t.before = image(&t);
    make_message_buffer();
    reset(&t);
    ASSERT_OK(t.call->run(&t.stage));
    t.peak_bytes = test_session_info(t.stage.session).bytes_peak;
    tenon_session_destroy(t.stage.session);
    t.expected = image(&t);
    ck_assert(memcmp(t.before, t.expected, t.stage.out->span_bytes) != 0);
    return t;
}

static void finish(trial *t) {
    free(t->before);
    free(t->expected);
    stage_free(&t->stage);
}

static void judge(trial *t, tenon_status status, long step) {
    const char *name = t->call->name, *message = tenon_last_error();
    ck_assert_msg(!status || (status == TENON_ERROR_MEMORY &&
                              (strstr(message, "memory") || strstr(message, "bytes"))),
                  "%s at %ld: status %d, \"%s\"", name, step, status, message);
    ck_assert_msg(
        memcmp(t->stage.out->span, status ? t->before : t->expected, t->stage.out->span_bytes) == 0,
        "%s at %ld: the output is wrong after status %d", name, step, status);
    ck_assert_uint_eq(test_session_info(t->stage.session).bytes_in_use, 0);
    t->failures += status != TENON_OK;
}

/* The same call, now that the shortage is over. */
static void repeat_and_destroy(trial *t, long step) {
    memcpy(t->stage.out->span, t->before, t->stage.out->span_bytes);
    ASSERT_OK(t->call->run(&t->stage));
    judge(t, TENON_OK, step);
    tenon_session_destroy(t->stage.session);
}

START_TEST(any_request_may_fail_once_or_from_then_on) {
    trial t = start(_i / 2);

    bool refused = true;
    for (int request = 0; refused; request++) {
        reset(&t);
        shortage_begin(request, _i % 2);
        const tenon_status status = t.call->run(&t.stage);
        refused = shortage_end();
        judge(&t, status, request);
        repeat_and_destroy(&t, request);
        ck_assert_msg(shortage_all_returned(), "%s at %d leaks", t.call->name, request);
    }
    ck_assert_int_gt(t.failures, 0);
    finish(&t);
}
END_TEST

START_TEST(any_memory_limit_is_kept) {
    trial t = start(_i);
    tenon_status status = TENON_ERROR_MEMORY;
    for (long limit = 0; status; limit += limit / 8 + 256) {
        char text[32];
        (void)snprintf(text, sizeof text, "%ld", limit);
        setenv("TENON_MEMORY_LIMIT", text, 1);
        reset(&t);
        shortage_begin(-1, false);
        status = t.call->run(&t.stage);
        shortage_end();
        judge(&t, status, limit);
        ck_assert_uint_le(test_session_info(t.stage.session).bytes_peak, limit);
        if (limit >= 4096) { /* room for a small call */
            DLManagedTensor *tensor = NULL;
            ASSERT_OK(tenon_allocate(t.stage.session, FLOAT32, 1, INTS(900), NULL, &tensor));
            tensor->deleter(tensor);
        }
        tenon_session_destroy(t.stage.session);
        ck_assert_msg(shortage_all_returned(), "%s at %ld leaks", t.call->name, limit);
    }
    ck_assert_int_gt(t.failures, 0);
    finish(&t);
}
END_TEST

#ifndef TEST_ADDRESS_SANITIZER /* which needs address space of its own */
static void *squeeze(void *context) {
    trial *t = context;
    make_message_buffer();
    for (long room = 0; room < 64 << 20; room += room / 2 + 16384) {
        reset(t);
        limit_address_space((rlim_t)room);
        shortage_begin(-1, false);
        const tenon_status status = t->call->run(&t->stage);
        shortage_end();
        lift_address_limit();
        judge(t, status, room);
        repeat_and_destroy(t, room);
        ck_assert_msg(shortage_all_returned(), "%s at %ld leaks", t->call->name, room);
    }
    return NULL;
}

/* On a thread whose stack is mapped already. */
START_TEST(any_address_space_limit_is_survived) {
    trial t = start(_i);
    on_threads(1, squeeze, &t);
    /* A smaller call may find all that it needs in the heap. */
    ck_assert(t.failures > 0 || t.peak_bytes < 512 << 10);
    finish(&t);
}
END_TEST
#endif

START_TEST(tenon_works_without_openblas_hwloc_files_or_threads) {
    shortage_missing = (shortage_outage)_i;
    setenv("TENON_BIND", "cores", 1);
    tenon_session *session = test_session(0, NULL, "blas");
    ck_assert_int_ge(test_session_info(session).threads, 1);
    tenon_session_destroy(session);
    unsetenv("TENON_BIND");

    session = test_session(3, NULL, "blas");
    test_product p = test_product_new(FLOAT64, "ik,kj->ij", INTS(600, 200, 600));
    test_fill(p.a, 1, 0);
    test_fill(p.b, 2, 0);
    test_product_run(&p, session, 1, 0);
    ASSERT_FILLED(p.d, 400, 0);
    ck_assert_int_gt(shortage_outage_hits, 0);
    ck_assert_int_eq(test_session_info(session).blas == NULL, _i == NO_OPENBLAS);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("shortages");
    tcase_add_loop_test(tests, any_request_may_fail_once_or_from_then_on, 0, 2 * STAGED_CALLS);
    tcase_add_loop_test(tests, any_memory_limit_is_kept, 0, STAGED_CALLS);
#ifndef TEST_ADDRESS_SANITIZER
    tcase_add_loop_test(tests, any_address_space_limit_is_survived, 0, STAGED_CALLS);
#endif
    tcase_add_loop_test(tests, tenon_works_without_openblas_hwloc_files_or_threads, NO_OUTAGE + 1,
                        OUTAGES);
    Suite *suite = suite_create("faults");
    suite_add_tcase(suite, tests);
    return suite;
}
