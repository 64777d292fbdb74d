/* First orders, made one step at a time. Each function goes on from the steps that a tree has. */
#ifndef TENON_ORDER_GREEDY_H
#define TENON_ORDER_GREEDY_H

#include "order/tree.h"

/* How the next pair is chosen. No one rule suits all networks. */
typedef enum tn_rule {
    TN_RULE_SHRINKS, /* the pair that frees the largest share of its memory */
    TN_RULE_FREES,   /* the pair that frees the most */
    TN_RULE_SWEEPS,  /* one tensor takes in its neighbours, and grows as little as it can */
    TN_RULE_SMALL,   /* small results first */
    TN_RULE_CHEAP,   /* cheap steps first, and those that shrink */
    TN_RULES
} tn_rule;

/* These return the labels that they looked at, as a measure of their work. After `most_work`
 * they hurry to their end, and take the first partner that they find. */

/* Makes the tree whole. */
int64_t tn_join_greedily(tn_arena *arena, tn_tree *tree, tn_rule rule, int64_t most_work);

/* Lets each tensor absorb the small neighbours that leave it no larger, such as a gate on one
 * qubit. Few good orders do otherwise, and the search has fewer tensors left to move. */
int64_t tn_simplify(tn_arena *arena, tn_tree *tree, int64_t most_work);

/* Makes the tree whole from left to right, as the network is written. */
void tn_join_as_written(tn_arena *arena, tn_tree *tree);

#endif
