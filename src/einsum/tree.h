/* A network's tensors, intermediates included, and the layouts that those get. */
#ifndef TENON_EINSUM_TREE_H
#define TENON_EINSUM_TREE_H

#include "einsum/network.h"

typedef struct tn_node {
    tn_label_set set;
    int64_t *strides; /* for each label of the set */
    tn_dtype dtype;
    bool conjugate;
    double size;
    /* Of a product: */
    tn_pair factors;
    double volume;
    int32_t reader; /* the product that it is a factor of */
} tn_node;

typedef struct tn_tree {
    const tn_network_spec *spec;
    const tn_graph *graph;
    tn_node *nodes; /* by tensor number */
    int32_t root;   /* the output */
    bool cold;      /* the inputs are too many bytes together to stay in the near caches */
} tn_tree;

/* Leaves the strides of the products open. */
void tn_tree_make(tn_arena *arena, const tn_network_spec *spec, const tn_graph *graph,
                  const tn_pair *pairs, tn_tree *tree);

/* Gives each product the layout that is the cheapest to write. Every volume is within its limit. */
void tn_tree_start_layouts(tn_tree *tree);

/* Settles the layout of an intermediate whose factors' layouts are settled, with an eye to the step
 * that reads it, and plans it. */
tenon_status tn_tree_plan(tn_tree *tree, int32_t tensor, tn_program **program);

#endif
