/* Writing one step's operations, within whatever loops are open. */
#ifndef TENON_EINSUM_EMITTER_H
#define TENON_EINSUM_EMITTER_H

#include "einsum/chains.h"
#include "einsum/compiled.h"
#include "einsum/sides.h"
#include "order/parts.h"

/* The loop over a sliced or fused label. */
typedef struct tn_label_loop {
    tn_open_loop open;
    tn_slice slice;
    bool fused;
    struct tn_label_loop *outer;
} tn_label_loop;

typedef struct tn_emitter {
    tn_builder builder;
    tn_arena *work;
    tn_steps *steps;
    const tn_network_order *order;
    const tn_parts *parts;
    bool is_backward;    /* only the nodes that it needs are made */
    int32_t home;        /* one of those that is not made, or -1 */
    const int64_t *tape; /* for each node: its offset in the tape, or -1. NULL if there is none. */
    tn_value **values;   /* of the steps' results */
    double *sizes;       /* of those; a shorter last block keeps the layout of the others */
    tn_label_loop *loop; /* the innermost */
    tn_conditions conditions;
    const tn_target *target;
    tn_compiled *compiled;
} tn_emitter;

/* Makes the value of a step's result. */
void tn_add_result(tn_emitter *e, int32_t node);

/* Has the open loops move through a node's value, as this operand of the next operations. */
void tn_set_moves(const tn_emitter *e, int operand, int32_t node, tn_value *value);

/* The same as their D, which the loops add up where they should. */
void tn_place_result(const tn_emitter *e, int32_t node, tn_value *value);

/* All but its axes. */
void tn_start_frame(tn_emitter *e, tn_frame *frame);

/* Fills in a step's problem and the values of its operands, and has the open loops move through its
 * factors. */
void tn_start_step(tn_emitter *e, int32_t node, tn_problem *problem,
                   tn_value *operands[TN_PROBLEM_OPERANDS]);

/* Lowers a problem whose D is this result. */
void tn_finish_step(tn_emitter *e, int32_t node, tn_problem *problem,
                    tn_value *operands[TN_PROBLEM_OPERANDS]);

/* Both. */
void tn_emit_step(tn_emitter *e, int32_t node);

/* The same for a chain that ends in this step. */
void tn_emit_pass(tn_emitter *e, int32_t node, tn_product_chain *chain);

#endif
