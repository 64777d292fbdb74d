/* Subscripts in UTF-8, from each of the ways to write them. */
#ifndef TENON_PYTHON_SUBSCRIPTS_H
#define TENON_PYTHON_SUBSCRIPTS_H

#include "base.h"

/* Enough for any tensordot. */
enum { TN_SHORT_SUBSCRIPTS = 8 * TENON_MAX_RANK + 8 };

typedef struct tn_subscripts {
    const char *text; /* borrowed, or one of the two below */
    char *heap;       /* NULL at first */
    char buffer[TN_SHORT_SUBSCRIPTS];
} tn_subscripts;

/* Where einsum's operands are among its positional arguments. */
typedef struct tn_argument_list {
    PyObject *const *first;
    Py_ssize_t count, stride;
} tn_argument_list;

/* Reads either form of einsum's positional arguments, which must outlive the results. */
bool tn_split_arguments(PyObject *const *args, Py_ssize_t nargs, tn_subscripts *subscripts,
                        tn_argument_list *operands);

/* Reads tensordot's `axes`, which is NULL for the default, for these two arrays. A summed axis of
 * extent 1 `broadcasts` in PyTorch's. */
bool tn_tensordot_subscripts(PyArrayObject *const arrays[2], PyObject *axes, bool broadcasts,
                             tn_subscripts *subscripts);

tn_function tn_split, tn_tensordot_text;

#endif
