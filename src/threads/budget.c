/* Counts a session's helpers, and picks the threads that a run gets. */
#include "threads/budget.h"

#include "base/arith.h"
#include "base/error.h"
#include "pool/lock.h"
#include "threads/crew.h"
#include "threads/machine.h"
#include "threads/scheduled.h"
#include <stdlib.h>

struct tn_budget {
    atomic_int threads;
    atomic_int busy;  /* helpers that runs have reserved */
    int pinned_cores; /* 0 if helpers are not bound */
    tn_crew *crew;
    tn_ledger ledger;
    tn_lock fork_watch;
};

static void forget_threads(void *context) {
    tn_budget *budget = context;
    budget->busy = 0;
    tn_crew_forget_threads(budget->crew);
}

tenon_status tn_budget_create(int threads, tn_bind bind, tn_budget **budget) {
    const tn_cpus cpus = tn_openmp_cpus();
    int16_t cores[TENON_MAX_THREADS];
    int core_count = 0;
    if (bind.kind != TN_BIND_NONE)
        core_count = tn_machine_cores(tn_this_machine(), &cpus,
                                      bind.kind == TN_BIND_NUMA ? bind.node : TN_ANY_NODE, cores);
    if (bind.kind == TN_BIND_NUMA && core_count == 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "NUMA node %d has no CPU that this process may use",
                       bind.node);

    tn_budget *made = malloc(sizeof *made);
    tn_crew *crew = made ? tn_crew_create(&cpus, cores, core_count) : NULL;
    if (!crew) {
        free(made);
        return tn_fail(TENON_ERROR_MEMORY, "out of memory for the thread budget");
    }
    *made = (tn_budget){.threads = threads, .pinned_cores = core_count, .crew = crew};
    tn_lock_init(&made->fork_watch, forget_threads, made);
    *budget = made;
    return TENON_OK;
}

void tn_budget_destroy(tn_budget *budget) {
    if (!budget)
        return;
    tn_lock_destroy(&budget->fork_watch);
    tn_crew_destroy(budget->crew);
    free(budget);
}

void tn_budget_set_threads(tn_budget *budget, int threads) {
    budget->threads = threads;
}

int tn_budget_threads(const tn_budget *budget) {
    return budget->threads;
}

tn_ledger *tn_budget_ledger(tn_budget *budget) {
    return &budget->ledger;
}

int tn_budget_limit(const tn_budget *budget, int cap, const tenon_executor *executor) {
    int64_t limit = budget->threads;
    const int available = executor ? executor->threads : budget->pinned_cores;
    if (cap > 0)
        limit = tn_min(limit, cap);
    if (available > 0)
        limit = tn_min(limit, available);
    return (int)limit;
}

/* Reserves up to `wanted` helpers, and returns how many. */
static int reserve(tn_budget *budget, int wanted) {
    int busy = budget->busy;
    for (;;) {
        const int granted = (int)tn_min(wanted, budget->threads - 1 - busy);
        if (granted <= 0)
            return 0;
        if (atomic_compare_exchange_weak(&budget->busy, &busy, busy + granted))
            return granted;
    }
}

bool tn_budget_run(const tn_team *team, int *workers, tn_task_fn *task, void *argument) {
    tn_budget *budget = team->budget;
    if (!team->executor && tn_openmp_in_parallel())
        return false;
    const int helpers = reserve(budget, *workers - 1);
    if (helpers == 0)
        return false;
    *workers = helpers + 1;

    /* The caller's own team also serves the host, so it must not be pinned. */
    tn_leader *own = team->executor || budget->pinned_cores ? NULL : tn_openmp_own_team();
    bool ran = true;
    if (team->executor && team->executor->run)
        team->executor->run(team->executor->context, *workers, task, argument);
    else if (team->executor)
        ran = tn_run_scheduled(team->executor, *workers, task, argument);
    else if (own)
        tn_openmp_run(own, team->limit, *workers, task, argument);
    else if (tn_crew_hire(budget->crew))
        tn_crew_run(budget->crew, team->limit, *workers, task, argument);
    else
        ran = false;
    budget->busy -= helpers;
    return ran;
}
