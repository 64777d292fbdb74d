/* The loop that NumPy would run for a call: its axes, and how each operand moves along them. From
 * that follow the result's layout and NumPy's time, and it is all that the library needs. */
#ifndef TENON_PYTHON_TAKEOVER_LOOP_H
#define TENON_PYTHON_TAKEOVER_LOOP_H

#include "takeover/arguments.h"

typedef uint64_t tn_axes; /* a bit for each */

static inline tn_axes tn_axis(int axis) {
    return (tn_axes)1 << axis;
}

static inline tn_axes tn_first_axes(int count) {
    return count ? ~(tn_axes)0 >> (TENON_MAX_RANK - count) : 0;
}

/* It borrows its data and its dtype. */
typedef struct tn_loop_operand {
    char *data;
    PyArray_Descr *dtype;
    tn_axes axes;                    /* along which it has more elements than one */
    int64_t strides[TENON_MAX_RANK]; /* in bytes, and 0 along the others */

    /* For the library. */
    tenon_operand operand;
    DLTensor tensor;
    int64_t shape[TENON_MAX_RANK], steps[TENON_MAX_RANK], labels[TENON_MAX_RANK];
} tn_loop_operand;

typedef struct tn_loop {
    int rank, inputs;
    tn_axes summed;
    bool has_output;
    tn_loop_operand *of; /* the inputs, and then the output */
    int64_t extents[TENON_MAX_RANK];
    uint8_t order[TENON_MAX_RANK]; /* the axes from the fastest on; row-major until it is sorted */
} tn_loop;

void tn_start_loop(tn_loop *loop, int rank, tn_loop_operand *room);

/* These take the loop's axis for each of the array's, or NULL to align the last ones. They are
 * false, with no exception, if the shapes do not agree or Tenon cannot use the array as it lies.
 * Only an input broadcasts, and the output has the extent 1 along a summed axis. */
bool tn_add_input(tn_loop *loop, PyArrayObject *array, const int *axes);
bool tn_set_output(tn_loop *loop, PyArrayObject *array, const int *axes);

/* An input that is one element. */
void tn_add_constant(tn_loop *loop, PyArray_Descr *dtype, void *value);

/* How operands want two axes: the first before the second (1), after it (-1), or either way (0). */
typedef int tn_vote(const void *operands, int axis, int other);

/* Moves each axis in turn to the front, as far as the votes allow. NumPy orders axes so. */
void tn_sort_axes(uint8_t *order, int rank, tn_vote *vote, const void *operands);

/* Into the order of NumPy's iterator for these operands. */
void tn_sort_loop(tn_loop *loop);

/* A new array that is dense in the loop's order, and now its output. `axes` are as above. */
PyArrayObject *tn_new_output(tn_loop *loop, PyArray_Descr *dtype, int rank, const int *axes);

/* The product of these axes' extents. */
double tn_volume(const tn_loop *loop, tn_axes axes);

/* Whether an axis goes on where `run` elements along `fast` end, in every operand. */
bool tn_follows(const tn_loop *loop, int axis, int fast, int64_t run);

/* About how long NumPy's iterator takes on a sorted loop, in nanoseconds. */
double tn_iterator_time(const tn_loop *loop);

/* Whether the output may have memory in common with an input. */
bool tn_overlaps(const tn_loop *loop);

/* Whether an input is the output, element for element. */
bool tn_is_output(const tn_loop *loop, int input);

#endif
