/* tenon.einsum and tenon.axpby. Each runs the arguments that need no conversion itself, and hands
 * any other call, as it came, to its namesake in tenon._convert. */
#include "core.h"

enum { MAX_INPUTS = 2 };

/* A call releases the GIL from this many elements or multiply-adds on: a few microseconds. Under
 * contention, taking the GIL back costs a whole switch interval. */
static const double LONG_ELEMENTS = 0x1p14, LONG_MULTIPLY_ADDS = 0x1p18;

static const tenon_scalar ONE = {1, 0}, ZERO = {0, 0};

/* Interned, so that a keyword is recognized by its address. */
static PyObject *out_name, *einsum_name, *axpby_name;

bool tn_calls_init(void) {
    out_name = PyUnicode_InternFromString("out");
    einsum_name = PyUnicode_InternFromString("einsum");
    axpby_name = PyUnicode_InternFromString("axpby");
    return out_name && einsum_name && axpby_name;
}

static PyObject *convert_and_call(PyObject *name, PyObject *const *args, Py_ssize_t nargs,
                                  PyObject *keywords) {
    static PyObject *module;
    if (!module)
        module = PyImport_ImportModule("tenon._convert");
    PyObject *function = module ? PyObject_GetAttr(module, name) : NULL;
    PyObject *result = function ? PyObject_Vectorcall(function, args, nargs, keywords) : NULL;
    Py_XDECREF(function);
    return result;
}

/* Takes the element counts of three tensors. Those of a matrix product multiply to (MNK)^2. */
static PyThreadState *release_gil_if_long(double a, double b, double c) {
    bool is_long =
        a + b + c >= LONG_ELEMENTS || a * b * c >= LONG_MULTIPLY_ADDS * LONG_MULTIPLY_ADDS;
    return is_long ? PyEval_SaveThread() : NULL;
}

static void restore_gil(PyThreadState *state) {
    if (state)
        PyEval_RestoreThread(state);
}

/* ---- einsum ---- */

typedef struct einsum_call {
    tenon_session *session;
    tenon_einsum_spec spec;
    const tenon_operand *operands[MAX_INPUTS];
    tn_array inputs[MAX_INPUTS];
} einsum_call;

static bool view_inputs(einsum_call *call, PyObject *const *objects, Py_ssize_t count) {
    if (count < 1 || count > MAX_INPUTS)
        return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        tn_array *input = &call->inputs[i];
        if (!tn_array_view(objects[i], input) || input->type != call->inputs[0].type)
            return false;
        call->operands[i] = &input->operand;
    }
    call->spec = (tenon_einsum_spec){
        .size = sizeof(tenon_einsum_spec), .count = (int32_t)count, .inputs = call->operands};
    return true;
}

static bool read_subscripts(einsum_call *call, PyObject *text) {
    Py_ssize_t length;
    call->spec.subscripts = PyUnicode_AsUTF8AndSize(text, &length);
    if (!call->spec.subscripts)
        return false;
    if (strlen(call->spec.subscripts) == (size_t)length)
        return true;
    PyErr_SetString(PyExc_ValueError, "einsum: the subscripts contain a NUL character");
    return false;
}

static PyThreadState *release_gil_for(const einsum_call *call, double output_count) {
    double second = call->spec.count > 1 ? call->inputs[1].count : 1;
    return release_gil_if_long(call->inputs[0].count, second, output_count);
}

static PyObject *einsum_into(const einsum_call *call, const tn_array *output, PyObject *out) {
    PyThreadState *state = release_gil_for(call, output->count);
    tenon_status status =
        tn_api->einsum(call->session, ONE, &call->spec, ZERO, &output->operand, NULL);
    restore_gil(state);
    return status == TENON_OK ? Py_NewRef(out) : tn_raise(status);
}

static PyObject *run_into_new_array(const einsum_call *call, const tenon_plan *plan) {
    tenon_plan_info info = {.size = sizeof info};
    tenon_status status = tn_api->plan_query(plan, &info);
    if (status != TENON_OK)
        return tn_raise(status);
    PyArrayObject *result = (PyArrayObject *)tn_array_new(call->session, &info, call->inputs);
    if (!result)
        return NULL;

    const void *data[MAX_INPUTS];
    for (int i = 0; i < call->spec.count; i++)
        data[i] = call->inputs[i].tensor.data;
    PyThreadState *state = release_gil_for(call, (double)PyArray_SIZE(result));
    status = tn_api->plan_run(plan, ONE, data, ZERO, PyArray_DATA(result), NULL);
    restore_gil(state);
    if (status == TENON_OK)
        return PyArray_Return(result);
    Py_DECREF(result);
    return tn_raise(status);
}

static PyObject *einsum_new(const einsum_call *call) {
    tenon_plan *plan;
    tenon_status status = tn_api->plan_einsum(call->session, &call->spec, NULL, &plan);
    if (status != TENON_OK)
        return tn_raise(status);
    PyObject *result = run_into_new_array(call, plan);
    tn_api->plan_destroy(plan);
    return result;
}

static PyObject *einsum(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                        PyObject *keywords) {
    Py_ssize_t keyword_count = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    bool has_out = keyword_count == 1 && PyTuple_GET_ITEM(keywords, 0) == out_name;
    PyObject *out = has_out && args[nargs] != Py_None ? args[nargs] : NULL;
    einsum_call call;
    tn_array output;
    if ((keyword_count && !has_out) || nargs < 1 || !PyUnicode_Check(args[0]) ||
        !view_inputs(&call, args + 1, nargs - 1) ||
        (out && !(tn_array_view(out, &output) && output.type == call.inputs[0].type)))
        return convert_and_call(einsum_name, args, nargs, keywords);

    call.session = tn_default_session();
    if (!call.session || !read_subscripts(&call, args[0]))
        return NULL;
    return out ? einsum_into(&call, &output, out) : einsum_new(&call);
}

/* ---- axpby ---- */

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

static PyObject *axpby(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                       PyObject *keywords) {
    tn_array x, y;
    if (keywords || nargs != 4 || !tn_array_view(args[1], &x) || !tn_array_view(args[3], &y) ||
        !same_type_and_shape(&x, &y))
        return convert_and_call(axpby_name, args, nargs, keywords);

    tenon_scalar alpha, beta;
    tenon_session *session = tn_default_session();
    if (!session || !read_scalar("alpha", args[0], &y, &alpha) ||
        !read_scalar("beta", args[2], &y, &beta))
        return NULL;
    PyThreadState *state = release_gil_if_long(x.count, 1, y.count);
    tenon_status status = tn_api->axpby(session, alpha, &x.operand, beta, &y.operand, NULL);
    restore_gil(state);
    return status == TENON_OK ? Py_NewRef(args[3]) : tn_raise(status);
}

/* ---- The table ---- */

static PyObject *is_usable(PyObject *Py_UNUSED(module), PyObject *object) {
    tn_array array;
    return PyBool_FromLong(tn_array_view(object, &array));
}

PyDoc_STRVAR(einsum_doc,
             "einsum(subscripts, /, *operands, out=None)\n--\n\n"
             "Evaluate NumPy's einsum subscripts on one or two operands.\n\n"
             "Returns `out` if it is given. Otherwise the result is a new array, in the layout\n"
             "that is quickest to write, or a NumPy scalar if it has no axes. `out` may overlap\n"
             "an operand. Operands promote as in NumPy, and must arrive at float32, float64,\n"
             "complex64 or complex128.");

PyDoc_STRVAR(axpby_doc,
             "axpby(alpha, x, beta, y)\n--\n\n"
             "Set y = alpha*x + beta*y in place, and return y.\n\n"
             "`x` is broadcast and cast to `y` as in `y += x`, and may overlap it. A zero scalar\n"
             "drops its term, NaN and Inf included.");

PyDoc_STRVAR(is_usable_doc, "is_usable(array, /)\n--\n\n"
                            "Whether this is an ndarray that Tenon can use where it lies.");

PyMethodDef tn_functions[] = {
    {"einsum", (PyCFunction)(void (*)(void))einsum, METH_FASTCALL | METH_KEYWORDS, einsum_doc},
    {"axpby", (PyCFunction)(void (*)(void))axpby, METH_FASTCALL | METH_KEYWORDS, axpby_doc},
    {"is_usable", is_usable, METH_O, is_usable_doc},
    {NULL, NULL, 0, NULL}};
