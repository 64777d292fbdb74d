#include "sums.h"

#include "arrays.h"
#include "gil.h"
#include "hooks.h"
#include "keywords.h"
#include "labels.h"
#include "library.h"
#include "lists.h"
#include "session.h"

enum { TERMS, OUT, BETA, ARGUMENTS };
enum { COEFFICIENT, SUBSCRIPTS, OPERANDS };

typedef struct job {
    tenon_session *session;
    tenon_sum_spec spec;
    tenon_scalar *coefficients; /* the other two lists follow it */
    PyArray_Descr *dtype;       /* borrowed */
    tn_array_list arrays;       /* the operands, and then `out` if it is given */
} job;

/* These return 1, or 0 if Python must see to the call, or -1 with an exception. */

static int read_terms(job *j, PyObject *terms) {
    const Py_ssize_t count = PyTuple_GET_SIZE(terms);
    if (count < 1 || count > INT32_MAX)
        return 0;
    j->coefficients = PyMem_Malloc((size_t)count * (sizeof(tenon_scalar) + 2 * sizeof(int64_t)));
    if (!j->coefficients)
        return PyErr_NoMemory(), -1;
    int64_t *factors = (int64_t *)(j->coefficients + count);
    const char **subscripts = (const char **)(factors + count);
    j->spec = (tenon_sum_spec){sizeof j->spec, (int32_t)count,  factors, NULL,
                               subscripts,     j->coefficients, 0};
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *term = PyTuple_GET_ITEM(terms, i);
        if (!PyTuple_Check(term) || PyTuple_GET_SIZE(term) <= OPERANDS ||
            !PyUnicode_Check(PyTuple_GET_ITEM(term, SUBSCRIPTS)))
            return 0;
        if (!PyArg_Parse(PyTuple_GET_ITEM(term, SUBSCRIPTS), "s", &subscripts[i]))
            return -1;
        factors[i] = PyTuple_GET_SIZE(term) - OPERANDS;
        for (Py_ssize_t k = OPERANDS; k < PyTuple_GET_SIZE(term); k++)
            if (!tn_append_array(&j->arrays, PyTuple_GET_ITEM(term, k)))
                return -1;
    }
    return 1;
}

static int read_scalar(const job *j, PyObject *number, tenon_scalar *scalar) {
    const DLDataType dtype = tn_library_dtype(j->dtype);
    const bool is_plain = PyFloat_Check(number) || PyLong_Check(number) ||
                          (PyComplex_Check(number) && dtype.code == kDLComplex);
    if (!is_plain || !tn_takes_scalar(dtype, number))
        return 0;
    const Py_complex value = PyComplex_AsCComplex(number);
    *scalar = (tenon_scalar){value.real, value.imag};
    return value.real == -1 && PyErr_Occurred() ? -1 : 1;
}

static int read_arguments(job *j, PyObject *const *args, tenon_scalar *beta) {
    int read = read_terms(j, args[TERMS]);
    if (read > 0 && args[OUT] != Py_None && !tn_append_array(&j->arrays, args[OUT]))
        return -1;
    read = read > 0 ? tn_describe_arrays(&j->arrays, &j->dtype) : read;
    for (int i = 0; read > 0 && i < j->spec.count; i++)
        read = read_scalar(j, PyTuple_GET_ITEM(PyTuple_GET_ITEM(args[TERMS], i), COEFFICIENT),
                           &j->coefficients[i]);
    read = read > 0 && args[BETA] ? read_scalar(j, args[BETA], beta) : read;
    j->spec.inputs = j->arrays.operands;
    return read > 0 ? args[OUT] != Py_None || (beta->re == 0 && beta->im == 0) : read;
}

/* The library refuses terms that cannot be parsed or do not agree with the first, and names them.
 */
static PyObject *new_result(const job *j) {
    int64_t shape[TENON_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < TENON_MAX_RANK; axis++)
        shape[axis] = 1;
    const tenon_operand *const *inputs = j->spec.inputs;
    for (int i = 0; i < j->spec.count; inputs += j->spec.factors[i++]) {
        tn_labels labels = {0};
        const bool parsed =
            tn_parse_operands(&labels, j->spec.subscripts[i], inputs, (int)j->spec.factors[i]);
        if (parsed) {
            rank = i ? rank : labels.ranks[j->spec.factors[i]];
            tn_widen_shape(&labels, inputs, (int)j->spec.factors[i], shape);
        }
        tn_end_labels(&labels);
        if (!parsed && !PyErr_ExceptionMatches(PyExc_ValueError))
            return NULL;
        PyErr_Clear();
    }
    return tn_array_new(j->session, j->dtype, rank, shape, NULL);
}

static PyObject *run(const job *j, PyObject *out, tenon_scalar beta) {
    PyObject *result = out == Py_None ? new_result(j) : Py_NewRef(out);
    tn_array_view output;
    if (!result || !tn_view_array(result, &output))
        return result;
    double elements = output.count;
    for (Py_ssize_t i = 0; i < j->arrays.count; i++)
        elements += (double)PyArray_SIZE((PyArrayObject *)PyList_GET_ITEM(j->arrays.arrays, i));
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil_if_long(
        &gil, elements, elements * elements * elements, out == Py_None, NULL, j->arrays.threads);
    if (!tn_restore_gil(&gil,
                        tn_api->einsum_sum(j->session, &j->spec, beta, &output.operand, options)))
        Py_CLEAR(result);
    return result && out == Py_None ? PyArray_Return((PyArrayObject *)result) : result;
}

/* The terms are a tuple. With no dtype, the arrays must have one. It may give NotImplemented. */
static PyObject *add_terms(PyObject *session, PyObject *const *args, PyArray_Descr *dtype) {
    job j = {.dtype = dtype};
    tenon_scalar beta = {0, 0};
    const int read = read_arguments(&j, args, &beta);
    PyObject *result = read ? NULL : Py_NewRef(Py_NotImplemented);
    j.session = read > 0 ? tn_session_of(session) : NULL;
    if (j.session)
        result = run(&j, args[OUT], beta);
    PyMem_Free(j.coefficients);
    tn_clear_arrays(&j.arrays);
    return result;
}

PyObject *tn_add_terms(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *session, *given[ARGUMENTS], *dtype;
    if (!PyArg_ParseTuple(args, "OO!OOO!", &session, &PyTuple_Type, &given[TERMS], &given[OUT],
                          &given[BETA], &PyArrayDescr_Type, &dtype))
        return NULL;
    return add_terms(session, given, (PyArray_Descr *)dtype);
}

static PyObject *einsum_sum(PyObject *session, PyObject *const *args) {
    PyObject *given[] = {PySequence_Tuple(args[TERMS]), args[OUT] ? args[OUT] : Py_None,
                         args[BETA]};
    PyObject *result = given[TERMS] ? add_terms(session, given, NULL) : NULL;
    if (result == Py_NotImplemented)
        Py_SETREF(result, tn_hook("einsum_sum", "(OOON)", session, given[TERMS], given[OUT],
                                  given[BETA] ? Py_NewRef(given[BETA]) : PyLong_FromLong(0)));
    Py_XDECREF(given[TERMS]);
    return result;
}

PyObject *tn_einsum_sum(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                        PyObject *keywords) {
    static const char *const names[] = {"terms", "out", "beta", NULL};
    PyObject *given[ARGUMENTS] = {NULL};
    if (!tn_read_arguments("einsum_sum", args, nargs, keywords, names, 1, ARGUMENTS, given))
        return NULL;
    return einsum_sum(Py_None, given);
}

PyObject *tn_einsum_sum_in(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                           PyObject *keywords) {
    return !keywords && nargs == 1 + ARGUMENTS ? einsum_sum(args[0], args + 1)
                                               : (PyErr_BadArgument(), NULL);
}
