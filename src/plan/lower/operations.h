/* From one nest to operations that the engines can run. */
#ifndef TENON_PLAN_LOWER_OPERATIONS_H
#define TENON_PLAN_LOWER_OPERATIONS_H

#include "kernels/target.h"
#include "plan/problem/nest.h"
#include "schedule/builder.h"

/* Appends the operations for D = A*B, or with no value for B, for a sum or permutation of A. Those
 * that write D's value write each of its elements once, but that a loop may add to it. */
void tn_lower_nest(tn_builder *builder, tn_nest *nest, tn_places at, const tn_target *target);

#endif
