/* What a plan tells about itself. */
#ifndef TENON_SESSION_DESCRIBE_H
#define TENON_SESSION_DESCRIBE_H

#include "session/plan.h"

/* The name of the engine that does most of the work. */
const char *tn_plan_engine(const tenon_plan *plan);

/* The dtype, the shapes and what the schedule does, in one line that the plan owns. */
const char *tn_plan_describe(const tenon_plan *plan);

#endif
