/* Each array has an allocator of its own (NEP 49), which knows the block. Resizing the array moves
 * it to malloc's memory. */
#include "buffers.h"

#include "library.h"

static const char CAPSULE_NAME[] = "mem_handler"; /* as NumPy asks */

typedef struct allocator {
    PyDataMem_Handler handler;
    DLManagedTensor *block; /* NULL once it is given back */
} allocator;

static void give_back(allocator *own) {
    if (own->block)
        own->block->deleter(own->block);
    own->block = NULL;
}

static bool is_block(const allocator *own, const void *data) {
    return own->block && data == own->block->dl_tensor.data;
}

static void *allocate(void *Py_UNUSED(context), size_t bytes) {
    return malloc(bytes);
}

static void *allocate_zeros(void *Py_UNUSED(context), size_t count, size_t size) {
    return calloc(count, size);
}

static void *reallocate(void *context, void *data, size_t bytes) {
    allocator *own = context;
    if (!is_block(own, data))
        return realloc(data, bytes);
    const size_t old = (size_t)*own->block->dl_tensor.shape;
    void *moved = malloc(bytes);
    if (moved) {
        memcpy(moved, data, old < bytes ? old : bytes);
        give_back(own);
    }
    return moved;
}

static void release(void *context, void *data, size_t Py_UNUSED(bytes)) {
    if (is_block(context, data))
        give_back(context);
    else
        free(data);
}

static void destroy(PyObject *capsule) {
    allocator *own = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    give_back(own);
    PyMem_Free(own);
}

static PyObject *new_allocator(void) {
    allocator *own = PyMem_New(allocator, 1);
    if (!own)
        return PyErr_NoMemory();
    *own = (allocator){{"tenon", 1, {own, allocate, allocate_zeros, reallocate, release}}, NULL};
    PyObject *capsule = PyCapsule_New(own, CAPSULE_NAME, destroy);
    if (!capsule)
        PyMem_Free(own);
    return capsule;
}

PyObject *tn_pooled_array(tenon_session *session, PyArray_Descr *dtype, int rank,
                          const npy_intp *shape, const npy_intp *strides, int64_t bytes) {
    PyObject *capsule = new_allocator(), *array = NULL;
    if (capsule) {
        allocator *own = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
        const tenon_status status =
            tn_api->allocate(session, (DLDataType){kDLUInt, 8, 1}, 1, &bytes, NULL, &own->block);
        array = status ? tn_raise(status)
                       : PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype),
                                              rank, shape, strides, own->block->dl_tensor.data,
                                              NPY_ARRAY_WRITEABLE, NULL);
    }
    if (array) {
        ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(capsule);
        PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_OWNDATA);
    }
    Py_XDECREF(capsule);
    Py_DECREF(dtype);
    return array;
}
