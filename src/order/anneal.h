/* Simulated annealing on a tree. Its one move turns ((a,b),c) into ((a,c),b), which changes the
 * labels of one node and the cost of two. */
#ifndef TENON_ORDER_ANNEAL_H
#define TENON_ORDER_ANNEAL_H

#include "order/arithmetic.h"
#include "order/tree.h"

typedef struct tn_annealer {
    tn_tree *tree;    /* whole, with room to spare in its sets */
    tn_log most_size; /* a larger intermediate is charged heavily */
    uint64_t random;
    struct tn_label_state *labels;
    struct tn_node_state *nodes;
    uint32_t stamp;
    int32_t *spare; /* room for one set */
} tn_annealer;

tn_annealer tn_annealer_start(tn_arena *arena, tn_tree *tree, double most_elements, uint64_t seed);

/* Must follow any other change to the tree. */
void tn_annealer_refresh(tn_annealer *annealer);

/* Tries one move at each node from `first` on, and leaves the nodes below that as they are. A move
 * that doubles the cost of its two steps is taken with a chance of e^-inverse temperature. Returns
 * the labels that it looked at. */
int64_t tn_anneal_once(tn_annealer *annealer, int32_t first, double inverse_temperature);

/* The cost of a step, and of the whole order, with the charge for size. */
double tn_annealer_step_cost(const tn_annealer *annealer, int32_t node);
double tn_annealer_cost(const tn_annealer *annealer);

#endif
