/* Keyword arguments of a function that is called with a vector of arguments. CPython's own parser
 * for those is private, and its public one would first build a dict. */
#ifndef TENON_PYTHON_KEYWORDS_H
#define TENON_PYTHON_KEYWORDS_H

#include "base.h"

/* `keywords`, which may be NULL, names the `values`. Each goes to the slot of its name in `names`,
 * which end with NULL. A slot must be NULL until then. */
static inline bool tn_read_keywords(const char *function, PyObject *const *values,
                                    PyObject *keywords, const char *const *names,
                                    PyObject **slots) {
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        int slot = 0;
        while (names[slot] && PyUnicode_CompareWithASCIIString(keyword, names[slot]) != 0)
            slot++;
        if (!names[slot] || slots[slot])
            return tn_refuse(PyExc_TypeError, "%s() got %s argument %R", function,
                             names[slot] ? "multiple values for" : "an unexpected keyword",
                             keyword);
        slots[slot] = values[i];
    }
    return true;
}

#endif
