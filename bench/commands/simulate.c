/* Simulates many workers with an executor that runs the tasks one by one and times each. */
#include "commands/commands.h"

#include "base/arith.h"
#include "measure/check.h"
#include "measure/plugin.h"
#include "report/table.h"
#include "report/tally.h"
#include <math.h>

static const int worker_counts[] = {16, 64};

static const column columns[] = {{"workers", "simulated_workers", 7},
                                 {"engine", "engine", -6},
                                 {"phases", "phases", 6},
                                 {"tasks", "tasks", 6},
                                 {"total", "total_seconds", 8},
                                 {"serial", "serial_seconds", 8},
                                 {"makespan", "simulated_makespan_seconds", 8},
                                 {"efficiency%", "simulated_efficiency_percent", 11},
                                 {0}};

enum { MAX_PHASES = 16, MAX_TASKS = 64 };

/* The best times over repeats of one call to Tenon, which makes the same tasks each time. One
 * interruption would lengthen a longest task, so each task counts with its own best. A phase is one
 * call to the executor. */
typedef struct account {
    int phases, tasks;
    double inside; /* seconds in the executor, in this repeat */
    double serial; /* outside it */
    double task[MAX_PHASES][MAX_TASKS];
} account;

static void run_in_turn(void *context, uint64_t count, void (*task)(void *, uint64_t),
                        void *argument) {
    account *a = context;
    if (a->phases == MAX_PHASES || count > MAX_TASKS)
        fail("cannot simulate a call with over %d phases or %d tasks in one", MAX_PHASES,
             MAX_TASKS);
    double begin = now(), last = begin, *best = a->task[a->phases++];
    for (uint64_t i = 0; i < count; i++) {
        task(argument, i);
        double time = now();
        best[i] = best[i] > 0 ? fmin(best[i], time - last) : time - last;
        last = time;
    }
    a->tasks += (int)count;
    a->inside += last - begin;
}

/* Returns the efficiency. */
static double simulate_workers(const workload *w, int workers, double seconds) {
    account a = {.serial = INFINITY};
    tenon_executor executor = {
        .size = sizeof executor, .threads = workers, .context = &a, .run = run_in_turn};
    tenon_call call = {w, new_session(workers, w->c.engine, &executor)};
    bool correct = check_job(w, &(job){.run = call_tenon, .context = &call}, "Tenon");

    double deadline = now() + seconds;
    for (int repeat = 0; repeat < 3 || now() < deadline; repeat++) {
        a.phases = a.tasks = 0;
        a.inside = 0;
        double start = now();
        call_tenon(&call);
        a.serial = fmin(a.serial, now() - start - a.inside);
    }
    double total = a.serial, makespan = a.serial;
    for (int phase = 0; phase < a.phases; phase++) {
        double longest = 0;
        for (int i = 0; i < MAX_TASKS; i++) {
            total += a.task[phase][i];
            longest = fmax(longest, a.task[phase][i]);
        }
        makespan += longest;
    }

    double efficiency = 100 * total / (workers * makespan);
    char engine[MAX_NAME];
    find_engine(&call, engine);
    api->session_destroy(call.session);
    put_case(&w->c);
    put_number(workers, 0);
    put_text(engine);
    put_number(a.phases, 0);
    put_number(a.tasks, 0);
    put_seconds(total);
    put_seconds(a.serial);
    put_seconds(makespan);
    put_number(efficiency, 0);
    end_row(correct);
    return efficiency;
}

int simulate(const case_list *list, double seconds) {
    note("Simulated: tasks run one by one here, while real workers would share the bandwidth.");
    begin_table(columns, list);
    tally efficiency[COUNT_OF(worker_counts)] = {0};
    for (int i = 0; i < list->count; i++) {
        workload *w = new_workload(&list->cases[i]);
        for (int n = 0; n < COUNT_OF(worker_counts); n++) {
            show_case_progress(list, i);
            add_to_tally(&efficiency[n],
                         simulate_workers(w, worker_counts[n], seconds / COUNT_OF(worker_counts)));
        }
        free_workload(w);
    }
    return summarize("simulated efficiency, geomean: %.0f%% on %d workers (least %.0f%%), "
                     "%.0f%% on %d (least %.0f%%)",
                     geomean(&efficiency[0]), worker_counts[0], efficiency[0].least,
                     geomean(&efficiency[1]), worker_counts[1], efficiency[1].least);
}
