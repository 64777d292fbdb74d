/* The cost of a call: a 4x4x4 float64 product by each route, beside cblas_dgemm. */
#include "commands/commands.h"

#include "baseline/blas.h"
#include "cases/source.h"
#include "measure/check.h"
#include "measure/plugin.h"
#include "report/table.h"
#include <stdlib.h>

/* An unseen shape pads the rows of each matrix by its own amount below 2^PAD_BITS. That keeps the
 * arithmetic the same, and repeats only after far more shapes than a plan cache holds. */
enum { ORDER = 4, PAD_BITS = 7 };
enum { DGEMM, PLANNED, ONE_SHOT, UNSEEN, ROUTES };

static const char cases[] = "ik,kj->ij ijk=4\n"
                            "ik,kj->ij ijk=132\n"; /* room for ORDER + 2^PAD_BITS */
static const char *const route_names[ROUTES] = {"cblas_dgemm", "from a plan", "one-shot",
                                                "unseen shape"};
static const column columns[] = {
    {"call", "call", -12}, {"time", "seconds", 8}, {"x dgemm", "times_dgemm", 8}, {0}};

typedef struct routes {
    workload *compact, *padded;
    tenon_call one_shot, unseen;
    tenon_plan *plan;
    const void *inputs[2];
    void *output;
    uint64_t shapes; /* how many have been tried */
} routes;

static void call_dgemm(void *context) {
    const routes *r = context;
    blas_dgemm(ORDER, r->inputs[INPUT_B], r->inputs[INPUT_A], r->output);
}

static void call_plan(void *context) {
    const routes *r = context;
    require(api->plan_run(r->plan, (tenon_scalar){1, 0}, r->inputs, (tenon_scalar){0, 0}, r->output,
                          NULL));
}

static void call_unseen(void *context) {
    routes *r = context;
    uint64_t pads = ++r->shapes;
    for (int operand = 0; operand < OPERANDS; operand++, pads >>= PAD_BITS)
        r->padded->tensors[operand].strides[0] = ORDER + (int64_t)(pads % (1 << PAD_BITS));
    call_tenon(&r->unseen);
}

static routes open_routes(void) {
    case_list list = {0};
    read_text(cases, "overhead", (argument_list){0}, &list);
    routes r = {.compact = new_workload(&list.cases[0]), .padded = new_workload(&list.cases[1])};
    free(list.cases);
    r.padded->c = r.compact->c;
    for (int operand = 0; operand < OPERANDS; operand++)
        r.padded->tensors[operand].shape[0] = r.padded->tensors[operand].shape[1] = ORDER;
    r.one_shot = (tenon_call){r.compact, new_session(0, "", NULL)};
    r.unseen = (tenon_call){r.padded, new_session(0, "", NULL)};
    r.plan = new_plan(&r.one_shot);
    for (int input = 0; input < 2; input++)
        r.inputs[input] = r.compact->tensors[input].dl.data;
    r.output = r.compact->tensors[OUTPUT].dl.data;
    return r;
}

static void close_routes(routes *r) {
    api->plan_destroy(r->plan);
    api->session_destroy(r->one_shot.session);
    api->session_destroy(r->unseen.session);
    free_workload(r->compact);
    free_workload(r->padded);
}

int measure_overhead(double seconds) {
    if (!blas_usable())
        fail("overhead is measured against cblas_dgemm, which needs a usable OpenBLAS");
    routes r = open_routes();
    job jobs[ROUTES] = {{.run = call_dgemm, .context = &r},
                        {.run = call_plan, .context = &r},
                        {.run = call_tenon, .context = &r.one_shot},
                        {.run = call_unseen, .context = &r}};
    time_jobs(jobs, ROUTES, seconds);
    if (query_session(r.unseen.session).plan_hits > 0)
        fail("the plan cache knew a shape that should have been new");

    begin_table(columns, NULL);
    double times[ROUTES];
    for (int i = 0; i < ROUTES; i++) {
        bool correct = check_job(i == UNSEEN ? r.padded : r.compact, &jobs[i], route_names[i]);
        times[i] = jobs[i].seconds / jobs[DGEMM].seconds;
        put_text(route_names[i]);
        put_seconds(jobs[i].seconds);
        put_number(times[i], 1);
        end_row(correct);
    }
    close_routes(&r);
    return summarize("overhead: %.1fx cblas_dgemm from a plan, %.1fx one-shot, %.1fx unseen",
                     times[PLANNED], times[ONE_SHOT], times[UNSEEN]);
}
