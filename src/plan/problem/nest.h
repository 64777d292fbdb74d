/* One operation as a loop nest in normal form, from which the engines' tables are made. */
#ifndef TENON_PLAN_PROBLEM_NEST_H
#define TENON_PLAN_PROBLEM_NEST_H

#include "base/arith.h"
#include "base/dtype.h"
#include "kernels/loops.h"

/* Extents are at least 2 and their product is below 2^56; one more axis may hold complex parts. */
enum { TN_NEST_RANK = 64 };

/* Strides count elements. An axis is summed if D's stride is 0. */
typedef struct tn_axis {
    int64_t extent;
    int64_t stride[TN_OPERANDS];
} tn_axis;

typedef struct tn_nest {
    tn_dtype dtype;               /* the compute type */
    tn_dtype stored[TN_OPERANDS]; /* an absent B counts as stored in the compute type */
    int bytes[TN_OPERANDS];       /* of a stored element */
    bool conjugate[TN_INPUTS], cold[TN_INPUTS];
    int64_t origin[TN_OPERANDS]; /* bytes from an operand's pointer to index 0 of the nest */
    bool alone;                  /* these three are as in tn_problem */
    double whole_bytes[TN_OPERANDS], loop_bytes; /* a piece of a nest has the former too */
    /* If not 0, each element of an input stands for two terms of the sum, so many bytes apart. */
    int64_t second[TN_INPUTS];
    int rank;
    tn_axis axes[TN_NEST_RANK];
} tn_nest;

/* Some of a nest's axes, by their numbers. */
typedef struct tn_axis_list {
    int count;
    uint8_t axis[TN_NEST_RANK];
} tn_axis_list;

static inline void tn_append_axis(tn_axis_list *order, int axis) {
    order->axis[order->count++] = (uint8_t)axis;
}

/* Adds an axis to an order of rising keys, after those with an equal one. `keys` is by axis. */
static inline void tn_insert_axis(tn_axis_list *order, int axis, const uint64_t *keys) {
    int at = order->count++;
    for (; at > 0 && keys[order->axis[at - 1]] > keys[axis]; at--)
        order->axis[at] = order->axis[at - 1];
    order->axis[at] = (uint8_t)axis;
}

/* Sorts strides by size, and 0 last. */
static inline uint64_t tn_stride_key(int64_t stride) {
    return (uint64_t)tn_abs(stride) - 1;
}

static inline int64_t tn_stride_bytes(const tn_nest *nest, int axis, int operand) {
    return nest->axes[axis].stride[operand] * nest->bytes[operand];
}

static inline bool tn_nest_converts(const tn_nest *nest, int operand) {
    return nest->stored[operand] != nest->dtype;
}

static inline bool tn_nest_converts_any(const tn_nest *nest) {
    return tn_nest_converts(nest, TN_A) || tn_nest_converts(nest, TN_B) ||
           tn_nest_converts(nest, TN_D);
}

/* An unsigned integer needs no converting to the signed one. */
static inline tn_dtype tn_seen_dtype(tn_dtype stored, tn_dtype compute) {
    return stored >= TN_U32 && tn_dtypes[stored].compute == compute ? compute : stored;
}

static inline void tn_nest_store(tn_nest *nest, int operand, tn_dtype dtype) {
    nest->stored[operand] = tn_seen_dtype(dtype, nest->dtype);
    nest->bytes[operand] = tn_dtype_bytes(dtype);
}

/* No axes, and every operand stored in the compute type. */
void tn_nest_start(tn_nest *nest, tn_dtype dtype);
void tn_nest_copy(tn_nest *to, const tn_nest *from);

/* Appends an axis, unless its extent is 1. */
void tn_nest_add(tn_nest *nest, int64_t extent, int64_t a, int64_t b, int64_t d);

/* Removes the axes whose extent has been set to 1. */
void tn_nest_squeeze(tn_nest *nest);

/* Flips axes so that they rise in D, or else in the first input that has them, and merges those
 * that follow each other in every operand. */
void tn_nest_normalize(tn_nest *nest);

void tn_nest_swap_inputs(tn_nest *nest);

/* Sees D and the one complex input as real tensors with one more axis. The other input is real. */
void tn_nest_separate_parts(tn_nest *nest);

/* The axes along which an operand moves, by rising size of stride. */
void tn_nest_order(const tn_nest *nest, int operand, tn_axis_list *order);

/* The product of the extents of those axes; with no operand, of all. */
int64_t tn_nest_elements(const tn_nest *nest, int operand);
int64_t tn_nest_volume(const tn_nest *nest);

/* The size of the cache in which an operand would stay from one run to the next. */
double tn_nest_reach(const tn_nest *nest, int operand);

/* An axis that neither input has is a row, along which A is constant. */
static inline int tn_group_of(const tn_axis *axis) {
    if (!axis->stride[TN_D])
        return TN_K;
    if (!axis->stride[TN_B])
        return TN_M;
    return axis->stride[TN_A] ? TN_G : TN_N;
}

/* A group's axes by rising size of the lead's strides, then those that the lead lacks. */
void tn_nest_group_order(const tn_nest *nest, int group, int lead, tn_axis_list *order);

void tn_nest_totals(const tn_nest *nest, int64_t total[TN_GROUPS]);

#endif
