/* The ufuncs behind +, -, * and /. */
#include "takeover/evaluate.h"
#include "takeover/takers.h"

#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>

/* An array with axes, or else a number. */
typedef struct term {
    PyArrayObject *array;
    PyArray_Descr *dtype; /* NULL for Python's own numbers, which take that of the other term */
    char kind;
    double complex number;
    union {
        float complex single;
        double complex twice;
        int64_t whole;
    } stored;
} term;

static bool read_number(PyObject *object, term *x) {
    if (x->kind != 'i' && x->kind != 'u') {
        const Py_complex value = PyComplex_AsCComplex(object);
        x->number = __builtin_complex(value.real, value.imag);
        return !isnan(value.real) && !isnan(value.imag);
    }
    npy_intp value[TENON_MAX_RANK];
    const bool is_read = tn_read_integers(&object, 1, value) == 1;
    x->number = is_read ? (double)*value : 0;
    return is_read && fabs(creal(x->number)) < 0x1p53;
}

static bool read_term(PyObject *object, term *x) {
    *x = (term){.kind = PyFloat_CheckExact(object)     ? 'f'
                        : PyComplex_CheckExact(object) ? 'c'
                        : PyLong_CheckExact(object)    ? 'i'
                                                       : 0};
    if (x->kind)
        return read_number(object, x);
    const bool is_array = PyArray_CheckExact(object);
    if (!is_array && !PyArray_CheckAnyScalarExact(object))
        return false;
    PyArray_Descr *dtype = is_array
                               ? (PyArray_Descr *)Py_NewRef(PyArray_DESCR((PyArrayObject *)object))
                               : PyArray_DescrFromScalar(object);
    x->dtype = dtype && tn_is_plain_dtype(dtype) ? tn_dtype_numbered(dtype->type_num) : NULL;
    Py_XDECREF(dtype);
    if (!x->dtype)
        return false;
    x->kind = x->dtype->kind;
    x->array = is_array ? (PyArrayObject *)object : NULL;
    return is_array || (x->kind != 'b' && read_number(object, x));
}

static bool is_floating(char kind) {
    return kind == 'f' || kind == 'c';
}

static bool is_single(PyArray_Descr *dtype) {
    return dtype->type_num == NPY_FLOAT || dtype->type_num == NPY_CFLOAT;
}

static bool has_axes(const term *x) {
    return x->array && PyArray_NDIM(x->array);
}

/* NULL where the versions of NumPy differ, or may go by a value. */
static PyArray_Descr *promote(const term *x, const term *y) {
    PyArray_Descr *own = x->dtype;
    if (y->dtype) {
        PyArray_Descr *common = tn_common_dtype(own, y->dtype);
        return has_axes(y) || !tn_is_numpy_1() || common == own ? common : NULL;
    }
    if (y->kind == 'i')
        return own->kind != 'b' && (!tn_is_numpy_1() || fabs(creal(y->number)) < 0x1p15) ? own
                                                                                         : NULL;
    const bool is_complex = y->kind == 'c' || own->kind == 'c';
    return tn_dtype_numbered(is_single(own) ? (is_complex ? NPY_CFLOAT : NPY_FLOAT)
                                            : (is_complex ? NPY_CDOUBLE : NPY_DOUBLE));
}

/* Whether rounding it raises no exception. */
static bool fits_single(double x) {
    return x == 0 || (fabs(x) >= FLT_MIN && fabs(x) < 3e38);
}

/* The machine is little-endian, so a real number or a narrow integer is the start of a wide one. */
static bool add_term(tn_loop *loop, term *x, PyArray_Descr *dtype) {
    if (x->array)
        return tn_add_input(loop, x->array, NULL);
    tn_add_constant(loop, dtype, &x->stored);
    const double real = creal(x->number);
    if (is_single(dtype)) {
        x->stored.single = (float complex)x->number;
        return fits_single(real) && fits_single(cimag(x->number));
    }
    if (is_floating(dtype->kind)) {
        x->stored.twice = x->number;
        return true;
    }
    x->stored.whole = (int64_t)real;
    return fabs(real) < ldexp(1, 8 * (int)PyDataType_ELSIZE(dtype) - 1) &&
           (real >= 0 || dtype->kind == 'i');
}

/* NumPy divides a complex number by a real one as it multiplies by the reciprocal. */
static bool invert(term *x, PyArray_Descr *dtype) {
    const double real = creal(x->number);
    if (x->array || cimag(x->number) != 0 || real == 0 || !fits_single(real))
        return false;
    x->number = is_single(dtype) ? 1 / (float)real : 1 / real;
    return true;
}

/* Without its iterator, NumPy gives a column-major result for such inputs. Only the strides of
 * axes of extent 1 tell the two ways apart. */
static bool are_column_major(const tn_loop *loop, const term terms[2], PyArray_Descr *dtype) {
    bool are = true;
    for (const term *x = terms; x < terms + 2; x++)
        are &= !has_axes(x) || (x->dtype == dtype && PyArray_ISFORTRAN(x->array) &&
                                PyArray_NDIM(x->array) == loop->rank &&
                                (double)PyArray_SIZE(x->array) == tn_volume(loop, ~(tn_axes)0));
    return are;
}

/* Has NumPy's own ufunc raise the call's exceptions, on one pair of numbers for each. So they are
 * told of in its words, and after the output is written, as they would have been. */
static bool raise_again(const tn_numpy_call *call, tn_operation operation) {
    static const int flags[] = {FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID};
    const double neutral = operation <= TN_SUBTRACT ? 0 : 1;
    const double to_nan = operation == TN_MULTIPLY ? 0 : operation == TN_ADD ? -INFINITY : INFINITY;
    const double pairs[][2] = {{1, 0}, {1e300, neutral}, {1e-300, neutral}, {INFINITY, to_nan}};
    double x[4], y[4];
    for (int i = 0; i < 4; i++) {
        x[i] = call->raised & flags[i] ? pairs[i][0] : 1;
        y[i] = call->raised & flags[i] ? pairs[i][1] : 1;
    }
    /* Tenon takes no lists. The output's range is what the two extremes leave. */
    PyObject *result =
        PyObject_CallFunction(call->self, "[dddd][dddd]N", x[0], x[1], x[2], x[3], y[0], y[1], y[2],
                              y[3], PyArray_SimpleNew(1, (npy_intp[]){4}, NPY_FLOAT));
    Py_XDECREF(result);
    return result != NULL;
}

/* `out` and the casting. Other keywords must have their defaults. */
static bool read_keywords(const tn_numpy_call *call, PyArrayObject **out) {
    static const char *const names[] = {"", "", "out", "casting", "subok", "dtype", "where", NULL};
    PyObject *given[7] = {NULL};
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    return tn_read_call(call, names, 3, given) &&
           (call->nargs == 3 ? tn_read_out : tn_read_outs)(given[2], out) &&
           tn_read_casting(given[3], &casting) && casting >= NPY_SAME_KIND_CASTING &&
           tn_read_flag(given[4], &(bool){true}) && tn_is_absent(given[5]) &&
           (!given[6] || given[6] == Py_True);
}

static bool can_store(PyArray_Descr *dtype, PyArrayObject *out) {
    PyArray_Descr *stored = PyArray_DESCR(out);
    return tn_is_plain_dtype(stored) && (stored->type_num == dtype->type_num ||
                                         (is_floating(dtype->kind) && stored->kind == dtype->kind));
}

static __attribute__((noinline)) PyObject *compute(tn_numpy_call *call, tn_operation operation) {
    term terms[2];
    PyArrayObject *out = NULL, *made = NULL;
    if (!read_keywords(call, &out) || !read_term(call->args[0], &terms[0]) ||
        !read_term(call->args[1], &terms[1]))
        return NULL;
    const int lead = !has_axes(&terms[0]);
    PyArray_Descr *dtype = has_axes(&terms[lead]) ? promote(&terms[lead], &terms[!lead]) : NULL;
    if (!dtype || dtype->kind == 'b')
        return NULL;
    if (operation == TN_DIVIDE && !is_floating(dtype->kind))
        dtype = tn_dtype_numbered(NPY_DOUBLE);
    const bool inverts = operation == TN_DIVIDE && dtype->kind == 'c';
    int rank = out ? PyArray_NDIM(out) : 0;
    for (int i = 0; !out && i < 2; i++)
        rank = has_axes(&terms[i]) ? Py_MAX(rank, PyArray_NDIM(terms[i].array)) : rank;
    tn_loop loop;
    tn_loop_operand operands[3];
    tn_start_loop(&loop, rank, operands);
    if ((inverts && !invert(&terms[1], dtype)) || !add_term(&loop, &terms[0], dtype) ||
        !add_term(&loop, &terms[1], dtype) ||
        (out && !(can_store(dtype, out) && tn_set_output(&loop, out, NULL))))
        return NULL;
    if (!out && are_column_major(&loop, terms, dtype))
        for (int axis = 0; axis < rank; axis++)
            loop.order[axis] = (uint8_t)axis;
    else
        tn_sort_loop(&loop);
    if (!tn_gains(call, tn_iterator_time(&loop), TN_LEAST_PASS_TIME) ||
        !(out ? tn_claim(call, out) : (made = tn_new_output(&loop, dtype, rank, NULL)) != NULL))
        return NULL;
    const bool is_done =
        tn_evaluate_loop(call, &loop, inverts ? TN_MULTIPLY : operation, dtype, !out) &&
        (!call->raised || call->is_checked || raise_again(call, operation));
    return tn_returned(is_done, made, out);
}

/* Arrays that lie alike in one piece need many more elements, and are told at a glance. */
static bool is_quick(PyObject *const args[2], const npy_intp counts[2]) {
    enum { MOST_BYTES = 256 << 10 };
    bool are_quick = counts[0] == counts[1] || !counts[0] || !counts[1];
    for (int i = 0; i < 2; i++) {
        PyArrayObject *x = (PyArrayObject *)args[i];
        are_quick &= !counts[i] ||
                     (PyArray_IS_C_CONTIGUOUS(x) && counts[i] * PyArray_ITEMSIZE(x) < MOST_BYTES);
    }
    PyArrayObject *x = (PyArrayObject *)args[0], *y = (PyArrayObject *)args[1];
    return are_quick && (!counts[0] || !counts[1] || PyArray_SAMESHAPE(x, y));
}

static PyObject *take(tn_numpy_call *call, tn_operation operation) {
    if (call->nargs < 2)
        return NULL;
    const npy_intp counts[] = {tn_count(call->args[0]), tn_count(call->args[1])};
    const double most = (double)Py_MAX(counts[0], 1) * (double)Py_MAX(counts[1], 1);
    return call->any_size || (tn_is_enough(call, most) && !is_quick(call->args, counts))
               ? compute(call, operation)
               : NULL;
}

PyObject *tn_take_add(tn_numpy_call *call) {
    return take(call, TN_ADD);
}

PyObject *tn_take_subtract(tn_numpy_call *call) {
    return take(call, TN_SUBTRACT);
}

PyObject *tn_take_multiply(tn_numpy_call *call) {
    return take(call, TN_MULTIPLY);
}

PyObject *tn_take_divide(tn_numpy_call *call) {
    return take(call, TN_DIVIDE);
}
