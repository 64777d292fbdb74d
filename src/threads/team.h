/* The one way to run work on a call's threads. */
#ifndef TENON_THREADS_TEAM_H
#define TENON_THREADS_TEAM_H

#include "threads/budget.h"

typedef void tn_item_fn(void *context, int worker, int64_t item);

/* Equals `for (item = 0; item < items; item++) run(context, worker, item);` in any order, where
 * `worker` is below `workers` (at most team->limit) and no two items run at once under the same
 * one.
 *
 * Each worker starts on an even, contiguous share of the items, in rising order, so a repeated call
 * finds its data in the same caches. One that runs out takes items from the far end of the shares
 * of workers that have started. Workers adopt the caller's floating-point mode, and the caller gets
 * their exceptions. It cannot fail: with no helper to be had, the caller does everything. */
void tn_team_run(tn_team *team, int workers, int64_t items, tn_item_fn *run, void *context);

/* The same for work of so many estimated cycles. The caller does short work alone while the
 * session's helpers rest; see ledger.h. */
void tn_team_run_short(tn_team *team, int workers, int64_t items, double cycles, tn_item_fn *run,
                       void *context);

#endif
