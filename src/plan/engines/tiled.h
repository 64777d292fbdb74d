/* From a chosen blocking to the tables that the tiled engines run on. */
#ifndef TENON_PLAN_ENGINES_TILED_H
#define TENON_PLAN_ENGINES_TILED_H

#include "plan/blocking/blocking.h"

/* `nest` is that of the blocking's view, perhaps with other strides for D. */
tn_tiled *tn_make_tiled(tn_arena *arena, const tn_nest *nest, const tn_blocking *blocking,
                        const tn_tiling *tiling, const tn_target *target);

#endif
