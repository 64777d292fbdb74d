#include "groups.h"

#include "gil.h"
#include "labels.h"
#include "library.h"
#include "lists.h"
#include "session.h"

typedef struct job {
    tenon_session *session;
    tenon_group_spec spec;
    int64_t *members;
    PyArray_Descr *dtype; /* borrowed */
    tn_array_list inputs, outputs;
} job;

static bool are_one_view(PyArrayObject *x, PyArrayObject *y) {
    return PyArray_DESCR(x) == PyArray_DESCR(y) && PyArray_SAMESHAPE(x, y) &&
           PyArray_CompareLists(PyArray_STRIDES(x), PyArray_STRIDES(y), PyArray_NDIM(x));
}

/* The number that a key has in `seen`, or now gets. It takes over the key. -1 after an exception.
 */
static Py_ssize_t look_up(PyObject *seen, PyObject *key, Py_ssize_t next) {
    PyObject *value = key ? PyLong_FromSsize_t(next) : NULL;
    PyObject *first = value ? PyDict_SetDefault(seen, key, value) : NULL;
    const Py_ssize_t number = first ? PyLong_AsSsize_t(first) : -1;
    Py_XDECREF(key);
    Py_XDECREF(value);
    return number;
}

/* The number of an array in a list that has each view once, or -1. `seen` has the first view at an
 * address under that, and the others under all that they are. */
static Py_ssize_t number_of(PyObject *object, PyObject *seen, tn_array_list *list) {
    Py_ssize_t number = list->count;
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_CheckExact(object))
        number = look_up(seen, PyLong_FromVoidPtr(PyArray_DATA(array)), list->count);
    if (number >= 0 && number < list->count &&
        !are_one_view(array, (PyArrayObject *)PyList_GET_ITEM(list->arrays, number))) {
        const int rank = PyArray_NDIM(array);
        PyObject *key = Py_BuildValue("nONN", number, PyArray_DESCR(array),
                                      PyArray_IntTupleFromIntp(rank, PyArray_DIMS(array)),
                                      PyArray_IntTupleFromIntp(rank, PyArray_STRIDES(array)));
        number = look_up(seen, key, list->count);
    }
    return number < list->count || tn_append_array(list, object) ? number : -1;
}

/* Fills in so many of each member's numbers, from `place` on. Each of the lists is a tuple. */
static bool number_arrays(job *j, PyObject *const *lists, int count, int place,
                          tn_array_list *list) {
    PyObject *seen = PyDict_New();
    Py_ssize_t number = seen ? 0 : -1;
    for (int i = 0; number >= 0 && i < count; i++)
        if (!PyTuple_Check(lists[i]) || PyTuple_GET_SIZE(lists[i]) != j->spec.count)
            number = (PyErr_BadArgument(), -1);
    for (Py_ssize_t member = 0; number >= 0 && member < j->spec.count; member++)
        for (int i = 0; number >= 0 && i < count; i++)
            j->members[member * (j->spec.factors + 1) + place + i] = number =
                number_of(PyTuple_GET_ITEM(lists[i], member), seen, list);
    Py_XDECREF(seen);
    return number >= 0;
}

static void list_inputs(const job *j, int64_t member, const tenon_operand **inputs) {
    for (int i = 0; i < j->spec.factors; i++)
        inputs[i] = j->inputs.operands[j->members[member * (j->spec.factors + 1) + i]];
}

static bool allocate_outputs(job *j) {
    const int64_t count = j->spec.count;
    const int factors = j->spec.factors;
    tn_labels labels = {0};
    const tenon_operand **inputs = PyMem_New(const tenon_operand *, (size_t)factors);
    if (!inputs)
        return PyErr_NoMemory();
    list_inputs(j, 0, inputs);
    bool done = tn_parse_operands(&labels, j->spec.subscripts, inputs, factors);
    const int rank = done ? labels.ranks[factors] : 0;
    int64_t *shapes = PyMem_New(int64_t, (size_t)(count * rank));
    done = done && (shapes || PyErr_NoMemory());
    for (int64_t member = 0; done && member < count; member++) {
        j->members[member * (factors + 1) + factors] = member;
        for (int axis = 0; axis < rank; axis++)
            shapes[member * rank + axis] = 1;
        list_inputs(j, member, inputs);
        tn_widen_shape(&labels, inputs, factors, shapes + member * rank);
    }
    done = done && tn_allocate_arrays(&j->outputs, j->session, j->dtype, count, rank, shapes);
    PyMem_Free((void *)inputs);
    PyMem_Free(shapes);
    tn_end_labels(&labels);
    return done;
}

static bool run(job *j, Py_complex alpha, Py_complex beta, bool is_new) {
    j->spec.members = j->members;
    j->spec.inputs = j->inputs.operands;
    j->spec.input_count = j->inputs.count;
    j->spec.outputs = j->outputs.operands;
    j->spec.output_count = j->outputs.count;
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil(&gil, is_new, NULL, j->inputs.threads);
    return tn_restore_gil(&gil,
                          tn_api->group(j->session, (tenon_scalar){alpha.real, alpha.imag},
                                        &j->spec, (tenon_scalar){beta.real, beta.imag}, options));
}

/* As tn_describe_arrays. */
static int read_arrays(job *j, PyObject *lists, PyObject *out) {
    const bool is_given = j->dtype != NULL;
    if (!number_arrays(j, PySequence_Fast_ITEMS(lists), j->spec.factors, 0, &j->inputs) ||
        (out != Py_None && !number_arrays(j, &out, 1, j->spec.factors, &j->outputs)))
        return -1;
    const int read = tn_describe_arrays(&j->inputs, &j->dtype);
    if (read <= 0 || out == Py_None)
        return read;
    PyArray_Descr *own = is_given ? j->dtype : NULL;
    const int read_out = tn_describe_arrays(&j->outputs, &own);
    return read_out <= 0 ? read_out : own == j->dtype;
}

PyObject *tn_group(PyObject *Py_UNUSED(module), PyObject *args) {
    job j = {.spec.size = sizeof j.spec};
    PyObject *lists, *out, *coefficients, *dtype, *result = NULL;
    Py_complex alpha, beta;
    if (!PyArg_ParseTuple(args, "O&sO!nOODDO", tn_read_session, &j.session, &j.spec.subscripts,
                          &PyTuple_Type, &lists, &j.spec.count, &out, &coefficients, &alpha, &beta,
                          &dtype))
        return NULL;
    if (coefficients != Py_None) { /* the bytes of complex doubles */
        if (!PyBytes_Check(coefficients) ||
            PyBytes_GET_SIZE(coefficients) != j.spec.count * (Py_ssize_t)sizeof(tenon_scalar))
            return PyErr_BadArgument(), NULL;
        j.spec.coefficients = (const tenon_scalar *)(void *)PyBytes_AS_STRING(coefficients);
    }
    j.dtype = PyArray_DescrCheck(dtype) ? (PyArray_Descr *)dtype : NULL;
    j.spec.factors = (int32_t)PyTuple_GET_SIZE(lists);
    j.members = PyMem_New(int64_t, (size_t)j.spec.count * (size_t)(j.spec.factors + 1));
    const int read = j.members ? read_arrays(&j, lists, out) : (PyErr_NoMemory(), -1);
    if (read == 0)
        result = Py_NewRef(Py_NotImplemented);
    else if (read > 0 && (out != Py_None || allocate_outputs(&j)) &&
             run(&j, alpha, beta, out == Py_None))
        result = Py_NewRef(j.outputs.arrays);
    PyMem_Free(j.members);
    tn_clear_arrays(&j.inputs);
    tn_clear_arrays(&j.outputs);
    return result;
}
