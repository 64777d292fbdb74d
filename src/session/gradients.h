/* The two plans of an einsum with gradients. */
#ifndef TENON_SESSION_GRADIENTS_H
#define TENON_SESSION_GRADIENTS_H

#include "session/plan.h"

/* Fills in the forward plan, which has the backward one. */
tn_planner_fn tn_plan_with_gradients;

#endif
