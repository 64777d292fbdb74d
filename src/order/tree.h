/* An order of a network as a tree that can be edited. Its leaves are the factors, and each other
 * node is the result of a step. Searching, slicing, costing and compiling all work on it. */
#ifndef TENON_ORDER_TREE_H
#define TENON_ORDER_TREE_H

#include "order/graph.h"

/* A node keeps at most so many labels. With more its size is TN_HOPELESS or near it anyway. */
enum { TN_MOST_NODE_LABELS = 512 };

typedef struct tn_node {
    /* In any order. A leaf's lacks the labels that nothing else has, as those are summed first. */
    tn_label_set set;
    tn_pair factors; /* -1 for a leaf */
    double volume;   /* its step's multiply-adds, until the tree is edited */
    bool is_constant;
} tn_node;

typedef struct tn_tree {
    const tn_graph *graph;
    tn_node *nodes; /* until it is edited, each comes after its factors */
    int32_t count;  /* of nodes. The last is the root, once the tree is whole. */
    int widest;     /* the most labels in a node */
    int room;       /* for labels, in each set that may be edited */
    int *holders;   /* for each label: the nodes that have it and are no factor yet */
    int8_t *marks;  /* for each label; all 0 between calls */
} tn_tree;

/* Writes the labels that the product of two nodes would keep to `kept`, which has room for both
 * sets, and returns their set. `volume` gets its multiply-adds. */
tn_label_set tn_tree_product(const tn_tree *tree, tn_pair pair, int32_t *kept, double *volume);

/* Adds a step, and returns its node. */
int32_t tn_tree_join(tn_arena *arena, tn_tree *tree, tn_pair pair);

/* A tree with these steps, which may be none. */
void tn_tree_make(tn_arena *arena, const tn_graph *graph, const tn_pair *pairs, int steps,
                  tn_tree *tree);

/* Readies a whole tree for editing: each set from node `first` on gets room for so many labels. */
void tn_tree_widen(tn_arena *arena, tn_tree *tree, int32_t first, int room);

static inline int32_t tn_tree_root(const tn_tree *tree) {
    return tree->count - 1;
}

static inline bool tn_is_leaf(const tn_tree *tree, int32_t node) {
    return node < tree->graph->count;
}

static inline bool tn_are_constant(const tn_tree *tree, tn_pair pair) {
    return tree->nodes[pair.x].is_constant & tree->nodes[pair.y].is_constant;
}

/* The multiply-adds of the step that makes a node. */
double tn_tree_volume(const tn_tree *tree, int32_t node);

/* Writes the steps of a whole tree, each after those of its factors. The first `kept` stay first
 * and in their order; they have not been edited. `work` has room for two numbers a node. */
void tn_tree_pairs(const tn_tree *tree, int kept, int32_t *work, tn_pair *pairs);

#endif
