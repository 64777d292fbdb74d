#include "threads/watch.h"

#include <stdatomic.h>
#include <time.h>

/* A cancel is answered this much later at most. Shorter legs would stop the workers more often. */
enum { LEG_NANOSECONDS = 40000000 };

/* The item that a worker has set aside, if the cursor is not 0. */
typedef struct bookmark {
    int64_t item, cursor;
} bookmark;

typedef struct job {
    tn_resumable_fn *run;
    void *context;
    int64_t items;
    atomic_int_fast64_t next_item;
    tn_deadline deadline;
    bookmark *bookmarks;
} job;

int64_t tn_coarse_clock(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void run_whole_item(void *context, int worker, int64_t item) {
    const job *work = context;
    work->run(work->context, worker, item, 0, 0);
}

/* One worker's leg. It is an item of the team's, since a later leg may get fewer threads. */
static void run_leg(void *context, int thread, int64_t worker) {
    (void)thread;
    job *work = context;
    bookmark *own = &work->bookmarks[worker];
    while (!tn_is_past(work->deadline)) {
        if (!own->cursor)
            own->item = atomic_fetch_add_explicit(&work->next_item, 1, memory_order_relaxed);
        if (own->item >= work->items)
            return;
        own->cursor = work->run(work->context, (int)worker, own->item, own->cursor, work->deadline);
    }
}

static bool run_legs(tn_team *team, int workers, job *work) {
    bookmark bookmarks[workers];
    for (int i = 0; i < workers; i++)
        bookmarks[i].cursor = 0;
    work->bookmarks = bookmarks;
    for (;;) {
        work->deadline = tn_coarse_clock() + LEG_NANOSECONDS;
        tn_team_run(team, workers, workers, run_leg, work);
        bool done = work->next_item >= work->items;
        for (int i = 0; i < workers; i++)
            done &= !bookmarks[i].cursor;
        if (done)
            return true;
        if (team->cancel(team->cancel_context))
            return false;
    }
}

bool tn_team_run_watched(tn_team *team, int workers, int64_t items, double cycles,
                         tn_resumable_fn *run, void *context) {
    job work = {.run = run, .context = context, .items = items};
    if (tn_is_watched(team, cycles))
        return run_legs(team, workers, &work);
    tn_team_run(team, workers, items, run_whole_item, &work);
    return true;
}
