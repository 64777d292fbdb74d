/* Paths, between Python's lists and the library's pairs. */
#ifndef TENON_PYTHON_PATH_H
#define TENON_PYTHON_PATH_H

#include "base.h"

enum { TN_SHORT_PATH = 16 };

typedef struct tn_path {
    int32_t *positions; /* two for each step; `buffer` at first, or else from PyMem_Malloc */
    Py_ssize_t steps;
    int32_t buffer[2 * TN_SHORT_PATH];
} tn_path;

/* Turns steps of any length into pairs, for so many operands. Those of a last step that has all
 * that is left are left to Tenon. */
bool tn_read_path(PyObject *steps, Py_ssize_t operands, tn_path *path);

/* A list of pairs. */
PyObject *tn_path_list(const int32_t *positions, Py_ssize_t steps);

#endif
