/* Runs a plan on checked arguments: with the schedule that they call for, and again in a wider
 * dtype if an intermediate leaves the range of its own. */
#ifndef TENON_SESSION_COMPUTE_H
#define TENON_SESSION_COMPUTE_H

#include "schedule/arguments.h"
#include "session/plan.h"

/* `used` gets the schedule that is chosen, if any is. */
tenon_status tn_compute(const tenon_plan *plan, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, const tn_schedule **used);

#endif
