/* Cuts a permutation into tiles that lie across the fastest axes of y and down those of x. */
#include "baseline/permute.h"

#include "base/arith.h"
#include "base/memory.h"
#include "baseline/blas.h"
#include <string.h>

enum {
    SIDE = 64,            /* elements along a tile: longer stretches, against a larger buffer */
    MAX_SIDE = 2 * SIDE,  /* whole axes may overshoot it */
    LONGEST_ROW = 2048,   /* when the rows of x are contiguous too */
    LEAST_SHARE = 1 << 14 /* elements that pay for waking a thread */
};

typedef struct axis {
    int64_t extent, x, y; /* with the strides in x and y */
} axis;

/* One side of a tile. Its slowest axis may be cut into blocks, which loop `cut` goes through. The
 * last block is a shorter prefix of the same offsets. */
typedef struct side {
    int64_t length, last_length;
    int cut; /* -1 if no axis is cut */
    int64_t x[MAX_SIDE], y[MAX_SIDE];
} side;

struct permutation {
    dtype dtype;
    tenon_scalar alpha, beta;
    const char *x;
    char *y; /* compact */
    int64_t elements, tiles;
    bool contiguous, rows_contiguous;
    side across, down;
    int rank;
    axis loops[LABELS]; /* over tiles, with the fastest in y first */
};

#define NAME(name) name##_f32
#define REAL float
#define PARTS 1
#include "baseline/permute.inc"
#define NAME(name) name##_f64
#define REAL double
#define PARTS 1
#include "baseline/permute.inc"
#define NAME(name) name##_c64
#define REAL float
#define PARTS 2
#include "baseline/permute.inc"
#define NAME(name) name##_c128
#define REAL double
#define PARTS 2
#include "baseline/permute.inc"

int order_labels(const view *v, label_set labels, int *order) {
    int count = 0;
    for (int label = 0; label < LABELS; label++) {
        if (!(labels & only(label)))
            continue;
        int place = count++;
        for (; place > 0 && v->stride[order[place - 1]] > v->stride[label]; place--)
            order[place] = order[place - 1];
        order[place] = label;
    }
    return count;
}

/* Moves up to `block` iterations of a loop into a side of the tile. */
static void move_into_tile(permutation *p, side *s, int loop, int64_t block) {
    axis *a = &p->loops[loop];
    block = smaller(block, a->extent);
    for (int64_t i = s->length; i < smaller(s->length * block, MAX_SIDE); i++) {
        s->x[i] = s->x[i - s->length] + a->x;
        s->y[i] = s->y[i - s->length] + a->y;
    }
    int64_t blocks = (a->extent + block - 1) / block;
    s->last_length = s->length * (a->extent - (blocks - 1) * block);
    s->length *= block;
    s->cut = blocks > 1 ? loop : -1;
    *a = (axis){blocks, a->x * block, a->y * block};
}

static void grow_side(permutation *p, side *s, int loop) {
    int64_t extent = p->loops[loop].extent;
    bool whole = s->length * extent <= MAX_SIDE;
    move_into_tile(p, s, loop, whole ? extent : (SIDE + s->length - 1) / s->length);
}

/* The loop that is fastest in x among those that the tile can still take, or -1. */
static int fastest_in_x(const permutation *p) {
    int best = -1;
    for (int loop = 0; loop < p->rank; loop++)
        if (p->loops[loop].extent > 1 && loop != p->across.cut &&
            (best < 0 || p->loops[loop].x < p->loops[best].x))
            best = loop;
    return best;
}

static void choose_tile(permutation *p) {
    p->across = p->down = (side){.length = 1, .last_length = 1, .cut = -1};
    p->rows_contiguous = p->rank > 0 && p->loops[0].x == 1 && p->loops[0].extent >= SIDE / 4;
    if (p->rows_contiguous)
        move_into_tile(p, &p->across, 0, LONGEST_ROW);
    for (int loop = 0; !p->rows_contiguous && loop < p->rank && p->across.length < SIDE; loop++)
        grow_side(p, &p->across, loop);
    while (p->down.length < SIDE && fastest_in_x(p) >= 0)
        grow_side(p, &p->down, fastest_in_x(p));
    p->tiles = 1;
    for (int loop = 0; loop < p->rank; loop++)
        p->tiles *= p->loops[loop].extent;
}

permutation *new_permutation(const bench_case *c, const view *x, const view *y, tenon_scalar alpha,
                             tenon_scalar beta) {
    permutation *p = resize(NULL, sizeof *p);
    *p = (permutation){.dtype = c->dtype, .alpha = alpha, .beta = beta, .x = x->data, .y = y->data};
    p->elements = (int64_t)volume(c, y->labels);
    int order[LABELS];
    int count = order_labels(y, y->labels, order);
    for (int i = 0; i < count; i++) {
        axis next = {c->extent[order[i]], x->stride[order[i]], y->stride[order[i]]};
        axis *last = p->rank ? &p->loops[p->rank - 1] : NULL;
        if (last && next.x == last->x * last->extent)
            last->extent *= next.extent;
        else
            p->loops[p->rank++] = next;
    }
    p->contiguous = p->rank == 0 || (p->rank == 1 && p->loops[0].x == 1);
    choose_tile(p);
    return p;
}

bool is_contiguous(const permutation *p) {
    return p->contiguous;
}

static void run_tile(const permutation *p, int64_t tile) {
    static void (*const kernels[DTYPES])(const permutation *, int64_t, int64_t, int64_t,
                                         int64_t) = {tile_f32, tile_f64, tile_c64, tile_c128};
    int64_t x = 0, y = 0, width = p->across.length, height = p->down.length;
    for (int loop = 0; loop < p->rank; loop++) {
        const axis *a = &p->loops[loop];
        int64_t index = tile % a->extent;
        tile /= a->extent;
        x += index * a->x;
        y += index * a->y;
        if (loop == p->across.cut && index == a->extent - 1)
            width = p->across.last_length;
        if (loop == p->down.cut && index == a->extent - 1)
            height = p->down.last_length;
    }
    kernels[p->dtype](p, x, y, width, height);
}

static void run_share(const permutation *p, int share, int shares) {
    int64_t count = p->contiguous ? p->elements : p->tiles;
    int64_t begin = count * share / shares, end = count * (share + 1) / shares;
    if (!p->contiguous) {
        for (int64_t tile = begin; tile < end; tile++)
            run_tile(p, tile);
        return;
    }
    blas_scalar alpha = to_blas_scalar(p->dtype, p->alpha),
                beta = to_blas_scalar(p->dtype, p->beta);
    for (; begin < end; begin += INT32_MAX) {
        int64_t offset = begin * element_bytes(p->dtype);
        blas_axpby(p->dtype, (int)smaller(end - begin, INT32_MAX), &alpha, p->x + offset, &beta,
                   p->y + offset);
    }
}

void run_permutation(const permutation *p, int threads) {
    int shares = (int)smaller(threads, p->elements / LEAST_SHARE);
    if (shares <= 1) {
        run_share(p, 0, 1);
        return;
    }
    /* A team of another size would make OpenMP end threads and start them again. */
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int share = 0; share < shares; share++)
        run_share(p, share, shares);
}
