/* Running a call that has been read. */
#ifndef TENON_PYTHON_RUN_H
#define TENON_PYTHON_RUN_H

#include "call.h"

/* Finds or makes the plan of a call that has been stated. The caller destroys it. */
bool tn_plan_call(tenon_session *session, const tn_call *call, tenon_plan **plan,
                  tenon_plan_info *info);

/* These return what the user gets: `out`, or a new array, tensor or scalar. */

PyObject *tn_run_plan(tenon_session *session, const tn_call *call, const tenon_plan *plan,
                      const tenon_plan_info *info);

/* For a call whose keywords are yet to be read. */
PyObject *tn_evaluate(PyObject *session, tn_call *call);

#endif
