#include "arrays.h"

#include "buffers.h"
#include "library.h"
#include "session.h"

bool tn_view_array(PyObject *object, tn_array_view *view) {
    if (!PyArray_CheckExact(object))
        return false;
    PyArrayObject *source = (PyArrayObject *)object;
    const DLDataType dtype = tn_library_dtype(PyArray_DESCR(source));
    const int rank = PyArray_NDIM(source);
    if (!dtype.bits || !PyArray_ISNOTSWAPPED(source) || !PyArray_ISALIGNED(source) ||
        rank > TENON_MAX_RANK)
        return false;

    /* The shape is copied because another thread may reshape the array once the GIL is released. */
    const npy_intp *shape = PyArray_DIMS(source), *strides = PyArray_STRIDES(source);
    const int log_size = __builtin_ctz(dtype.bits / 8);
    npy_intp stride_bits = 0, count = 1;
    for (int i = 0; i < rank; i++) {
        view->shape[i] = shape[i];
        view->strides[i] = strides[i] >> log_size;
        stride_bits |= shape[i] > 1 ? strides[i] : 0;
        count *= shape[i];
    }
    if (stride_bits & ((1 << log_size) - 1))
        return false;

    view->array = object;
    view->count = (double)count;
    view->tensor = (DLTensor){.data = PyArray_DATA(source),
                              .device = {kDLCPU, 0},
                              .ndim = rank,
                              .dtype = dtype,
                              .shape = view->shape,
                              .strides = view->strides};
    view->operand = (tenon_operand){.size = sizeof(tenon_operand),
                                    .flags = PyArray_ISWRITEABLE(source) ? 0 : TENON_READ_ONLY,
                                    .tensor = &view->tensor};
    return true;
}

PyObject *tn_array_new(tenon_session *session, PyArray_Descr *type, int rank, const int64_t *shape,
                       const int64_t *element_strides) {
    const int64_t size = tn_library_dtype(type).bits / 8;
    npy_intp strides[TENON_MAX_RANK];
    double bytes = (double)size;
    for (int i = 0; i < rank; i++) {
        strides[i] = element_strides ? (npy_intp)((uint64_t)element_strides[i] * size) : 0;
        bytes *= (double)shape[i];
    }
    const npy_intp *chosen = element_strides ? strides : NULL;
    if (bytes >= 0x1p53)
        return PyErr_Format(PyExc_MemoryError, "a result would take over 2**53 bytes");
    return bytes >= TN_POOLED_BYTES ? tn_pooled_array(session, tn_native_dtype(type), rank, shape,
                                                      chosen, (int64_t)bytes)
                                    : PyArray_NewFromDescr(&PyArray_Type, tn_native_dtype(type),
                                                           rank, shape, chosen, NULL, 0, NULL);
}

PyArrayObject *tn_array_of_shape(PyObject *shape, PyObject *type) {
    static long double nothing[2];
    PyArray_Descr *dtype = NULL;
    PyArray_Dims extents = {NULL, 0};
    if (!PySequence_Check(shape) || !PyArray_IntpConverter(shape, &extents)) {
        if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_TypeError)) {
            PyErr_Clear();
            PyErr_Format(PyExc_TypeError, "a shape must be a sequence of integers, not %R", shape);
        }
        return NULL;
    }
    PyObject *array = NULL;
    if (tn_read_dtype(type, &dtype) && !tn_has_kernels(dtype))
        PyErr_Format(PyExc_TypeError, "plan: there are no kernels for %S", dtype);
    else if (dtype)
        array = PyArray_NewFromDescr(&PyArray_Type, tn_native_dtype(dtype), extents.len,
                                     extents.ptr, NULL, nothing, 0, NULL);
    Py_XDECREF(dtype);
    PyDimMem_FREE(extents.ptr);
    return (PyArrayObject *)array;
}

PyObject *tn_is_usable(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    PyArray_Descr *dtype;
    tn_array_view view;
    if (!PyArg_ParseTuple(args, "OO!", &object, &PyArrayDescr_Type, &dtype))
        return NULL;
    return PyBool_FromLong(tn_view_array(object, &view) &&
                           tn_reads_as(view.tensor.dtype, tn_library_dtype(dtype)));
}

PyObject *tn_empty(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    PyObject *extents;
    PyArray_Descr *type;
    int column_major;
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
    int32_t order[TENON_MAX_RANK];
    if (!PyArg_ParseTuple(args, "O&O!O!p", tn_read_session, &session, &PyTuple_Type, &extents,
                          &PyArrayDescr_Type, &type, &column_major))
        return NULL;
    if (!tn_has_kernels(type) || PyTuple_GET_SIZE(extents) > TENON_MAX_RANK)
        return PyErr_BadArgument(), NULL;
    const int rank = PyArray_IntpFromSequence(extents, shape, TENON_MAX_RANK);
    if (rank < 0)
        return NULL;
    for (int i = 0; i < rank; i++)
        order[i] = column_major ? i : rank - 1 - i;
    tenon_status status = tn_api->order_strides(rank, shape, order, strides);
    return status == TENON_OK ? tn_array_new(session, type, rank, shape, strides)
                              : tn_raise(status);
}
