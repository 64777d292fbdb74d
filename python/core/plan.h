/* The C plan that a tenon.Plan holds. */
#ifndef TENON_PYTHON_PLAN_H
#define TENON_PYTHON_PLAN_H

#include "base.h"

extern PyTypeObject tn_held_plan_type;

tn_function tn_plan;

#endif
