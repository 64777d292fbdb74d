/* Products of narrow integers on the CPU's dot products, which take two terms in each lane. */
#ifndef TENON_PLAN_LOWER_DOTS_H
#define TENON_PLAN_LOWER_DOTS_H

#include "plan/blocking/blocking.h"

/* If that is quicker than `choice`, halves a summed axis of the nest, and chooses anew for that. */
void tn_try_dots(tn_nest *nest, const tn_target *target, tn_choice *choice);

#endif
