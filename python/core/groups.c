#include "groups.h"

#include "gil.h"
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

/* The number of an array in a list that has each view once, or -1. `seen` is by address. */
static Py_ssize_t number_of(PyObject *array, PyObject *seen, tn_array_list *list) {
    if (!PyArray_CheckExact(array))
        return tn_append_array(list, array) ? list->count - 1 : -1;
    PyObject *address = PyLong_FromVoidPtr(PyArray_DATA((PyArrayObject *)array));
    PyObject *next = PyLong_FromSsize_t(list->count);
    PyObject *first = address && next ? PyDict_SetDefault(seen, address, next) : NULL;
    const Py_ssize_t number = first ? PyLong_AsSsize_t(first) : -1;
    Py_XDECREF(address);
    Py_XDECREF(next);
    if (number < 0 || (number < list->count &&
                       are_one_view((PyArrayObject *)array,
                                    (PyArrayObject *)PyList_GET_ITEM(list->arrays, number))))
        return number;
    return tn_append_array(list, array) ? list->count - 1 : -1;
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

/* Each row of `sources` is an axis of the output, an input, and an axis of that with the same
 * label. The library checks the rest. */
static bool allocate_outputs(job *j, int rank, PyArrayObject *sources) {
    const int64_t count = j->spec.count, *rows = PyArray_DATA(sources);
    int64_t *shapes = PyMem_New(int64_t, (size_t)(count * rank));
    if (!shapes)
        return PyErr_NoMemory();
    for (int64_t member = 0; member < count; member++) {
        int64_t *numbers = j->members + member * (j->spec.factors + 1),
                *shape = shapes + member * rank;
        numbers[j->spec.factors] = member;
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = 1;
        for (const int64_t *row = rows; row < rows + PyArray_SIZE(sources); row += 3) {
            const DLTensor *input = j->inputs.operands[numbers[row[1]]]->tensor;
            if (row[2] < input->ndim && shape[row[0]] == 1)
                shape[row[0]] = input->shape[row[2]];
        }
    }
    const bool allocated =
        tn_allocate_arrays(&j->outputs, j->session, j->dtype, count, rank, shapes);
    PyMem_Free(shapes);
    return allocated;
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
    PyObject *lists, *out, *dtype, *result = NULL;
    PyArrayObject *sources;
    Py_complex alpha, beta;
    int rank;
    if (!PyArg_ParseTuple(args, "O&sO!nOiO!DDO", tn_read_session, &j.session, &j.spec.subscripts,
                          &PyTuple_Type, &lists, &j.spec.count, &out, &rank, &PyArray_Type,
                          &sources, &alpha, &beta, &dtype))
        return NULL;
    j.dtype = PyArray_DescrCheck(dtype) ? (PyArray_Descr *)dtype : NULL;
    j.spec.factors = (int32_t)PyTuple_GET_SIZE(lists);
    j.members = PyMem_New(int64_t, (size_t)j.spec.count * (size_t)(j.spec.factors + 1));
    const int read = j.members ? read_arrays(&j, lists, out) : (PyErr_NoMemory(), -1);
    if (read == 0)
        result = Py_NewRef(Py_NotImplemented);
    else if (read > 0 && (out != Py_None || allocate_outputs(&j, rank, sources)) &&
             run(&j, alpha, beta, out == Py_None))
        result = Py_NewRef(j.outputs.arrays);
    PyMem_Free(j.members);
    tn_clear_arrays(&j.inputs);
    tn_clear_arrays(&j.outputs);
    return result;
}
