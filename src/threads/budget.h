/* A session's thread budget. Every function may be called from many threads at once. */
#ifndef TENON_THREADS_BUDGET_H
#define TENON_THREADS_BUDGET_H

#include "tenon.h"
#include "threads/ledger.h"

#include <stdbool.h>

typedef struct tn_budget tn_budget;

/* The threads that one call may use. */
typedef struct tn_team {
    tn_budget *budget;
    const tenon_executor *executor; /* NULL for OpenMP */
    int limit; /* the least of the budget, the call's cap and the executor's threads; at least 1 */
    int used;  /* the most workers that a run has had so far */
    /* The host's hook, while the work at hand may be cancelled; otherwise NULL. */
    int32_t (*cancel)(void *cancel_context);
    void *cancel_context;
    /* The host's other hook, or NULL. Of the stage's `total` work, in any unit, so much is `done`,
     * and so much more will be with the piece at hand. */
    void (*progress)(void *progress_context, tenon_stage stage, double fraction);
    void *progress_context;
    tenon_stage stage;
    double total, done, ahead, reported;
} tn_team;

typedef enum tn_bind_kind { TN_BIND_NONE, TN_BIND_CORES, TN_BIND_NUMA } tn_bind_kind;

/* Where helpers run: anywhere, each on one core, or each on one core of a NUMA node. */
typedef struct tn_bind {
    tn_bind_kind kind;
    int node; /* for TN_BIND_NUMA: the operating system's number for it */
} tn_bind;

/* `threads` is 1 to TENON_MAX_THREADS. Starts no thread. Fails, with the message set, if there is
 * no memory (TENON_ERROR_MEMORY) or the NUMA node has no CPU that the process may use
 * (TENON_ERROR_ARGUMENT; the message does not name the setting). */
tenon_status tn_budget_create(int threads, tn_bind bind, tn_budget **budget);

/* NULL is ignored. */
void tn_budget_destroy(tn_budget *budget);

/* Applies to teams made later. `threads` is 1 to TENON_MAX_THREADS. */
void tn_budget_set_threads(tn_budget *budget, int threads);
int tn_budget_threads(const tn_budget *budget);

tn_ledger *tn_budget_ledger(tn_budget *budget);

/* `cap` is 0 for none; `executor` is NULL for OpenMP. */
int tn_budget_limit(const tn_budget *budget, int cap, const tenon_executor *executor);

/* The team of one call, which holds nothing and needs no release. The executor must outlive it. It
 * is filled in where it lies: a small call would notice a copy. */
static inline void tn_team_start(tn_team *team, tn_budget *budget, int cap,
                                 const tenon_executor *executor) {
    team->budget = budget;
    team->executor = executor;
    team->limit = tn_budget_limit(budget, cap, executor);
    team->used = 1;
    team->cancel = NULL;
    team->progress = NULL;
}

/* For tn_team_run. Lowers `*workers` to what the budget has free, then runs one task for each.
 * False, with no task run, if there is no helper to be had. */
bool tn_budget_run(const tn_team *team, int *workers, void (*task)(void *argument, uint64_t index),
                   void *argument);

#endif
