/* Planning a step of the map engine. */
#ifndef TENON_PLAN_MAP_PLAN_H
#define TENON_PLAN_MAP_PLAN_H

#include "kernels/map.h"
#include "plan/arena.h"
#include "plan/nest.h"

/* For a normalized nest with no summed axis. `source` is A's dtype, which may differ from the
 * nest's in a copy. B's strides must be 0. */
const tn_map *tn_plan_map(tn_arena *arena, const tn_nest *nest, tn_dtype source,
                          const tn_target *target);

#endif
