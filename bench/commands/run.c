/* The main command: Tenon beside the baseline and the roofline. */
#include "commands/commands.h"

#include "baseline/baseline.h"
#include "measure/check.h"
#include "measure/machine.h"
#include "measure/plugin.h"
#include "report/table.h"
#include "report/tally.h"
#include <math.h>
#include <stdio.h>

static const column columns[] = {{"thr", "threads", 3},
                                 {"engine", "engine", -6},
                                 {"time", "seconds", 8},
                                 {"speed-up", "speed_up", 8},
                                 {"GFLOP/s", "gflops", 7},
                                 {"GB/s", "gbytes_per_second", 6},
                                 {"roof%", "roofline_percent", 5},
                                 {"hits", "pool_hits", 4},
                                 {"mat", "materializations", 3},
                                 {"baseline", "baseline", -12},
                                 {NULL, "baseline_seconds", 0},
                                 {"ratio", "ratio", 6},
                                 {0}};

/* A case at one thread count. */
typedef struct trial {
    tenon_call tenon;
    baseline_call baseline;
    bool correct;
    double roofline; /* the least time that the machine allows */
    double pool_hits, materializations;
} trial;

typedef struct tallies {
    tally ratio, roofline, speed_up;
} tallies;

static double roofline_seconds(const bench_case *c, int threads) {
    double peak = peak_flops(threads) * (is_single(c->dtype) ? 2 : 1);
    /* An output that is read as well as written takes its room in the cache once. */
    bench_case written_only = *c;
    written_only.beta = (tenon_scalar){0, 0};
    return fmax(case_flops(c) / peak,
                case_bytes(c) / bandwidth(threads, case_bytes(&written_only)));
}

/* Sets up and checks the two jobs of a trial: Tenon's, then the baseline's. */
static void prepare(trial *t, const workload *w, const baseline *b, int threads, job *jobs) {
    t->tenon = (tenon_call){w, new_session(threads, w->c.engine, NULL)};
    t->baseline = (baseline_call){b, threads};
    jobs[0] = (job){.run = call_tenon, .context = &t->tenon};
    jobs[1] = (job){.run = b ? call_baseline : NULL, .context = &t->baseline};
    t->roofline = roofline_seconds(&w->c, threads);
    t->correct = !b || check_job(w, &jobs[1], "the baseline");

    /* The checked call is the second, so that the counters show a warm pool. */
    call_tenon(&t->tenon);
    tenon_session_info before = query_session(t->tenon.session);
    t->correct &= check_job(w, &jobs[0], "Tenon");
    tenon_session_info after = query_session(t->tenon.session);
    t->pool_hits = (double)(after.pool_hits - before.pool_hits);
    t->materializations = (double)(after.materializations - before.materializations);
}

static void put_trial(const trial *t, const job *jobs, double speed_up, tallies *all) {
    const bench_case *c = &t->tenon.w->c;
    double seconds = jobs[0].seconds, ratio = jobs[1].seconds / seconds;
    char engine[MAX_NAME];
    find_engine(&t->tenon, engine);
    put_case(c);
    put_number(t->baseline.threads, 0);
    put_text(engine);
    put_seconds(seconds);
    put_number(speed_up, 2);
    put_number(1e-9 * case_flops(c) / seconds, 1);
    put_number(1e-9 * case_bytes(c) / seconds, 1);
    put_number(100 * t->roofline / seconds, 0);
    put_number(t->pool_hits, 0);
    put_number(t->materializations, 0);
    put_text(t->baseline.b ? baseline_name(t->baseline.b) : "");
    put_seconds(jobs[1].seconds);
    put_number(ratio, 2);
    end_row(t->correct);
    add_to_tally(&all->ratio, ratio);
    add_to_tally(&all->roofline, t->roofline / seconds);
    add_to_tally(&all->speed_up, speed_up);
}

static void run_case(const bench_case *c, double seconds, tallies *all) {
    workload *w = new_workload(c);
    baseline *b = new_baseline(w);
    trial trials[MAX_THREAD_COUNTS];
    job jobs[2 * MAX_THREAD_COUNTS];
    for (ptrdiff_t i = 0; i < c->thread_counts; i++)
        prepare(&trials[i], w, b, c->threads[i], &jobs[2 * i]);
    time_jobs(jobs, 2 * c->thread_counts, seconds);
    for (ptrdiff_t i = 0; i < c->thread_counts; i++) {
        put_trial(&trials[i], &jobs[2 * i], i ? jobs[0].seconds / jobs[2 * i].seconds : NAN, all);
        api->session_destroy(trials[i].tenon.session);
    }
    free_baseline(b);
    free_workload(w);
}

int run_cases(const case_list *list, double seconds) {
    begin_table(columns, list);
    tallies all = {0};
    for (int i = 0; i < list->count; i++) {
        show_case_progress(list, i);
        run_case(&list->cases[i], seconds, &all);
    }
    char ratio[96] = "", speed_up[96] = "";
    if (all.ratio.count)
        snprintf(ratio, sizeof ratio, ", ratio %.2f (least %.2f)", geomean(&all.ratio),
                 all.ratio.least);
    if (all.speed_up.count)
        snprintf(speed_up, sizeof speed_up, ", speed-up %.2f (least %.2f)", geomean(&all.speed_up),
                 all.speed_up.least);
    return summarize("geomean: %.0f%% of the roofline%s%s", 100 * geomean(&all.roofline), ratio,
                     speed_up);
}
