/* Tenon inside a host that has threads, OpenMP and a floating-point mode of its own. */
#include "host/product.h"
#include "support/mix.h"
#include "support/product.h"
#include "support/trial.h"

#include <fenv.h>
#include <omp.h>
#include <stdatomic.h>
#include <sys/mman.h>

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

/* An executor that counts the tasks at work in all of its calls. */
typedef struct census {
    tenon_session *session;
    atomic_int helpers, most_helpers;
} census;

static void run_counted(void *context, uint64_t count, void (*task)(void *, uint64_t),
                        void *argument) {
    census *c = context;
    const int helpers = atomic_fetch_add(&c->helpers, (int)count - 1) + (int)count - 1;
    for (int most = c->most_helpers;
         most < helpers && !atomic_compare_exchange_weak(&c->most_helpers, &most, helpers);)
        ;
    for (uint64_t i = 0; i < count; i++)
        task(argument, i);
    c->helpers -= (int)count - 1;
}

static void *call_both_sessions(void *context) {
    const census *both = context;
    omp_set_num_threads(7);
    for (int i = 0; i < 2; i++)
        wrong += !works(both[i % 2].session);
    wrong += omp_get_max_threads() != 7;
    return NULL;
}

START_TEST(budgets_of_1_and_4_hold_at_once_under_a_crowd) {
    census both[2] = {0};
    for (int i = 0; i < 2; i++) {
        const tenon_executor executor = {sizeof executor, 0, &both[i], run_counted};
        const tenon_session_options options = {.size = sizeof options,
                                               .threads = i ? BUDGET : 1,
                                               .engine = engines[_i],
                                               .executor = &executor};
        ASSERT_OK(tenon_session_create(&options, &both[i].session));
    }
    on_threads(CALLERS, call_both_sessions, both);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(both[0].most_helpers, 0);
    ck_assert_int_gt(both[1].most_helpers, 0);
    ck_assert_int_le(both[1].most_helpers, BUDGET - 1);
    tenon_session_destroy(both[0].session);
    tenon_session_destroy(both[1].session);
}
END_TEST

static int32_t call_from_cancel(void *session) {
    return !works(session);
}

static void call_from_executor(void *session, uint64_t count, void (*task)(void *, uint64_t),
                               void *argument) {
    wrong += !works(session);
    for (uint64_t i = 0; i < count; i++)
        task(argument, i);
}

START_TEST(callbacks_may_call_the_same_session) {
    tenon_session *session = test_session(BUDGET, NULL, engines[_i]);
    const tenon_executor executor = {sizeof executor, 0, session, call_from_executor};
    const tenon_call_options options = {sizeof options, 0, &executor, call_from_cancel, session};
    const test_problem problem = test_draw_problem(TEST_BIG_MATRIX, FLOAT64, 1);
    test_trial *trial = test_trial_new(&problem, TEST_INTEGERS);
    test_trial_run(trial, session, &options);
    test_trial_verify(trial);
    ck_assert_int_eq(wrong, 0);
    test_trial_free(trial);
    tenon_session_destroy(session);
}
END_TEST

/* As Fortran programs are often built. The gaps in the inputs hold NaN, and the scratch is stale.
 */
START_TEST(a_host_that_traps_floating_point_errors_gets_no_trap_from_finite_data) {
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    feenableexcept(traps);
    test_sessions sessions = test_sessions_new(TEST_EACH_ENGINE);
    test_rng rng = {(uint64_t)_i};
    for (int round = 0; round < test_variant_rounds(_i, 10); round++) {
        const test_problem problem = test_variant_problem(_i, round);
        fedisableexcept(traps);
        test_trial *trial = test_trial_new(&problem, TEST_FRACTIONS);
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(traps);
        for (int i = 0; i < sessions.count; i++)
            test_trial_run(trial, sessions.at[i], NULL);
        ck_assert(test_mixed_call(sessions.at[round % sessions.count], &rng, 40));
        ck_assert_int_eq(fetestexcept(traps), 0); /* for a CPU that cannot trap */
        test_trial_free(trial);
    }
    test_sessions_free(&sessions);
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

static void flush_to_zero(void) {
#if defined(__x86_64__)
    enum { INPUTS_TOO = 0x40 };
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | INPUTS_TOO);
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
    enum { LENGTH = 1 << 18 };
    test_tensor *x = test_tensor_new(FLOAT64, "i", INTS(LENGTH), NULL);
    test_tensor *y = test_tensor_new(FLOAT64, "i", INTS(LENGTH), NULL);
    test_fill(x, 0x1p-1060, 0); /* a subnormal input, with a normal result unless it is flushed */
    ASSERT_OK(tenon_axpby(session, REAL(0x1p60), &x->operand, REAL(0), &y->operand, NULL));
    ASSERT_FILLED(y, 0x1p-1000, 0);
    flush_to_zero();
    for (int round = 20; round >= 0; round--) {
        ASSERT_OK(tenon_session_set_threads(session, round ? BUDGET : 1));
        ASSERT_OK(multiply(api, session, scale, d));
        static const unsigned char zeros[sizeof d];
        ck_assert_int_eq(memcmp((void *)d, zeros, sizeof d), 0);
        ASSERT_OK(tenon_axpby(session, REAL(0x1p60), &x->operand, REAL(0), &y->operand, NULL));
        ASSERT_FILLED(y, 0, 0);
    }
    test_tensor_free(x);
    test_tensor_free(y);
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

START_TEST(a_blas_plan_works_under_a_limit_that_came_after_it) {
    enum { EXTENT = 200 };
    tenon_session *session = test_session(1, NULL, "blas");
    test_product p = test_product_new(FLOAT64, "ik,kj->ij", INTS(EXTENT, EXTENT, EXTENT));
    test_fill(p.a, 2, 0);
    test_fill(p.b, 3, 0);
    tenon_plan *plan = test_product_plan(&p, session);
    ck_assert_str_eq(test_plan_info(plan).engine, "blas");
    limit_address_space((rlim_t)24 << 20);
    const void *inputs[] = {p.a->dl.data, p.b->dl.data};
    ASSERT_OK(tenon_plan_run(plan, REAL(1), inputs, REAL(0), p.d->dl.data, NULL));
    lift_address_limit();
    for (int64_t i = 0; i < test_count(p.d); i++)
        ck_assert_double_eq(test_get(p.d, i).re, 6 * EXTENT);
    tenon_plan_destroy(plan);
    test_product_free(&p);
    tenon_session_destroy(session);
}
END_TEST

START_TEST(a_call_that_grows_its_team_does_not_read_the_environment) {
    tenon_session *session = test_session(BUDGET, NULL, NULL);
    ck_assert(works(session));
    ASSERT_OK(tenon_session_set_threads(session, 2 * BUDGET));
    /* What a reader can find while setenv moves the list. */
    char **kept = environ;
    environ = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool right = works(session);
    environ = kept;
    ck_assert(right);
    tenon_session_destroy(session);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("guest");
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_loop_test(tests, parent_and_child_both_finish_after_a_fork, 0, COUNT(engines));
    tcase_add_loop_test(tests, a_crowd_of_callers_leaves_no_pile_of_threads, 0, COUNT(engines));
    tcase_add_test(tests, a_call_inside_the_hosts_region_starts_no_team);
    tcase_add_test(tests, each_session_keeps_to_its_own_budget);
    tcase_add_loop_test(tests, the_callers_settings_are_as_it_left_them, 0, 2 * COUNT(engines));
    tcase_add_loop_test(tests, budgets_of_1_and_4_hold_at_once_under_a_crowd, 0, COUNT(engines));
    tcase_add_loop_test(tests, callbacks_may_call_the_same_session, 0, COUNT(engines));
    tcase_add_test(tests, flush_to_zero_gives_the_same_bits_at_any_budget);
    tcase_add_test(tests, the_blas_setting_works_under_an_address_space_limit);
    tcase_add_test(tests, a_blas_plan_works_under_a_limit_that_came_after_it);
    tcase_add_test(tests, a_call_that_grows_its_team_does_not_read_the_environment);
    Suite *suite = suite_create("guest");
    suite_add_tcase(suite, tests);
    test_add_seeded(suite, a_host_that_traps_floating_point_errors_gets_no_trap_from_finite_data,
                    TEST_VARIANTS);
    return suite;
}
