#include "subscripts.h"

#include "hooks.h"
#include "tensors.h"

/* Integer labels are the 52 letters, and then code points that sort as the integers do. */
enum { LETTERS = 26, FIRST_SYMBOL = 0x10000, SYMBOLS = 0x100000, LABEL_BYTES = 4 };

static char *put_label(char *to, Py_ssize_t label) {
    if (label < 2 * LETTERS) {
        *to = (char)(label < LETTERS ? 'A' + label : 'a' + label - LETTERS);
        return to + 1;
    }
    const Py_ssize_t point = FIRST_SYMBOL + label;
    for (int i = 0; i < LABEL_BYTES; i++)
        *to++ = (char)((i ? 0x80 : 0xF0) | (point >> (18 - 6 * i) & 0x3F));
    return to;
}

static char *put_text(char *to, const char *text) {
    while (*text)
        *to++ = *text++;
    return to;
}

/* Makes room for so many more bytes after the `used` ones, and returns where they go. */
static char *reserve(tn_subscripts *s, size_t used, size_t more) {
    if (!s->heap && used + more <= sizeof s->buffer)
        return s->buffer + used;
    char *grown = PyMem_Realloc(s->heap, used + more);
    if (!grown)
        return (char *)PyErr_NoMemory();
    if (!s->heap)
        memcpy(grown, s->buffer, used);
    s->text = s->heap = grown;
    return grown + used;
}

static char *put_item(char *to, PyObject *item) {
    if (item == Py_Ellipsis)
        return put_text(to, "...");
    const Py_ssize_t label = PyNumber_AsSsize_t(item, NULL);
    if (label >= 0 && label < SYMBOLS)
        return put_label(to, label);
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "einsum: the label %S is not within the range [0, %d)", item,
                     SYMBOLS);
    return NULL;
}

/* Appends a separator and one list of labels to the `used` bytes. */
static bool put_list(tn_subscripts *s, size_t *used, const char *separator, PyObject *list) {
    PyObject *items = PySequence_Tuple(list);
    const Py_ssize_t count = items ? PyTuple_GET_SIZE(items) : 0;
    char *to = items ? reserve(s, *used, (size_t)count * LABEL_BYTES + sizeof "->") : NULL;
    to = to ? put_text(to, separator) : NULL;
    for (Py_ssize_t i = 0; to && i < count; i++)
        to = put_item(to, PyTuple_GET_ITEM(items, i));
    Py_XDECREF(items);
    if (to) {
        *to = '\0';
        *used = (size_t)(to - s->text);
    } else if (PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        PyErr_Format(PyExc_TypeError, "einsum: %R is not a list of integers and Ellipsis", list);
    }
    return to != NULL;
}

static bool read_text(PyObject *text, tn_subscripts *s) {
    Py_ssize_t length = 0;
    if (PyUnicode_Check(text)) {
        s->text = PyUnicode_AsUTF8AndSize(text, &length);
    } else {
        PyObject *ascii = PyUnicode_FromEncodedObject(text, "ascii", NULL);
        s->text = ascii ? PyBytes_AS_STRING(text) : NULL;
        length = PyBytes_GET_SIZE(text);
        Py_XDECREF(ascii);
    }
    return s->text &&
           (strlen(s->text) == (size_t)length ||
            tn_refuse(PyExc_ValueError, "einsum: the subscripts contain a NUL character"));
}

bool tn_split_arguments(PyObject *const *args, Py_ssize_t nargs, tn_subscripts *subscripts,
                        tn_argument_list *operands) {
    if (nargs < 2)
        return tn_refuse(PyExc_ValueError, "einsum: needs subscripts and at least one operand");
    const bool is_text = PyUnicode_Check(args[0]) || PyBytes_Check(args[0]);
    *operands = is_text ? (tn_argument_list){args + 1, nargs - 1, 1}
                        : (tn_argument_list){args, nargs / 2, 2};
    if (operands->count > TENON_MAX_TENSORS)
        return tn_refuse(PyExc_ValueError, "einsum: takes at most %d operands, not %zd",
                         TENON_MAX_TENSORS, operands->count);
    if (is_text)
        return read_text(args[0], subscripts);
    size_t used = 0;
    subscripts->text = subscripts->buffer;
    for (Py_ssize_t i = 1; i < nargs; i += 2)
        if (!put_list(subscripts, &used, i > 1 ? "," : "", args[i]))
            return false;
    return nargs % 2 == 0 || put_list(subscripts, &used, "->", args[nargs - 1]);
}

PyObject *tn_split(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tn_subscripts subscripts = {.heap = NULL};
    tn_argument_list list;
    PyObject *tuple = PySequence_Tuple(arguments), *operands = NULL;
    if (tuple && tn_split_arguments(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple),
                                    &subscripts, &list))
        operands = PyTuple_New(list.count);
    for (Py_ssize_t i = 0; operands && i < list.count; i++)
        PyTuple_SET_ITEM(operands, i, Py_NewRef(list.first[i * list.stride]));
    PyObject *result = operands ? Py_BuildValue("sN", subscripts.text, operands) : NULL;
    PyMem_Free(subscripts.heap);
    Py_XDECREF(tuple);
    return result;
}

/* Distinct axes of one of tensordot's operands, counted from the front. */
typedef struct axis_list {
    int rank, count;
    int64_t axis[TENON_MAX_RANK];
    uint64_t taken;
} axis_list;

static bool add_axis(axis_list *list, Py_ssize_t axis) {
    if (axis == -1 && PyErr_Occurred())
        return false;
    if (axis < -list->rank || axis >= list->rank) {
        PyObject *error = tn_call_with(tn_import("numpy.exceptions", "AxisError"), "(nis)", axis,
                                       list->rank, "tensordot");
        if (error)
            PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_XDECREF(error);
        return false;
    }
    axis += axis < 0 ? list->rank : 0;
    if (list->taken >> axis & 1)
        return tn_refuse(PyExc_ValueError, "tensordot: the axis %zd is repeated", axis);
    list->taken |= (uint64_t)1 << axis;
    list->axis[list->count++] = axis;
    return true;
}

/* The items of an iterable. NULL, with no exception, if the object is none. */
static PyObject *items_of(PyObject *object) {
    PyObject *items = PyLong_CheckExact(object) ? NULL : PySequence_Tuple(object);
    if (!items && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError))
        PyErr_Clear();
    return items;
}

static bool add_axes(axis_list *list, PyObject *axes) {
    PyObject *items = items_of(axes);
    if (!items)
        return !PyErr_Occurred() && add_axis(list, PyNumber_AsSsize_t(axes, NULL));
    bool added = true;
    for (Py_ssize_t i = 0; added && i < PyTuple_GET_SIZE(items); i++)
        added = add_axis(list, PyNumber_AsSsize_t(PyTuple_GET_ITEM(items, i), NULL));
    Py_DECREF(items);
    return added;
}

static bool read_axes(PyObject *axes, axis_list lists[2]) {
    PyObject *pair = axes ? items_of(axes) : NULL;
    if (pair) {
        const bool read = PyTuple_GET_SIZE(pair) == 2
                              ? add_axes(&lists[0], PyTuple_GET_ITEM(pair, 0)) &&
                                    add_axes(&lists[1], PyTuple_GET_ITEM(pair, 1))
                              : tn_refuse(PyExc_ValueError,
                                          "tensordot: axes is %R, not a number or a pair", axes);
        Py_DECREF(pair);
        return read;
    }
    const Py_ssize_t count = !axes || PyErr_Occurred() ? 2 : PyNumber_AsSsize_t(axes, NULL);
    bool read = !PyErr_Occurred();
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = add_axis(&lists[0], i - count) && add_axis(&lists[1], i);
    return read;
}

static bool check_extents(PyArrayObject *const arrays[2], const axis_list lists[2]) {
    npy_intp extents[2][TENON_MAX_RANK];
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < lists[side].count; i++)
            extents[side][i] = PyArray_DIM(arrays[side], (int)lists[side].axis[i]);
    if (lists[0].count == lists[1].count &&
        memcmp(extents[0], extents[1], (size_t)lists[0].count * sizeof **extents) == 0)
        return true;
    PyObject *a = PyArray_IntTupleFromIntp(lists[0].count, extents[0]);
    PyObject *b = PyArray_IntTupleFromIntp(lists[1].count, extents[1]);
    if (a && b)
        PyErr_Format(PyExc_ValueError, "tensordot: the summed axes have extents %R and %R", a, b);
    Py_XDECREF(a);
    Py_XDECREF(b);
    return false;
}

/* The implicit output is the labels that occur once, in order: a's, then b's. */
static void write_tensordot(const axis_list lists[2], tn_subscripts *subscripts) {
    char *to = subscripts->buffer;
    for (int axis = 0; axis < lists[0].rank; axis++)
        to = put_label(to, axis);
    *to++ = ',';
    for (int axis = 0; axis < lists[1].rank; axis++) {
        int64_t label = lists[0].rank + axis;
        for (int i = 0; i < lists[1].count; i++)
            label = lists[1].axis[i] == axis ? lists[0].axis[i] : label;
        to = put_label(to, label);
    }
    *to = '\0';
    subscripts->text = subscripts->buffer;
}

bool tn_tensordot_subscripts(PyArrayObject *const arrays[2], PyObject *axes, bool broadcasts,
                             tn_subscripts *subscripts) {
    axis_list lists[2];
    for (int side = 0; side < 2; side++) {
        lists[side].rank = PyArray_NDIM(arrays[side]);
        lists[side].count = 0;
        lists[side].taken = 0;
    }
    PyObject *listed = axes && broadcasts && tn_is_tensor(axes)
                           ? tn_hook("listed_axes", "(O)", axes)
                           : Py_XNewRef(axes);
    const bool read = (listed || !axes) && read_axes(listed, lists);
    Py_XDECREF(listed);
    if (!read ||
        !((broadcasts && lists[0].count == lists[1].count) || check_extents(arrays, lists)))
        return false;
    write_tensordot(lists, subscripts);
    return true;
}

PyObject *tn_tensordot_text(PyObject *Py_UNUSED(module), PyObject *args) {
    axis_list lists[2] = {{0}, {0}};
    PyObject *axes;
    if (!PyArg_ParseTuple(args, "iiO", &lists[0].rank, &lists[1].rank, &axes))
        return NULL;
    if ((unsigned)lists[0].rank > TENON_MAX_RANK || (unsigned)lists[1].rank > TENON_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "tensordot: an operand has more than %d axes",
                            TENON_MAX_RANK);
    if (!read_axes(axes, lists))
        return NULL;
    if (lists[0].count != lists[1].count)
        return PyErr_Format(PyExc_ValueError, "tensordot: the axes %R do not pair up", axes);
    tn_subscripts subscripts;
    write_tensordot(lists, &subscripts);
    return PyUnicode_FromString(subscripts.text);
}
