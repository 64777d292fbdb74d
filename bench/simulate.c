/* Simulates larger machines with an executor that runs the tasks one by one and times each. */
#include "commands.h"

#include "plugin.h"
#include "report.h"
#include "workload.h"
#include <math.h>

static const int machines[] = {16, 64}; /* workers */

static const column columns[] = {{"workers", "simulated_workers", 7},
                                 {"engine", "engine", -6},
                                 {"phases", "phases", 6},
                                 {"tasks", "tasks", 6},
                                 {"total", "total_seconds", 8},
                                 {"serial", "serial_seconds", 8},
                                 {"makespan", "simulated_makespan_seconds", 8},
                                 {"efficiency%", "simulated_efficiency_percent", 11},
                                 {0}};

/* The account of one call to Tenon. A phase is one call to the executor. */
typedef struct account {
    double phases, tasks;
    double total;   /* seconds in all */
    double inside;  /* of those, in the executor */
    double longest; /* the sum of each phase's longest task */
} account;

static void run_in_turn(void *context, uint64_t count, void (*task)(void *, uint64_t),
                        void *argument) {
    account *a = context;
    double begin = now(), last = begin, longest = 0;
    for (uint64_t i = 0; i < count; i++) {
        task(argument, i);
        double time = now();
        longest = fmax(longest, time - last);
        last = time;
    }
    a->phases++;
    a->tasks += (double)count;
    a->inside += last - begin;
    a->longest += longest;
}

static double makespan(const account *a) {
    return a->total - a->inside + a->longest;
}

/* Returns the efficiency. */
static double simulate_machine(const workload *w, int workers, double seconds) {
    account current = {0}, best = {.total = INFINITY};
    tenon_executor executor = {
        .size = sizeof executor, .threads = workers, .context = &current, .run = run_in_turn};
    tenon_call call = {w, new_session(workers, w->c.engine, &executor)};
    bool correct = check_job(w, &(job){.run = call_tenon, .context = &call}, "Tenon");

    /* One interruption stretches a longest task, so the shortest makespan is the truest. */
    double deadline = now() + seconds;
    for (int run = 0; run < 2 || now() < deadline; run++) {
        current = (account){0};
        double start = now();
        call_tenon(&call);
        current.total = now() - start;
        if (makespan(&current) < makespan(&best))
            best = current;
    }

    double efficiency = 100 * best.total / (workers * makespan(&best));
    char engine[MAX_NAME];
    find_engine(&call, engine);
    api->session_destroy(call.session);
    put_case(&w->c);
    put_number(workers, 0);
    put_text(engine);
    put_number(best.phases, 0);
    put_number(best.tasks, 0);
    put_seconds(best.total);
    put_seconds(best.total - best.inside);
    put_seconds(makespan(&best));
    put_number(efficiency, 0);
    end_row(correct);
    return efficiency;
}

int simulate(const case_list *list, double seconds) {
    note("Simulated: tasks run one by one here, while real workers would share the bandwidth.");
    begin_table(columns, list);
    tally efficiency[COUNT_OF(machines)] = {0};
    for (int i = 0; i < list->count; i++) {
        workload *w = new_workload(&list->cases[i]);
        for (int m = 0; m < COUNT_OF(machines); m++) {
            show_case_progress(list, i);
            add_to_tally(&efficiency[m],
                         simulate_machine(w, machines[m], seconds / COUNT_OF(machines)));
        }
        free_workload(w);
    }
    return summarize("simulated efficiency, geomean: %.0f%% on %d workers (least %.0f%%), "
                     "%.0f%% on %d (least %.0f%%)",
                     geomean(&efficiency[0]), machines[0], efficiency[0].least,
                     geomean(&efficiency[1]), machines[1], efficiency[1].least);
}
