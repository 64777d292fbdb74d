/* The order of an expression's steps: from the caller's options to the search, and back. */
#ifndef TENON_EINSUM_ORDER_H
#define TENON_EINSUM_ORDER_H

#include "einsum/labels.h"
#include "order/slicing.h"

/* All but `slicing.count` is unset for a single factor. */
typedef struct tn_network_order {
    tn_searcher searcher;
    tn_pair *pairs;
    tn_slicing slicing;
    tn_arena mark; /* the arena as it was before these two, which each change makes anew */
    tn_tree tree;
    tn_sequence sequence;
} tn_network_order;

/* What a plan tells of its order. */
typedef struct tn_order_report {
    double cost, multiply_adds, peak_bytes;
    const tenon_step *steps;
    int64_t parts;
    double log_terms; /* to base 2: of the products that add up to one element of the output */
} tn_order_report;

/* Follows the expression's options, and searches for the steps that they leave open. */
tenon_status tn_find_order(tn_arena *arena, tn_arena *trial, tn_team *team,
                           const tn_expression *expression, tn_labels *labels,
                           tn_network_order *order);

/* Slices the order, and changes its steps unless `keep_steps`, until it fits or no way is left. */
tenon_status tn_fit_order(tn_network_order *order, tn_room room, bool keep_steps);

static inline void tn_set_slicing(tn_network_order *order, const tn_slicing *slicing) {
    order->slicing = *slicing;
    tn_sequence_arrange(&order->sequence, slicing);
}

/* Brings each intermediate down to so many elements. Where that would multiply the cost by
 * hundreds, it raises `elements` to what can be met. */
tenon_status tn_narrow_order(tn_network_order *order, double *elements);

/* Slices an order that takes much memory, as far as that costs next to nothing. */
tenon_status tn_thin_order(tn_network_order *order);

/* Slices it until it has so many parts, where it can. */
tenon_status tn_divide_order(tn_network_order *order, int64_t parts);

/* Makes this the expression's order for good. What it writes lies in `arena`. */
void tn_settle_order(tn_arena *arena, const tn_network_order *order, const tn_labels *labels,
                     tn_expression *expression, tn_order_report *report);

#endif
