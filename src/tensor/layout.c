/* Checks a DLTensor's descriptor, so that no size or offset computed from it can overflow. */
#include "tensor/layout.h"

#include "base/arith.h"
#include "base/error.h"

#include <inttypes.h>

tenon_status tn_shape_check(int rank, const int64_t *shape) {
    if (rank < 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "the rank, %d, is negative", rank);
    if (rank > TENON_MAX_RANK)
        return tn_fail(TENON_ERROR_ARGUMENT, "the rank, %d, is over the limit of %d", rank,
                       TENON_MAX_RANK);
    if (rank > 0 && !shape)
        return tn_fail(TENON_ERROR_ARGUMENT, "the shape is NULL, with rank %d", rank);
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] < 0)
            return tn_fail(TENON_ERROR_ARGUMENT, "axis %d has the negative extent %" PRId64, axis,
                           shape[axis]);
    return TENON_OK;
}

static tenon_status check_device(DLDevice device) {
    int type = (int)device.device_type;
    if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost || type == kDLCUDAManaged)
        return TENON_OK;
    return tn_fail(TENON_ERROR_UNSUPPORTED, "the CPU cannot address memory of device type %d",
                   type);
}

/* Sizes are counted in bytes, but in bits if the elements share bytes. */
static int64_t units_per_element(DLDataType type) {
    return tn_type_packed(type) ? type.bits : type.bits / 8;
}

static int64_t units_to_bytes(DLDataType type, int64_t units) {
    return tn_type_packed(type) ? tn_ceil_div(units, 8) : units;
}

static tenon_status count_elements(tn_tensor_layout *layout) {
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->shape[axis] == 0)
            return TENON_OK;
    layout->count = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        if (__builtin_mul_overflow(layout->count, layout->shape[axis], &layout->count))
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "the element count overflows at axis %d, of extent %" PRId64, axis,
                           layout->shape[axis]);
    int64_t units;
    if (__builtin_mul_overflow(layout->count, units_per_element(layout->type), &units))
        return tn_fail(TENON_ERROR_ARGUMENT, "the byte size of %" PRId64 " %s elements overflows",
                       layout->count, tn_type_name(layout->type).text);
    layout->bytes = units_to_bytes(layout->type, units);
    return TENON_OK;
}

static tenon_status measure_span(tn_tensor_layout *layout) {
    int64_t element = units_per_element(layout->type), below = 0, total = element;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t stride = layout->strides[axis], reach;
        if (stride == INT64_MIN ||
            __builtin_mul_overflow((layout->shape[axis] - 1) * element, tn_abs(stride), &reach) ||
            __builtin_add_overflow(total, reach, &total))
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "the stride span overflows at axis %d, of extent %" PRId64
                           " and stride %" PRId64,
                           axis, layout->shape[axis], stride);
        below += stride < 0 ? reach : 0;
    }
    layout->span.begin = -units_to_bytes(layout->type, below);
    layout->span.end = units_to_bytes(layout->type, total - below);
    return TENON_OK;
}

tenon_status tn_layout_read(const DLTensor *tensor, int64_t *strides, tn_tensor_layout *layout) {
    *layout = (tn_tensor_layout){.alignment = tn_type_alignment(tensor->dtype),
                                 .rank = tensor->ndim,
                                 .shape = tensor->shape,
                                 .strides = strides,
                                 .type = tensor->dtype,
                                 .dtype = tn_dtype_of(tensor->dtype)};
    tenon_status status = tn_shape_check(tensor->ndim, tensor->shape);
    status = status ? status : check_device(tensor->device);
    status = status ? status : tn_type_check(tensor->dtype);
    status = status ? status : count_elements(layout);
    if (status)
        return status;

    int64_t row_major = 1;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        if (layout->count == 0 || layout->shape[axis] == 1) {
            strides[axis] = 0;
            continue;
        }
        strides[axis] = tensor->strides ? tensor->strides[axis] : row_major;
        row_major *= layout->shape[axis];
    }
    return layout->count ? measure_span(layout) : TENON_OK;
}
