/* One allocator (NEP 49) serves them all. It hands what is small or resized to NumPy's own.
 * NumPy may tell it a wrong size to free, so it lists its blocks. */
#include "buffers.h"

#include "library.h"
#include "session.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <sys/mman.h>

static const char CAPSULE_NAME[] = "mem_handler"; /* as NumPy asks */

static PyObject *handler;
static PyDataMemAllocator numpy;
static _Atomic(tenon_session *) serving; /* the session of NumPy's large arrays, or NULL */

/* ---- The blocks that arrays own ---- */

enum { HASH_BITS = 12 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static atomic_uint counts[1 << HASH_BITS]; /* by which most other memory is told without the lock */

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static atomic_uint *count_of(const void *data) {
    return &counts[(uintptr_t)data * UINT64_C(0x9E3779B97F4A7C15) >> (64 - HASH_BITS)];
}

static int compare(const void *left, const void *right) {
    const uintptr_t x = (uintptr_t)((const DLManagedTensor *)left)->dl_tensor.data,
                    y = (uintptr_t)((const DLManagedTensor *)right)->dl_tensor.data;
    return (x > y) - (x < y);
}

static __attribute__((noinline)) void *take_block(tenon_session *session, int64_t bytes) {
    DLManagedTensor *block;
    if (tn_api->allocate(session, (DLDataType){kDLUInt, 8, 1}, 1, &bytes, NULL, &block))
        return NULL;
    lock();
    void *data = tsearch(block, &blocks, compare) ? block->dl_tensor.data : NULL;
    unlock();
    if (data)
        ++*count_of(data);
    else
        block->deleter(block);
    return data;
}

/* NULL if the memory is not the pool's. */
static __attribute__((noinline)) DLManagedTensor *find_block(void *data, bool removes) {
    const DLManagedTensor key = {.dl_tensor.data = data};
    lock();
    DLManagedTensor **node = (DLManagedTensor **)tfind(&key, &blocks, compare);
    DLManagedTensor *block = node ? *node : NULL;
    if (block && removes) {
        tdelete(block, &blocks, compare);
        --*count_of(data);
    }
    unlock();
    return block;
}

/* ---- The allocator ---- */

/* After a failure. False if there is nothing to try again for. */
static bool make_room(void) {
    tenon_session *session = serving;
    return session && tn_api->session_trim(session) == TENON_OK;
}

static void *allocate(void *Py_UNUSED(context), size_t bytes) {
    tenon_session *session = bytes >= TN_POOLED_BYTES ? serving : NULL;
    void *data = session ? take_block(session, (int64_t)bytes) : NULL;
    data = data ? data : numpy.malloc(numpy.ctx, bytes);
    return data || !make_room() ? data : numpy.malloc(numpy.ctx, bytes);
}

/* A block whose pages are there is cleared. Any other is left to the system, which clears a page
 * when it is first used. So is all that malloc would not keep either. */
static __attribute__((noinline)) void *take_zeros(size_t bytes) {
    enum { LEAST_MAPPED_BYTES = 128 << 10, MOST_BYTES = 32 << 20 }; /* the first is the pool's */
    tenon_session *session = bytes <= MOST_BYTES ? serving : NULL;
    char *data = session ? take_block(session, (int64_t)bytes) : NULL;
    if (!data)
        return NULL;
    unsigned char is_there = 0;
    if (bytes < LEAST_MAPPED_BYTES || mincore(data, 1, &is_there) || is_there & 1 ||
        madvise(data, bytes, MADV_DONTNEED))
        memset(data, 0, bytes);
    return data;
}

static void *allocate_zeros(void *Py_UNUSED(context), size_t count, size_t size) {
    void *data = count * size >= TN_POOLED_BYTES ? take_zeros(count * size) : NULL;
    data = data ? data : numpy.calloc(numpy.ctx, count, size);
    return data || !make_room() ? data : numpy.calloc(numpy.ctx, count, size);
}

static void release(void *Py_UNUSED(context), void *data, size_t bytes) {
    DLManagedTensor *block = *count_of(data) ? find_block(data, true) : NULL;
    if (block)
        block->deleter(block);
    else
        numpy.free(numpy.ctx, data, bytes);
}

/* NumPy may call it without the GIL, which its own `malloc` needs. */
static void *reallocate(void *context, void *data, size_t bytes) {
    const DLManagedTensor *block = find_block(data, false);
    void *moved = numpy.realloc(numpy.ctx, block ? NULL : data, bytes);
    if (!moved && make_room())
        moved = numpy.realloc(numpy.ctx, block ? NULL : data, bytes);
    if (moved && block) {
        memcpy(moved, data, Py_MIN((size_t)*block->dl_tensor.shape, bytes));
        release(context, data, 0);
    }
    return moved;
}

bool tn_start_buffers(void) {
    static PyDataMem_Handler own = {
        "tenon", 1, {NULL, allocate, allocate_zeros, reallocate, release}};
    const PyDataMem_Handler *theirs = PyCapsule_GetPointer(PyDataMem_DefaultHandler, CAPSULE_NAME);
    if (!theirs || handler)
        return theirs != NULL;
    numpy = theirs->allocator;
    if (pthread_atfork(lock, unlock, unlock))
        return PyErr_NoMemory();
    return (handler = PyCapsule_New(&own, CAPSULE_NAME, NULL)) != NULL;
}

PyObject *tn_pooled_array(tenon_session *session, PyArray_Descr *dtype, int rank,
                          const npy_intp *shape, const npy_intp *strides, int64_t bytes) {
    void *data = take_block(session, bytes);
    if (!data) {
        Py_DECREF(dtype);
        return tn_raise(TENON_ERROR_MEMORY);
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, dtype, rank, shape, strides, data,
                                           NPY_ARRAY_WRITEABLE, NULL);
    if (array) {
        ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(handler);
        PyArray_ENABLEFLAGS((PyArrayObject *)array, NPY_ARRAY_OWNDATA);
    } else {
        release(NULL, data, 0);
    }
    return array;
}

/* ---- NumPy's choice of allocator ---- */

/* NumPy keeps it in a context variable, which has its default in each new thread. So that is what
 * must change, and CPython has no function for it. */
typedef struct context_variable {
    PyObject base;
    PyObject *name, *default_value;
} context_variable;

/* It is the only variable of a new context in which an allocator has been chosen. */
static PyObject *find_variable(void) {
    PyObject *context = PyContext_New(), *variables = NULL;
    if (context && PyContext_Enter(context) == 0) {
        PyObject *old = PyDataMem_SetHandler(handler);
        if (PyContext_Exit(context) == 0 && old)
            variables = PySequence_Tuple(context);
        Py_XDECREF(old);
    }
    PyObject *found = !variables                         ? NULL
                      : PyTuple_GET_SIZE(variables) == 1 ? PyTuple_GET_ITEM(variables, 0)
                                                         : Py_None;
    Py_XINCREF(found);
    Py_XDECREF(variables);
    Py_XDECREF(context);
    return found;
}

PyObject *tn_pool_arrays(PyObject *Py_UNUSED(module), PyObject *wanted) {
    const bool pools = wanted == Py_True;
    tenon_session *session = tn_session_of(Py_None);
    PyObject *variable = session ? find_variable() : NULL;
    if (!variable)
        return NULL;
    PyObject *const handlers[] = {PyDataMem_DefaultHandler, handler};
    PyObject **place = &((context_variable *)variable)->default_value;
    const bool fits = PyContextVar_CheckExact(variable) &&
                      (size_t)PyContextVar_Type.tp_basicsize >= sizeof(context_variable) &&
                      (*place == handlers[0] || *place == handlers[1]);
    if (fits) /* both handlers live for good */
        __atomic_store_n(place, Py_NewRef(handlers[pools]), __ATOMIC_RELEASE);
    serving = fits && pools ? session : NULL;
    Py_DECREF(variable);
    return PyBool_FromLong(fits);
}
