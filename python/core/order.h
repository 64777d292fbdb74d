/* What einsum's `optimize` and `effort` say of the order of pairs. */
#ifndef TENON_PYTHON_ORDER_H
#define TENON_PYTHON_ORDER_H

#include "path.h"

typedef struct tn_path_choice {
    PyObject *steps; /* an owned tuple of tuples, or NULL if Tenon is to find them */
    tenon_effort effort;
    uint64_t max_elements;
    int slice_count;
    tenon_slice slices[TENON_MAX_SLICES];
    tn_path path;
} tn_path_choice;

static inline void tn_start_order(tn_path_choice *order) {
    order->steps = NULL;
    order->effort = TENON_EFFORT_AUTO;
    order->max_elements = 0;
    order->slice_count = 0;
}

static inline void tn_end_order(tn_path_choice *order) {
    if (order->steps && order->path.positions != order->path.buffer)
        PyMem_Free(order->path.positions);
    Py_XDECREF(order->steps);
}

/* Whether tn_read_optimize takes it: a bool, a name, a name with a limit, or a path. */
bool tn_is_plain_optimize(PyObject *optimize);
bool tn_read_optimize(PyObject *optimize, tn_path_choice *order);

bool tn_read_effort(PyObject *effort, tn_path_choice *order);

/* Takes a tuple of (input, axis, block). */
bool tn_read_slices(PyObject *slices, tn_path_choice *order);

/* Fills in a spec that has its count. It then points into `order`. */
bool tn_state_order(tn_path_choice *order, tenon_einsum_spec *spec);

tn_function tn_pairs;

#endif
