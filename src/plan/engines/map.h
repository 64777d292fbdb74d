/* From a nest to the boxes and tables that the map engine runs on. */
#ifndef TENON_PLAN_ENGINES_MAP_H
#define TENON_PLAN_ENGINES_MAP_H

#include "kernels/map.h"
#include "kernels/target.h"
#include "plan/problem/nest.h"
#include "pool/arena.h"

/* For a normalized nest with no summed axis, whose B is left out unless it `has_b`. `swapped` tells
 * whether the map takes B for its A and A for its B. */
const tn_map *tn_make_map(tn_arena *arena, const tn_nest *stored, bool has_b,
                          const tn_target *target, bool *swapped);

/* Whether an output that is written in stretches of so many elements should bypass the caches. */
bool tn_bypass_pays(const tn_nest *nest, int64_t length, const tn_tuning *tuning);

#endif
