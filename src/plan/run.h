/* Running a problem's steps, one after another. */
#ifndef TENON_PLAN_RUN_H
#define TENON_PLAN_RUN_H

#include "plan/problem/problem.h"
#include "plan/steps.h"

/* `arguments->c` is laid out as D. `scratch` holds the temporaries, then what the workers need. */
void tn_run_steps(const tn_steps *steps, tn_dtype dtype, const tn_arguments *arguments,
                  tn_team *team, char *scratch);

#endif
