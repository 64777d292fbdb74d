#include "labels.h"

#include "library.h"

bool tn_start_labels(tn_labels *labels, Py_ssize_t count) {
    labels->ranks = PyMem_New(int32_t, (size_t)count + 1);
    for (Py_ssize_t i = 0; labels->ranks && i < count; i++)
        labels->ranks[i] = -1;
    return labels->ranks || PyErr_NoMemory();
}

bool tn_parse_labels(tn_labels *labels, const char *subscripts, Py_ssize_t count, uint32_t flags) {
    size_t room = TENON_MAX_RANK + strlen(subscripts);
    for (Py_ssize_t i = 0; i < count; i++)
        room += labels->ranks[i] > 0 && labels->ranks[i] <= TENON_MAX_RANK ? labels->ranks[i] : 0;
    labels->of = PyMem_New(int64_t, room);
    if (!labels->of)
        return PyErr_NoMemory();
    const tenon_status status = tn_api->parse(subscripts, count < INT32_MAX ? (int32_t)count : -1,
                                              flags, labels->ranks, labels->of);
    return !status || tn_raise(status);
}

void tn_end_labels(tn_labels *labels) {
    PyMem_Free(labels->ranks);
    PyMem_Free(labels->of);
}

bool tn_parse_operands(tn_labels *labels, const char *subscripts,
                       const tenon_operand *const *inputs, int count) {
    if (!tn_start_labels(labels, count))
        return false;
    for (int i = 0; i < count; i++)
        labels->ranks[i] = inputs[i]->tensor->ndim;
    return tn_parse_labels(labels, subscripts, count, 0);
}

void tn_widen_shape(const tn_labels *labels, const tenon_operand *const *inputs, int count,
                    int64_t *shape) {
    const int64_t *label = labels->of, *output = label;
    for (int i = 0; i < count; i++)
        output += labels->ranks[i];
    for (int i = 0; i < count; label += labels->ranks[i++]) {
        const DLTensor *input = inputs[i]->tensor;
        for (int from = 0; from < labels->ranks[i] && from < input->ndim; from++)
            for (int to = 0; to < labels->ranks[count]; to++)
                if (label[from] == output[to] && shape[to] == 1)
                    shape[to] = input->shape[from];
    }
}

static PyObject *listed(const tn_labels *labels, Py_ssize_t count) {
    PyObject *terms = PyList_New(count + 1);
    const int64_t *next = labels->of;
    for (Py_ssize_t i = 0; terms && i <= count; next += labels->ranks[i++]) {
        PyObject *term = PyArray_IntTupleFromIntp(labels->ranks[i], next);
        PyList_SET_ITEM(terms, i, term);
        if (!term)
            Py_CLEAR(terms);
    }
    return terms;
}

PyObject *tn_parse(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *subscripts;
    PyObject *ranks;
    int sums_ellipsis;
    if (!PyArg_ParseTuple(args, "sO!p", &subscripts, &PyTuple_Type, &ranks, &sums_ellipsis))
        return NULL;
    const Py_ssize_t count = PyTuple_GET_SIZE(ranks);
    tn_labels labels = {0};
    bool read = tn_start_labels(&labels, count);
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = PyArg_Parse(PyTuple_GET_ITEM(ranks, i), "i", &labels.ranks[i]);
    read =
        read && tn_parse_labels(&labels, subscripts, count, sums_ellipsis ? TENON_SUM_ELLIPSIS : 0);
    PyObject *terms = read ? listed(&labels, count) : NULL;
    tn_end_labels(&labels);
    return terms;
}
