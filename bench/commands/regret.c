/* Regret: the time of the planner's choice over that of the best engine when it is forced. */
#include "commands/commands.h"

#include "base/arith.h"
#include "measure/check.h"
#include "measure/plugin.h"
#include "report/table.h"
#include "report/tally.h"
#include <math.h>
#include <string.h>

static const char *const engines[] = {"auto",   "map",    "packed", "direct",
                                      "stream", "reduce", "blas"};
enum { ENGINES = COUNT_OF(engines) };

static const column columns[] = {{"thr", "threads", 3},           {"auto", "auto_seconds", 8},
                                 {"map", "map_seconds", 8},       {"packed", "packed_seconds", 8},
                                 {"direct", "direct_seconds", 8}, {"stream", "stream_seconds", 8},
                                 {"reduce", "reduce_seconds", 8}, {"blas", "blas_seconds", 8},
                                 {"chosen", "chosen", -6},        {"best", "best", -6},
                                 {"regret", "regret", 6},         {0}};

/* A library may lack an engine, and a forced one gives way where it cannot serve. */
static bool serves(tenon_call *call, int threads, const char *engine) {
    if (try_session(threads, engine, NULL, &call->session) != TENON_OK)
        return false;
    char used[MAX_NAME];
    find_engine(call, used);
    return strcmp(used, engine) == 0;
}

static double compare_engines(const workload *w, int threads, double seconds) {
    tenon_call calls[ENGINES] = {{w, new_session(threads, engines[0], NULL)}};
    job jobs[ENGINES] = {0};
    bool correct = true;
    for (int i = 0; i < ENGINES; i++) {
        calls[i].w = w;
        if (i == 0 || serves(&calls[i], threads, engines[i])) {
            jobs[i] = (job){.run = call_tenon, .context = &calls[i]};
            correct &= check_job(w, &jobs[i], engines[i]);
        }
    }
    time_jobs(jobs, ENGINES, seconds);

    char chosen[MAX_NAME];
    find_engine(&calls[0], chosen);
    put_case(&w->c);
    put_number(threads, 0);
    int best = 0;
    for (int i = 0; i < ENGINES; i++) {
        if (jobs[i].run && (best == 0 || jobs[i].seconds < jobs[best].seconds))
            best = i;
        put_seconds(jobs[i].seconds);
        api->session_destroy(calls[i].session);
    }
    double regret = best ? jobs[0].seconds / jobs[best].seconds : NAN;
    put_text(chosen);
    put_text(best ? engines[best] : "");
    put_number(regret, 2);
    end_row(correct);
    return regret;
}

int measure_regret(const case_list *list, double seconds) {
    begin_table(columns, list);
    tally regret = {0};
    for (int i = 0; i < list->count; i++) {
        const bench_case *c = &list->cases[i];
        workload *w = new_workload(c);
        for (int t = 0; t < c->thread_counts; t++) {
            show_case_progress(list, i);
            add_to_tally(&regret, compare_engines(w, c->threads[t], seconds / c->thread_counts));
        }
        free_workload(w);
    }
    if (regret.count == 0)
        return summarize("regret: no forced engine served a case");
    return summarize("regret: geomean %.3f, worst %.2f", geomean(&regret), regret.most);
}
