/* How the map engine deals a box into vectors and rows, and the tables for that. */
#ifndef TENON_PLAN_ENGINES_MAP_VECTORS_H
#define TENON_PLAN_ENGINES_MAP_VECTORS_H

#include "kernels/map.h"
#include "plan/tables/tables.h"

/* A box of a nest with no summed axis. */
typedef struct tn_map_shape {
    const tn_nest *nest;    /* as the tables see it */
    const tn_order *orders; /* of each operand's axes */
    const tn_cut *cuts;
    const int64_t *block;
    int lanes;
    int64_t row_block; /* as tn_move has it */
    bool frugal;       /* as tn_target has it */
} tn_map_shape;

typedef struct tn_dealing {
    tn_order along, rows; /* the axes of a box's vectors, and its other axes */
    int stretch_depth;    /* the axes of `along` that no vector crosses */
    bool pack[TN_INPUTS];
    /* The one panel has all of a row's elements, side by side as they are in D. So the box is made
     * of stretches. */
    bool dense;
    int lead;      /* the input that the kernel takes for its A, and may read in any form */
    double cycles; /* for each element */
} tn_dealing;

/* The first `depth` of D's axes lie along the vectors, and the rows follow operand `by`. */
void tn_deal_axes(const tn_map_shape *shape, int depth, int by, tn_dealing *dealing);

/* The cheapest way. */
void tn_choose_dealing(const tn_map_shape *shape, tn_dealing *dealing);

/* The order of the loops around the box, innermost first. */
tn_order tn_map_loop_order(const tn_map_shape *shape, const tn_dealing *dealing);

/* Makes the tables of the variant that the shape's `block` has, and raises the map's `panel_bytes`
 * to what that needs. The dealing's lead is A. */
void tn_make_vector_box(tn_arena *arena, const tn_map_shape *shape, const tn_dealing *dealing,
                        tn_map *map, tn_map_box *box);

#endif
