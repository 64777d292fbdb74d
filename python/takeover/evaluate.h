/* Has the library compute a loop. */
#ifndef TENON_PYTHON_TAKEOVER_EVALUATE_H
#define TENON_PYTHON_TAKEOVER_EVALUATE_H

#include "takeover/loop.h"

/* NumPy's time in nanoseconds from which Tenon gains, even on a shape that it has yet to plan: for
 * a pass, and for each input of a contraction. */
static const double TN_LEAST_PASS_TIME = 10e3, TN_LEAST_CONTRACTION_TIME = 12e3;

static inline bool tn_gains(const tn_numpy_call *call, double time, double least) {
    return call->any_size || time >= least;
}

typedef enum tn_operation {
    TN_COPY,
    TN_ADD,
    TN_SUBTRACT,
    TN_MULTIPLY,
    TN_DIVIDE,
    TN_CONTRACT /* the product of all inputs, summed */
} tn_operation;

enum { TN_MOST_INPUTS = 31 }; /* that NumPy 1 takes */

/* Whether the calling thread may enter the library now. */
bool tn_can_take(void);
tn_function tn_ask_can_take;

/* From now on copies, arithmetic and sums get no helpers. Call it before any is under way. */
tn_function tn_keep_to_one_core;

/* To be called before an array of the program's is written. */
bool tn_claim(tn_numpy_call *call, PyArrayObject *out);

/* Computes in `dtype`. False if the library refuses, which raises nothing, or if a signal's handler
 * has raised. An output that `is_new` may then be half written. */
bool tn_evaluate_loop(tn_numpy_call *call, tn_loop *loop, tn_operation operation,
                      PyArray_Descr *dtype, bool is_new);

/* Takes over a result, and gives it back unless `numpy.errstate` asks for one of the call's
 * floating-point exceptions. Then NumPy must do the call again. */
PyObject *tn_unless_minded(const tn_numpy_call *call, PyObject *result);

/* What NumPy returns for a new array, which this takes over, or else for `out`. */
PyObject *tn_returned(bool is_done, PyArrayObject *made, PyArrayObject *out);

#endif
