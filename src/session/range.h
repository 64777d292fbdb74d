/* Whether an intermediate's overflow or underflow has spoilt a product. Most underflow has not: it
 * loses terms that were too small to count. */
#ifndef TENON_SESSION_RANGE_H
#define TENON_SESSION_RANGE_H

#include "schedule/arguments.h"
#include "session/plan.h"

/* For a run that has raised these exceptions, and has written its gradients, or alpha times the
 * product. */
bool tn_is_spoilt(const tenon_plan *plan, const tn_arguments *arguments, unsigned exceptions);

/* Tells from the factors alone. It does not look where a copy of the output would cost less. */
bool tn_surely_stays_in_range(const tenon_plan *plan, const tn_arguments *arguments);

#endif
