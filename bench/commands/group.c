/* A planned group of small float64 products of mixed sizes, beside a loop over cblas_dgemm. */
#include "commands/commands.h"

#include "base/memory.h"
#include "baseline/blas.h"
#include "measure/plugin.h"
#include "measure/timing.h"
#include "report/table.h"
#include <stdlib.h>
#include <string.h>

enum { PRODUCTS = 10000, LONGEST = 32 };
enum { A, B, D, MATRICES };
enum { LOOP, ALONE, SHARED, JOBS };

static const column columns[] = {{"call", "call", -12},
                                 {"threads", "threads", 7},
                                 {"time", "seconds", 8},
                                 {"ratio", "ratio", 6},
                                 {0}};

/* Each list has all of A, then all of B, then all of D. Every matrix is column-major. */
typedef struct group {
    double *memory[MATRICES];
    size_t elements[MATRICES];
    int64_t shapes[MATRICES * PRODUCTS][2], strides[MATRICES * PRODUCTS][2];
    DLTensor tensors[MATRICES * PRODUCTS];
    tenon_operand operands[MATRICES * PRODUCTS];
    const tenon_operand *list[MATRICES * PRODUCTS];
    void *data[MATRICES * PRODUCTS];
    matrix matrices[PRODUCTS][MATRICES];
    int64_t members[PRODUCTS][MATRICES];
} group;

typedef struct planned {
    const group *g;
    tenon_plan *plan;
} planned;

static void add_matrix(group *g, int product, int which, int rows, int width) {
    const int i = which * PRODUCTS + product;
    double *data = g->memory[which] + g->elements[which];
    for (int at = 0; at < rows * width; at++)
        data[at] = (at * 7 + product) % 5 - 2; /* so that every sum is exact */
    g->elements[which] += (size_t)rows * width;
    g->shapes[i][0] = g->strides[i][1] = rows;
    g->shapes[i][1] = width;
    g->strides[i][0] = 1;
    g->tensors[i] =
        (DLTensor){data, {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, g->shapes[i], g->strides[i], 0};
    g->operands[i] = (tenon_operand){.size = sizeof(tenon_operand), .tensor = &g->tensors[i]};
    g->list[i] = &g->operands[i];
    g->data[i] = data;
    g->matrices[product][which] = (matrix){(char *)data, rows, width, 1, rows};
    g->members[product][which] = which == B ? i : product;
}

static group *new_group(void) {
    group *g = new_buffer(sizeof *g);
    unsigned short seed[3] = {1, 2, 3};
    for (int which = 0; which < MATRICES; which++) {
        g->memory[which] = new_buffer(sizeof(double) * PRODUCTS * LONGEST * LONGEST);
        g->elements[which] = 0;
    }
    for (int product = 0; product < PRODUCTS; product++) {
        int sizes[3];
        for (int i = 0; i < 3; i++)
            sizes[i] = 1 + (int)(LONGEST * erand48(seed));
        add_matrix(g, product, A, sizes[0], sizes[2]);
        add_matrix(g, product, B, sizes[2], sizes[1]);
        add_matrix(g, product, D, sizes[0], sizes[1]);
    }
    return g;
}

static planned plan_group(const group *g, int threads) {
    const tenon_group_spec spec = {sizeof spec,
                                   2,
                                   PRODUCTS,
                                   g->members[0],
                                   "mk,kn->mn",
                                   g->list,
                                   (int64_t)D * PRODUCTS,
                                   &g->list[(size_t)D * PRODUCTS],
                                   PRODUCTS,
                                   NULL};
    tenon_session *session = new_session(threads, "", NULL);
    planned p = {g, NULL};
    require(api->plan_group(session, &spec, &p.plan, NULL));
    api->session_destroy(session);
    return p;
}

static void run_loop(void *context) {
    const group *g = context;
    const blas_scalar one = {.f64 = {1}}, zero = {.f64 = {0}};
    for (int i = 0; i < PRODUCTS; i++)
        blas_product(F64, &one, &g->matrices[i][A], &g->matrices[i][B], &zero, &g->matrices[i][D]);
}

static void run_plan(void *context) {
    const planned *p = context;
    require(api->plan_run_all(p->plan, (tenon_scalar){1, 0}, (const void *const *)p->g->data,
                              (tenon_scalar){0, 0}, &p->g->data[(size_t)D * PRODUCTS], NULL));
}

static bool agrees(const job *j, const group *g, const double *expected) {
    memset(g->memory[D], 0xff, g->elements[D] * sizeof(double));
    j->run(j->context);
    bool same = true;
    for (size_t i = 0; i < g->elements[D]; i++)
        same &= g->memory[D][i] == expected[i];
    return same;
}

int measure_group(double seconds, int budget) {
    if (!blas_usable())
        fail("a group is measured against cblas_dgemm, which needs a usable OpenBLAS");
    if (api->size <= offsetof(tenon_api, plan_group))
        fail("this library has no groups");
    group *g = new_group();
    planned plans[] = {plan_group(g, 1), plan_group(g, budget)};
    job jobs[JOBS] = {{run_loop, g, 0}, {run_plan, &plans[0], 0}, {run_plan, &plans[1], 0}};
    blas_set_threads(1);
    run_loop(g);
    const size_t bytes = g->elements[D] * sizeof(double);
    double *expected = memcpy(new_buffer(bytes), g->memory[D], bytes);
    time_jobs(jobs, JOBS, seconds);
    begin_table(columns, NULL);
    for (int i = 0; i < JOBS; i++) {
        put_text(i == LOOP ? "cblas_dgemm" : "one group");
        put_number(i == SHARED ? budget : 1, 0);
        put_seconds(jobs[i].seconds);
        put_number(jobs[LOOP].seconds / jobs[i].seconds, 2);
        end_row(agrees(&jobs[i], g, expected));
    }
    free(expected);
    for (int i = 0; i < 2; i++)
        api->plan_destroy(plans[i].plan);
    for (int which = 0; which < MATRICES; which++)
        free(g->memory[which]);
    free(g);
    return summarize("group: %.2fx a loop over cblas_dgemm on one thread, and %.2fx that on %d",
                     jobs[LOOP].seconds / jobs[ALONE].seconds,
                     jobs[ALONE].seconds / jobs[SHARED].seconds, budget);
}
