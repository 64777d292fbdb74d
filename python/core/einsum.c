#include "einsum.h"

#include "keywords.h"
#include "run.h"

static PyObject *einsum(PyObject *session, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *const given[TN_KEYWORDS]) {
    tn_call call;
    tn_operand_list operands;
    tn_start_call(&call, given);
    const bool read = tn_split_arguments(args, nargs, &call.subscripts, &operands) &&
                      tn_read_operands(&call, "einsum", operands);
    PyObject *result = read ? tn_evaluate(session, &call) : NULL;
    tn_end_call(&call);
    return result;
}

/* Inlining all that it calls shortens a small call. */
__attribute__((flatten)) PyObject *tn_einsum(PyObject *Py_UNUSED(module), PyObject *const *args,
                                             Py_ssize_t nargs, PyObject *keywords) {
    static const char *const names[TN_KEYWORDS + 1] = {
        "out", "dtype", "order", "casting", "optimize", "alpha", "beta", "effort", "progress"};
    PyObject *given[TN_KEYWORDS] = {NULL};
    return tn_read_keywords("einsum", args + nargs, keywords, names, given)
               ? einsum(Py_None, args, nargs, given)
               : NULL;
}

PyObject *tn_einsum_in(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 2 + TN_KEYWORDS || !PyTuple_Check(args[1]))
        return PyErr_BadArgument(), NULL;
    return einsum(args[0], PySequence_Fast_ITEMS(args[1]), PyTuple_GET_SIZE(args[1]), args + 2);
}

/* `args` has a, b and the axes, which may be NULL. NumPy's gives an array even with no axes. */
static PyObject *tensordot(PyObject *session, PyObject *const *args) {
    PyObject *const given[TN_KEYWORDS] = {[TN_OPTIMIZE] = Py_True};
    tn_call call;
    tn_start_call(&call, given);
    const bool read =
        tn_read_operands(&call, "tensordot", (tn_operand_list){args, 2, 1}) &&
        tn_tensordot_subscripts((PyArrayObject *[]){call.inputs[0].array, call.inputs[1].array},
                                args[2], &call.subscripts);
    PyObject *result = read ? tn_evaluate(session, &call) : NULL;
    if (result && !PyArray_CheckExact(result) && !call.any_tensor)
        Py_SETREF(result,
                  PyArray_IsScalar(result, Generic) && call.dtype->type_num != NPY_OBJECT
                      ? PyArray_FromScalar(result, NULL)
                      : tn_call_python("tenon._numpy", "boxed", "(OO)", result, call.dtype));
    tn_end_call(&call);
    return result;
}

PyObject *tn_tensordot(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                       PyObject *keywords) {
    static const char *const names[] = {"a", "b", "axes", NULL};
    PyObject *given[3] = {NULL};
    if (nargs > 3)
        return PyErr_Format(PyExc_TypeError, "tensordot() takes at most 3 arguments, not %zd",
                            nargs);
    for (Py_ssize_t i = 0; i < nargs; i++)
        given[i] = args[i];
    if (!tn_read_keywords("tensordot", args + nargs, keywords, names, given))
        return NULL;
    if (!given[0] || !given[1])
        return PyErr_Format(PyExc_TypeError, "tensordot() lacks the argument '%s'",
                            names[given[0] != NULL]);
    return tensordot(Py_None, given);
}

PyObject *tn_tensordot_in(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    return nargs == 4 ? tensordot(args[0], args + 1) : (PyErr_BadArgument(), NULL);
}
