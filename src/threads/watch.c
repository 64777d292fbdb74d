#include "threads/watch.h"

#include <math.h>

bool tn_team_poll(tn_team *team, double part) {
    if (team->progress) {
        /* Estimates may be off, or change: the fraction never falls, and 1 is left for the end. */
        const double fraction = (team->done + part * team->ahead) / team->total;
        team->reported = fraction > team->reported ? fmin(fraction, 0.999) : team->reported;
        team->progress(team->progress_context, team->stage, team->reported);
    }
    return team->cancel && team->cancel(team->cancel_context);
}
