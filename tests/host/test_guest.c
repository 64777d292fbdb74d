/* Tenon inside a host that has threads, OpenMP and a floating-point mode of its own. */
#include "host/product.h"

#include <fenv.h>
#include <omp.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

enum { BUDGET = 4, CALLERS = 256 };

static const char *const engines[] = {"auto", "blas"};
static atomic_int wrong;

static bool works(void *session) {
    return multiplies_correctly(tenon_get_api(TENON_ABI_MAJOR), session);
}

static void *call_around_a_fork(void *session) {
    ck_assert(works(session));
    assert_in_child(works, session);
    ck_assert(works(session));
    return NULL;
}

START_TEST(parent_and_child_both_finish_after_a_fork) {
    tenon_session *session = test_session(BUDGET, NULL, engines[_i]);
    call_around_a_fork(session);
    on_threads(1, call_around_a_fork, session);
    tenon_session_destroy(session);
}
END_TEST

static pthread_barrier_t barrier;
static long idle_threads;

static void *call_with_the_rest(void *session) {
    pthread_barrier_wait(&barrier);
    wrong += !works(session);
    if (pthread_barrier_wait(&barrier) != 0)
        idle_threads = thread_count() - CALLERS;
    pthread_barrier_wait(&barrier);
    return NULL;
}

START_TEST(a_crowd_of_callers_leaves_no_pile_of_threads) {
    tenon_session *session = test_session(BUDGET, NULL, engines[_i]);
    ck_assert(works(session));
    const long before = thread_count();
    pthread_barrier_init(&barrier, NULL, CALLERS);
    on_threads(CALLERS, call_with_the_rest, session);
    ck_assert_int_eq(wrong, 0);
    /* One caller's team and the session's crew, and the threads that probed for them. */
    ck_assert_int_le(idle_threads, before + 4L * BUDGET);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(a_call_inside_the_hosts_region_starts_no_team) {
    tenon_session *session = test_session(BUDGET, NULL, NULL);
    const long before = thread_count();
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        wrong += !works(session);
#pragma omp barrier
#pragma omp single
        idle_threads = thread_count();
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(idle_threads, before + 1);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(each_session_keeps_to_its_own_budget) {
    const long before = thread_count();
    tenon_session *narrow = test_session(1, NULL, NULL);
    tenon_session *wide = test_session(2, NULL, NULL);
    ck_assert(works(narrow));
    ck_assert_int_eq(thread_count(), before);
    ck_assert(works(wide));
    ck_assert_int_eq(thread_count(), before + 1);
    tenon_session_destroy(narrow);
    tenon_session_destroy(wide);
}
END_TEST

static void *call_with_own_settings(void *session) {
    const cpu_set_t cpus = affinity();
    sigset_t signals;
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    omp_set_num_threads(7);
    fesetround(FE_DOWNWARD);
    ck_assert(works(session));
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    ck_assert_int_eq(omp_get_max_threads(), 7);
    pthread_sigmask(SIG_SETMASK, NULL, &signals);
    ck_assert(!sigismember(&signals, SIGINT));
    assert_affinity(cpus);
    return NULL;
}

START_TEST(the_callers_settings_are_as_it_left_them) {
    setenv("TENON_BIND", _i / 2 ? "cores" : "none", 1);
    tenon_session *session = test_session(BUDGET, NULL, engines[_i % 2]);
    on_threads(1, call_with_own_settings, session);
    tenon_session_destroy(session);
}
END_TEST

static void flush_results_to_zero(void) {
#if defined(__x86_64__)
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#else
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1 << 24) : "memory");
#endif
}

/* The helpers start before the mode changes, so they cannot just inherit it. */
static void *compare_budgets_while_flushing(void *session) {
    const tenon_api *api = tenon_get_api(TENON_ABI_MAJOR);
    const double scale = 0x1p-525; /* makes every product and sum subnormal */
    static matrix d;
    ASSERT_OK(multiply(api, session, scale, d));
    ck_assert(d[0][0] > 0);
    flush_results_to_zero();
    for (int round = 20; round >= 0; round--) {
        ASSERT_OK(tenon_session_set_threads(session, round ? BUDGET : 1));
        ASSERT_OK(multiply(api, session, scale, d));
        static const unsigned char zeros[sizeof d];
        ck_assert_int_eq(memcmp((void *)d, zeros, sizeof d), 0);
    }
    return NULL;
}

START_TEST(flush_to_zero_gives_the_same_bits_at_any_budget) {
    tenon_session *session = test_session(BUDGET, NULL, NULL);
    on_threads(1, compare_budgets_while_flushing, session);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_blas_setting_works_under_an_address_space_limit) {
    tenon_session *session = test_session(1, NULL, "blas");
    limit_address_space((rlim_t)100 << 20);
    ck_assert(works(session));
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("guest");
    tcase_add_loop_test(tests, parent_and_child_both_finish_after_a_fork, 0, COUNT(engines));
    tcase_add_loop_test(tests, a_crowd_of_callers_leaves_no_pile_of_threads, 0, COUNT(engines));
    tcase_add_test(tests, a_call_inside_the_hosts_region_starts_no_team);
    tcase_add_test(tests, each_session_keeps_to_its_own_budget);
    tcase_add_loop_test(tests, the_callers_settings_are_as_it_left_them, 0, 2 * COUNT(engines));
    tcase_add_test(tests, flush_to_zero_gives_the_same_bits_at_any_budget);
    tcase_add_test(tests, the_blas_setting_works_under_an_address_space_limit);
    Suite *suite = suite_create("guest");
    suite_add_tcase(suite, tests);
    return suite;
}
