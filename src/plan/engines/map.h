/* From a nest to the boxes and tables that the map engine runs on. */
#ifndef TENON_PLAN_ENGINES_MAP_H
#define TENON_PLAN_ENGINES_MAP_H

#include "kernels/map.h"
#include "kernels/target.h"
#include "plan/problem/nest.h"
#include "pool/arena.h"

/* For a product with no summed axis: the input that must be A for the engine to serve it, or -1 if
 * it cannot. */
int tn_map_product_lead(const tn_nest *stored, const tn_target *target);

/* For a normalized nest with no summed axis, whose B is left out unless it `has_b`. */
const tn_map *tn_make_map(tn_arena *arena, const tn_nest *stored, bool has_b,
                          const tn_target *target);

#endif
