/* Tensors that overlap also do so modulo any period. The columns of a row-major matrix all have
 * byte ranges that meet, but modulo the length of a row each takes one element. So the tensors are
 * sorted into clusters of ranges that meet, each large cluster is folded by the stride that spreads
 * it best, and so on. Only ranges that still meet then are compared. */
#include "tensor/collisions.h"

#include "base/arith.h"
#include "tensor/overlap.h"

#include <stdlib.h>

enum {
    FEW = 4,           /* tensors, which take longer to fold than to compare */
    MOST_PERIODS = 16, /* that are tried for one cluster */
    MOST_DEPTH = 32,
};

/* The period that leaves the ranges as they are. */
static const uintptr_t unfolded = UINTPTR_MAX;

static int compare_begins(const void *first, const void *second) {
    const tn_located *x = first, *y = second;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

void tn_sort_located(tn_located *tensors, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (tensors[i].begin < tensors[i - 1].begin) {
            qsort(tensors, (size_t)count, sizeof *tensors, compare_begins);
            return;
        }
}

static uintptr_t stride_bytes(const tn_tensor_layout *layout, int axis) {
    return (uintptr_t)tn_abs(layout->strides[axis]) * (layout->type.bits / 8);
}

/* The longest stride under a period, or 0. */
static uintptr_t next_period(const tn_located *tensors, int64_t count, uintptr_t period) {
    uintptr_t next = 0;
    for (const tn_located *t = tensors; t < tensors + count; t++)
        for (int axis = 0; axis < t->layout->rank; axis++) {
            const uintptr_t stride = stride_bytes(t->layout, axis);
            next = stride < period && stride > next ? stride : next;
        }
    return next;
}

/* Sets each key to the range that the tensor takes modulo a period that starts at `origin`. One
 * that wraps around takes it all. Returns how many ranges cover a byte, on average. */
static double fold(tn_located *tensors, int64_t count, uintptr_t origin, uintptr_t period) {
    uintptr_t low = UINTPTR_MAX, high = 0;
    double covered = 0;
    for (tn_located *t = tensors; t < tensors + count; t++) {
        const tn_tensor_layout *layout = t->layout;
        uintptr_t width = layout->type.bits / 8;
        for (int axis = 0; axis < layout->rank; axis++)
            width += stride_bytes(layout, axis) % period * (uintptr_t)(layout->shape[axis] - 1);
        tn_key_by_span(t, layout->span);
        const uintptr_t begin = (t->begin - origin) % period;
        const bool wraps = width > period - begin;
        t->begin = wraps ? 0 : begin;
        t->end = wraps ? period : begin + width;
        low = t->begin < low ? t->begin : low;
        high = t->end > high ? t->end : high;
        covered += (double)(t->end - t->begin);
    }
    return covered / (double)(high - low);
}

static void fold_best(tn_located *tensors, int64_t count) {
    uintptr_t origin = UINTPTR_MAX;
    for (tn_located *t = tensors; t < tensors + count; t++) {
        tn_key_by_span(t, t->layout->span);
        origin = t->begin < origin ? t->begin : origin;
    }
    uintptr_t best = unfolded, period = unfolded;
    double least = (double)count;
    for (int i = 0; period && i < MOST_PERIODS; i++) {
        const double depth = fold(tensors, count, origin, period);
        if (depth <= 1)
            return;
        best = depth < least ? period : best;
        least = depth < least ? depth : least;
        period = next_period(tensors, count, period);
    }
    fold(tensors, count, origin, best);
}

/* For a sorted list. */
static tn_collision compare(const tn_located *tensors, int64_t count) {
    for (const tn_located *x = tensors; x < tensors + count; x++)
        for (const tn_located *y = x + 1; y < tensors + count && y->begin < x->end; y++)
            if ((x->is_output || y->is_output) &&
                tn_spans_meet(x->layout->span, x->address, y->layout->span, y->address) &&
                tn_may_overlap(x->layout, x->address, y->layout, y->address))
                return x->is_output ? (tn_collision){y, x} : (tn_collision){x, y};
    return (tn_collision){0};
}

static tn_collision search(tn_located *tensors, int64_t count, int depth) {
    tn_sort_located(tensors, count);
    tn_collision found = {0};
    for (int64_t first = 0, next; !found.tensor && first < count; first = next) {
        uintptr_t end = tensors[first].end;
        bool has_output = tensors[first].is_output;
        for (next = first + 1; next < count && tensors[next].begin < end; next++) {
            end = tensors[next].end > end ? tensors[next].end : end;
            has_output |= tensors[next].is_output;
        }
        const int64_t size = next - first;
        if (!has_output)
            continue;
        /* A cluster that the last fold has not split would get the same fold again. */
        if (size <= FEW || depth == MOST_DEPTH || (depth > 0 && size == count)) {
            found = compare(tensors + first, size);
        } else {
            fold_best(tensors + first, size);
            found = search(tensors + first, size, depth + 1);
        }
    }
    return found;
}

tn_collision tn_find_collision(tn_located *tensors, int64_t count) {
    return search(tensors, count, 0);
}
