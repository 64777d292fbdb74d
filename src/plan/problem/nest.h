/* One operation as a loop nest in normal form, from which the engines' tables are made. */
#ifndef TENON_PLAN_PROBLEM_NEST_H
#define TENON_PLAN_PROBLEM_NEST_H

#include "base/arith.h"
#include "base/dtype.h"
#include "kernels/loops.h"

/* Extents are at least 2 and their product is below 2^56; one more axis may hold complex parts. */
enum { TN_NEST_RANK = 64 };

/* One operand. */
typedef struct tn_strided {
    tn_dtype stored;
    int bytes; /* of a stored element */
    bool conjugate, cold;
    uint8_t term;       /* of a sum of terms; it rises from 0 */
    uint8_t opcode;     /* in a pass, or else 0 for the one that its place in its term gives it */
    double whole_bytes; /* as in tn_problem; a piece of a nest has it too */
    int64_t origin;     /* bytes from its pointer to index 0 of the nest */
    int64_t
        second; /* if not 0, each element stands for two terms of the sum, so many bytes apart */
    int64_t stride[TN_NEST_RANK]; /* in elements */
} tn_strided;

/* An axis is summed if D's stride is 0. A pair has A, B and D, of which B may be absent: it then
 * has the compute type and no strides. A pass has any number of inputs. In `ij,j + ji` the terms
 * have the inputs 0 and 1, and 2. */
typedef struct tn_nest {
    tn_dtype dtype; /* the compute type */
    bool alone;     /* these two are as in tn_problem */
    double loop_bytes;
    const int32_t *coefficient; /* as in tn_program; NULL for a lone term without one */
    int inputs, rank;
    tn_strided *of;               /* the inputs, and then D */
    uint8_t summer[TN_NEST_RANK]; /* the term that sums an axis; 0 for one of D */
    int64_t extent[TN_NEST_RANK];
    tn_strided pair[TN_OPERANDS]; /* where `of` points, unless it needs more room */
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

static inline tn_strided *tn_nest_output(const tn_nest *nest) {
    return &nest->of[nest->inputs];
}

static inline int64_t tn_stride_bytes(const tn_nest *nest, int axis, int operand) {
    return nest->of[operand].stride[axis] * nest->of[operand].bytes;
}

static inline bool tn_nest_converts(const tn_nest *nest, int operand) {
    return nest->of[operand].stored != nest->dtype;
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
    nest->of[operand].stored = tn_seen_dtype(dtype, nest->dtype);
    nest->of[operand].bytes = tn_dtype_bytes(dtype);
}

/* A pair with no axes, and every operand stored in the compute type. */
void tn_nest_start(tn_nest *nest, tn_dtype dtype);

/* An operand that moves along no axis yet. */
tn_strided *tn_nest_start_operand(tn_nest *nest, int operand, tn_dtype stored);

/* The copy's operands lie in `room`, or with NULL, in its `pair`. */
void tn_nest_copy(tn_nest *to, const tn_nest *from, tn_strided *room);

/* Appends an axis along which no operand moves yet, and returns its number. */
int tn_nest_add_axis(tn_nest *nest, int64_t extent, int summer);

/* Appends an axis to a pair, unless its extent is 1. */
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

/* How many products a term adds up for each element of D. */
int64_t tn_nest_products(const tn_nest *nest, int term);

static inline double tn_nest_bytes(const tn_nest *nest, int operand) {
    return (double)tn_nest_elements(nest, operand) * nest->of[operand].bytes;
}

/* The size of the cache in which an operand would stay from one run to the next. */
double tn_nest_reach(const tn_nest *nest, int operand);

/* An axis that neither input has is a row, along which A is constant. */
static inline int tn_group_of(const tn_nest *nest, int axis) {
    if (!nest->of[TN_D].stride[axis])
        return TN_K;
    if (!nest->of[TN_B].stride[axis])
        return TN_M;
    return nest->of[TN_A].stride[axis] ? TN_G : TN_N;
}

static inline bool tn_inputs_lack(const tn_nest *nest, int axis) {
    return !nest->of[TN_A].stride[axis] && !nest->of[TN_B].stride[axis];
}

/* Whether it is summed, and the other input lacks it. */
static inline bool tn_is_one_sided(const tn_nest *nest, int axis, int input) {
    return !nest->of[TN_D].stride[axis] && !nest->of[TN_B - input].stride[axis];
}

/* A group's axes by rising size of the lead's strides, then those that the lead lacks. */
void tn_nest_group_order(const tn_nest *nest, int group, int lead, tn_axis_list *order);

void tn_nest_totals(const tn_nest *nest, int64_t total[TN_GROUPS]);

#endif
