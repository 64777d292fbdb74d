/* NumPy arrays as Tenon's operands, and new arrays for its results. */
#ifndef TENON_PYTHON_ARRAYS_H
#define TENON_PYTHON_ARRAYS_H

#include "dtypes.h"

/* An array as an operand. It points into itself, and borrows the array's data. */
typedef struct tn_array_view {
    tenon_operand operand;
    DLTensor tensor;
    PyObject *array;
    double count; /* elements */
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} tn_array_view;

/* False, with no exception, unless `object` is a plain ndarray that Tenon can use where it lies. */
bool tn_view_array(PyObject *object, tn_array_view *view);

/* An uninitialized, dense ndarray of a type that has kernels. NULL strides are row-major. */
PyObject *tn_array_new(tenon_session *session, PyArray_Descr *type, int rank, const int64_t *shape,
                       const int64_t *element_strides);

/* A row-major array for a plan, whose data must not be read. */
PyArrayObject *tn_array_of_shape(PyObject *shape, PyObject *type);

tn_function tn_empty, tn_is_usable;

#endif
