/* Planning a link; see kernels/link.h. */
#ifndef TENON_PLAN_ENGINES_LINK_H
#define TENON_PLAN_ENGINES_LINK_H

#include "kernels/map.h"
#include "kernels/target.h"
#include "plan/tables/tables.h"

/* The nest's first axis is the stretch, and its others are in the same order in every link. */
const tn_map *tn_make_link(tn_arena *arena, const tn_nest *nest, const tn_target *target);

#endif
