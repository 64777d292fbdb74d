/* The bundled libtenon.so: its function table, its errors and its floating-point exceptions. */
#ifndef TENON_PYTHON_LIBRARY_H
#define TENON_PYTHON_LIBRARY_H

#include "base.h"

#include <fenv.h>

extern const tenon_api *tn_api;

/* Sets tn_api from the libtenon.so that lies beside `module`. */
bool tn_load_library(PyObject *module);

/* Raises this thread's last error as the type that NumPy would use, and returns NULL. */
PyObject *tn_raise(tenon_status status);

enum { TN_HEEDED_EXCEPTIONS = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID };

/* A tuple of `numpy.errstate`'s names for some of those. */
PyObject *tn_exception_names(int raised);

tn_function tn_take_exceptions;

#endif
