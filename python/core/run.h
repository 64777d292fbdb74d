/* Running a call that has been read. */
#ifndef TENON_PYTHON_RUN_H
#define TENON_PYTHON_RUN_H

#include "call.h"

/* The size of the part of a tenon_plan_info that a run needs. */
enum { TN_INFO_TO_RUN = offsetof(tenon_plan_info, scratch_bytes) };

/* Finds or makes the plan of a call that has been stated. The caller destroys it, and has set the
 * size of `info`. */
bool tn_plan_call(tenon_session *session, const tn_call *call, tenon_plan **plan,
                  tenon_plan_info *info);

/* These return what the user gets: `out`, or a new array, tensor or scalar. */

PyObject *tn_run_plan(tenon_session *session, const tn_call *call, const tenon_plan *plan,
                      const tenon_plan_info *info);

/* For a call whose keywords are yet to be read. */
PyObject *tn_evaluate(PyObject *session, tn_call *call);

#endif
