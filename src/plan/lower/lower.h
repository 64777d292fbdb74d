/* The pair planner's way in: it appends the operations of one problem to a schedule. */
#ifndef TENON_PLAN_LOWER_LOWER_H
#define TENON_PLAN_LOWER_LOWER_H

#include "kernels/target.h"
#include "plan/problem/problem.h"
#include "schedule/builder.h"

/* What only a call's addresses and scalars can tell. A schedule holds under one set of these. */
typedef unsigned tn_conditions;
enum {
    /* Bits 1 << TN_A, TN_B and TN_C say that the input overlaps D, and must be copied first. This
     * one says that a factor of an earlier step does, which matters only in a loop. */
    TN_EARLIER_FACTOR = TN_D,
    TN_ANY_OVERLAP = (1 << TN_PROBLEM_OPERANDS) - 1,
    TN_ALPHA_IS_ZERO = TN_ANY_OVERLAP + 1,
    TN_BETA_IS_ZERO = TN_ALPHA_IS_ZERO << 1, /* needed only where C has an operation of its own */
    TN_BLAS_IS_UNSAFE = TN_BETA_IS_ZERO << 1,
    /* A and B begin at one address, alpha is real and beta is 0. */
    TN_SAME_FACTORS = TN_BLAS_IS_UNSAFE << 1,
    TN_ALPHA_IS_HUGE = TN_SAME_FACTORS << 1, /* times a count of terms, it might overflow */
};

/* Whether D is set to beta*op(C) by an operation of its own. */
bool tn_scales_c_alone(const tn_problem *problem);

/* `values` has those of the problem's operands; C's is D's unless the problem has one. The call's
 * alpha and beta apply if D is the output. Spoils the problem and the list. */
void tn_lower(tn_builder *builder, tn_problem *problem, tn_value *values[TN_PROBLEM_OPERANDS],
              tn_conditions conditions, const tn_target *target);

/* One worker's time for a problem with no C, by a trial that leaves `arena` empty. */
double tn_problem_cycles(tn_arena *arena, tn_problem *problem, const tn_target *target);

#endif
