/* PyTorch's tensors as NumPy arrays, and new ones for results. It needs no header of PyTorch's. */
#ifndef TENON_PYTHON_TENSORS_H
#define TENON_PYTHON_TENSORS_H

#include "base.h"

/* What PyTorch is doing with a call, in rising order of what that asks of Tenon. */
typedef enum tn_tracking {
    TN_UNTRACKED,
    TN_RECORDED,   /* by autograd, in plain eager mode */
    TN_DISPATCHED, /* anything else, which only an operator can serve */
    TN_OVERRIDDEN  /* an operand is JAX's, or has an __array_function__ of its own */
} tn_tracking;

/* There can be none until the program imports PyTorch. Sets no exception. */
bool tn_is_tensor(PyObject *object);

/* These two return a tn_tracking, or -1 with an exception set. */
int tn_tracking_of_thread(void);
int tn_tracking_of(PyObject *tensor);

/* An array over a tensor's memory, whose base is the tensor. Unlike Tensor.numpy, it leaves the
 * storage resizable. */
PyArrayObject *tn_array_of_tensor(PyObject *tensor, bool *conjugate);

/* PyTorch's thread count if the array lies in a tensor, and else 0. */
int tn_threads_of_owner(PyObject *array);

static inline int tn_threads_for(PyObject *array) {
    return PyArray_BASE((PyArrayObject *)array) ? tn_threads_of_owner(array) : 0;
}

/* An uninitialized tensor, as tn_array_new makes arrays. */
PyObject *tn_tensor_new(tenon_session *session, PyArray_Descr *type, int rank, const int64_t *shape,
                        const int64_t *strides, void **data);

/* Calls a function of what the hook `torch_calls` gives, as tn_hook does. */
#define tn_call_torch(name, ...) tn_call_with(tn_find_torch_call(name), __VA_ARGS__)
PyObject *tn_find_torch_call(const char *name);

tn_function tn_read_tensor;

#endif
