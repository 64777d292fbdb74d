/* Telling a host how far a call has come, and asking it whether to cancel. */
#ifndef TENON_THREADS_WATCH_H
#define TENON_THREADS_WATCH_H

#include "threads/budget.h"

/* Work of fewer estimated cycles is over in time, even if the estimate is far too low. */
enum { TN_WATCHED_CYCLES = 8000000 };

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

/* Whether work of so many cycles is long enough to ask the host meanwhile. */
static inline bool tn_is_watched(const tn_team *team, double cycles) {
    return tn_has_watcher(team) && cycles > TN_WATCHED_CYCLES;
}

#endif
