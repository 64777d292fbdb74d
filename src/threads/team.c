/* Deals items to workers: even shares first, then stealing. */
#include "threads/team.h"

#include "base/arith.h"
#include "threads/cpu.h"
#include "threads/os.h"
#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* Longer work gains more from a helper than it loses if that is held up once. */
    SHORT_CYCLES = 40000000,
    /* A cancel is answered this much later at most. Shorter legs would stop the workers more often.
     */
    LEG_NANOSECONDS = 40000000,
    MOST_ITEMS_PER_WORKER = 16,
    LEAST_ITEM_CYCLES = 4 * TN_CYCLES_PER_WORKER,
};

/* The tasks that the calling thread has run, and the nanoseconds that they took. */
typedef struct own_part {
    int tasks;
    int64_t time;
} own_part;

/* The items that a worker has left: the first in the low half, the end in the high half. It is
 * empty until the worker starts, which keeps others from stealing too soon. */
typedef struct share {
    alignas(TN_CACHE_LINE) atomic_uint_fast64_t range;
    bool is_started;
    int64_t item, cursor; /* that the worker has set aside, if the cursor is not 0 */
} share;

typedef struct job {
    alignas(TN_CACHE_LINE) tn_item_fn *run;
    void *context;
    int64_t items;
    tn_deadline deadline;
    uint64_t float_mode;
    share *shares;
    int workers, threads; /* of which a leg may get fewer */
    pthread_t caller;
    own_part *own;
    atomic_uint exceptions; /* that the workers have raised */
} job;

/* False at the end of the leg. */
static bool run_item(const job *work, int worker, int64_t item, int64_t cursor) {
    share *own = &work->shares[worker];
    own->item = item;
    own->cursor = work->run(work->context, worker, item, cursor, work->deadline);
    return !own->cursor && !tn_is_past(work->deadline);
}

/* Runs items from the near or far end of a share until it is empty. False likewise. */
static bool drain(const job *work, int worker, share *from, bool far_end) {
    uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
    while ((uint32_t)range < range >> 32) {
        const uint64_t rest = far_end ? range - (UINT64_C(1) << 32) : range + 1;
        if (atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_relaxed,
                                                  memory_order_relaxed)) {
            if (!run_item(work, worker, (uint32_t)(far_end ? rest >> 32 : range), 0))
                return false;
            range = atomic_load_explicit(&from->range, memory_order_relaxed);
        }
    }
    return true;
}

static bool run_worker(const job *work, int worker, int workers) {
    /* With one item each there is nothing to steal, and no need to move cache lines to see that. */
    if (work->items == workers && !work->deadline)
        return !work->run(work->context, worker, worker, 0, 0);
    share *own = &work->shares[worker];
    bool goes_on = !own->cursor || run_item(work, worker, own->item, own->cursor);
    if (!own->is_started) {
        const int64_t begin = tn_share_start(work->items, workers, worker);
        const int64_t end = tn_share_start(work->items, workers, worker + 1);
        atomic_store_explicit(&own->range, (uint64_t)end << 32 | (uint64_t)(begin + 1),
                              memory_order_relaxed);
        own->is_started = true;
        goes_on = run_item(work, worker, begin, 0);
    }
    for (int i = 0; goes_on && i < workers; i++)
        goes_on = drain(work, worker, &work->shares[(worker + i) % workers], i > 0);
    return goes_on;
}

/* Shares outlast a leg, so there a thread may have to serve for several workers. */
static void run_workers(const job *work, int thread) {
    const int workers = work->deadline ? work->workers : work->threads;
    for (int worker = thread; worker < workers && run_worker(work, worker, workers);)
        worker += work->threads;
}

static void run_thread(void *argument, uint64_t thread) {
    job *work = argument;
    const uint64_t own_mode = tn_float_mode();
    const unsigned own_exceptions = tn_swap_exceptions(0);
    own_part *own = pthread_equal(pthread_self(), work->caller) ? work->own : NULL;
    const int64_t start = own ? tn_os_clock() : 0;
    if (own_mode != work->float_mode)
        tn_set_float_mode(work->float_mode);
    run_workers(work, (int)thread);
    const unsigned raised = tn_swap_exceptions(own_exceptions);
    if (raised)
        atomic_fetch_or_explicit(&work->exceptions, raised, memory_order_relaxed);
    if (own_mode != work->float_mode)
        tn_set_float_mode(own_mode);
    if (own)
        *own = (own_part){own->tasks + 1, own->time + tn_os_clock() - start};
}

static void run_leg(tn_team *team, job *work, double cycles) {
    const bool is_short = work->workers > 1 && !team->executor && cycles <= SHORT_CYCLES;
    tn_ledger *ledger = is_short ? tn_budget_ledger(team->budget) : NULL;
    const int64_t start = is_short ? tn_os_clock() : 0;
    own_part own = {0};
    work->own = is_short ? &own : NULL;
    work->threads = is_short && tn_helpers_rest(ledger, start) ? 1 : work->workers;
    if (work->threads == 1 || !tn_budget_run(team, &work->threads, run_thread, work)) {
        work->threads = 1;
        run_workers(work, 0);
        return;
    }
    tn_raise_exceptions(atomic_load_explicit(&work->exceptions, memory_order_relaxed));
    team->used = (int)tn_max(team->used, work->threads);
    if (!own.tasks)
        return;
    /* Each helper has saved as much as a task took the caller, unless that lost its core too. No
     * core takes a nanosecond for a cycle. */
    const int64_t now = tn_os_clock();
    const int64_t task = tn_min(own.time / own.tasks, (int64_t)cycles / work->workers);
    tn_ledger_enter(ledger, now, task * (work->workers - own.tasks), now - start - own.time);
}

static int64_t items_left(const job *work) {
    int64_t left = 0;
    for (int i = 0; i < work->workers; i++) {
        const share *own = &work->shares[i];
        const uint64_t range = atomic_load_explicit(&own->range, memory_order_relaxed);
        left += own->is_started ? (int64_t)(range >> 32) - (uint32_t)range + (own->cursor != 0)
                                : tn_share_start(work->items, work->workers, i + 1) -
                                      tn_share_start(work->items, work->workers, i);
    }
    return left;
}

int64_t tn_items_for(double cycles, int64_t pieces, int workers) {
    const double each = cycles / ((double)workers * LEAST_ITEM_CYCLES);
    return tn_min(pieces, workers * (each < MOST_ITEMS_PER_WORKER ? tn_max(1, (int64_t)each)
                                                                  : MOST_ITEMS_PER_WORKER));
}

bool tn_team_run(tn_team *team, int workers, int64_t items, double cycles, tn_item_fn *run,
                 void *context) {
    workers = (int)tn_min(tn_min(workers, team->limit), items);
    if (workers < 1)
        return true;
    share shares[workers];
    for (int i = 0; i < workers; i++)
        shares[i] = (share){0};
    job work = {run,
                context,
                items,
                .float_mode = tn_float_mode(),
                .shares = shares,
                .workers = workers,
                .caller = pthread_self()};
    if (!tn_is_watched(team, cycles)) {
        run_leg(team, &work, cycles);
        return true;
    }
    for (;;) {
        work.deadline = tn_coarse_clock() + LEG_NANOSECONDS;
        run_leg(team, &work, cycles);
        const int64_t left = items_left(&work);
        if (!left || tn_team_poll(team, 1 - (double)left / (double)items))
            return !left;
    }
}
