/* Lists the blockings of a nest, prices each, and keeps the cheapest. */
#ifndef TENON_PLAN_BLOCKING_SEARCH_H
#define TENON_PLAN_BLOCKING_SEARCH_H

#include "plan/blocking/blocking.h"

/* The cheapest way to compute a normalized nest, by the target's engine if that can serve. */
void tn_choose_blocking(const tn_nest *nest, bool a_alone, const tn_target *target,
                        tn_choice *choice);

#endif
