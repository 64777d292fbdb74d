/* An ordered expression as pair problems: each tensor of its tree with a dtype and strides. */
#ifndef TENON_EINSUM_STEPS_H
#define TENON_EINSUM_STEPS_H

#include "einsum/order.h"
#include "plan/problem/problem.h"

/* Steps that are fused: they run block by block, and only the last one's result is ever whole. */
typedef struct tn_region {
    int32_t *nodes; /* the steps' results, each after its factors */
    int count;
    /* Each pass takes one index of each of these labels, but a block of the last. They are all in
     * the last step's result, or else there is one, which that step sums. */
    tn_label_set labels;
    int64_t block;
    bool sums;
    bool label_first; /* that last label is the fastest in the intermediates */
    double cycles;    /* an estimate, for one worker */
} tn_region;

/* A factor, or a step's result. */
typedef struct tn_term {
    tn_label_set set; /* the output's is in the order of its axes */
    int64_t *strides; /* for each label of the set */
    tn_dtype stored;
    tn_pair factors;   /* the output may lack the second, or both; those are then -1 */
    int32_t reader;    /* the step's result that it is a factor of */
    tn_region *region; /* that its step is in, or NULL */
} tn_term;

typedef struct tn_steps {
    const tn_expression *expression;
    const tn_labels *labels;
    tn_term *terms; /* by the tree's nodes */
    int32_t output;
    /* The loops gather the tree's root in scratch, and one more step takes it to the output. */
    bool gathers;
    bool cold; /* the factors are too many bytes together to stay in the caches */
    int64_t *whole_extents, *extents; /* for each label; the latter in one pass of its loop */
} tn_steps;

static inline bool tn_is_factor(const tn_steps *steps, int32_t node) {
    return node < steps->labels->graph.count;
}

/* Whether a tensor has all blocks of its sliced labels, so that their loops move through it. */
static inline bool tn_is_whole(const tn_steps *steps, int32_t node) {
    return tn_is_factor(steps, node) || node >= steps->output - steps->gathers;
}

static inline int32_t tn_region_root(const tn_region *region) {
    return region->nodes[region->count - 1];
}

/* Whether a result lives within one pass of a region's loop. */
static inline bool tn_is_local(const tn_steps *steps, int32_t node) {
    return steps->terms[node].region && node != tn_region_root(steps->terms[node].region);
}

/* Of the labels that a tensor has in memory. */
int64_t tn_term_extent(const tn_steps *steps, int32_t node, int32_t label);
double tn_term_size(const tn_steps *steps, int32_t node);

/* For each label of a set: its stride in a tensor, which is the sum over the axes that have it. */
void tn_read_strides(const tn_steps *steps, const tn_tensor *tensor, tn_label_set set,
                     int64_t *strides);

/* The passes of a region's loop, where a shorter block counts as a part of one. 1 for NULL. */
double tn_region_passes(const tn_steps *steps, const tn_region *region);

/* `order` is NULL if there is no product to compute. No intermediate has more than TENON_MAX_RANK
 * labels. Their strides are left open. */
void tn_steps_make(tn_arena *arena, const tn_expression *expression, const tn_labels *labels,
                   const tn_network_order *order, bool gathers, tn_steps *steps);

/* One pass of the step that makes a node, through all loops around it. The problem's first axes are
 * the node's labels. Its volume is yet to be checked. */
void tn_step_problem(const tn_steps *steps, int32_t node, tn_problem *problem);

#endif
