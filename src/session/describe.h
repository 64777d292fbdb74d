/* What a plan tells about itself. */
#ifndef TENON_SESSION_DESCRIBE_H
#define TENON_SESSION_DESCRIBE_H

#include "session/plan.h"

/* The name of the engine that does most of the work. */
const char *tn_plan_engine(const tenon_plan *plan);

/* The dtype, the shapes and what one of the plan's schedules does, in one line that the caller
 * frees. NULL if there is no memory. */
char *tn_describe_run(const tenon_plan *plan, const tn_schedule *schedule);

/* That line for the usual schedule. The plan owns it. */
const char *tn_plan_describe(const tenon_plan *plan);

#endif
