/* What a blocking costs on the model, in cycles of one core. */
#ifndef TENON_PLAN_BLOCKING_COST_H
#define TENON_PLAN_BLOCKING_COST_H

#include "plan/blocking/blocking.h"

/* Sets the tiling's shape to the best for so many rows (vectors, if lanes lie along them), columns
 * and terms of the sum, and returns the cycles of that product. */
double tn_choose_tile(const tn_kernels *kernels, tn_tile_kind kind, int parts, int64_t rows,
                      int64_t columns, int64_t terms, tn_tiling *tiling);

/* The parts of the cost that the blocking and the tiling's `run_depth` decide. */
typedef struct tn_costs {
    double base;
    bool can_stay[TN_INPUTS];                      /* the tiles can read the input where it lies */
    double packed[TN_INPUTS], in_place[TN_INPUTS]; /* what an input adds, either way */
    double terms;                                  /* of the sum, over all tiles */
    double fetch[TN_INPUTS], pack[TN_INPUTS];      /* for one block */
} tn_costs;

/* Also chooses the tiling's shape. */
tn_costs tn_estimate(const tn_blocking *blocking, tn_tiling *tiling);

/* Sets the tiling's estimates, for its choice of what to pack. */
void tn_total_cost(const tn_blocking *blocking, const tn_costs *costs, tn_tiling *tiling);

#endif
