/* NumPy arrays as Tenon's operands, and new arrays for its results. */
#include "core.h"

/* From this size on a result comes from the pool. Below it NumPy's allocator is quicker; above it
 * malloc starts to return freed pages to the system, so that every call would fault them in. */
enum { POOLED_BYTES = 64 << 10 };

static const char OWNER_NAME[] = "tenon.buffer";

typedef struct element {
    DLDataType dtype;
    int log_size;
} element;

/* NULL for a type with no kernels. */
static const element *element_of(int type) {
    static const element elements[] = {{{kDLFloat, 32, 1}, 2},
                                       {{kDLFloat, 64, 1}, 3},
                                       {{kDLComplex, 64, 1}, 3},
                                       {{kDLComplex, 128, 1}, 4}};
    switch (type) {
    case NPY_FLOAT:
        return &elements[0];
    case NPY_DOUBLE:
        return &elements[1];
    case NPY_CFLOAT:
        return &elements[2];
    case NPY_CDOUBLE:
        return &elements[3];
    default:
        return NULL;
    }
}

bool tn_array_view(PyObject *object, tn_array *array) {
    if (!PyArray_CheckExact(object))
        return false;
    PyArrayObject *source = (PyArrayObject *)object;
    const element *item = element_of(PyArray_TYPE(source));
    int rank = PyArray_NDIM(source);
    if (!item || !PyArray_ISNOTSWAPPED(source) || !PyArray_ISALIGNED(source) ||
        rank > TENON_MAX_RANK)
        return false;

    /* The shape is copied because another thread may reshape the array once the GIL is released. */
    const npy_intp *shape = PyArray_DIMS(source), *strides = PyArray_STRIDES(source);
    npy_intp stride_bits = 0, count = 1;
    for (int i = 0; i < rank; i++) {
        array->shape[i] = shape[i];
        array->strides[i] = strides[i] >> item->log_size;
        stride_bits |= shape[i] > 1 ? strides[i] : 0;
        count *= shape[i];
    }
    if (stride_bits & ((1 << item->log_size) - 1))
        return false;

    array->type = PyArray_TYPE(source);
    array->part_bits = item->dtype.bits >> (item->dtype.code == kDLComplex);
    array->count = (double)count;
    /* NumPy calls an empty array aligned whatever its address. */
    array->tensor = (DLTensor){.data = count ? PyArray_DATA(source) : NULL,
                               .device = {kDLCPU, 0},
                               .ndim = rank,
                               .dtype = item->dtype,
                               .shape = array->shape,
                               .strides = array->strides};
    array->operand = (tenon_operand){.size = sizeof(tenon_operand),
                                     .flags = PyArray_ISWRITEABLE(source) ? 0 : TENON_READ_ONLY,
                                     .tensor = &array->tensor};
    return true;
}

static void release_buffer(PyObject *owner) {
    DLManagedTensor *buffer = PyCapsule_GetPointer(owner, OWNER_NAME);
    buffer->deleter(buffer);
}

/* An object that owns `count` pooled elements at `*data`. */
static PyObject *pooled_buffer(tenon_session *session, DLDataType dtype, int64_t count,
                               void **data) {
    DLManagedTensor *buffer;
    tenon_status status = tn_api->allocate(session, dtype, 1, &count, NULL, &buffer);
    if (status != TENON_OK)
        return tn_raise(status);
    *data = (char *)buffer->dl_tensor.data + buffer->dl_tensor.byte_offset;
    PyObject *owner = PyCapsule_New(buffer, OWNER_NAME, release_buffer);
    if (!owner)
        buffer->deleter(buffer);
    return owner;
}

PyObject *tn_array_new(tenon_session *session, int type, int rank, const int64_t *shape,
                       const int64_t *element_strides) {
    const element *item = element_of(type);
    int64_t size = (int64_t)1 << item->log_size;
    npy_intp strides[TENON_MAX_RANK];
    uint64_t count = 1; /* may wrap on the way to an extent of 0, but only then */
    for (int i = 0; i < rank; i++) {
        strides[i] = (npy_intp)((uint64_t)element_strides[i] * size);
        count *= shape[i];
    }

    void *data = NULL;
    PyObject *owner = NULL;
    if (count * size >= POOLED_BYTES) {
        owner = pooled_buffer(session, item->dtype, (int64_t)count, &data);
        if (!owner)
            return NULL;
    }
    PyObject *result = PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(type), rank, shape,
                                            strides, data, owner ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (!result)
        Py_XDECREF(owner);
    else if (owner && PyArray_SetBaseObject((PyArrayObject *)result, owner) < 0)
        Py_CLEAR(result);
    return result;
}

PyObject *tn_is_usable(PyObject *Py_UNUSED(module), PyObject *object) {
    tn_array array;
    return PyBool_FromLong(tn_array_view(object, &array));
}

PyObject *tn_empty(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    PyObject *extents;
    int type, column_major;
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
    int32_t order[TENON_MAX_RANK];
    if (!PyArg_ParseTuple(args, "O&O!ip", tn_read_session, &session, &PyTuple_Type, &extents, &type,
                          &column_major))
        return NULL;
    if (!element_of(type) || PyTuple_GET_SIZE(extents) > TENON_MAX_RANK)
        return tn_refuse_unconverted();
    const int rank = PyArray_IntpFromSequence(extents, shape, TENON_MAX_RANK);
    if (rank < 0)
        return NULL;
    for (int i = 0; i < rank; i++)
        order[i] = column_major ? i : rank - 1 - i;
    tenon_status status = tn_api->order_strides(rank, shape, order, strides);
    return status == TENON_OK ? tn_array_new(session, type, rank, shape, strides)
                              : tn_raise(status);
}
