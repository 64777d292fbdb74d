/* Keyword arguments of a function that is called with a vector of arguments. CPython's own parser
 * for those is private, and its public one would first build a dict. */
#ifndef TENON_PYTHON_KEYWORDS_H
#define TENON_PYTHON_KEYWORDS_H

#include "base.h"

/* Quicker than CPython's comparison, which a small call would notice. */
static inline bool tn_is_keyword(PyObject *keyword, const char *name) {
    if (!PyUnicode_IS_COMPACT_ASCII(keyword))
        return PyUnicode_CompareWithASCIIString(keyword, name) == 0;
    const char *text = PyUnicode_DATA(keyword);
    Py_ssize_t i = 0;
    while (name[i] && name[i] == text[i])
        i++;
    return !name[i] && i == PyUnicode_GET_LENGTH(keyword);
}

/* `keywords`, which may be NULL, names the `values`. Each goes to the slot of its name in `names`,
 * which end with NULL. A slot must be NULL until then. */
static inline bool tn_read_keywords(const char *function, PyObject *const *values,
                                    PyObject *keywords, const char *const *names,
                                    PyObject **slots) {
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        int slot = 0;
        while (names[slot] && !tn_is_keyword(keyword, names[slot]))
            slot++;
        if (!names[slot] || slots[slot])
            return tn_refuse(PyExc_TypeError, "%s() got %s argument %R", function,
                             names[slot] ? "multiple values for" : "an unexpected keyword",
                             keyword);
        slots[slot] = values[i];
    }
    return true;
}

/* The same for a function whose first arguments are required, and of which so many may be given by
 * position. */
static inline bool tn_read_arguments(const char *function, PyObject *const *args, Py_ssize_t nargs,
                                     PyObject *keywords, const char *const *names, int required,
                                     int positional, PyObject **slots) {
    if (nargs > positional)
        return tn_refuse(PyExc_TypeError, "%s() takes at most %d arguments, not %zd", function,
                         positional, nargs);
    for (Py_ssize_t i = 0; i < nargs; i++)
        slots[i] = args[i];
    if (!tn_read_keywords(function, args + nargs, keywords, names, slots))
        return false;
    for (int i = 0; i < required; i++)
        if (!slots[i])
            return tn_refuse(PyExc_TypeError, "%s() lacks the argument '%s'", function, names[i]);
    return true;
}

#endif
