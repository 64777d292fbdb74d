/* What Tenon takes of its host's memory and stacks, and whether it gives it back. */
#include "support/mix.h"
#include "support/product.h"
#include "support/trial.h"
#include "threads/process.h"

#include <stdatomic.h>

enum { MIB = 1 << 20 };

static atomic_int wrong, seeds;

static void *make_some_calls(void *session) {
    test_rng rng = {(uint64_t)seeds++};
    for (int i = 0; i < 2; i++)
        wrong += !test_mixed_call(session, &rng, 128);
    tenon_session_info info = {.size = sizeof info};
    wrong += tenon_session_query(session, &info) || info.bytes_idle > info.pool_limit;
    return NULL;
}

START_TEST(a_trim_after_one_huge_call_and_small_ones_gives_the_memory_back) {
    tenon_session *session = NULL;
    const tenon_session_options options = {
        .size = sizeof options, .threads = 2, .pool_limit = "1G"};
    ASSERT_OK(tenon_session_create(&options, &session));
    /* Transposed over itself, so that all of it goes through the pool. */
    test_tensor *x = test_tensor_new(FLOAT64, "ij", INTS(4096, 4096), NULL);
    test_tensor *y = test_tensor_describe(FLOAT64, "ji", x->shape, NULL);
    y->dl.data = memset(x->dl.data, 0, x->span_bytes);
    const long before_kib = process_status("VmRSS:");
    test_product_run(&(test_product){x, NULL, y}, session, 1, 0);
    for (int i = 0; i < 50; i++)
        make_some_calls(session);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_gt(process_status("VmRSS:") - before_kib, 120 << 10);
    ASSERT_OK(tenon_session_trim(session));
    assert_resident_growth_under(before_kib, 8 << 10);
    test_tensor_free(x);
    test_tensor_free(y);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(one_pool_limit_holds_for_a_thousand_short_lived_threads) {
    tenon_session *session = NULL;
    const tenon_session_options options = {
        .size = sizeof options, .threads = 4, .pool_limit = "1M"};
    ASSERT_OK(tenon_session_create(&options, &session));
    const long threads = thread_count(), before_kib = process_status("VmRSS:");
    for (int wave = 0; wave < 250; wave++)
        on_threads(4, make_some_calls, session);
    ck_assert_int_eq(wrong, 0);
    const tenon_session_info info = test_session_info(session);
    ck_assert_uint_eq(info.bytes_in_use, 0);
    ck_assert_uint_gt(info.bytes_idle, MIB / 2);
    /* Beside the pool there is the plan cache, which is bounded too. */
    assert_resident_growth_under(before_kib, 24 << 10);
    tenon_session_destroy(session);
#ifndef __clang__ /* LLVM's OpenMP runtime keeps the threads of a team that has ended */
    assert_threads_fall_to(threads);
#else
    assert_threads_fall_to(threads + 8);
#endif
}
END_TEST

static void *run_each_family(void *unused) {
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    for (int variant = 0; variant < TEST_VARIANTS; variant += 3) {
        const test_problem problem = test_variant_problem(variant, 0);
        test_check_problem(&problem, TEST_INTEGERS, &sessions);
    }
    for (int i = 0; i < 40; i++)
        make_some_calls(sessions.at[i % sessions.count]);
    test_sessions_free(&sessions);
    return unused;
}

START_TEST(calls_fit_in_the_stack_that_the_header_asks_for) {
#ifdef TEST_ADDRESS_SANITIZER
    const size_t bytes = MIB; /* it pads every frame */
#else
    const size_t bytes = 128 << 10;
#endif
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, bytes), 0);
    ck_assert_int_eq(pthread_attr_setguardsize(&attributes, MIB), 0);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    on_threads(1, run_each_family, NULL);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("footprint");
    tcase_add_test(tests, a_trim_after_one_huge_call_and_small_ones_gives_the_memory_back);
    tcase_add_test(tests, one_pool_limit_holds_for_a_thousand_short_lived_threads);
    tcase_add_test(tests, calls_fit_in_the_stack_that_the_header_asks_for);
    Suite *suite = suite_create("footprint");
    suite_add_tcase(suite, tests);
    return suite;
}
