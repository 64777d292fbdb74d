/* From a chosen blocking to the tables that the tiled engines run on. */
#ifndef TENON_PLAN_ENGINES_TILED_H
#define TENON_PLAN_ENGINES_TILED_H

#include "plan/blocking/blocking.h"

/* `nest` is the one that the blocking's view was made of, swapped if that is, and perhaps with
 * another D. */
tn_tiled *tn_make_tiled(tn_arena *arena, const tn_nest *nest, const tn_blocking *blocking,
                        const tn_tiling *tiling, const tn_target *target);

#endif
