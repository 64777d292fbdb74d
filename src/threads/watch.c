#include "threads/watch.h"

#include "base/arith.h"

#include <math.h>
#include <stdatomic.h>

/* A cancel is answered this much later at most. Shorter legs would stop the workers more often. */
enum { LEG_NANOSECONDS = 40000000 };

/* A worker's even, contiguous share of the items, as in tn_team_run. Others take from it when
 * theirs have run out. */
typedef struct share {
    atomic_int_fast64_t next;
    int64_t end;
    int64_t item, cursor; /* that the worker has set aside, if the cursor is not 0 */
} share;

typedef struct job {
    tn_resumable_fn *run;
    void *context;
    tn_deadline deadline;
    int workers;
    share *shares;
} job;

bool tn_team_poll(tn_team *team, double part) {
    if (team->progress) {
        /* Estimates may be off, or change: the fraction never falls, and 1 is left for the end. */
        const double fraction = (team->done + part * team->ahead) / team->total;
        team->reported = fraction > team->reported ? fmin(fraction, 0.999) : team->reported;
        team->progress(team->progress_context, team->stage, team->reported);
    }
    return team->cancel && team->cancel(team->cancel_context);
}

static void run_whole_item(void *context, int worker, int64_t item) {
    const job *work = context;
    work->run(work->context, worker, item, 0, 0);
}

/* False if no item is left. */
static bool take_item(const job *work, int64_t worker) {
    for (int i = 0; i < work->workers; i++) {
        share *from = &work->shares[(worker + i) % work->workers];
        const int64_t item = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
        work->shares[worker].item = item;
        if (item < from->end)
            return true;
    }
    return false;
}

/* One worker's leg. It is an item of the team's, since a later leg may get fewer threads. */
static void run_leg(void *context, int thread, int64_t worker) {
    (void)thread;
    const job *work = context;
    share *own = &work->shares[worker];
    while (!tn_is_past(work->deadline) && (own->cursor || take_item(work, worker)))
        own->cursor = work->run(work->context, (int)worker, own->item, own->cursor, work->deadline);
}

static bool run_legs(tn_team *team, int64_t items, double cycles, job *work) {
    const int workers = work->workers;
    share shares[workers];
    for (int i = 0; i < workers; i++)
        shares[i] =
            (share){tn_share_start(items, workers, i), tn_share_start(items, workers, i + 1), 0, 0};
    work->shares = shares;
    for (;;) {
        work->deadline = tn_coarse_clock() + LEG_NANOSECONDS;
        tn_team_run_short(team, workers, workers, cycles, run_leg, work);
        int64_t left = 0;
        for (int i = 0; i < workers; i++)
            left += tn_max(shares[i].end - shares[i].next, 0) + (shares[i].cursor != 0);
        if (!left)
            return true;
        if (tn_team_poll(team, 1 - (double)left / (double)items))
            return false;
    }
}

bool tn_team_run_watched(tn_team *team, int workers, int64_t items, double cycles,
                         tn_resumable_fn *run, void *context) {
    job work = {.run = run, .context = context, .workers = workers};
    if (tn_is_watched(team, cycles))
        return run_legs(team, items, cycles, &work);
    tn_team_run_short(team, workers, items, cycles, run_whole_item, &work);
    return true;
}
