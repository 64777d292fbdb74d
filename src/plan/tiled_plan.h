/* From a chosen layout to the tables that the tiled engines run on. */
#ifndef TENON_PLAN_TILED_PLAN_H
#define TENON_PLAN_TILED_PLAN_H

#include "plan/layout.h"

/* Into how many slices a sum of so many boxes is cut, given the boxes of the output: enough to
 * keep rounding errors small, and to give many workers a share where the output alone cannot. */
int64_t tn_count_slices(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles);

/* `nest` is that of the layout's view, perhaps with other strides for D. */
tn_tiled *tn_plan_tiled(tn_arena *arena, const tn_nest *nest, const tn_layout *layout,
                        const tn_tiling *tiling, const tn_target *target);

#endif
