#include "gil.h"

#include "library.h"

#include <math.h>
#include <time.h>

/* A call takes the GIL back to look for signals at most this often. */
static const double SIGNAL_SECONDS = 0.03;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* 1 or 0, or -1 with an exception set. */
static int is_main_thread(void) {
    PyObject *ident =
        tn_attribute(tn_call_with(tn_import("threading", "main_thread"), "()"), "ident");
    const int found = ident ? PyLong_AsUnsignedLongMask(ident) == PyThread_get_thread_ident() : -1;
    Py_XDECREF(ident);
    return found;
}

/* Only the main thread runs signal handlers, so any other stops looking. So does that one as the
 * interpreter ends. */
static int32_t interrupted(void *context) {
    tn_gil *gil = context;
    if (gil->raised || now() - gil->looked < SIGNAL_SECONDS)
        return gil->raised;
    PyEval_RestoreThread(gil->state);
    const int main = !Py_IsInitialized() ? 0 : PyErr_CheckSignals() ? -1 : is_main_thread();
    gil->state = PyEval_SaveThread();
    gil->looked = main ? now() : INFINITY;
    return gil->raised = main < 0;
}

static void draw(void *context, tenon_stage stage, double fraction) {
    tn_gil *gil = context;
    if (gil->raised || (fraction < 1 && now() - gil->drawn < SIGNAL_SECONDS))
        return;
    PyEval_RestoreThread(gil->state);
    PyObject *result = PyObject_CallFunction(gil->bars, "id", stage, fraction);
    gil->raised = !result;
    Py_XDECREF(result);
    gil->state = PyEval_SaveThread();
    gil->drawn = now();
}

const tenon_call_options *tn_release_gil(tn_gil *gil, bool anytime, PyObject *bars, int threads) {
    *gil = (tn_gil){.looked = now(),
                    .bars = bars,
                    .options = {.size = sizeof gil->options,
                                .max_threads = threads,
                                .cancel = interrupted,
                                .cancel_context = gil,
                                .flags = anytime ? TENON_CANCEL_ANYTIME : 0,
                                .progress = bars ? draw : NULL,
                                .progress_context = gil}};
    gil->state = PyEval_SaveThread();
    return &gil->options;
}

bool tn_restore_gil(const tn_gil *gil, tenon_status status) {
    if (gil->state)
        PyEval_RestoreThread(gil->state);
    if (gil->state && gil->raised)
        return false;
    if (status)
        tn_raise(status);
    return status == TENON_OK;
}
