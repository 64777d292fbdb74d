/* From a nest to the boxes and tables that the map engine runs on. */
#ifndef TENON_PLAN_ENGINES_MAP_H
#define TENON_PLAN_ENGINES_MAP_H

#include "kernels/map.h"
#include "kernels/target.h"
#include "plan/arena.h"
#include "plan/problem/nest.h"

/* For a product with no summed axis: the input that must be A for the engine to serve it, or -1 if
 * it cannot. */
int tn_map_product_lead(const tn_nest *nest, const tn_target *target);

/* For a normalized nest with no summed axis. `source` is A's dtype, which may differ from the
 * nest's in a copy. B is left out if its strides are 0. */
const tn_map *tn_make_map(tn_arena *arena, const tn_nest *nest, tn_dtype source,
                          const tn_target *target);

#endif
