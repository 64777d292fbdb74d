/* Products of narrow integers or of bfloat16 on the CPU's dot products, which take two terms in
 * each lane. */
#ifndef TENON_PLAN_LOWER_DOTS_H
#define TENON_PLAN_LOWER_DOTS_H

#include "plan/blocking/blocking.h"
#include "pool/arena.h"

/* If that is quicker than `choice`, returns a copy of the nest with a summed axis halved, and
 * chooses anew for that. Otherwise returns the nest. */
tn_nest *tn_try_dots(tn_arena *arena, tn_nest *nest, const tn_target *target, tn_choice *choice);

#endif
