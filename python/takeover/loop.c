#include "takeover/loop.h"

/* NumPy's times in nanoseconds: to start an inner loop, for a byte of one that is vectorised, and
 * for an element of any other. They need only tell microseconds from tens of them. */
static const double RUN_TIME = 4, BYTE_TIME = 0.01, ELEMENT_TIME = 0.4;

void tn_start_loop(tn_loop *loop, int rank, tn_loop_operand *room) {
    loop->rank = rank;
    loop->inputs = 0;
    loop->summed = 0;
    loop->has_output = false;
    loop->of = room;
    for (int axis = 0; axis < rank; axis++) {
        loop->extents[axis] = 1;
        loop->order[axis] = (uint8_t)(rank - 1 - axis);
    }
}

static tn_loop_operand *start_operand(const tn_loop *loop, PyArray_Descr *dtype, void *data) {
    tn_loop_operand *x = &loop->of[loop->inputs];
    x->data = data;
    x->dtype = dtype;
    x->axes = 0;
    memset(x->strides, 0, (size_t)loop->rank * sizeof *x->strides);
    return x;
}

static bool read_operand(tn_loop *loop, PyArrayObject *array, const int *axes) {
    const int rank = PyArray_NDIM(array);
    PyArray_Descr *dtype = PyArray_DESCR(array);
    if (!tn_has_kernels(dtype) || !PyArray_ISNOTSWAPPED(array) || !PyArray_ISALIGNED(array) ||
        (!axes && rank > loop->rank))
        return false;
    tn_loop_operand *x = start_operand(loop, dtype, PyArray_DATA(array));
    tn_axes seen = 0;
    for (int i = 0; i < rank; i++) {
        const int axis = axes ? axes[i] : loop->rank - rank + i;
        const npy_intp extent = PyArray_DIM(array, i), stride = PyArray_STRIDE(array, i);
        if (!extent || (seen & tn_axis(axis) && (extent > 1) != (x->axes >> axis & 1)))
            return false;
        seen |= tn_axis(axis);
        if (extent == 1)
            continue;
        if (stride & (PyDataType_ELSIZE(dtype) - 1) ||
            (loop->extents[axis] > 1 && loop->extents[axis] != extent))
            return false;
        loop->extents[axis] = extent;
        x->axes |= tn_axis(axis);
        x->strides[axis] += stride;
    }
    return true;
}

bool tn_add_input(tn_loop *loop, PyArrayObject *array, const int *axes) {
    const bool is_read = read_operand(loop, array, axes);
    loop->inputs++;
    return is_read;
}

void tn_add_constant(tn_loop *loop, PyArray_Descr *dtype, void *value) {
    start_operand(loop, dtype, value);
    loop->inputs++;
}

bool tn_set_output(tn_loop *loop, PyArrayObject *array, const int *axes) {
    /* The sign bit has NumPy warn of a write. */
    loop->has_output =
        PyArray_ISWRITEABLE(array) && PyArray_FLAGS(array) >= 0 && read_operand(loop, array, axes);
    const tn_axes own = loop->of[loop->inputs].axes;
    for (int axis = 0; loop->has_output && axis < loop->rank; axis++)
        loop->has_output =
            (own >> axis & 1) == (loop->extents[axis] > 1 && !(loop->summed >> axis & 1));
    return loop->has_output;
}

void tn_sort_axes(uint8_t *order, int rank, tn_vote *vote, const void *operands) {
    for (int i = 1; i < rank; i++) {
        const uint8_t axis = order[i];
        int place = i;
        for (int j = i - 1, wish = 0; j >= 0 && wish >= 0; j--)
            place = (wish = vote(operands, axis, order[j])) > 0 ? j : place;
        memmove(order + place + 1, order + place, (size_t)(i - place));
        order[place] = axis;
    }
}

static int vote_faster(const void *context, int axis, int other) {
    const tn_loop *loop = context;
    int wish = 0;
    for (int i = 0; wish >= 0 && i < loop->inputs + loop->has_output; i++) {
        const int64_t *strides = loop->of[i].strides;
        if (strides[axis] && strides[other])
            wish = llabs(strides[axis]) < llabs(strides[other]) ? 1 : -1;
    }
    return wish;
}

void tn_sort_loop(tn_loop *loop) {
    tn_sort_axes(loop->order, loop->rank, vote_faster, loop);
}

PyArrayObject *tn_new_output(tn_loop *loop, PyArray_Descr *dtype, int rank, const int *axes) {
    npy_intp shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], stride = PyDataType_ELSIZE(dtype);
    int places[TENON_MAX_RANK];
    memset(places, -1, sizeof places);
    for (int i = 0; i < rank; i++)
        places[axes ? axes[i] : i] = i;
    bool fits = true;
    for (int i = 0; i < loop->rank; i++) {
        const int axis = loop->order[i], place = places[axis];
        if (place < 0)
            continue;
        shape[place] = loop->summed >> axis & 1 ? 1 : loop->extents[axis];
        strides[place] = stride;
        fits &= !__builtin_mul_overflow(stride, shape[place], &stride);
    }
    PyArrayObject *array = fits ? (PyArrayObject *)PyArray_NewFromDescr(
                                      &PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), rank, shape,
                                      strides, NULL, 0, NULL)
                                : NULL;
    if (array)
        tn_set_output(loop, array, axes);
    else
        PyErr_Clear();
    return array;
}

double tn_volume(const tn_loop *loop, tn_axes axes) {
    double volume = 1;
    for (int axis = 0; axis < loop->rank; axis++)
        volume *= axes >> axis & 1 ? (double)loop->extents[axis] : 1;
    return volume;
}

bool tn_follows(const tn_loop *loop, int axis, int fast, int64_t run) {
    bool follows = (loop->summed >> axis & 1) == (loop->summed >> fast & 1);
    for (int i = 0; i < loop->inputs + loop->has_output; i++)
        follows &= (uint64_t)loop->of[i].strides[axis] == (uint64_t)loop->of[i].strides[fast] * run;
    return follows;
}

double tn_iterator_time(const tn_loop *loop) {
    int fast = -1;
    double run = 1;
    for (int i = 0; i < loop->rank && run < TN_LEAST_ELEMENTS; i++) {
        const int axis = loop->order[i];
        if (loop->extents[axis] == 1)
            continue;
        if (fast >= 0 && !tn_follows(loop, axis, fast, (int64_t)run))
            break;
        fast = fast < 0 ? axis : fast;
        run *= (double)loop->extents[axis];
    }
    double each = RUN_TIME / run;
    for (int i = 0; fast >= 0 && i <= loop->inputs; i++) {
        const tn_loop_operand *x = &loop->of[i < loop->inputs + loop->has_output ? i : 0];
        const int64_t stride = x->strides[fast];
        const bool is_vector = stride == PyDataType_ELSIZE(x->dtype) &&
                               x->dtype->type_num == loop->of->dtype->type_num;
        each += is_vector ? BYTE_TIME * (double)stride : stride ? ELEMENT_TIME / 2 : 0;
    }
    return each * tn_volume(loop, ~(tn_axes)0);
}

typedef struct span {
    uintptr_t begin, end;
} span;

static span span_of(const tn_loop *loop, const tn_loop_operand *x) {
    span own = {(uintptr_t)x->data, (uintptr_t)x->data + PyDataType_ELSIZE(x->dtype)};
    for (int axis = 0; axis < loop->rank; axis++)
        *(x->strides[axis] < 0 ? &own.begin : &own.end) +=
            (uintptr_t)x->strides[axis] * (loop->extents[axis] - 1);
    return own;
}

bool tn_overlaps(const tn_loop *loop) {
    const span output = span_of(loop, &loop->of[loop->inputs]);
    bool overlaps = false;
    for (int i = 0; i < loop->inputs; i++) {
        const span input = span_of(loop, &loop->of[i]);
        overlaps |= input.begin < output.end && output.begin < input.end;
    }
    return overlaps;
}

bool tn_is_output(const tn_loop *loop, int input) {
    const tn_loop_operand *x = &loop->of[input], *output = &loop->of[loop->inputs];
    return x->data == output->data && x->dtype->type_num == output->dtype->type_num &&
           memcmp(x->strides, output->strides, (size_t)loop->rank * sizeof *x->strides) == 0;
}
