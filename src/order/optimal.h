/* The cheapest order of a few tensors, by dynamic programming over their subsets. */
#ifndef TENON_ORDER_OPTIMAL_H
#define TENON_ORDER_OPTIMAL_H

#include "order/tree.h"

/* It takes 3^n trials for n tensors. */
enum { TN_MOST_OPTIMAL = 12 };

typedef struct tn_optimal {
    tn_tree *tree;
    double most_elements; /* no new node is larger */
    int tensors;          /* the most at once */
    struct tn_subset *subsets;
    uint16_t *holders; /* for each label; all 0 between calls */
} tn_optimal;

/* For a whole tree whose sets have room to spare. */
tn_optimal tn_optimal_start(tn_arena *arena, tn_tree *tree, int tensors, double most_elements);

/* Takes the costliest steps from a node down, as far as they join `tensors` tensors, and puts them
 * in the best order. Nodes below `first` stay as they are. Returns the cost that this saves. */
double tn_reorder_below(const tn_optimal *optimal, int32_t node, int32_t first);

#endif
