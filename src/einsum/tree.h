/* An expression as a tree of steps. Its leaves are the factors, and its root is the output. */
#ifndef TENON_EINSUM_TREE_H
#define TENON_EINSUM_TREE_H

#include "einsum/path.h"
#include "plan/problem/problem.h"

/* A tensor in the tree. */
typedef struct tn_node {
    tn_label_set set; /* the root's is in the order of the output's axes */
    int64_t *strides; /* for each label of the set */
    tn_dtype stored;
    double size;
    /* Of a step's result. The root may lack the second factor, or both; those are then -1. */
    tn_pair factors;
    int32_t reader; /* the step's result that it is a factor of */
} tn_node;

typedef struct tn_tree {
    const tn_expression *expression;
    const tn_graph *graph;
    tn_node *nodes; /* the factors, then each step's result */
    int32_t root;
    bool cold; /* the factors are too many bytes together to stay in the near caches */
} tn_tree;

static inline bool tn_is_leaf(const tn_tree *tree, int32_t node) {
    return node < tree->graph->count;
}

/* `pairs` has a step for each factor but one, or is NULL if there is no product to compute. The
 * strides of the steps' results are left open. */
void tn_tree_make(tn_arena *arena, const tn_expression *expression, const tn_graph *graph,
                  const tn_pair *pairs, tn_tree *tree);

/* Takes a node's strides from a tensor, adding up those of a repeated label. */
void tn_tree_read_strides(const tn_tree *tree, const tn_tensor *tensor, tn_label_set set,
                          int64_t *strides);

/* The index of a label in a set, or -1. */
int tn_set_find(tn_label_set set, int32_t label);

/* The step that makes a node. The problem's first axes are the node's labels. Its volume is yet to
 * be checked. */
void tn_tree_problem(const tn_tree *tree, int32_t node, tn_problem *problem);

/* Lists the steps' results in the order that keeps the fewest bytes alive at once, and returns how
 * many bytes that is. */
double tn_tree_order_steps(tn_arena *arena, const tn_tree *tree, int32_t *order);

#endif
