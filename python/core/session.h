/* Sessions, as capsules. None stands for the default session. */
#ifndef TENON_PYTHON_SESSION_H
#define TENON_PYTHON_SESSION_H

#include "base.h"

/* Makes the default session on first use. */
tenon_session *tn_session_of(PyObject *object);

/* The same for PyArg_ParseTuple. */
int tn_read_session(PyObject *object, void *result);

tn_function tn_create_session, tn_set_threads, tn_trim, tn_query;

#endif
