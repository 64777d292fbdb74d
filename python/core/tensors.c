#include "tensors.h"

#include "arrays.h"
#include "hooks.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BYTES = 4 << 20 };

/* Names in the module that the hook `tensors` gives, and then names of a tensor's attributes. */
enum {
    PLAIN_TYPES,
    DTYPES,
    TORCH_DTYPES,
    IS_EAGER,
    IS_GRAD_ENABLED,
    THREADS,
    EMPTY,
    AS_TENSOR,
    OWN
};
enum { REQUIRES_GRAD = OWN, IS_CPU, DTYPE, SHAPE, STRIDE, DATA_PTR, IS_CONJ, IS_NEG, NAMES };

/* Threads that load these at once store equal values. `dtype_keyword` comes last. */
static _Atomic(PyObject *) known[NAMES], dtype_keyword;
static _Atomic(PyTypeObject *) tensor_type;

static bool load(void) {
    static const char *const names[NAMES] = {
        "PLAIN_TYPES",     "DTYPES",          "TORCH_DTYPES",  "is_eager",
        "is_grad_enabled", "get_num_threads", "empty_strided", "as_tensor",
        "requires_grad",   "is_cpu",          "dtype",         "shape",
        "stride",          "data_ptr",        "is_conj",       "is_neg"};
    for (int i = 0; !dtype_keyword && i < NAMES; i++) {
        PyObject *found = i < OWN ? tn_attribute(tn_hook("tensors", "()"), names[i])
                                  : PyUnicode_InternFromString(names[i]);
        if (!found)
            return false;
        known[i] = found;
    }
    if (!dtype_keyword)
        dtype_keyword = PyTuple_Pack(1, (PyObject *)known[DTYPE]);
    return dtype_keyword != NULL;
}

PyObject *tn_find_torch_call(const char *name) {
    static _Atomic(PyObject *) calls;
    PyObject *found = calls;
    if (!found && (found = tn_hook("torch_calls", "()")))
        calls = found;
    return tn_attribute(Py_XNewRef(found), name);
}

bool tn_is_tensor(PyObject *object) {
    if (!tensor_type) {
        PyObject *torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
        PyObject *type = torch ? tn_attribute(Py_NewRef(torch), "Tensor") : NULL;
        if (!type || !PyType_Check(type)) {
            PyErr_Clear();
            Py_XDECREF(type);
            return false;
        }
        tensor_type = (PyTypeObject *)type;
    }
    return PyObject_TypeCheck(object, tensor_type);
}

/* Takes over the object. 1 or 0, or -1 if it is NULL. */
static int truth_of(PyObject *object) {
    const int truth = object ? PyObject_IsTrue(object) : -1;
    Py_XDECREF(object);
    return truth;
}

int tn_tracking_of_thread(void) {
    const int eager = load() ? truth_of(PyObject_CallNoArgs(known[IS_EAGER])) : -1;
    return eager < 0 ? -1 : eager ? TN_UNTRACKED : TN_DISPATCHED;
}

int tn_tracking_of(PyObject *tensor) {
    const int plain =
        load() ? PySequence_Contains(known[PLAIN_TYPES], (PyObject *)Py_TYPE(tensor)) : -1;
    if (plain <= 0)
        return plain < 0 ? -1 : TN_DISPATCHED;
    const int requires = truth_of(PyObject_GetAttr(tensor, known[REQUIRES_GRAD]));
    return requires > 0 ? truth_of(PyObject_CallNoArgs(known[IS_GRAD_ENABLED])) : requires;
}

/* Takes over a tuple of integers, and returns its length or -1. */
static int read_integers(PyObject *tuple, npy_intp scale, npy_intp *values) {
    const Py_ssize_t count = tuple ? PyTuple_Size(tuple) : -1;
    if (count > NPY_MAXDIMS)
        PyErr_Format(PyExc_TypeError, "it has %zd axes", count);
    for (Py_ssize_t i = 0; i < count && count <= NPY_MAXDIMS; i++)
        values[i] =
            (npy_intp)((size_t)PyLong_AsSsize_t(PyTuple_GET_ITEM(tuple, i)) * (size_t)scale);
    Py_XDECREF(tuple);
    return PyErr_Occurred() ? -1 : (int)count;
}

/* Borrowed. */
static PyArray_Descr *dtype_of(PyObject *tensor) {
    PyObject *own = PyObject_GetAttr(tensor, known[DTYPE]);
    PyObject *dtype = own ? PyDict_GetItemWithError(known[DTYPES], own) : NULL;
    Py_XDECREF(own);
    PyObject *name = dtype || PyErr_Occurred() ? NULL : PyObject_CallMethod(tensor, "type", NULL);
    if (name)
        PyErr_Format(PyExc_TypeError, "the dtype of a %S is not supported", name);
    Py_XDECREF(name);
    return (PyArray_Descr *)dtype;
}

static void *data_of(PyObject *tensor) {
    PyObject *address = PyObject_CallMethodNoArgs(tensor, known[DATA_PTR]);
    void *data = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return data;
}

static PyArrayObject *wrap(PyObject *tensor, PyArray_Descr *dtype) {
    static double nothing[2];
    npy_intp shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    void *data = data_of(tensor);
    const int rank =
        PyErr_Occurred() ? -1 : read_integers(PyObject_GetAttr(tensor, known[SHAPE]), 1, shape);
    if (rank < 0 || read_integers(PyObject_CallMethodNoArgs(tensor, known[STRIDE]),
                                  PyDataType_ELSIZE(dtype), strides) != rank)
        return NULL;
    if (!data && PyArray_MultiplyList(shape, rank))
        return (PyArrayObject *)PyErr_Format(PyExc_TypeError, "it has no memory");
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), rank, shape, strides,
                             data ? data : nothing, NPY_ARRAY_WRITEABLE, NULL);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(tensor)) < 0)
        Py_CLEAR(array);
    return (PyArrayObject *)array;
}

PyArrayObject *tn_array_of_tensor(PyObject *tensor, bool *conjugate) {
    const int is_cpu = load() ? truth_of(PyObject_GetAttr(tensor, known[IS_CPU])) : -1;
    if (!is_cpu)
        PyErr_SetString(PyExc_TypeError, "it is not on the CPU");
    PyArray_Descr *dtype = is_cpu > 0 ? dtype_of(tensor) : NULL;
    const int is_neg = dtype ? truth_of(PyObject_CallMethodNoArgs(tensor, known[IS_NEG])) : -1;
    if (is_neg < 0)
        return NULL;
    PyObject *plain = is_neg ? PyObject_CallMethod(tensor, "resolve_neg", NULL) : Py_NewRef(tensor);
    const int is_conj = !plain ? -1
                        : dtype->kind == 'c'
                            ? truth_of(PyObject_CallMethodNoArgs(plain, known[IS_CONJ]))
                            : 0;
    PyArrayObject *array = is_conj < 0 ? NULL : wrap(plain, dtype);
    *conjugate = is_conj > 0;
    Py_XDECREF(plain);
    return array;
}

PyObject *tn_read_tensor(PyObject *Py_UNUSED(module), PyObject *tensor) {
    bool conjugate = false;
    PyArrayObject *array =
        tn_is_tensor(tensor) ? tn_array_of_tensor(tensor, &conjugate) : (PyErr_BadArgument(), NULL);
    return array ? Py_BuildValue("NN", array, PyBool_FromLong(conjugate)) : NULL;
}

int tn_threads_of_owner(PyObject *array) {
    PyObject *owner = array;
    while (owner && PyArray_Check(owner))
        owner = PyArray_BASE((PyArrayObject *)owner);
    if (!owner || !dtype_keyword || !PyObject_TypeCheck(owner, tensor_type))
        return 0;
    PyObject *count = PyObject_CallNoArgs(known[THREADS]);
    const long threads = count ? PyLong_AsLong(count) : 0;
    Py_XDECREF(count);
    PyErr_Clear();
    return threads > 0 && threads < TENON_MAX_THREADS ? (int)threads : 0;
}

/* As NumPy does for its own large arrays: it spares most of the faults of fresh memory. */
static void ask_for_huge_pages(void *data, size_t bytes) {
    const size_t page = (size_t)getpagesize(), head = -(uintptr_t)data % page;
    if (bytes >= HUGE_BYTES)
        (void)madvise((char *)data + head, (bytes - head) / page * page, MADV_HUGEPAGE);
}

/* The memory is PyTorch's own, since no other can be resized. */
PyObject *tn_tensor_new(tenon_session *session, PyArray_Descr *type, int rank, const int64_t *shape,
                        const int64_t *strides, void **data) {
    if (!load())
        return NULL;
    PyObject *dtype = PyDict_GetItem(known[TORCH_DTYPES], (PyObject *)type), *tensor = NULL;
    if (!dtype) {
        PyObject *array = tn_array_new(session, type, rank, shape, strides);
        tensor = array ? PyObject_CallOneArg(known[AS_TENSOR], array) : NULL;
        Py_XDECREF(array);
    } else {
        PyObject *arguments[] = {PyArray_IntTupleFromIntp(rank, shape),
                                 PyArray_IntTupleFromIntp(rank, strides), dtype};
        if (arguments[0] && arguments[1])
            tensor = PyObject_Vectorcall(known[EMPTY], arguments, 2, dtype_keyword);
        Py_XDECREF(arguments[0]);
        Py_XDECREF(arguments[1]);
    }
    *data = tensor ? data_of(tensor) : NULL;
    if (PyErr_Occurred())
        Py_CLEAR(tensor);
    if (tensor)
        ask_for_huge_pages(*data,
                           (size_t)(PyArray_MultiplyList(shape, rank) * PyDataType_ELSIZE(type)));
    return tensor;
}
