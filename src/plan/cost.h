/* The cost model of the tiled engines, in cycles of one core. */
#ifndef TENON_PLAN_COST_H
#define TENON_PLAN_COST_H

#include "plan/layout.h"

/* Sets the tiling's shape to the best for so many rows (vectors, if lanes run along them), columns
 * and steps of the sum, and returns the cycles of that product. */
double tn_choose_tile(const tn_kernels *kernels, tn_tile_kind kind, int parts, int64_t rows,
                      int64_t columns, int64_t steps, tn_tiling *tiling);

/* The parts of the cost that the layout and the tiling's `run_depth` decide. */
typedef struct tn_costs {
    double base;
    bool can_stay[TN_INPUTS];                      /* the tiles can read the input where it lies */
    double packed[TN_INPUTS], in_place[TN_INPUTS]; /* what each way adds */
    double steps;                                  /* of the sum, over all tiles */
    double fetch[TN_INPUTS], pack[TN_INPUTS];      /* for one box */
} tn_costs;

/* Also chooses the tiling's shape. */
tn_costs tn_estimate(const tn_layout *layout, tn_tiling *tiling);

/* Sets the tiling's estimates, for its choice of what to pack. */
void tn_total_cost(const tn_layout *layout, const tn_costs *costs, tn_tiling *tiling);

#endif
