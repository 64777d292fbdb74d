/* What the files of the extension share. Every function needs the GIL. */
#ifndef TENON_PYTHON_CORE_H
#define TENON_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tn_numpy_api
#ifndef TN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>
#include <tenon.h>

/* ---- library.c ---- */

extern const tenon_api *tn_api;

/* Sets tn_api from the libtenon.so that lies beside `module`. False with an exception set. */
bool tn_load_library(PyObject *module);

/* The session of the module's functions, made on first use. NULL with an exception set. */
tenon_session *tn_default_session(void);

/* Raises this thread's last error as the type that NumPy would use, and returns NULL. */
PyObject *tn_raise(tenon_status status);

/* ---- arrays.c ---- */

/* An array as an operand. It points into itself, and borrows the array's data. */
typedef struct tn_array {
    tenon_operand operand;
    DLTensor tensor;
    int type;     /* NumPy's number for the dtype */
    double count; /* elements */
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} tn_array;

/* False, with no exception, unless `object` is a plain ndarray that Tenon can use where it lies. */
bool tn_array_view(PyObject *object, tn_array *array);

/* An uninitialized ndarray for a plan's output, of `like`'s dtype. NULL with an exception set. */
PyObject *tn_array_new(tenon_session *session, const tenon_plan_info *plan, const tn_array *like);

/* ---- calls.c ---- */

extern PyMethodDef tn_functions[];

/* Prepares what those functions need. False with an exception set. */
bool tn_calls_init(void);

#endif
