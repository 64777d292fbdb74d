/* What the extension leaves to Python: other libraries' objects and rules, and all that is rare.
 * It imports nothing of the package, which hands it these functions. */
#ifndef TENON_PYTHON_HOOKS_H
#define TENON_PYTHON_HOOKS_H

#include "base.h"

tn_function tn_connect;

/* A new reference to one of them. */
PyObject *tn_find_hook(const char *name);

/* Calls one. The format is Py_BuildValue's, of a tuple. */
#define tn_hook(name, ...) tn_call_with(tn_find_hook(name), __VA_ARGS__)

#endif
