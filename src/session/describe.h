/* What a plan tells about itself. */
#ifndef TENON_SESSION_DESCRIBE_H
#define TENON_SESSION_DESCRIBE_H

#include "session/plan.h"

/* The name of the engine that does most of the work. */
const char *tn_plan_engine(const tenon_plan *plan);

/* Writes the dtype, the shapes and what one of the plan's schedules does, in one line of up to
 * TN_DESCRIPTION_BYTES. */
void tn_describe_run(const tenon_plan *plan, const tn_schedule *schedule, char *description);

/* That line for the usual schedule. The plan owns it. */
const char *tn_plan_describe(const tenon_plan *plan);

#endif
