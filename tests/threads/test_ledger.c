/* When short work goes without helpers. */
#include "support/support.h"
#include "threads/os.h"
#include "threads/team.h"

#include <unistd.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define STALL (4 * MILLISECOND)
static const int64_t start = 1000000 * MILLISECOND;

START_TEST(a_stall_now_and_then_changes_nothing) {
    tn_ledger ledger = 0;
    for (int64_t call = 0, now = start; call < 10000; call++) {
        const int64_t waited = call % 1000 ? 10 * MICROSECOND : STALL;
        tn_ledger_enter(&ledger, now += 100 * MICROSECOND + waited, 100 * MICROSECOND, waited);
        ck_assert(!tn_helpers_rest(&ledger, now));
    }
}
END_TEST

START_TEST(helpers_that_always_stall_cost_a_small_share_of_the_time) {
    tn_ledger ledger = 0;
    int64_t now = start, lost = 0;
    while (now < start + INT64_C(2000) * MILLISECOND) {
        now += 100 * MICROSECOND;
        if (tn_helpers_rest(&ledger, now))
            continue;
        tn_ledger_enter(&ledger, now += STALL, 50 * MICROSECOND, STALL);
        lost += STALL;
    }
    ck_assert_int_gt(lost, 10 * STALL); /* they are tried again and again */
    ck_assert_int_lt(lost, (now - start) / 10);
}
END_TEST

START_TEST(a_process_that_was_stopped_soon_has_its_helpers_back) {
    tn_ledger ledger = 0;
    tn_ledger_enter(&ledger, start, 0, INT64_C(60000) * MILLISECOND);
    ck_assert(tn_helpers_rest(&ledger, start));
    ck_assert(!tn_helpers_rest(&ledger, start + 500 * MILLISECOND));
}
END_TEST

static int64_t count_item(void *count, int worker, int64_t item, int64_t cursor,
                          tn_deadline deadline) {
    (void)cursor, (void)deadline;
    (void)worker, (void)item;
    ++*(atomic_int *)count;
    return 0;
}

static int workers_used(tn_budget *budget, double cycles) {
    tn_team team;
    atomic_int count = 0;
    tn_team_start(&team, budget, 0, NULL);
    tn_team_run(&team, 2, 8, cycles, count_item, &count);
    ck_assert_int_eq(count, 8);
    return team.used;
}

START_TEST(only_short_work_goes_without_resting_helpers) {
    tn_budget *budget;
    ASSERT_OK(tn_budget_create(2, (tn_bind){TN_BIND_NONE, 0}, &budget));
    ck_assert_int_eq(workers_used(budget, 1e5), 2);
    *tn_budget_ledger(budget) = INT64_MAX / 2;
    ck_assert_int_eq(workers_used(budget, 1e5), 1);
    ck_assert_int_eq(workers_used(budget, 1e9), 2);
    tn_budget_destroy(budget);
}
END_TEST

/* The caller's item ends when the helper has begun its own, which then takes a long time. */
static int64_t hold_up(void *begun, int worker, int64_t item, int64_t cursor,
                       tn_deadline deadline) {
    (void)cursor, (void)deadline;
    (void)item;
    if (worker == 1) {
        *(atomic_bool *)begun = true;
        usleep(200000);
    }
    while (!*(atomic_bool *)begun)
        sched_yield();
    return 0;
}

START_TEST(a_wait_for_a_helper_is_entered) {
    tn_budget *budget;
    tn_team team;
    ASSERT_OK(tn_budget_create(2, (tn_bind){TN_BIND_NONE, 0}, &budget));
    tn_team_start(&team, budget, 0, NULL);
    const int64_t before = tn_os_clock();
    atomic_bool begun = false;
    tn_team_run(&team, 2, 2, 1e5, hold_up, &begun);
    ck_assert(tn_helpers_rest(tn_budget_ledger(budget), before));
    tn_budget_destroy(budget);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("ledger");
    TCase *tcase = tcase_create("rest");
    tcase_add_test(tcase, a_stall_now_and_then_changes_nothing);
    tcase_add_test(tcase, helpers_that_always_stall_cost_a_small_share_of_the_time);
    tcase_add_test(tcase, a_process_that_was_stopped_soon_has_its_helpers_back);
    tcase_add_test(tcase, only_short_work_goes_without_resting_helpers);
    tcase_add_test(tcase, a_wait_for_a_helper_is_entered);
    suite_add_tcase(suite, tcase);
    return suite;
}
