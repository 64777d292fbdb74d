/* An ordered expression as pair problems: each tensor of its tree with a dtype and strides. */
#ifndef TENON_EINSUM_STEPS_H
#define TENON_EINSUM_STEPS_H

#include "einsum/order.h"
#include "plan/problem/problem.h"

/* A factor, or a step's result. */
typedef struct tn_term {
    tn_label_set set; /* the output's is in the order of its axes */
    int64_t *strides; /* for each label of the set */
    tn_dtype stored;
    double size;
    tn_pair factors; /* the output may lack the second, or both; those are then -1 */
    int32_t reader;  /* the step's result that it is a factor of */
} tn_term;

typedef struct tn_steps {
    const tn_expression *expression;
    const tn_labels *labels;
    tn_term *terms; /* by the tree's nodes */
    int32_t output;
    /* The loops gather the tree's root in scratch, and one more step takes it to the output. */
    bool gathers;
    bool cold; /* the factors are too many bytes together to stay in the near caches */
    int64_t *whole_extents, *extents; /* for each label; the latter in one pass of its loop */
} tn_steps;

static inline bool tn_is_factor(const tn_steps *steps, int32_t node) {
    return node < steps->labels->graph.count;
}

/* Whether a tensor has all blocks of its sliced labels, so that their loops move through it. */
static inline bool tn_is_whole(const tn_steps *steps, int32_t node) {
    return tn_is_factor(steps, node) || node >= steps->output - steps->gathers;
}

static inline const int64_t *tn_extents_of(const tn_steps *steps, int32_t node) {
    return tn_is_whole(steps, node) ? steps->whole_extents : steps->extents;
}

/* `order` is NULL if there is no product to compute. No intermediate has more than TENON_MAX_RANK
 * labels. Their strides are left open. */
void tn_steps_make(tn_arena *arena, const tn_expression *expression, const tn_labels *labels,
                   const tn_network_order *order, bool gathers, tn_steps *steps);

/* One pass of the step that makes a node. The problem's first axes are the node's labels. Its
 * volume is yet to be checked. */
void tn_step_problem(const tn_steps *steps, int32_t node, tn_problem *problem);

#endif
