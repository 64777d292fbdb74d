/* Running a call that has been read. */
#ifndef TENON_PYTHON_RUN_H
#define TENON_PYTHON_RUN_H

#include "call.h"
#include "gil.h"

/* The size of the part of a tenon_plan_info that a run needs. */
enum { TN_INFO_TO_RUN = offsetof(tenon_plan_info, scratch_bytes) };

/* Finds or makes the plan of a call that has been stated. The caller destroys it, and has set the
 * size of `info`. */
bool tn_plan_call(tenon_session *session, const tn_python_call *call, tenon_plan **plan,
                  tenon_plan_info *info);

/* A new tensor if the call has one among its inputs, and else a new array. */
PyObject *tn_result_new(tenon_session *session, const tn_python_call *call, PyArray_Descr *dtype,
                        int rank, const int64_t *shape, const int64_t *strides, void **data);

/* Before the run of a plan whose outputs have so many elements. */
const tenon_call_options *tn_release_gil_for(tn_gil *gil, const tn_python_call *call,
                                             double elements, double flops);

/* These return what the user gets: `out`, or a new array, tensor or scalar. */

PyObject *tn_run_plan(tenon_session *session, const tn_python_call *call, const tenon_plan *plan,
                      const tenon_plan_info *info);

/* Whether another library must see a call whose operands have been read: 1 or 0, or -1 with an
 * exception.
 */
int tn_is_tracked(tn_python_call *call);

/* Hands such a call over. */
PyObject *tn_run_tracked(PyObject *session, const tn_python_call *call, const char *subscripts,
                         PyObject *const given[TN_KEYWORDS]);

/* For a call whose keywords are yet to be read. */
PyObject *tn_evaluate(PyObject *session, tn_python_call *call);

#endif
