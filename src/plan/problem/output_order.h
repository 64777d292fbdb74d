/* The layout that an output gets when the caller leaves it to Tenon. */
#ifndef TENON_PLAN_PROBLEM_OUTPUT_ORDER_H
#define TENON_PLAN_PROBLEM_OUTPUT_ORDER_H

#include "plan/problem/problem.h"

/* Puts the problem's unsummed axes into `order`, fastest first, in the layout of D that is the
 * cheapest to compute, and returns how many there are. D's strides are not read. */
int tn_best_output_order(const tn_problem *problem, int *order);

#endif
