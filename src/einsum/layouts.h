/* The layouts of a tree's intermediates, and of an output that the caller leaves open. */
#ifndef TENON_EINSUM_LAYOUTS_H
#define TENON_EINSUM_LAYOUTS_H

#include "einsum/tree.h"
#include "kernels/target.h"

/* Gives a step's result the layout that is the cheapest to write, unless it is an output with
 * strides of its own. `order` gets that layout's labels, fastest first, by their index in the
 * node's set. The step's volume is within its limit. */
void tn_layout_for_writer(tn_tree *tree, int32_t node, int *order);

/* Settles the layout of an intermediate whose factors' layouts are settled, with an eye to the step
 * that reads it. Its trials leave `arena` empty. */
void tn_layout_for_both(tn_tree *tree, int32_t node, const tn_target *target, tn_arena *arena);

#endif
