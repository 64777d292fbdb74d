/* AXPBY, copies and dot products on arrays that need no conversion. */
#include "core.h"

static bool read_scalar(const char *name, PyObject *object, const tn_array *y,
                        tenon_scalar *scalar) {
    if (PyFloat_CheckExact(object)) {
        *scalar = (tenon_scalar){PyFloat_AS_DOUBLE(object), 0};
        return true;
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

static bool same_type_and_shape(const tn_array *x, const tn_array *y) {
    bool same = x->type == y->type && x->tensor.ndim == y->tensor.ndim;
    for (int i = 0; same && i < x->tensor.ndim; i++)
        same = x->shape[i] == y->shape[i];
    return same;
}

static PyObject *run_axpby(tenon_session *session, PyObject *alpha_object, const tn_array *x,
                           PyObject *beta_object, const tn_array *y, PyObject *result) {
    tenon_scalar alpha, beta;
    if (!session || !read_scalar("alpha", alpha_object, y, &alpha) ||
        !read_scalar("beta", beta_object, y, &beta))
        return NULL;
    PyThreadState *state = tn_release_gil_if_long(x->count + y->count, 0);
    tenon_status status = tn_api->axpby(session, alpha, &x->operand, beta, &y->operand, NULL);
    tn_restore_gil(state);
    return status == TENON_OK ? Py_NewRef(result) : tn_raise(status);
}

PyObject *tn_axpby(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                   PyObject *keywords) {
    tn_array x, y;
    if (keywords || nargs != 4 || !tn_array_view(args[1], &x) || !tn_array_view(args[3], &y) ||
        !same_type_and_shape(&x, &y))
        return tn_call_in_python("axpby", args, nargs, keywords);
    return run_axpby(tn_default_session(), args[0], &x, args[2], &y, args[3]);
}

/* For PyArg_ParseTuple: an array, and a pair of an array and whether it is conjugated. */
static int read_array(PyObject *object, void *array) {
    return tn_array_view(object, array) || tn_refuse_unconverted();
}

static int read_input(PyObject *pair, void *result) {
    tn_array *array = result;
    int conjugate;
    if (!PyArg_ParseTuple(pair, "O&p", read_array, array, &conjugate))
        return 0;
    array->operand.flags |= conjugate ? TENON_CONJUGATE : 0;
    return 1;
}

PyObject *tn_add(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    PyObject *alpha, *beta;
    tn_array x, y;
    if (!PyArg_ParseTuple(args, "O&OO&OO&", tn_read_session, &session, &alpha, read_input, &x,
                          &beta, read_array, &y))
        return NULL;
    return run_axpby(session, alpha, &x, beta, &y, Py_None);
}

PyObject *tn_dot(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    tn_array x, y;
    tenon_scalar sum = {0, 0};
    if (!PyArg_ParseTuple(args, "O&O&|O&", tn_read_session, &session, read_input, &x, read_input,
                          &y))
        return NULL;
    const bool alone = PyTuple_GET_SIZE(args) == 2;
    PyThreadState *state = tn_release_gil_if_long(2 * x.count, 0);
    tenon_status status = alone ? tn_api->norm_squared(session, &x.operand, &sum.re, NULL)
                                : tn_api->vdot(session, &x.operand, &y.operand, &sum, NULL);
    tn_restore_gil(state);
    return status == TENON_OK ? PyComplex_FromDoubles(sum.re, sum.im) : tn_raise(status);
}
