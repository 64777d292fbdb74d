/* `numpy.add.reduce`, which is behind sums and means.
 *
 * NumPy adds pairwise if its fastest axis is summed, and otherwise one term after another. The
 * library's chains are longer than the first way's, so such a sum is done in levels. Each level
 * adds up short segments, and as deep a tree results. */
#include "core/library.h"
#include "core/session.h"
#include "takeover/evaluate.h"
#include "takeover/takers.h"

#include <math.h>

enum {
    PAIRWISE_TERMS = 8, /* NumPy adds fewer one after another */
    CHAIN = 4,          /* the terms that one lane adds in a level */
    LAST_CHAIN = 12,    /* and in the only one, if it has as many lanes as NumPy has chains */
    VECTOR_TERMS = 32   /* from so many adjacent terms on, the library's lanes lie along them */
};

static int vector_bytes(void) {
    static _Atomic int bytes;
    tenon_session_info info = {.size = sizeof info};
    if (!bytes && tn_api->session_query(tn_session_of(Py_None), &info) == TENON_OK)
        bytes = strcmp(info.isa, "avx512") == 0 ? 64 : strcmp(info.isa, "avx2") == 0 ? 32 : 16;
    return bytes;
}

/* The fastest axis that has more elements than one, with all that follow it merged in; or -1. */
static int merge_fastest(tn_loop *loop) {
    int fast = -1;
    for (int i = 0; i < loop->rank; i++) {
        const int axis = loop->order[i];
        if (loop->extents[axis] == 1)
            continue;
        if (fast < 0) {
            fast = axis;
        } else if (loop->summed >> fast & 1 && tn_follows(loop, axis, fast, loop->extents[fast])) {
            loop->extents[fast] *= loop->extents[axis];
            loop->extents[axis] = 1;
        }
    }
    return fast;
}

/* The terms in a segment of the next level, or 0 if one more will do for all of them. */
static int64_t segment_of(const tn_loop *loop, int fast, PyArray_Descr *dtype) {
    const double terms = tn_volume(loop, loop->summed);
    if (fast < 0 || !(loop->summed >> fast & 1) || terms < PAIRWISE_TERMS ||
        PyTypeNum_ISINTEGER(dtype->type_num))
        return 0;
    const int64_t extent = loop->extents[fast], bytes = PyDataType_ELSIZE(loop->of->dtype);
    if (llabs(loop->of->strides[fast]) != bytes || extent < VECTOR_TERMS)
        return Py_MIN(extent, CHAIN);
    const int64_t lanes = vector_bytes() / PyDataType_ELSIZE(dtype);
    const bool is_last =
        terms == (double)extent && extent <= lanes * (lanes < PAIRWISE_TERMS ? CHAIN : LAST_CHAIN);
    return is_last ? 0 : Py_MIN(extent, CHAIN * lanes);
}

/* Adds up the segments of `fast` into a new array, which becomes the loop's input. The summed axes
 * are its fastest. The terms of a segment lie along a further axis. */
static PyArrayObject *add_level(tn_numpy_call *call, tn_loop *loop, int fast, int64_t segment,
                                PyArray_Descr *dtype) {
    const int rank = loop->rank;
    const int64_t whole = loop->extents[fast] / segment, rest = loop->extents[fast] % segment;
    tn_loop_operand *terms = loop->of, *sums = terms + 1;
    tn_loop level = *loop;
    level.extents[fast] = whole + (rest > 0);
    level.summed = 0;
    for (int kept = 0, count = 0; kept < 2; kept++)
        for (int i = 0; i < rank; i++)
            if ((int)(loop->summed >> loop->order[i] & 1) != kept)
                level.order[count++] = loop->order[i];
    PyArrayObject *partial = tn_new_output(&level, dtype, rank, NULL);
    level.rank++;
    terms->axes |= level.summed = tn_axis(rank);
    terms->strides[rank] = terms->strides[fast];
    terms->strides[fast] *= segment;
    level.extents[fast] = whole;
    level.extents[rank] = segment;
    bool is_done = partial && tn_evaluate_loop(call, &level, TN_CONTRACT, dtype, true);
    if (is_done && rest) {
        terms->data += whole * terms->strides[fast];
        sums->data += whole * sums->strides[fast];
        level.extents[fast] = 1;
        level.extents[rank] = rest;
        is_done = tn_evaluate_loop(call, &level, TN_CONTRACT, dtype, true);
    }
    const tn_axes summed = loop->summed;
    tn_start_loop(loop, rank, terms);
    loop->summed = summed;
    memcpy(loop->order, level.order, sizeof level.order);
    if (!is_done || !tn_add_input(loop, partial, NULL))
        Py_CLEAR(partial);
    return partial;
}

/* For the first level's sums. NumPy needs none, and a view may have far more elements than memory.
 */
static bool has_room(tn_loop loop, PyArrayObject *array, PyArray_Descr *dtype) {
    const double most = PyArray_ISONESEGMENT(array) ? 0x1p28 : 0x1p25;
    loop.has_output = false;
    const int fast = merge_fastest(&loop);
    const double segment = (double)segment_of(&loop, fast, dtype);
    const double bytes = tn_volume(&loop, ~(tn_axes)0) * (double)PyDataType_ELSIZE(dtype);
    return segment == 0 ||
           bytes / segment <= fmin(most, fmax(0x1p25, (double)PyArray_NBYTES(array) / 3));
}

static bool add_up(tn_numpy_call *call, tn_loop *loop, PyArray_Descr *dtype, PyArrayObject *output,
                   const int *axes, bool is_new) {
    PyArrayObject *partial = NULL;
    for (;;) {
        loop->has_output = false;
        const int fast = merge_fastest(loop);
        const int64_t segment = segment_of(loop, fast, dtype);
        if (!segment)
            break;
        PyArrayObject *next = add_level(call, loop, fast, segment, dtype);
        Py_XSETREF(partial, next);
        if (!partial)
            return false;
    }
    const bool is_done = tn_set_output(loop, output, axes) &&
                         tn_evaluate_loop(call, loop, TN_CONTRACT, dtype, is_new);
    Py_XDECREF(partial);
    return is_done;
}

/* 0 if they are not plain. */
static tn_axes read_axes(PyObject *given, int rank) {
    npy_intp axes[TENON_MAX_RANK];
    if (tn_is_absent(given))
        return given ? tn_first_axes(rank) : tn_axis(0);
    const int count = PyList_Check(given) ? -1 : tn_read_integer_list(given, axes);
    tn_axes summed = 0;
    for (int i = 0; i < count; i++) {
        if (!tn_find_axis(&axes[i], rank) || summed >> axes[i] & 1)
            return 0;
        summed |= tn_axis((int)axes[i]);
    }
    return summed;
}

/* Unless it is told, NumPy adds up narrow integers as longs. */
static PyArray_Descr *dtype_of_sum(PyArray_Descr *own, PyArray_Descr *given) {
    if (given)
        return given->kind != 'b' && PyArray_CanCastSafely(own->type_num, given->type_num) ? given
                                                                                           : NULL;
    const bool is_narrow = own->type_num <= NPY_UINT;
    return tn_dtype_numbered(!is_narrow ? own->type_num : own->kind == 'u' ? NPY_ULONG : NPY_LONG);
}

/* What ndarray.sum passes for an initial value that is not given. */
static bool is_no_value(PyObject *object) {
    return !object || strcmp(Py_TYPE(object)->tp_name, "_NoValueType") == 0;
}

static __attribute__((noinline)) PyObject *reduce(tn_numpy_call *call, PyArrayObject *array) {
    static const char *const names[] = {"",         "axis",    "dtype", "out",
                                        "keepdims", "initial", "where", NULL};
    PyObject *given[7] = {NULL};
    PyArray_Descr *dtype = NULL;
    PyArrayObject *out = NULL, *made = NULL;
    bool keeps = false;
    const int rank = PyArray_NDIM(array);
    if (!tn_read_call(call, names, 7, given) || !tn_read_plain_dtype(given[2], &dtype) ||
        !tn_read_out(given[3], &out) || !tn_read_flag(given[4], &keeps) || !is_no_value(given[5]) ||
        (given[6] && given[6] != Py_True) || !rank || rank >= TENON_MAX_RANK ||
        !tn_is_plain_dtype(PyArray_DESCR(array)))
        return NULL;
    tn_loop loop;
    tn_loop_operand operands[2];
    tn_start_loop(&loop, rank, operands);
    loop.summed = read_axes(given[1], rank);
    dtype = dtype_of_sum(PyArray_DESCR(array), dtype);
    int axes[TENON_MAX_RANK], kept = 0;
    for (int axis = 0; axis < rank; axis++)
        if (keeps || !(loop.summed >> axis & 1))
            axes[kept++] = axis;
    if (!loop.summed || !dtype || !tn_add_input(&loop, array, NULL) ||
        tn_volume(&loop, loop.summed) == 1)
        return NULL;
    const double elements = tn_volume(&loop, ~(tn_axes)0);
    if (out && (PyArray_TYPE(out) != dtype->type_num || PyArray_NDIM(out) != kept ||
                !tn_set_output(&loop, out, axes) || tn_volume(&loop, ~(tn_axes)0) != elements ||
                tn_overlaps(&loop)))
        return NULL;
    tn_sort_loop(&loop);
    /* Each level is a contraction to plan. */
    if (!tn_gains(call, tn_iterator_time(&loop), 2 * TN_LEAST_CONTRACTION_TIME) ||
        !has_room(loop, array, dtype) ||
        !(out ? tn_claim(call, out) : (made = tn_new_output(&loop, dtype, kept, axes)) != NULL))
        return NULL;
    const bool is_done = add_up(call, &loop, dtype, out ? out : made, axes, !out);
    return tn_unless_minded(call, tn_returned(is_done, made, out));
}

PyObject *tn_take_reduce(tn_numpy_call *call) {
    return call->nargs && tn_is_enough(call, (double)tn_count(*call->args))
               ? reduce(call, (PyArrayObject *)*call->args)
               : NULL;
}
