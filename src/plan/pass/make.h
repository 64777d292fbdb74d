/* From a pass's nest to the blocks and tables that it runs on. */
#ifndef TENON_PLAN_PASS_MAKE_H
#define TENON_PLAN_PASS_MAKE_H

#include "kernels/pass.h"
#include "kernels/target.h"
#include "plan/problem/nest.h"
#include "pool/arena.h"

/* For a normalized nest, whose dtypes it may change to others of the same bits. */
const tn_pass *tn_make_pass(tn_arena *arena, tn_nest *nest, const tn_target *target);

/* The `cycles` that such a pass would have. */
double tn_pass_cycles(const tn_nest *nest, const tn_target *target);

#endif
