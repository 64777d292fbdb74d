/* The one way to run work on a call's threads. */
#ifndef TENON_THREADS_TEAM_H
#define TENON_THREADS_TEAM_H

#include "base/clock.h"
#include "threads/watch.h"

/* Long work that can be cancelled is done in legs of some 40 ms. At the end of each, every worker
 * sets its item aside and the caller asks the host, with no helper held meanwhile.
 *
 * The end of a leg, in nanoseconds of a monotonic clock; 0 for never. */
typedef int64_t tn_deadline;

static inline bool tn_is_past(tn_deadline deadline) {
    return deadline && tn_coarse_clock() >= deadline;
}

/* Works on an item from `cursor` on, which is 0 at first. Returns 0 when the item is done. Once it
 * has made progress and is past the deadline, it returns the cursor to go on from instead. */
typedef int64_t tn_item_fn(void *context, int worker, int64_t item, int64_t cursor,
                           tn_deadline deadline);

/* Below this many cycles of work for each, another worker can cost more than it saves: cores that
 * share no cache take some microseconds to hand a task and its data over. */
enum { TN_CYCLES_PER_WORKER = 12000 };

static inline int tn_workers_for(double cycles, int64_t items, int limit) {
    if (limit == 1 || cycles < 2 * TN_CYCLES_PER_WORKER)
        return 1;
    const double worthwhile = cycles / TN_CYCLES_PER_WORKER;
    const int workers = worthwhile < limit ? (int)worthwhile : limit;
    return items < workers ? (int)items : workers;
}

/* Into how many items to deal so many pieces of work that take so many cycles in all. More items
 * let a worker that is ahead relieve one that is behind, but each restarts the prefetch. */
int64_t tn_items_for(double cycles, int64_t pieces, int workers);

/* Equals `for (item = 0; item < items; item++) run(context, worker, item, 0, 0);` in any order, for
 * fewer than 2^32 items. `worker` is below `workers` (at most team->limit), and works on one item
 * from its start to its end before the next.
 *
 * Each worker starts on an even, contiguous share of the items, in rising order, so a repeated call
 * finds its data in the same caches. One that runs out takes items from the far end of the shares
 * of workers that have started. Workers adopt the caller's floating-point mode, and the caller gets
 * their exceptions. The caller does everything if no helper is to be had, or if the work takes few
 * `cycles` and the session's helpers rest; see ledger.h.
 *
 * False, with items left undone, if the team's `cancel` said so. */
bool tn_team_run(tn_team *team, int workers, int64_t items, double cycles, tn_item_fn *run,
                 void *context);

#endif
