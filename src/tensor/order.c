/* Between dim orders and strides. */
#include "tensor/order.h"

#include "base/arith.h"
#include "base/error.h"

#include <inttypes.h>

static void fill_order(int rank, bool row_major, int32_t *order) {
    for (int i = 0; i < rank; i++)
        order[i] = row_major ? rank - 1 - i : i;
}

tenon_status tn_order_strides(int rank, const int64_t *shape, const int32_t *order,
                              int64_t *strides) {
    tenon_status status = tn_shape_check(rank, shape);
    if (status)
        return status;
    int64_t result[TENON_MAX_RANK] = {0}, next = 1;
    for (int i = 0; i < rank; i++) {
        int axis = order ? order[i] : i;
        if (axis < 0 || axis >= rank || result[axis])
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "the dim order is no permutation of 0 to %d: entry %d is %d", rank - 1,
                           i, axis);
        result[axis] = next;
        if (__builtin_mul_overflow(next, tn_max(shape[axis], 1), &next))
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "the element count overflows at axis %d, of extent %" PRId64, axis,
                           shape[axis]);
    }
    for (int axis = 0; axis < rank; axis++)
        strides[axis] = result[axis];
    return TENON_OK;
}

tenon_status tn_order_check(int rank, const int64_t *shape, const int32_t *order,
                            const int64_t *strides) {
    int64_t expected[TENON_MAX_RANK] = {0}, row_major[TENON_MAX_RANK] = {0};
    tenon_status status = tn_order_strides(rank, shape, order, expected);
    if (!status && !strides) {
        int32_t reversed[TENON_MAX_RANK];
        fill_order(rank, true, reversed);
        status = tn_order_strides(rank, shape, reversed, row_major);
        strides = row_major;
    }
    if (status)
        return status;
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] == 0)
            return TENON_OK;
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] > 1 && strides[axis] != expected[axis])
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "the dim order contradicts the strides: it gives axis %d the stride "
                           "%" PRId64 ", not %" PRId64,
                           axis, expected[axis], strides[axis]);
    return TENON_OK;
}

void tn_order_row_major(const tn_tensor_layout *layout, int64_t *strides) {
    int64_t next = layout->count > 0;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        strides[axis] = next;
        next *= layout->shape[axis];
    }
}

void tn_order_by_stride(const tn_tensor_layout *layout, int32_t *order) {
    const int64_t *strides = layout->strides;
    for (int axis = 0; axis < layout->rank; axis++) {
        int i = axis;
        for (; i > 0 && tn_abs(strides[order[i - 1]]) > tn_abs(strides[axis]); i--)
            order[i] = order[i - 1];
        order[i] = axis;
    }
}

static bool compact_in(const tn_tensor_layout *layout, const int32_t *order) {
    int64_t next = 1;
    for (int i = 0; layout->count && i < layout->rank; i++) {
        int64_t extent = layout->shape[order[i]];
        if (extent > 1 && layout->strides[order[i]] != next)
            return false;
        next *= extent;
    }
    return true;
}

uint32_t tn_order_classify(const tn_tensor_layout *layout, int32_t *order) {
    fill_order(layout->rank, true, order);
    uint32_t row_major = compact_in(layout, order) ? TENON_ROW_MAJOR : 0;
    fill_order(layout->rank, false, order);
    if (compact_in(layout, order))
        return TENON_DENSE | TENON_COLUMN_MAJOR | row_major;
    if (row_major)
        fill_order(layout->rank, true, order);
    else
        tn_order_by_stride(layout, order);
    return compact_in(layout, order) ? TENON_DENSE | row_major : 0;
}
