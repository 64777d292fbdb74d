/* Deals items to workers: even shares first, then stealing. */
#include "threads/team.h"

#include "base/arith.h"
#include "threads/cpu.h"
#include "threads/os.h"
#include <stdalign.h>
#include <stdatomic.h>

/* Longer work gains more from a helper than it loses if that is held up once. */
enum { SHORT_CYCLES = 40000000 };

/* The tasks that the calling thread has run, and the nanoseconds that they took. */
typedef struct own_part {
    int tasks;
    int64_t time;
} own_part;

/* The items that a worker has left: the first in the low half, the end in the high half. It is
 * empty until the worker starts, which keeps others from stealing too soon. */
typedef struct share {
    alignas(TN_CACHE_LINE) atomic_uint_fast64_t range;
} share;

typedef struct job {
    alignas(TN_CACHE_LINE) tn_item_fn *run;
    void *context;
    int64_t first, items; /* fewer than 2^32, so that a range fits in a word */
    uint64_t float_mode;
    share *shares;
    int workers;
    pthread_t caller;
    own_part *own;
    atomic_uint exceptions; /* that the workers have raised */
} job;

/* Runs items from the near or far end of a share until it is empty. */
static void drain(const job *work, int worker, share *from, bool far_end) {
    uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
    while ((uint32_t)range < range >> 32) {
        const uint64_t rest = far_end ? range - (UINT64_C(1) << 32) : range + 1;
        if (atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_relaxed,
                                                  memory_order_relaxed)) {
            const uint32_t item = (uint32_t)(far_end ? rest >> 32 : range);
            work->run(work->context, worker, work->first + item);
            range = atomic_load_explicit(&from->range, memory_order_relaxed);
        }
    }
}

static void run_items(const job *work, int worker) {
    /* With one item each there is nothing to steal, and no need to move cache lines to see that. */
    if (work->items == work->workers) {
        work->run(work->context, worker, work->first + worker);
        return;
    }
    const int64_t begin = tn_share_start(work->items, work->workers, worker);
    const int64_t end = tn_share_start(work->items, work->workers, worker + 1);
    atomic_store_explicit(&work->shares[worker].range, (uint64_t)end << 32 | (uint64_t)(begin + 1),
                          memory_order_relaxed);
    work->run(work->context, worker, work->first + begin);
    for (int i = 0; i < work->workers; i++)
        drain(work, worker, &work->shares[(worker + i) % work->workers], i > 0);
}

static void run_worker(void *argument, uint64_t worker) {
    job *work = argument;
    const uint64_t own_mode = tn_float_mode();
    const unsigned own_exceptions = tn_swap_exceptions(0);
    own_part *own = pthread_equal(pthread_self(), work->caller) ? work->own : NULL;
    const int64_t start = own ? tn_os_clock() : 0;
    if (own_mode != work->float_mode)
        tn_set_float_mode(work->float_mode);
    run_items(work, (int)worker);
    const unsigned raised = tn_swap_exceptions(own_exceptions);
    if (raised)
        atomic_fetch_or_explicit(&work->exceptions, raised, memory_order_relaxed);
    if (own_mode != work->float_mode)
        tn_set_float_mode(own_mode);
    if (own)
        *own = (own_part){own->tasks + 1, own->time + tn_os_clock() - start};
}

/* False, with no item run, if there is no helper to be had. */
static bool run_shared(tn_team *team, job *work) {
    share shares[work->workers];
    for (int i = 0; i < work->workers; i++)
        atomic_init(&shares[i].range, 0);
    work->shares = shares;
    work->float_mode = tn_float_mode();
    if (!tn_budget_run(team, &work->workers, run_worker, work))
        return false;
    tn_raise_exceptions(atomic_load_explicit(&work->exceptions, memory_order_relaxed));
    team->used = (int)tn_max(team->used, work->workers);
    return true;
}

static void run_batches(tn_team *team, int workers, int64_t items, tn_item_fn *run, void *context,
                        own_part *own) {
    int64_t done = 0;
    while (workers > 1 && team->limit > 1 && items - done > 1) {
        const int64_t batch = tn_min(items - done, UINT32_MAX);
        job work = {.run = run,
                    .context = context,
                    .first = done,
                    .items = batch,
                    .workers = (int)tn_min(tn_min(workers, team->limit), batch),
                    .caller = pthread_self(),
                    .own = own};
        if (!run_shared(team, &work))
            break;
        done += batch;
    }
    for (; done < items; done++)
        run(context, 0, done);
}

void tn_team_run(tn_team *team, int workers, int64_t items, tn_item_fn *run, void *context) {
    run_batches(team, workers, items, run, context, NULL);
}

void tn_team_run_short(tn_team *team, int workers, int64_t items, double cycles, tn_item_fn *run,
                       void *context) {
    if (workers == 1 || team->executor || cycles > SHORT_CYCLES) {
        tn_team_run(team, workers, items, run, context);
        return;
    }
    tn_ledger *ledger = tn_budget_ledger(team->budget);
    const int64_t start = tn_os_clock();
    own_part own = {0};
    run_batches(team, tn_helpers_rest(ledger, start) ? 1 : workers, items, run, context, &own);
    if (!own.tasks)
        return;
    /* Each helper has saved as much as a task took the caller, unless that lost its core too. No
     * core takes a nanosecond for a cycle. */
    const int64_t now = tn_os_clock();
    const int64_t task = tn_min(own.time / own.tasks, (int64_t)cycles / workers);
    tn_ledger_enter(ledger, now, task * (workers - own.tasks), now - start - own.time);
}
