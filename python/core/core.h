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

/* Raises this thread's last error as the type that NumPy would use, and returns NULL. */
PyObject *tn_raise(tenon_status status);

/* Raises for an argument that the Python side should have converted, and returns NULL. */
PyObject *tn_refuse_unconverted(void);

/* A call releases the GIL from a few microseconds of work on. Under contention, taking it back
 * costs a whole switch interval. */
static inline PyThreadState *tn_release_gil_if_long(double elements, double multiply_adds) {
    return elements >= 0x1p14 || multiply_adds >= 0x1p18 ? PyEval_SaveThread() : NULL;
}

static inline void tn_restore_gil(PyThreadState *state) {
    if (state)
        PyEval_RestoreThread(state);
}

/* ---- session.c ---- */

/* The session of the module's functions, made on first use. NULL with an exception set. */
tenon_session *tn_default_session(void);

/* For PyArg_ParseTuple: a session's capsule, or None for the default session. */
int tn_read_session(PyObject *object, void *result);

/* ---- arrays.c ---- */

/* An array as an operand. It points into itself, and borrows the array's data. */
typedef struct tn_array {
    tenon_operand operand;
    DLTensor tensor;
    int type;      /* NumPy's number for the dtype */
    int part_bits; /* of a real element, or of half a complex one */
    double count;  /* elements */
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} tn_array;

/* False, with no exception, unless `object` is a plain ndarray that Tenon can use where it lies. */
bool tn_array_view(PyObject *object, tn_array *array);

/* An uninitialized, dense ndarray of a type that has kernels. NULL with an exception set. */
PyObject *tn_array_new(tenon_session *session, int type, int rank, const int64_t *shape,
                       const int64_t *element_strides);

/* ---- module.c ---- */

/* Interned, so that the keyword is recognized by its address. */
extern PyObject *tn_out_name;

/* Hands a call, as it came, to the default session's method of this name. */
PyObject *tn_call_in_python(const char *name, PyObject *const *args, Py_ssize_t nargs,
                            PyObject *keywords);

/* ---- The module's functions; _core.pyi has their signatures ---- */

typedef PyObject *tn_fast_function(PyObject *module, PyObject *const *args, Py_ssize_t nargs,
                                   PyObject *keywords);
typedef PyObject *tn_function(PyObject *module, PyObject *argument);

tn_fast_function tn_einsum, tn_axpby;
tn_function tn_contract, tn_describe, tn_add, tn_dot, tn_empty, tn_is_usable;
tn_function tn_create_session, tn_set_threads, tn_trim, tn_query;

#endif
