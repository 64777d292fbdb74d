/* From a chosen layout to the tables that the tiled engines run on. */
#ifndef TENON_PLAN_TILED_PLAN_H
#define TENON_PLAN_TILED_PLAN_H

#include "plan/layout.h"

/* `nest` is that of the layout's view, perhaps with other strides for D. */
tn_tiled *tn_plan_tiled(tn_arena *arena, const tn_nest *nest, const tn_layout *layout,
                        const tn_tiling *tiling, const tn_target *target);

#endif
