/* Long work that can be cancelled. It is done in legs of some 40 ms. At the end of each, every
 * worker sets its item aside and the caller asks the host, with no helper held meanwhile. */
#ifndef TENON_THREADS_WATCH_H
#define TENON_THREADS_WATCH_H

#include "base/clock.h"
#include "threads/team.h"

/* Work of fewer estimated cycles is over in time, even if the estimate is far too low. */
enum { TN_WATCHED_CYCLES = 8000000 };

/* The end of a leg, in nanoseconds of a monotonic clock; 0 for never. */
typedef int64_t tn_deadline;

static inline bool tn_is_past(tn_deadline deadline) {
    return deadline && tn_coarse_clock() >= deadline;
}

/* Works on an item from `cursor` on, which is 0 at first. Returns 0 when the item is done. Once it
 * has made progress and is past the deadline, it returns the cursor to go on from instead. */
typedef int64_t tn_resumable_fn(void *context, int worker, int64_t item, int64_t cursor,
                                tn_deadline deadline);

static inline bool tn_has_watcher(const tn_team *team) {
    return team->cancel || team->progress;
}

static inline void tn_begin_stage(tn_team *team, tenon_stage stage, double total) {
    team->stage = stage;
    team->total = total;
    team->done = team->ahead = team->reported = 0;
}

static inline void tn_end_stage(const tn_team *team) {
    if (team->progress)
        team->progress(team->progress_context, team->stage, 1);
}

/* Tells the host that this part of the piece at hand is done. True if it wants to cancel. */
bool tn_team_poll(tn_team *team, double part);

/* Whether work of so many cycles would be done in legs. */
static inline bool tn_is_watched(const tn_team *team, double cycles) {
    return tn_has_watcher(team) && cycles > TN_WATCHED_CYCLES;
}

/* tn_team_run for work of so many cycles. An item goes on under the `worker` that began it, which
 * does nothing else in between. False, with items left undone, if the team's `cancel` said so. */
bool tn_team_run_watched(tn_team *team, int workers, int64_t items, double cycles,
                         tn_resumable_fn *run, void *context);

#endif
