/* A call that a program has made of NumPy, and its arguments. Nothing here raises or runs the
 * program's code: what is not plain is left to NumPy, which has its own errors. */
#ifndef TENON_PYTHON_TAKEOVER_ARGUMENTS_H
#define TENON_PYTHON_TAKEOVER_ARGUMENTS_H

#include "core/dtypes.h"

typedef struct tn_numpy_call {
    PyObject *self; /* of a method, or else the function */
    PyObject *const *args;
    Py_ssize_t nargs;
    PyObject *keywords; /* NULL, a dict, or the names of the values that follow `args` */
    bool any_size;      /* it is taken even if that gains nothing */
    bool is_checked;    /* NumPy will do it again */

    int raised; /* the floating-point exceptions of Tenon's arithmetic, as in fenv.h */
    double flops;
    bool has_computed;              /* the library has, for a loop */
    PyArrayObject *written, *saved; /* if it is checked: the program's array, and its old values */
} tn_numpy_call;

/* Gives what NumPy would. NULL with no exception leaves the call to NumPy, and then any array of
 * the program's that has been written is one that NumPy does not read. */
typedef PyObject *tn_taker(tn_numpy_call *call);

/* With fewer elements, NumPy's loop is over before Tenon's could begin. */
enum { TN_LEAST_ELEMENTS = 2048 };

/* Its elements if it is a plain ndarray, and else 0. */
static inline npy_intp tn_count(PyObject *object) {
    if (!PyArray_CheckExact(object))
        return 0;
    npy_intp count = 1;
    for (int i = 0; i < PyArray_NDIM((PyArrayObject *)object); i++)
        count *= PyArray_DIM((PyArrayObject *)object, i);
    return count;
}

static inline bool tn_is_enough(const tn_numpy_call *call, double elements) {
    return elements >= (call->any_size ? 1 : TN_LEAST_ELEMENTS);
}

static inline bool tn_is_absent(PyObject *argument) {
    return !argument || argument == Py_None;
}

static inline bool tn_is_list(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

/* NumPy 1 lets a scalar's value decide a result's dtype. */
static inline bool tn_is_numpy_1(void) {
    return PyArray_GetNDArrayCVersion() < 0x02000000;
}

/* Whether it is one of NumPy's own that Tenon computes in just as NumPy does. */
bool tn_is_plain_dtype(PyArray_Descr *dtype);

/* Sorts the arguments into `slots`, which are NULL at first, by their places or `names`. So many
 * may be given by place. A name of "" is none, and NULL ends them. */
bool tn_read_call(const tn_numpy_call *call, const char *const *names, int positional,
                  PyObject **slots);

/* The count of the integers, or -1 if there is anything else or they are too many. */
int tn_read_integers(PyObject *const *items, Py_ssize_t count, npy_intp values[TENON_MAX_RANK]);

/* The same for one integer, or a list of them. */
int tn_read_integer_list(PyObject *object, npy_intp values[TENON_MAX_RANK]);

/* Counts it from the front. */
bool tn_find_axis(npy_intp *axis, int rank);

/* These leave the last argument as it is if the first is absent. The dtype is borrowed. */
bool tn_read_letter(PyObject *argument, NPY_ORDER *order);
bool tn_read_casting(PyObject *argument, NPY_CASTING *casting);
bool tn_read_flag(PyObject *argument, bool *flag);
bool tn_read_plain_dtype(PyObject *argument, PyArray_Descr **dtype);
bool tn_read_out(PyObject *argument, PyArrayObject **out);

/* The same for a ufunc's `out`, which may be a tuple. */
bool tn_read_outs(PyObject *argument, PyArrayObject **out);

/* NumPy's own descriptor of a type, which is borrowed. */
PyArray_Descr *tn_dtype_numbered(int type);

/* That of two plain dtypes, borrowed. */
PyArray_Descr *tn_common_dtype(PyArray_Descr *one, PyArray_Descr *other);

#endif
