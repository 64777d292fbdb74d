/* Turns a case into permutations and batches of GEMMs, permuting as little as it can. */
#include "baseline/baseline.h"

#include "base/arith.h"
#include "base/memory.h"
#include "baseline/blas.h"
#include "baseline/permute.h"
#include <math.h>
#include <stdlib.h>

enum {
    MAX_STAGES = 16,      /* three products with up to three permutations each, and a broadcast */
    LEAST_WORK = 1 << 15, /* multiply-adds in a batch that pay for waking threads */
    LARGE_GEMM = 1 << 24  /* multiply-adds in one GEMM that OpenBLAS's own threads share well */
};
enum { GROUP_M, GROUP_N, GROUP_K, GROUPS };

/* The groups that make the rows and the columns of A, B and the output. */
static const int row_group[OPERANDS] = {GROUP_M, GROUP_K, GROUP_M};
static const int column_group[OPERANDS] = {GROUP_K, GROUP_N, GROUP_N};
static const tenon_scalar one = {1, 0}, zero = {0, 0};

/* Labels that are fused into one index, fastest first. */
typedef struct group {
    int count;
    int order[LABELS];
    int64_t size;
} group;

/* A permutation if it has one, else a batch of matrix products. */
typedef struct stage {
    permutation *permutation;
    blas_scalar alpha, beta;
    matrix matrices[OPERANDS];
    view views[OPERANDS];
    group batch;
} stage;

struct baseline {
    const bench_case *c;
    bool permutes, multiplies;
    int stages, buffers;
    stage stage[MAX_STAGES];
    void *buffer[MAX_STAGES];
};

static group group_of(const baseline *b, const view *v, label_set labels) {
    group g = {.size = (int64_t)volume(b->c, labels)};
    g.count = order_labels(v, labels, g.order);
    return g;
}

/* A new compact tensor with the labels of these groups, the first being the fastest. */
static view new_temporary(baseline *b, const group *const *groups, int count) {
    view v = {0};
    int64_t elements = 1;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < groups[i]->count; j++) {
            int label = groups[i]->order[j];
            v.labels |= only(label);
            v.stride[label] = elements;
            elements *= b->c->extent[label];
        }
    }
    v.data = b->buffer[b->buffers++] = new_buffer((size_t)(elements * element_bytes(b->c->dtype)));
    return v;
}

/* A new compact tensor with some of the labels of `v`, in the same order. */
static view new_part(baseline *b, const view *v, label_set labels) {
    group g = group_of(b, v, labels);
    return new_temporary(b, (const group *[]){&g}, 1);
}

static void add_permutation(baseline *b, const view *x, const view *y, tenon_scalar alpha,
                            tenon_scalar beta) {
    permutation *p = new_permutation(b->c, x, y, alpha, beta);
    b->stage[b->stages++].permutation = p;
    b->permutes |= !is_contiguous(p);
}

/* The stride of a group's fused index in `v`: 0 if it has no labels, -1 if they do not fuse. */
static int64_t fused_stride(const baseline *b, const view *v, const group *g) {
    for (int i = 1; i < g->count; i++)
        if (v->stride[g->order[i]] != v->stride[g->order[i - 1]] * b->c->extent[g->order[i - 1]])
            return -1;
    return g->count ? v->stride[g->order[0]] : 0;
}

/* Whether an operand is a matrix as it lies, transposed or not. */
static bool as_matrix(const baseline *b, const view *v, const group *groups, int operand,
                      matrix *x) {
    const group *rows = &groups[row_group[operand]], *columns = &groups[column_group[operand]];
    int64_t down = fused_stride(b, v, rows), across = fused_stride(b, v, columns);
    if (down == 0)
        down = across == 1 ? columns->size : 1;
    if (across == 0)
        across = down == 1 ? rows->size : 1;
    *x = (matrix){v->data, (int)rows->size, (int)columns->size, (int)down, (int)across};
    return down <= INT32_MAX && across <= INT32_MAX &&
           ((down == 1 && across >= rows->size) || (across == 1 && down >= columns->size));
}

/* Each group takes its order from one of its two operands: picks the way that moves the least. */
static void choose_groups(const baseline *b, const view *v, group *best) {
    static const int owners[GROUPS][2] = {{INPUT_A, OUTPUT}, {INPUT_B, OUTPUT}, {INPUT_A, INPUT_B}};
    label_set batch = v[INPUT_A].labels & v[INPUT_B].labels & v[OUTPUT].labels;
    double least = 0;
    for (int choice = 0; choice < 1 << GROUPS; choice++) {
        group groups[GROUPS];
        for (int g = 0; g < GROUPS; g++)
            groups[g] = group_of(b, &v[owners[g][choice >> g & 1]],
                                 v[owners[g][0]].labels & v[owners[g][1]].labels & ~batch);
        double moved = 0;
        matrix unused;
        for (int operand = 0; operand < OPERANDS; operand++)
            if (!as_matrix(b, &v[operand], groups, operand, &unused))
                moved += volume(b->c, v[operand].labels);
        if (choice > 0 && moved >= least)
            continue;
        least = moved;
        for (int g = 0; g < GROUPS; g++)
            best[g] = groups[g];
    }
}

static matrix transpose(matrix x) {
    return (matrix){x.data, x.columns, x.rows, x.column_stride, x.row_stride};
}

/* Turns a product with a row-major output into its transpose. */
static void make_output_column_major(stage *s) {
    if (s->matrices[OUTPUT].row_stride == 1)
        return;
    const stage old = *s;
    for (int operand = 0; operand < OPERANDS; operand++) {
        int from = operand == OUTPUT ? OUTPUT : 1 - operand;
        s->matrices[operand] = transpose(old.matrices[from]);
        s->views[operand] = old.views[from];
    }
}

/* Every label must be in two of the three views at least. */
static void add_product(baseline *b, const view *v, tenon_scalar alpha, tenon_scalar beta) {
    group groups[GROUPS];
    choose_groups(b, v, groups);
    stage s = {
        .batch = group_of(b, &v[OUTPUT], v[INPUT_A].labels & v[INPUT_B].labels & v[OUTPUT].labels)};
    for (int operand = 0; operand < OPERANDS; operand++) {
        s.views[operand] = v[operand];
        if (as_matrix(b, &v[operand], groups, operand, &s.matrices[operand]))
            continue;
        /* The group that is faster in the operand stays so, which makes for a cheaper copy. */
        const group *rows = &groups[row_group[operand]], *columns = &groups[column_group[operand]];
        bool flip = rows->count && columns->count &&
                    v[operand].stride[columns->order[0]] < v[operand].stride[rows->order[0]];
        const group *order[] = {flip ? columns : rows, flip ? rows : columns, &s.batch};
        s.views[operand] = new_temporary(b, order, COUNT_OF(order));
        as_matrix(b, &s.views[operand], groups, operand, &s.matrices[operand]);
        if (operand != OUTPUT)
            add_permutation(b, &v[operand], &s.views[operand], one, zero);
    }
    bool in_place = s.views[OUTPUT].data == v[OUTPUT].data;
    s.alpha = to_blas_scalar(b->c->dtype, alpha);
    s.beta = to_blas_scalar(b->c->dtype, in_place ? beta : zero);
    make_output_column_major(&s);
    b->stage[b->stages++] = s;
    b->multiplies = true;
    if (!in_place)
        add_permutation(b, &s.views[OUTPUT], &v[OUTPUT], one, beta);
}

/* Sums `labels` away, as a product with a vector of ones. */
static view add_sum(baseline *b, const view *x, label_set labels) {
    view v[OPERANDS] = {*x, new_part(b, x, labels), new_part(b, x, x->labels & ~labels)};
    blas_scalar value = to_blas_scalar(b->c->dtype, one);
    permutation *fill =
        new_permutation(b->c, &(view){.data = (char *)&value}, &v[INPUT_B], one, zero);
    run_permutation(fill, 1);
    free(fill);
    add_product(b, v, one, zero);
    return v[OUTPUT];
}

baseline *new_baseline(const workload *w) {
    const bench_case *c = &w->c;
    view v[OPERANDS] = {view_of(w, INPUT_A), view_of(w, INPUT_B), view_of(w, OUTPUT)};
    double largest = 0;
    for (int operand = 0; operand < OPERANDS; operand++)
        largest = fmax(largest, volume(c, v[operand].labels));
    if (!blas_usable() || (largest > INT32_MAX && !w->axpby))
        return NULL;

    baseline *b = resize(NULL, sizeof *b);
    *b = (baseline){.c = c};
    const view output = v[OUTPUT];
    for (int input = 0; input < c->inputs; input++) {
        label_set alone = v[input].labels & ~v[1 - input].labels & ~output.labels;
        if (alone)
            v[input] = add_sum(b, &v[input], alone);
    }
    label_set computed = output.labels & (v[INPUT_A].labels | v[INPUT_B].labels);
    if (c->inputs == 1) {
        add_permutation(b, &v[INPUT_A], &output, c->alpha, c->beta);
    } else if (computed == output.labels) {
        add_product(b, v, c->alpha, c->beta);
    } else {
        v[OUTPUT] = new_part(b, &output, computed);
        add_product(b, v, one, zero);
        add_permutation(b, &v[OUTPUT], &output, c->alpha, c->beta);
    }
    return b;
}

void free_baseline(baseline *b) {
    if (!b)
        return;
    for (int i = 0; i < b->stages; i++)
        free(b->stage[i].permutation);
    for (int i = 0; i < b->buffers; i++)
        free(b->buffer[i]);
    free(b);
}

const char *baseline_name(const baseline *b) {
    if (b->multiplies)
        return b->permutes ? "permute+gemm" : "gemm";
    return b->permutes ? "permute" : "axpby";
}

static void run_product(const bench_case *c, const stage *s, int64_t item) {
    matrix x[OPERANDS] = {s->matrices[INPUT_A], s->matrices[INPUT_B], s->matrices[OUTPUT]};
    for (int i = 0; i < s->batch.count; i++) {
        int label = s->batch.order[i];
        int64_t index = item % c->extent[label];
        item /= c->extent[label];
        for (int operand = 0; operand < OPERANDS; operand++)
            x[operand].data += index * s->views[operand].stride[label] * element_bytes(c->dtype);
    }
    blas_product(c->dtype, &s->alpha, &x[INPUT_A], &x[INPUT_B], &s->beta, &x[OUTPUT]);
}

/* The threads share the batch, unless its products are few and large. */
static void run_batch(const bench_case *c, const stage *s, int threads) {
    const matrix *output = &s->matrices[OUTPUT];
    double work = (double)output->rows * output->columns * s->matrices[INPUT_A].columns;
    int64_t items = s->batch.size;
    if (threads == 1 || items == 1 || work * (double)items < LEAST_WORK ||
        (work >= LARGE_GEMM && items % threads != 0)) {
        blas_set_threads(threads);
        for (int64_t item = 0; item < items; item++)
            run_product(c, s, item);
        return;
    }
    blas_set_threads(1);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int64_t item = 0; item < items; item++)
        run_product(c, s, item);
}

void call_baseline(void *context) {
    const baseline_call *call = context;
    for (int i = 0; i < call->b->stages; i++) {
        const stage *s = &call->b->stage[i];
        if (s->permutation)
            run_permutation(s->permutation, call->threads);
        else
            run_batch(call->b->c, s, call->threads);
    }
}
