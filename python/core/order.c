#include "order.h"

static bool is(PyObject *text, const char *name) {
    return PyUnicode_CompareWithASCIIString(text, name) == 0;
}

static bool is_switch(PyObject *optimize) {
    return optimize == Py_None || PyBool_Check(optimize) || PyArray_IsScalar(optimize, Bool);
}

bool tn_is_plain_optimize(PyObject *optimize) {
    return PyList_Check(optimize) || PyUnicode_Check(optimize) || PyTuple_Check(optimize) ||
           is_switch(optimize);
}

/* What is no count of elements stands for no limit, as None and opt_einsum's -1 do. */
static bool read_limit(PyObject *limit, tn_path_choice *order) {
    const double elements = PyNumber_Check(limit) ? PyFloat_AsDouble(limit) : -1;
    if (elements == -1 && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_OverflowError))
        PyErr_Clear();
    if (elements >= 0 && elements < 0x1p63)
        order->max_elements = elements < 1 ? 1 : (uint64_t)elements;
    return !PyErr_Occurred();
}

bool tn_read_optimize(PyObject *optimize, tn_path_choice *order) {
    if (is_switch(optimize))
        return true;
    const bool is_name = PyUnicode_Check(optimize);
    const Py_ssize_t length = is_name ? 1 : PySequence_Fast_GET_SIZE(optimize);
    PyObject *first = is_name ? optimize : length ? PySequence_Fast_GET_ITEM(optimize, 0) : Py_None;
    const bool named = PyUnicode_Check(first);
    if (named && (is(first, "greedy") || is(first, "optimal") || is(first, "auto")))
        return length < 2 || read_limit(PySequence_Fast_GET_ITEM(optimize, 1), order);
    if (named && !is(first, "einsum_path"))
        return tn_refuse(PyExc_ValueError,
                         "einsum: optimize is %R; the names are greedy, optimal, auto", first);
    PyObject *steps = PyTuple_New(length - named);
    for (Py_ssize_t i = named; steps && i < length; i++)
        PyTuple_SET_ITEM(steps, i - named, Py_NewRef(PySequence_Fast_GET_ITEM(optimize, i)));
    for (Py_ssize_t i = 0; steps && i < length - named; i++) {
        PyObject *step = PySequence_Tuple(PyTuple_GET_ITEM(steps, i));
        if (step)
            PyTuple_SetItem(steps, i, step);
        else
            Py_CLEAR(steps);
    }
    order->path.positions = order->path.buffer;
    order->path.steps = 0;
    order->steps = steps;
    return steps != NULL;
}

bool tn_read_effort(PyObject *effort, tn_path_choice *order) {
    static const char *const names[] = {
        [TENON_EFFORT_AUTO] = "auto", [TENON_EFFORT_QUICK] = "quick", [TENON_EFFORT_HIGH] = "high"};
    for (order->effort = 0; PyUnicode_Check(effort) && order->effort <= TENON_EFFORT_HIGH;
         order->effort++)
        if (is(effort, names[order->effort]))
            return true;
    return tn_refuse(PyExc_ValueError, "effort must be 'quick', 'auto' or 'high', not %R", effort);
}

bool tn_read_slices(PyObject *slices, tn_path_choice *order) {
    const Py_ssize_t count = PyTuple_Size(slices);
    if (count > TENON_MAX_SLICES)
        return tn_refuse(PyExc_ValueError, "einsum: %zd labels are sliced; allowed: %d", count,
                         TENON_MAX_SLICES);
    for (; order->slice_count < count; order->slice_count++) {
        tenon_slice *slice = &order->slices[order->slice_count];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(slices, order->slice_count), "iil", &slice->input,
                              &slice->axis, &slice->block))
            return false;
    }
    return count >= 0;
}

bool tn_state_order(tn_path_choice *order, tenon_einsum_spec *spec) {
    spec->effort = order->effort;
    spec->max_elements = order->max_elements;
    if (!order->steps)
        return true;
    if (!tn_read_path(order->steps, spec->count, &order->path))
        return false;
    spec->path = order->path.positions;
    spec->path_steps = order->path.steps;
    spec->slices = order->slices;
    spec->slice_count = order->slice_count;
    return true;
}

PyObject *tn_pairs(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *optimize, *effort, *result = NULL;
    tenon_einsum_spec spec = {0};
    if (!PyArg_ParseTuple(args, "OOi", &optimize, &effort, &spec.count))
        return NULL;
    if (!tn_is_plain_optimize(optimize))
        Py_RETURN_NONE;
    tn_path_choice order;
    tn_start_order(&order);
    if (tn_read_effort(effort, &order) && tn_read_optimize(optimize, &order) &&
        tn_state_order(&order, &spec))
        result = Py_BuildValue("NK", tn_path_list(spec.path, spec.path_steps),
                               (unsigned long long)spec.max_elements);
    tn_end_order(&order);
    return result;
}
