/* An ordered expression as pair problems: each tensor of its tree with a dtype and strides. */
#ifndef TENON_EINSUM_STEPS_H
#define TENON_EINSUM_STEPS_H

#include "einsum/order.h"
#include "plan/problem/problem.h"

/* What one fused loop computes. */
typedef struct tn_body {
    int32_t *nodes; /* the steps' results, each after its factors */
    int count;
    int64_t splits; /* of each result that lacks the loop's label; 0 if all have it */
    double cycles;  /* an estimate, for one worker */
} tn_body;

/* Steps that are fused: they run block by block, and only the last one's result is ever whole. The
 * backward pass makes anew the blocks that it needs, and then goes back through the steps. */
typedef struct tn_region {
    tn_body forward, backward;
    /* Each iteration takes one index of each of these labels, but a block of the last. If there are
     * several, every result has them all. */
    tn_label_set labels;
    int64_t block;
    bool label_first; /* that last label is the fastest in the intermediates */
} tn_region;

/* A factor, or a step's result. */
typedef struct tn_term {
    tn_label_set set; /* the output's is in the order of its axes */
    int64_t *strides; /* for each label of the set */
    tn_dtype stored;
    tn_pair factors;           /* the second may be missing, or both; those are then -1 */
    bool conjugate[TN_INPUTS]; /* as its step reads them */
    int32_t reader;            /* the step's result that it is a factor of */
    tn_region *region;         /* that its step is in, or NULL */
    bool is_whole; /* it has all blocks of its sliced labels, so that their loops move through it */
    bool is_local; /* it lives within one iteration of a region's loop */
    bool gathers;  /* its step follows all loops, and takes a whole tensor from scratch */
    bool is_needed; /* by the backward pass */
} tn_term;

typedef struct tn_steps {
    const tn_expression *expression;
    const tn_labels *labels;
    tn_term *terms; /* by the tree's nodes, and then as adjoints.h says */
    int32_t output;
    /* The loops gather the tree's root in scratch, and one more step takes it to the output. */
    bool gathers;
    bool cold; /* the factors are too many bytes together to stay in the caches */
    int64_t *whole_extents, *extents; /* for each label; the latter in one iteration of its loop */
} tn_steps;

static inline bool tn_is_factor(const tn_steps *steps, int32_t node) {
    return node < steps->labels->graph.count;
}

static inline int32_t tn_region_root(const tn_region *region) {
    return region->forward.nodes[region->forward.count - 1];
}

/* Whether a step of a region adds up what all iterations of the loop make. */
static inline bool tn_is_split(const tn_steps *steps, int32_t node) {
    const tn_term *term = &steps->terms[node];
    return tn_set_find(term->set, *term->region->labels.label) < 0;
}

/* Of the labels that a tensor has in memory. */
int64_t tn_term_extent(const tn_steps *steps, int32_t node, int32_t label);
double tn_term_size(const tn_steps *steps, int32_t node);

/* For each label of a set: its stride in a tensor, which is the sum over the axes that have it. */
void tn_read_strides(const tn_steps *steps, const tn_tensor *tensor, tn_label_set set,
                     int64_t *strides);

/* The iterations of a region's loop, where a shorter block counts as a part of one. 1 for NULL. */
double tn_region_iterations(const tn_steps *steps, const tn_region *region);

/* `order` is NULL if there is no product to compute. No intermediate has more than TENON_MAX_RANK
 * labels. Their strides are left open. */
void tn_steps_make(tn_arena *arena, const tn_expression *expression, const tn_labels *labels,
                   const tn_network_order *order, bool gathers, tn_steps *steps);

/* One iteration of the step that makes a node, through all loops around it. The problem's first
 * axes are the node's labels. Its volume is yet to be checked. */
void tn_step_problem(const tn_steps *steps, int32_t node, tn_problem *problem);

#endif
