/* Running items on a team: who does what, and how many threads there are. */
#include "threads/budget.h"
#include "threads/cpu.h"
#include "threads/machine.h"
#include "threads/openmp.h"
#include "threads/process.h"
#include "threads/team.h"
#include "threads/topology.h"

#include <fenv.h>
#include <omp.h>

enum { MAX_ITEMS = 1000, MAX_WORKERS = 64 };

/* Helpers are asked for whatever the ledger says. */
enum { LONG_CYCLES = 1000000000 };

static tn_budget *budget;

static void start(int threads, tn_bind_kind kind) {
    ASSERT_OK(tn_budget_create(threads, (tn_bind){kind, 0}, &budget));
}

static void tear_down(void) {
    tn_budget_destroy(budget);
    budget = NULL;
}

/* Check runs a test in a forked child, whose first thread must use the session's crew. A new
 * thread leads a team of its own. */
enum { THROUGH_CREW, AS_LEADER, ROUTES };

static void by_route(int route, void *(*run)(void *)) {
    if (route == AS_LEADER)
        on_threads(1, run, NULL);
    else
        run(NULL);
}

typedef struct tally {
    atomic_int runs[MAX_ITEMS], inside[MAX_WORKERS], clashes;
    int worker[MAX_ITEMS];
} tally;

static int64_t count_item(void *context, int worker, int64_t item, int64_t cursor,
                          tn_deadline deadline) {
    (void)cursor, (void)deadline;
    tally *seen = context;
    seen->clashes += seen->inside[worker]++;
    seen->runs[item]++;
    seen->worker[item] = worker;
    if (item % 64 == 0)
        sched_yield();
    seen->inside[worker]--;
    return 0;
}

/* Returns how many workers the run had. */
static int run_and_check(const tenon_executor *executor, int workers, int items, tally *seen) {
    tn_team team;
    tn_team_start(&team, budget, 0, executor);
    memset(seen, 0, sizeof *seen);
    tn_team_run(&team, workers, items, LONG_CYCLES, count_item, seen);
    int faults = seen->clashes;
    for (int i = 0; i < MAX_ITEMS; i++)
        faults += seen->runs[i] != (i < items) || seen->worker[i] >= team.used;
    ck_assert_int_eq(faults, 0);
    ck_assert_int_le(team.used, workers);
    return team.used;
}

static void *sweep(void *unused) {
    static const int counts[] = {0, 1, 2, 3, 5, 6, 97, MAX_ITEMS};
    tally seen;
    for (int round = 0; round < 10; round++)
        for (int workers = 1; workers <= 5; workers++)
            for (int i = 0; i < COUNT(counts); i++)
                run_and_check(NULL, workers, counts[i], &seen);
    return unused;
}

START_TEST(every_item_runs_once_and_no_worker_runs_two_at_once) {
    start(5, TN_BIND_NONE);
    by_route(_i, sweep);
}
END_TEST

START_TEST(the_limit_is_the_least_of_budget_cap_and_executor) {
    start(6, TN_BIND_NONE);
    ck_assert_int_eq(tn_budget_limit(budget, 9, NULL), 6);
    ck_assert_int_eq(tn_budget_limit(budget, 4, &(tenon_executor){.threads = 0}), 4);
    ck_assert_int_eq(tn_budget_limit(budget, 4, &(tenon_executor){.threads = 3}), 3);
    tn_budget_set_threads(budget, 2);
    ck_assert_int_eq(tn_budget_limit(budget, 0, NULL), 2);
}
END_TEST

START_TEST(one_worker_or_one_item_wakes_nobody) {
    const long before = thread_count();
    start(4, TN_BIND_NONE);
    tally seen;
    run_and_check(NULL, 1, 100, &seen);
    run_and_check(NULL, 4, 1, &seen);
    ck_assert_int_eq(thread_count(), before);
}
END_TEST

/* ---- Host executors ---- */

static void run_backwards(void *context, uint64_t count, tn_task_fn *task, void *argument) {
    *(uint64_t *)context = count;
    while (count > 0)
        task(argument, --count);
}

START_TEST(a_serial_executor_sees_one_even_share_per_worker) {
    start(3, TN_BIND_NONE);
    uint64_t tasks = 0;
    tally seen;
    run_and_check(&(tenon_executor){.context = &tasks, .run = run_backwards}, 3, 12, &seen);
    ck_assert_uint_eq(tasks, 3);
    for (int i = 0; i < 12; i++)
        ck_assert_int_eq(seen.worker[i], i / 4);
}
END_TEST

static void start_rival(int *free_helpers);

/* Starts further runs while the helpers of this one are reserved. */
static void run_with_rivals(void *context, uint64_t count, tn_task_fn *task, void *argument) {
    int *free_helpers = context;
    *free_helpers -= (int)count - 1;
    ck_assert_int_ge(*free_helpers, 0);
    start_rival(free_helpers);
    run_backwards(&(uint64_t){0}, count, task, argument);
}

static void start_rival(int *free_helpers) {
    tally seen;
    run_and_check(&(tenon_executor){.context = free_helpers, .run = run_with_rivals}, 3, 9, &seen);
}

START_TEST(concurrent_runs_share_budget_minus_one_helpers) {
    start(6, TN_BIND_NONE);
    for (int round = 0; round < 2; round++) {
        int free_helpers = 5;
        start_rival(&free_helpers);
        ck_assert_int_eq(free_helpers, 0);
    }
}
END_TEST

/* ---- Real helpers ---- */

/* A run whose items wait for each other, so that each has a thread of its own. */
typedef struct meeting {
    pthread_barrier_t barrier;
    uint64_t float_mode[MAX_WORKERS];
    cpu_set_t cpus[MAX_WORKERS];
    int level[MAX_WORKERS];
} meeting;

static int64_t attend(void *context, int worker, int64_t item, int64_t cursor,
                      tn_deadline deadline) {
    (void)cursor, (void)deadline;
    meeting *all = context;
    all->float_mode[item] = tn_float_mode();
    all->cpus[item] = affinity();
    all->level[worker] = omp_get_level();
    pthread_barrier_wait(&all->barrier);
    return 0;
}

static meeting meet(void) {
    tn_team team;
    tn_team_start(&team, budget, 0, NULL);
    meeting all = {0};
    pthread_barrier_init(&all.barrier, NULL, team.limit);
    tn_team_run(&team, team.limit, team.limit, LONG_CYCLES, attend, &all);
    pthread_barrier_destroy(&all.barrier);
    return all;
}

static void *meet_in_two_modes(void *unused) {
    for (int round = 0; round < 3; round++) {
        fesetround(round == 1 ? FE_UPWARD : FE_TONEAREST);
        const meeting all = meet();
        for (int i = 0; i < 3; i++)
            ck_assert_uint_eq(all.float_mode[i], tn_float_mode());
    }
    return unused;
}

START_TEST(helpers_adopt_the_callers_floating_point_mode) {
    start(3, TN_BIND_NONE);
    by_route(_i, meet_in_two_modes);
}
END_TEST

static void run_rounding_down(void *context, uint64_t count, tn_task_fn *task, void *argument) {
    fesetround(FE_DOWNWARD);
    const uint64_t mode = tn_float_mode();
    run_backwards(context, count, task, argument);
    ck_assert_uint_eq(tn_float_mode(), mode);
    fesetround(FE_TONEAREST);
}

START_TEST(a_hosts_thread_gets_its_floating_point_mode_back) {
    start(2, TN_BIND_NONE);
    tally seen;
    const tenon_executor executor = {.context = &(uint64_t){0}, .run = run_rounding_down};
    ck_assert_int_eq(run_and_check(&executor, 2, 4, &seen), 2);
}
END_TEST

/* Worker 1 holds on to item 4, the first of its share, until the rest has been stolen. */
static int64_t stall(void *context, int worker, int64_t item, int64_t cursor,
                     tn_deadline deadline) {
    (void)cursor, (void)deadline;
    tally *seen = context;
    seen->worker[item] = worker;
    seen->runs[item]++;
    while ((item == 0 && !seen->runs[4]) || (item == 4 && !seen->runs[5]))
        sched_yield();
    return 0;
}

START_TEST(an_idle_worker_takes_over_the_items_of_a_slow_one) {
    start(2, TN_BIND_NONE);
    tn_team team;
    tn_team_start(&team, budget, 0, NULL);
    tally seen = {0};
    tn_team_run(&team, 2, 8, LONG_CYCLES, stall, &seen);
    ck_assert_mem_eq(seen.worker, ((int[]){0, 0, 0, 0, 1, 0, 0, 0}), 8 * sizeof(int));
}
END_TEST

static void *expect_to_lead(void *leads) {
    ck_assert_int_eq(meet().level[0], *(bool *)leads);
    return NULL;
}

static void *lead_beside_another(void *unused) {
    expect_to_lead(&(bool){true});
    on_threads(1, expect_to_lead, &(bool){false});
    return unused;
}

START_TEST(one_host_thread_at_a_time_owns_a_team) {
    start(2, TN_BIND_NONE);
    on_threads(1, lead_beside_another, NULL);
    on_threads(1, lead_beside_another, NULL);
}
END_TEST

static bool meets(void *unused) {
    (void)unused;
    meet();
    return true;
}

static void *meet_around_a_fork(void *unused) {
    meet();
    assert_in_child(meets, NULL);
    meet();
    return unused;
}

START_TEST(a_forked_child_has_helpers_too) {
    start(3, TN_BIND_NONE);
    by_route(_i, meet_around_a_fork);
}
END_TEST

START_TEST(a_child_avoids_the_team_that_the_host_left_behind) {
    start(3, TN_BIND_NONE);
    atomic_int members = 0;
#pragma omp parallel num_threads(3)
    members++;
    ck_assert_int_eq(members, 3);
    assert_in_child(meets, NULL);
}
END_TEST

START_TEST(budgets_that_come_and_go_leave_no_pile_of_threads) {
    const long before = thread_count();
    for (int round = 0; round < 10; round++) {
        start(4, TN_BIND_NONE);
        meet();
        tear_down();
    }
    assert_threads_fall_to(before + 2); /* LLVM's runtime keeps the leader's team for reuse */
}
END_TEST

static atomic_int helping, most_helping;

static int64_t help_slowly(void *context, int worker, int64_t item, int64_t cursor,
                           tn_deadline deadline) {
    (void)cursor, (void)deadline;
    (void)worker, (void)item;
    const bool helper = !pthread_equal(pthread_self(), *(pthread_t *)context);
    const int now = atomic_fetch_add(&helping, helper) + helper;
    for (int most = most_helping;
         most < now && !atomic_compare_exchange_weak(&most_helping, &most, now);)
        ;
    usleep(200);
    helping -= helper;
    return 0;
}

static void *ask_for_help(void *unused) {
    pthread_t self = pthread_self();
    for (int round = 0; round < 10; round++) {
        tn_team team;
        tn_team_start(&team, budget, 0, NULL);
        tn_team_run(&team, 2 + round % 3, 8, LONG_CYCLES, help_slowly, &self);
    }
    return unused;
}

START_TEST(a_callers_team_and_the_crew_together_keep_to_the_budget) {
    start(4, TN_BIND_NONE);
    on_threads(256, ask_for_help, NULL);
    ck_assert_int_gt(most_helping, 0);
    ck_assert_int_le(most_helping, 3);
}
END_TEST

static void *run_wide(void *unused) {
    tally seen;
    for (int round = 0; round < 20; round++)
        run_and_check(NULL, MAX_WORKERS, MAX_ITEMS, &seen);
    ck_assert_int_lt(thread_count(), MAX_WORKERS / 4);
    return unused;
}

START_TEST(a_budget_beyond_what_can_be_started_gets_fewer_threads) {
    const size_t stack_bytes = (size_t)256 << 20;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    start(MAX_WORKERS, TN_BIND_NONE);
    limit_address_space(stack_bytes * 15 / 2);
    by_route(_i, run_wide);
}
END_TEST

/* ---- Binding ---- */

static void *check_pinning(void *unused) {
    const cpu_set_t before = affinity();
    const meeting all = meet();
    assert_affinity(before);
    ck_assert(CPU_EQUAL(&all.cpus[0], &before));

    const tn_cpus allowed = tn_os_affinity();
    int16_t cores[TENON_MAX_THREADS];
    const int count = tn_machine_cores(tn_this_machine(), &allowed, TN_ANY_NODE, cores);
    for (int i = 1; i < count && i < 4; i++) {
        const tn_cpus core = tn_machine_core_cpus(tn_this_machine(), &allowed, cores[i]);
        ck_assert(CPU_EQUAL(&all.cpus[i], core.parts));
    }
    return unused;
}

START_TEST(binding_pins_each_helper_to_a_core_but_not_the_caller) {
    start(4, TN_BIND_CORES);
    by_route(_i, check_pinning);
}
END_TEST

START_TEST(a_mask_of_one_cpu_leaves_one_worker) {
    tn_cpus one = {0};
    tn_cpus_add(&one, sched_getcpu());
    tn_os_set_affinity(&one);
    ck_assert_int_eq(tn_topology_read().threads, 1);
    start(4, TN_BIND_CORES);
    ck_assert_int_eq(tn_budget_limit(budget, 0, NULL), 1);
}
END_TEST

START_TEST(a_node_without_cpus_is_refused) {
    ASSERT_REFUSED(tn_budget_create(2, (tn_bind){TN_BIND_NUMA, 4000}, &budget),
                   TENON_ERROR_ARGUMENT, "NUMA node 4000");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("team");
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, every_item_runs_once_and_no_worker_runs_two_at_once, 0, ROUTES);
    tcase_add_test(tests, the_limit_is_the_least_of_budget_cap_and_executor);
    tcase_add_test(tests, one_worker_or_one_item_wakes_nobody);
    tcase_add_test(tests, a_serial_executor_sees_one_even_share_per_worker);
    tcase_add_test(tests, concurrent_runs_share_budget_minus_one_helpers);
    tcase_add_loop_test(tests, helpers_adopt_the_callers_floating_point_mode, 0, ROUTES);
    tcase_add_test(tests, a_hosts_thread_gets_its_floating_point_mode_back);
    tcase_add_test(tests, an_idle_worker_takes_over_the_items_of_a_slow_one);
    tcase_add_test(tests, one_host_thread_at_a_time_owns_a_team);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_loop_test(tests, a_forked_child_has_helpers_too, 0, ROUTES);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(tests, a_child_avoids_the_team_that_the_host_left_behind);
    tcase_add_test(tests, budgets_that_come_and_go_leave_no_pile_of_threads);
    tcase_add_test(tests, a_callers_team_and_the_crew_together_keep_to_the_budget);
    tcase_add_loop_test(tests, a_budget_beyond_what_can_be_started_gets_fewer_threads, 0, ROUTES);
    tcase_add_loop_test(tests, binding_pins_each_helper_to_a_core_but_not_the_caller, 0, ROUTES);
    tcase_add_test(tests, a_mask_of_one_cpu_leaves_one_worker);
    tcase_add_test(tests, a_node_without_cpus_is_refused);
    Suite *suite = suite_create("team");
    suite_add_tcase(suite, tests);
    return suite;
}
