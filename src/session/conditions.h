/* Which of a plan's schedules a call's addresses and scalars ask for. */
#ifndef TENON_SESSION_CONDITIONS_H
#define TENON_SESSION_CONDITIONS_H

#include "schedule/arguments.h"
#include "session/plan.h"

/* 0 for the usual one. */
tn_conditions tn_conditions_of(const tenon_plan *plan, const tn_arguments *arguments);

#endif
