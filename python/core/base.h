/* Python's and NumPy's headers, as every file of the extension needs them. Every function of the
 * extension needs the GIL, where Python has one, and one that returns false or NULL has set an
 * exception. */
#ifndef TENON_PYTHON_BASE_H
#define TENON_PYTHON_BASE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tn_numpy_api
#ifndef TN_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#if NPY_ABI_VERSION < 0x02000000
#define PyDataType_ELSIZE(dtype) ((dtype)->elsize)
#define PyDataType_METADATA(dtype) ((dtype)->metadata)
#define PyDataType_FIELDS(dtype) ((dtype)->fields)
#endif

#ifndef Py_BEGIN_CRITICAL_SECTION /* before Python 3.13 the GIL is always there */
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

#include <stdbool.h>
#include <tenon.h>

/* The kinds of the module's functions; _core.pyi has their signatures. */
typedef PyObject *tn_function(PyObject *module, PyObject *argument);
typedef PyObject *tn_fast_function(PyObject *module, PyObject *const *args, Py_ssize_t nargs);
typedef PyObject *tn_keyword_function(PyObject *module, PyObject *const *args, Py_ssize_t nargs,
                                      PyObject *keywords);

/* Sets an exception, and is false. */
#define tn_refuse(type, ...) (PyErr_Format(type, __VA_ARGS__), false)

/* An attribute of `object`, which it takes over, and which is NULL after a failure. */
PyObject *tn_attribute(PyObject *object, const char *name);

/* Calls a function, which it takes over likewise. The format is Py_BuildValue's, of a tuple. */
PyObject *tn_call_with(PyObject *function, const char *format, ...);

static inline PyObject *tn_import(const char *module, const char *name) {
    return tn_attribute(PyImport_ImportModule(module), name);
}

#endif
