/* Letting other Python threads, and signal handlers, run during a long call. */
#ifndef TENON_PYTHON_GIL_H
#define TENON_PYTHON_GIL_H

#include "base.h"

typedef struct tn_gil {
    PyThreadState *state; /* NULL if the GIL was kept */
    double looked;        /* for signals, in seconds */
    PyObject *bars;       /* that show the progress, or NULL; borrowed */
    double drawn;         /* in seconds */
    bool raised;          /* a signal's handler or the bars have */
    tenon_call_options options;
} tn_gil;

/* Returns the options of a call that looks for signals. With `anytime`, one may stop it while it
 * writes its output. */
const tenon_call_options *tn_release_gil(tn_gil *gil, bool anytime, PyObject *bars, int threads);

/* A call releases the GIL from a few microseconds of work on. Under contention, taking it back
 * costs a whole switch interval. The multiply-adds come squared, which spares a pair a root. */
static inline const tenon_call_options *tn_release_gil_if_long(tn_gil *gil, double elements,
                                                               double squared_multiply_adds,
                                                               bool anytime, PyObject *bars,
                                                               int threads) {
    gil->state = NULL;
    const bool is_long = elements >= 0x1p14 || squared_multiply_adds >= 0x1p36;
    return is_long || bars ? tn_release_gil(gil, anytime, bars, threads) : NULL;
}

/* Takes the GIL back after a call that ended with this status, and raises what that calls for. */
bool tn_restore_gil(const tn_gil *gil, tenon_status status);

#endif
