/* Breaking a problem into steps that the engines can run. */
#ifndef TENON_PLAN_STEPS_H
#define TENON_PLAN_STEPS_H

#include "kernels/map.h"
#include "kernels/target.h"
#include "kernels/tiled.h"
#include "plan/arena.h"
#include "plan/problem/nest.h"

/* Where an operand of a step lies: so many bytes into one of a run's buffers. */
typedef enum tn_buffer {
    TN_IN_A,
    TN_IN_B,
    TN_IN_D,
    TN_IN_SCRATCH,
    TN_IN_ONES, /* stands for B in a sum of A alone */
    TN_BUFFERS,
    TN_NOWHERE = TN_BUFFERS
} tn_buffer;

typedef struct tn_place {
    tn_buffer buffer;
    int64_t offset;
} tn_place;

/* The step that writes to TN_IN_D is the last, and the only one that applies the scalars. */
typedef struct tn_step {
    const tn_map *map; /* if it leaves B out, that is one element, which multiplies alpha */
    const tn_tiled *tiled;
    tn_place place[TN_OPERANDS];
    tn_engine engine;
    /* If set, the steps from there to this one run once for each of that step's rounds, and this
     * one adds each later round to its output. */
    const struct tn_step *round_start;
    struct tn_step *next;
} tn_step;

typedef struct tn_steps {
    tn_step *first, *last;
    int64_t temporary_bytes; /* at the start of the scratch; a multiple of 64 */
    int materializations;
    double flops; /* of the products and sums, or else of the one map */
} tn_steps;

/* Plans D = A*B, or without B a sum, permutation or copy of A, whose dtype is `source`. Changes
 * `nest`, which has no extent of 0. */
tn_steps tn_plan_steps(tn_arena *arena, tn_nest *nest, bool has_b, tn_dtype source,
                       const tn_target *target);

#endif
