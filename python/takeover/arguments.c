#include "takeover/arguments.h"

#include "core/keywords.h"

bool tn_is_plain_dtype(PyArray_Descr *dtype) {
    return dtype->type_num <= NPY_CDOUBLE && tn_has_kernels(dtype) &&
           PyArray_ISNBO(dtype->byteorder) && !PyDataType_METADATA(dtype) &&
           !PyDataType_HASFIELDS(dtype);
}

static bool put_keyword(PyObject *keyword, PyObject *value, const char *const *names,
                        PyObject **slots) {
    for (int slot = 0; names[slot]; slot++)
        if (*names[slot] && !slots[slot] && tn_is_keyword(keyword, names[slot]))
            return (slots[slot] = value) != NULL;
    return false;
}

bool tn_read_call(const tn_numpy_call *call, const char *const *names, int positional,
                  PyObject **slots) {
    bool read = call->nargs <= positional;
    for (Py_ssize_t i = 0; read && i < call->nargs; i++)
        slots[i] = call->args[i];
    PyObject *keywords = call->keywords, *keyword, *value;
    if (keywords && PyDict_Check(keywords))
        for (Py_ssize_t next = 0; read && PyDict_Next(keywords, &next, &keyword, &value);)
            read = PyUnicode_Check(keyword) && put_keyword(keyword, value, names, slots);
    else if (keywords)
        for (Py_ssize_t i = 0; read && i < PyTuple_GET_SIZE(keywords); i++)
            read = put_keyword(PyTuple_GET_ITEM(keywords, i), call->args[call->nargs + i], names,
                               slots);
    return read;
}

/* For a conversion that may have failed. */
static bool has_worked(void) {
    const bool failed = PyErr_Occurred();
    PyErr_Clear();
    return !failed;
}

int tn_read_integers(PyObject *const *items, Py_ssize_t count, npy_intp values[TENON_MAX_RANK]) {
    for (Py_ssize_t i = 0; i < count; i++) {
        const bool is_integer =
            PyLong_CheckExact(items[i]) ||
            (PyArray_CheckAnyScalarExact(items[i]) && PyArray_IsScalar(items[i], Integer));
        if (i == TENON_MAX_RANK || !is_integer)
            return -1;
        values[i] = PyNumber_AsSsize_t(items[i], PyExc_OverflowError);
        if (values[i] == -1 && !has_worked())
            return -1;
    }
    return (int)count;
}

int tn_read_integer_list(PyObject *object, npy_intp values[TENON_MAX_RANK]) {
    if (!tn_is_list(object))
        return tn_read_integers(&object, 1, values);
    int count;
    Py_BEGIN_CRITICAL_SECTION(object);
    count =
        tn_read_integers(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object), values);
    Py_END_CRITICAL_SECTION();
    return count;
}

bool tn_find_axis(npy_intp *axis, int rank) {
    *axis += *axis < 0 ? rank : 0;
    return *axis >= 0 && *axis < rank;
}

/* Its place among the words, or -1. */
static int find_word(PyObject *argument, const char *const *words, int count) {
    for (int i = 0; PyUnicode_CheckExact(argument) && i < count; i++)
        if (tn_is_keyword(argument, words[i]))
            return i;
    return -1;
}

bool tn_read_letter(PyObject *argument, NPY_ORDER *order) {
    static const char *const letters[] = {"A", "C", "F", "K"};
    if (tn_is_absent(argument))
        return true;
    const int found = find_word(argument, letters, 4);
    *order = (NPY_ORDER)(NPY_ANYORDER + found);
    return found >= 0;
}

bool tn_read_casting(PyObject *argument, NPY_CASTING *casting) {
    static const char *const names[] = {"no", "equiv", "safe", "same_kind", "unsafe"};
    const int found = argument ? find_word(argument, names, 5) : (int)*casting;
    *casting = (NPY_CASTING)found;
    return found >= 0;
}

bool tn_read_flag(PyObject *argument, bool *flag) {
    *flag = argument ? argument == Py_True : *flag;
    return !argument || PyBool_Check(argument);
}

/* Other spellings may warn, or be the program's own classes. */
static bool names_a_dtype(PyObject *object) {
    if (PyType_Check(object))
        return !PyType_HasFeature((PyTypeObject *)object, Py_TPFLAGS_HEAPTYPE) &&
               (object == (PyObject *)&PyFloat_Type || object == (PyObject *)&PyComplex_Type ||
                object == (PyObject *)&PyLong_Type ||
                strpbrk(((PyTypeObject *)object)->tp_name, "12468"));
    return PyArray_DescrCheck(object) ||
           (PyUnicode_CheckExact(object) && PyUnicode_GET_LENGTH(object) > 0 &&
            strchr("fdcFDil", (char)PyUnicode_READ_CHAR(object, 0)));
}

bool tn_read_plain_dtype(PyObject *argument, PyArray_Descr **dtype) {
    PyArray_Descr *given = NULL;
    if (tn_is_absent(argument))
        return true;
    if (!names_a_dtype(argument) || (!PyArray_DescrConverter(argument, &given) && !has_worked()))
        return false;
    const bool is_plain = tn_is_plain_dtype(given);
    *dtype = is_plain ? tn_dtype_numbered(given->type_num) : NULL;
    Py_DECREF(given);
    return is_plain;
}

bool tn_read_out(PyObject *argument, PyArrayObject **out) {
    if (tn_is_absent(argument))
        return true;
    *out = (PyArrayObject *)argument;
    return PyArray_CheckExact(argument);
}

bool tn_read_outs(PyObject *argument, PyArrayObject **out) {
    const bool is_tuple =
        argument && PyTuple_CheckExact(argument) && PyTuple_GET_SIZE(argument) == 1;
    return tn_read_out(is_tuple ? PyTuple_GET_ITEM(argument, 0) : argument, out);
}

PyArray_Descr *tn_dtype_numbered(int type) {
    PyArray_Descr *dtype = PyArray_DescrFromType(type);
    Py_DECREF(dtype);
    return dtype;
}

PyArray_Descr *tn_common_dtype(PyArray_Descr *one, PyArray_Descr *other) {
    if (one->type_num == other->type_num)
        return tn_dtype_numbered(one->type_num);
    PyArray_Descr *common = PyArray_PromoteTypes(one, other);
    const int type = common->type_num;
    Py_DECREF(common);
    return tn_dtype_numbered(type);
}
