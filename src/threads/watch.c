#include "threads/watch.h"

#include "threads/cpu.h"

#include <math.h>

bool tn_team_poll(tn_team *team, double part) {
    const unsigned exceptions = tn_exceptions(); /* the host's own say nothing of the data */
    if (team->progress) {
        /* Estimates may be off, or change: the fraction never falls, and 1 is left for the end. */
        const double fraction = (team->done + part * team->ahead) / team->total;
        team->reported = fraction > team->reported ? fmin(fraction, 0.999) : team->reported;
        team->progress(team->progress_context, team->stage, team->reported);
    }
    const bool is_cancelled = team->cancel && team->cancel(team->cancel_context);
    tn_swap_exceptions(exceptions);
    return is_cancelled;
}
