/* NumPy's dtypes as the library's. */
#ifndef TENON_PYTHON_DTYPES_H
#define TENON_PYTHON_DTYPES_H

#include "base.h"

enum { TN_DLPACK_BOOL = 6 }; /* DLPack 0.6 has no name for it */

/* It has 0 bits unless the library can read and write the dtype. */
DLDataType tn_library_dtype(PyArray_Descr *dtype);

/* Whether NumPy has a dtype of its own for it. */
bool tn_is_numpy_dtype(DLDataType dtype);

/* Whether a call of this dtype can be Tenon's, and is not left to NumPy. */
static inline bool tn_has_kernels(PyArray_Descr *dtype) {
    return tn_library_dtype(dtype).bits;
}

static inline bool tn_is_floating(DLDataType dtype) {
    return dtype.code == kDLFloat || dtype.code == kDLBfloat || dtype.code == kDLComplex;
}

/* Whether the library converts an input to a call's dtype as it reads it. */
bool tn_reads_as(DLDataType stored, DLDataType dtype);

/* Whether the library takes this object as a scalar, and keeps its value. NULL is the default. */
bool tn_takes_scalar(DLDataType dtype, PyObject *number);

/* A new reference to a dtype that has kernels, in the machine's byte order. */
PyArray_Descr *tn_native_dtype(PyArray_Descr *dtype);

/* Takes what `numpy.dtype` does, or one of PyTorch's. */
bool tn_read_dtype(PyObject *object, PyArray_Descr **dtype);

tn_function tn_kernel_dtype;

#endif
