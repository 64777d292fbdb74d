/* An einsum of one operand that sums nothing, as a view of it. Programs write through those. */
#ifndef TENON_PYTHON_VIEWS_H
#define TENON_PYTHON_VIEWS_H

#include "base.h"

typedef struct tn_rearrangement {
    bool is_diagonal; /* or else a permutation */
    int rank;
    npy_intp shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} tn_rearrangement;

/* False, with no exception, if something is summed or the subscripts do not fit the array. */
bool tn_rearranges(const char *subscripts, PyArrayObject *array, tn_rearrangement *found);

/* With no axes it is a scalar. */
PyObject *tn_rearranged(PyArrayObject *array, const tn_rearrangement *found);

#endif
