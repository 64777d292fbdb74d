#include "vectors.h"

#include "arrays.h"
#include "gil.h"
#include "hooks.h"
#include "library.h"
#include "session.h"
#include "tensors.h"

static int threads_for(const tn_array_view *x, const tn_array_view *y) {
    const int threads = tn_threads_for(x->array);
    return threads ? threads : tn_threads_for(y->array);
}

static bool read_scalar(const char *name, PyObject *object, const tn_array_view *y,
                        tenon_scalar *scalar) {
    if (PyFloat_CheckExact(object)) {
        *scalar = (tenon_scalar){PyFloat_AS_DOUBLE(object), 0};
        return true;
    }
    if (!PyLong_CheckExact(object) && tn_is_tensor(object)) { /* it may need a gradient */
        PyObject *read = tn_hook("read", "(NO)", PyUnicode_FromFormat("axpby: %s", name), object);
        if (!read)
            return false;
        Py_DECREF(read);
    }
    Py_complex value = PyLong_CheckExact(object) ? (Py_complex){PyLong_AsDouble(object), 0}
                                                 : PyComplex_AsCComplex(object);
    *scalar = (tenon_scalar){value.real, value.imag};
    if (value.real == -1 && PyErr_Occurred()) {
        if (PyErr_ExceptionMatches(PyExc_TypeError))
            PyErr_Format(PyExc_TypeError, "axpby: %s must be a number, not %s", name,
                         Py_TYPE(object)->tp_name);
        return false;
    }
    if (value.imag == 0 || y->tensor.dtype.code == kDLComplex)
        return true;
    PyErr_Format(PyExc_TypeError, "axpby: %s is %R, but y is real", name, object);
    return false;
}

static bool same_type_and_shape(const tn_array_view *x, const tn_array_view *y) {
    bool same = !memcmp(&x->tensor.dtype, &y->tensor.dtype, sizeof(DLDataType)) &&
                x->tensor.ndim == y->tensor.ndim;
    for (int i = 0; same && i < x->tensor.ndim; i++)
        same = x->shape[i] == y->shape[i];
    return same;
}

static PyObject *run_axpby(tenon_session *session, PyObject *alpha_object, const tn_array_view *x,
                           PyObject *beta_object, const tn_array_view *y, PyObject *result) {
    tenon_scalar alpha, beta;
    if (!session || !read_scalar("alpha", alpha_object, y, &alpha) ||
        !read_scalar("beta", beta_object, y, &beta))
        return NULL;
    tn_gil gil;
    const tenon_call_options *options =
        tn_release_gil_if_long(&gil, x->count + y->count, 0, false, NULL, threads_for(x, y));
    const tenon_status status =
        tn_api->axpby(session, alpha, &x->operand, beta, &y->operand, options);
    return tn_restore_gil(&gil, status) ? Py_NewRef(result) : NULL;
}

/* The default session's method broadcasts and casts, and takes other kinds of array. */
static PyObject *axpby_in_python(PyObject *const *args, Py_ssize_t nargs, PyObject *keywords) {
    PyObject *method = tn_find_hook("axpby");
    PyObject *result = method ? PyObject_Vectorcall(method, args, nargs, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

PyObject *tn_axpby(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                   PyObject *keywords) {
    tn_array_view x, y;
    if (keywords || nargs != 4 || !tn_view_array(args[1], &x) || !tn_view_array(args[3], &y) ||
        !same_type_and_shape(&x, &y) || !tn_takes_scalar(y.tensor.dtype, args[0]) ||
        !tn_takes_scalar(y.tensor.dtype, args[2]))
        return axpby_in_python(args, nargs, keywords);
    return run_axpby(tn_session_of(Py_None), args[0], &x, args[2], &y, args[3]);
}

/* For PyArg_ParseTuple: an array, and a pair of an array and whether it is conjugated. */
static int read_array(PyObject *object, void *array) {
    return tn_view_array(object, array) || PyErr_BadArgument();
}

static int read_input(PyObject *pair, void *result) {
    tn_array_view *array = result;
    int conjugate;
    if (!PyArg_ParseTuple(pair, "O&p", read_array, array, &conjugate))
        return 0;
    array->operand.flags |= conjugate ? TENON_CONJUGATE : 0;
    return 1;
}

PyObject *tn_add(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    PyObject *alpha, *beta;
    tn_array_view x, y;
    if (!PyArg_ParseTuple(args, "O&OO&OO&", tn_read_session, &session, &alpha, read_input, &x,
                          &beta, read_array, &y))
        return NULL;
    x.operand.as_dtype = y.tensor.dtype;
    if (tn_is_floating(y.tensor.dtype) && y.tensor.dtype.bits == 16 && x.tensor.dtype.bits == 64)
        x.operand.as_dtype = y.operand.as_dtype = (DLDataType){kDLFloat, 64, 1}; /* to round once */
    return run_axpby(session, alpha, &x, beta, &y, Py_None);
}

PyObject *tn_copy(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    tn_array_view x, y;
    if (!PyArg_ParseTuple(args, "O&O&O&", tn_read_session, &session, read_input, &x, read_array,
                          &y))
        return NULL;
    tn_gil gil;
    const tenon_call_options *options =
        tn_release_gil_if_long(&gil, x.count + y.count, 0, false, NULL, threads_for(&x, &y));
    const tenon_status status = tn_api->copy(session, &x.operand, &y.operand, options);
    return tn_restore_gil(&gil, status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *tn_dot(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    tn_array_view x, y;
    tenon_scalar sum = {0, 0};
    PyArray_Descr *type;
    if (!PyArg_ParseTuple(args, "O&O!O&|O&", tn_read_session, &session, &PyArrayDescr_Type, &type,
                          read_input, &x, read_input, &y))
        return NULL;
    const bool alone = PyTuple_GET_SIZE(args) == 3;
    x.operand.as_dtype = y.operand.as_dtype = tn_library_dtype(type);
    tn_gil gil;
    const tenon_call_options *options =
        tn_release_gil_if_long(&gil, 2 * x.count, 0, true, NULL, threads_for(&x, alone ? &x : &y));
    const tenon_status status = alone
                                    ? tn_api->norm_squared(session, &x.operand, &sum.re, options)
                                    : tn_api->vdot(session, &x.operand, &y.operand, &sum, options);
    return tn_restore_gil(&gil, status) ? PyComplex_FromDoubles(sum.re, sum.im) : NULL;
}
