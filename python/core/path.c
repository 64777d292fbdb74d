#include "path.h"

static bool read_position(PyObject *step, Py_ssize_t index, int32_t *position) {
    const Py_ssize_t value = PyNumber_AsSsize_t(PyTuple_GET_ITEM(step, index), NULL);
    *position = (int32_t)value;
    if (value == -1 && PyErr_Occurred())
        return false;
    return *position == value ||
           tn_refuse(PyExc_ValueError, "einsum: a position in the path is out of range");
}

/* The tensors that are left, by number, as the caller's steps list them and as the pairs do. The
 * two differ, since a step of one tensor moves it to the end. */
typedef struct rosters {
    int32_t *theirs, *ours;
    int32_t left, next;
} rosters;

/* Removes a tensor from the `count` of a roster, and returns where it was. */
static int32_t strike(int32_t *roster, int32_t count, int32_t tensor) {
    int32_t at = 0;
    while (roster[at] != tensor)
        at++;
    memmove(roster + at, roster + at + 1, (size_t)(count - at - 1) * sizeof *roster);
    return at;
}

/* Checks a step, and lists its tensors. */
static bool read_step(const rosters *r, PyObject *steps, Py_ssize_t number, int32_t *tensors) {
    PyObject *step = PyTuple_GET_ITEM(steps, number);
    bool valid = PyTuple_GET_SIZE(step) > 0 && PyTuple_GET_SIZE(step) <= r->left;
    for (Py_ssize_t i = 0; valid && i < PyTuple_GET_SIZE(step); i++) {
        int32_t position;
        if (!read_position(step, i, &position))
            return false;
        valid = position >= 0 && position < r->left;
        tensors[i] = valid ? r->theirs[position] : -1;
        for (Py_ssize_t j = 0; j < i; j++)
            valid &= tensors[j] != tensors[i];
    }
    return valid || tn_refuse(PyExc_ValueError, "einsum: step %zd of the path is %R, with %d left",
                              number, step, r->left);
}

static void add_pairs(rosters *r, const int32_t *tensors, int32_t count, tn_path *path) {
    int32_t product = tensors[0];
    for (int32_t i = 0; i < count; i++)
        strike(r->theirs, r->left - i, tensors[i]);
    for (int32_t i = 1; i < count; i++) {
        int32_t *pair = path->positions + 2 * path->steps++;
        pair[0] = strike(r->ours, r->left--, product);
        pair[1] = strike(r->ours, r->left, tensors[i]);
        pair[1] += pair[1] >= pair[0];
        r->ours[r->left - 1] = product = r->next++;
    }
    r->theirs[r->left - 1] = product;
}

static bool read_mixed_steps(PyObject *steps, int32_t operands, tn_path *path) {
    int32_t *lists = PyMem_New(int32_t, 3 * (size_t)operands), *tensors = lists;
    if (!lists)
        return PyErr_NoMemory();
    rosters r = {lists + operands, lists + 2 * operands, operands, operands};
    for (int32_t i = 0; i < operands; i++)
        r.theirs[i] = r.ours[i] = i;
    bool valid = true;
    for (Py_ssize_t number = 0; number < PyTuple_GET_SIZE(steps); number++) {
        const Py_ssize_t count = PyTuple_GET_SIZE(PyTuple_GET_ITEM(steps, number));
        valid = read_step(&r, steps, number, tensors);
        if (!valid || count == r.left)
            break;
        add_pairs(&r, tensors, (int32_t)count, path);
    }
    PyMem_Free(lists);
    return valid;
}

bool tn_read_path(PyObject *steps, Py_ssize_t operands, tn_path *path) {
    const Py_ssize_t count = PyTuple_GET_SIZE(steps), room = count > operands ? count : operands;
    Py_ssize_t left = operands;
    bool pairs = true;
    for (Py_ssize_t i = 0; i < count; i++) {
        left -= PyTuple_GET_SIZE(PyTuple_GET_ITEM(steps, i)) - 1;
        pairs &= PyTuple_GET_SIZE(PyTuple_GET_ITEM(steps, i)) == 2;
    }
    if (left > 1)
        return tn_refuse(PyExc_RuntimeError,
                         "einsum: the path is incomplete: it leaves %zd tensors", left);
    if (room > TN_SHORT_PATH && !(path->positions = PyMem_New(int32_t, 2 * (size_t)room)))
        return PyErr_NoMemory();
    if (!pairs)
        return read_mixed_steps(steps, (int32_t)operands, path);
    for (Py_ssize_t i = 0; i < 2 * count; i++) /* the library checks them */
        if (!read_position(PyTuple_GET_ITEM(steps, i / 2), i % 2, &path->positions[i]))
            return false;
    path->steps = count;
    return true;
}

PyObject *tn_path_list(const int32_t *positions, Py_ssize_t steps) {
    PyObject *list = PyList_New(steps);
    for (Py_ssize_t i = 0; list && i < steps; i++) {
        PyObject *pair = Py_BuildValue("ii", positions[2 * i], positions[2 * i + 1]);
        if (pair)
            PyList_SET_ITEM(list, i, pair);
        else
            Py_CLEAR(list);
    }
    return list;
}
