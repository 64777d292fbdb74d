#include "einsum.h"

#include "hooks.h"
#include "keywords.h"
#include "run.h"

/* Whether it may be a list of operands, which PyTorch's einsum takes. */
static bool lists_tensors(PyObject *object) {
    return (PyList_Check(object) || PyTuple_Check(object)) &&
           PySequence_Fast_GET_SIZE(object) > 0 &&
           tn_is_tensor(PySequence_Fast_GET_ITEM(object, 0));
}

typedef enum caller { USER, OPERATOR, PATCH } caller;

static PyObject *einsum(PyObject *session, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *const given[TN_KEYWORDS], caller from) {
    PyObject *unpacked = NULL;
    if (nargs == 2 && lists_tensors(args[1])) {
        unpacked = tn_hook("unpacked", "(OO)", args[0], args[1]);
        if (!unpacked)
            return NULL;
        args = PySequence_Fast_ITEMS(unpacked);
        nargs = PyTuple_GET_SIZE(unpacked);
    }
    tn_python_call call;
    tn_argument_list operands;
    tn_start_call(&call, given);
    call.below = from == OPERATOR;
    call.owns_target = from == PATCH;
    const bool read = tn_split_arguments(args, nargs, &call.subscripts, &operands) &&
                      tn_read_operands(&call, "einsum", operands);
    PyObject *result = read ? tn_evaluate(session, &call) : NULL;
    tn_end_call(&call);
    Py_XDECREF(unpacked);
    return result;
}

/* Inlining all that it calls shortens a small call. */
__attribute__((flatten)) PyObject *tn_einsum(PyObject *Py_UNUSED(module), PyObject *const *args,
                                             Py_ssize_t nargs, PyObject *keywords) {
    PyObject *given[TN_KEYWORDS] = {NULL};
    return tn_read_keywords("einsum", args + nargs, keywords, tn_keyword_names, given)
               ? einsum(Py_None, args, nargs, given, USER)
               : NULL;
}

PyObject *tn_einsum_below(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    if (nargs < 3)
        return PyErr_BadArgument(), NULL;
    PyObject *const given[TN_KEYWORDS] = {[TN_OPTIMIZE] = args[1] == Py_False ? NULL : args[1],
                                          [TN_EFFORT] = args[2] == Py_None ? NULL : args[2]};
    return einsum(args[0], args + 3, nargs - 3, given, OPERATOR);
}

PyObject *tn_fill(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    if (nargs < 3)
        return PyErr_BadArgument(), NULL;
    PyObject *const given[TN_KEYWORDS] = {[TN_OUT] = args[0],
                                          [TN_OPTIMIZE] = args[1] == Py_False ? NULL : args[1],
                                          [TN_ALPHA] = args[2] == Py_None ? NULL : args[2]};
    return einsum(Py_None, args + 3, nargs - 3, given, PATCH);
}

PyObject *tn_einsum_in(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                       PyObject *keywords) {
    if (keywords || nargs < 2 || nargs > 2 + TN_KEYWORDS || !PyTuple_Check(args[1]))
        return PyErr_BadArgument(), NULL;
    PyObject *given[TN_KEYWORDS] = {NULL};
    memcpy((void *)given, (const void *)(args + 2), (size_t)(nargs - 2) * sizeof(void *));
    return einsum(args[0], PySequence_Fast_ITEMS(args[1]), PyTuple_GET_SIZE(args[1]), given, USER);
}

enum { A, B, AXES, DIMS, OUT, TENSORDOT_ARGUMENTS };

/* All but a and b may be NULL. NumPy's gives an array even with no axes. */
static PyObject *tensordot(PyObject *session, PyObject *const args[TENSORDOT_ARGUMENTS],
                           PyObject *order) {
    PyObject *const given[TN_KEYWORDS] = {
        [TN_OUT] = args[OUT], [TN_ORDER] = order, [TN_OPTIMIZE] = Py_True};
    PyObject *axes = args[DIMS] && args[DIMS] != Py_None ? args[DIMS] : args[AXES], *result = NULL;
    tn_python_call call;
    tn_start_call(&call, given);
    const bool read = tn_read_operands(&call, "tensordot", (tn_argument_list){args, 2, 1});
    if (read && call.tracking == TN_OVERRIDDEN)
        result =
            tn_hook("overridden_tensordot", "(OONO)", args[A], args[B],
                    axes ? Py_NewRef(axes) : PyLong_FromLong(2), args[OUT] ? args[OUT] : Py_None);
    else if (read && call.tracking == TN_DISPATCHED)
        result = tn_call_torch("tensordot", "(OOONOO)", session, args[A], args[B],
                               axes ? Py_NewRef(axes) : PyLong_FromLong(2), Py_None,
                               args[OUT] ? args[OUT] : Py_None);
    else if (read && tn_tensordot_subscripts(
                         (PyArrayObject *[]){call.inputs[0].array, call.inputs[1].array}, axes,
                         call.any_tensor, &call.subscripts))
        result = tn_evaluate(session, &call);
    if (result && !PyArray_CheckExact(result) && !call.any_tensor && !call.tracking &&
        result != args[OUT])
        Py_SETREF(result, PyArray_IsScalar(result, Generic) && call.dtype->type_num != NPY_OBJECT
                              ? PyArray_FromScalar(result, NULL)
                              : tn_hook("boxed", "(OO)", result, call.dtype));
    tn_end_call(&call);
    return result;
}

PyObject *tn_tensordot(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                       PyObject *keywords) {
    static const char *const names[] = {"a", "b", "axes", "dims", "out", NULL};
    PyObject *given[TENSORDOT_ARGUMENTS] = {NULL};
    if (!tn_read_arguments("tensordot", args, nargs, keywords, names, 2, 3, given))
        return NULL;
    return tensordot(Py_None, given, NULL);
}

PyObject *tn_tensordot_in(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                          PyObject *keywords) {
    return !keywords && nargs == 1 + TENSORDOT_ARGUMENTS ? tensordot(args[0], args + 1, NULL)
                                                         : (PyErr_BadArgument(), NULL);
}

PyObject *tn_row_major_tensordot(PyObject *Py_UNUSED(module), PyObject *const *args,
                                 Py_ssize_t nargs) {
    PyObject *order = nargs == 3 ? PyUnicode_FromOrdinal('C') : (PyErr_BadArgument(), NULL);
    PyObject *result =
        order ? tensordot(Py_None, (PyObject *[TENSORDOT_ARGUMENTS]){args[A], args[B], args[AXES]},
                          order)
              : NULL;
    Py_XDECREF(order);
    return result;
}
