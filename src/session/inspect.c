/* The public functions that look at one tensor or at subscripts, and need no session. */
#include "einsum/subscripts.h"
#include "tensor/operand.h"
#include "tensor/order.h"
#include "tensor/sized.h"

#include <inttypes.h>
#include <string.h>

static tenon_status read_view(const tenon_operand *x, tenon_access access, tn_tensor_view *view) {
    if (access != TENON_READ && access != TENON_WRITE) {
        tn_set_message("the access is %d; allowed: TENON_READ, TENON_WRITE", access);
        return TENON_ERROR_ARGUMENT;
    }
    return tn_finish("x", tn_view_read(x, access == TENON_READ ? TN_INPUT : TN_OUTPUT, view));
}

static tenon_status inspect(const tenon_operand *x, tenon_access access, tenon_tensor_info *info) {
    tn_tensor_view view;
    tenon_status status = read_view(x, access, &view);
    if (status || !info)
        return status;
    tenon_tensor_info value = {.count = view.layout.count,
                               .bytes = view.layout.bytes,
                               .span_begin = view.layout.span.begin,
                               .span_end = view.layout.span.end};
    value.layout = tn_order_classify(&view.layout, value.order);
    if (!value.layout)
        memset(value.order, 0, sizeof value.order);
    return tn_sized_write(info, TN_SIZED_TENSOR_INFO, &value);
}

tenon_status tenon_inspect(const tenon_operand *x, tenon_access access, tenon_tensor_info *info) {
    return tn_finish("inspect", inspect(x, access, info));
}

tenon_status tenon_order_strides(int32_t rank, const int64_t *shape, const int32_t *order,
                                 int64_t *strides) {
    return tn_finish("order_strides", rank > 0 && !strides
                                          ? tn_refuse_null("pointer for the strides")
                                          : tn_order_strides(rank, shape, order, strides));
}

tenon_status tenon_order_check(int32_t rank, const int64_t *shape, const int32_t *order,
                               const int64_t *strides) {
    return tn_finish("order_check", tn_order_check(rank, shape, order, strides));
}

static tenon_status element(const tenon_operand *x, tenon_access access, DLDataType dtype,
                            const int64_t *index, void **address) {
    tn_tensor_view view;
    const tn_tensor_layout *layout = &view.layout;
    tenon_status status = read_view(x, access, &view);
    status = status ? status : tn_type_check(dtype);
    if (status)
        return status;
    if (!tn_type_equal(layout->type, dtype))
        return tn_fail(TENON_ERROR_DTYPE, "x: the dtype is %s, but %s was asked for",
                       tn_type_name(layout->type).text, tn_type_name(dtype).text);
    if (tn_type_packed(dtype))
        return tn_fail(TENON_ERROR_DTYPE, "x: an element of the sub-byte dtype %s has no address",
                       tn_type_name(dtype).text);
    if (!address || (!index && layout->rank > 0))
        return tn_refuse_null(address ? "index" : "pointer for the address");
    int64_t offset = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t i = index[axis], extent = layout->shape[axis];
        if (i < -extent || i >= extent)
            return tn_fail(TENON_ERROR_INDEX,
                           "x: the index %" PRId64
                           " is out of range for axis %d, of extent %" PRId64,
                           i, axis, extent);
        offset += (i < 0 ? i + extent : i) * layout->strides[axis];
    }
    *address = (char *)view.data + offset * (dtype.bits / 8);
    return TENON_OK;
}

tenon_status tenon_element(const tenon_operand *x, tenon_access access, DLDataType dtype,
                           const int64_t *index, void **address) {
    return tn_finish("element", element(x, access, dtype, index, address));
}

static tenon_status parse(const char *subscripts, int32_t count, uint32_t flags, int32_t *ranks,
                          int64_t *labels) {
    if (!subscripts || !ranks || !labels)
        return tn_refuse_null(!subscripts ? "text" : !ranks ? "list of ranks" : "list of labels");
    if (count < 1 || count > TENON_MAX_TENSORS)
        return tn_fail(TENON_ERROR_ARGUMENT, "the count of inputs is %d; allowed: 1 to %d", count,
                       TENON_MAX_TENSORS);
    if (flags & ~(uint32_t)TENON_SUM_ELLIPSIS)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "the flags %#x are unknown", flags);
    for (int i = 0; i < count; i++)
        if (ranks[i] < -1 || ranks[i] > TENON_MAX_RANK)
            return tn_fail(TENON_ERROR_ARGUMENT, "input %d: the rank is %d; allowed: -1 to %d", i,
                           ranks[i], TENON_MAX_RANK);
    return tn_subscripts_parse(subscripts, count, flags, ranks, labels);
}

tenon_status tenon_parse(const char *subscripts, int32_t count, uint32_t flags, int32_t *ranks,
                         int64_t *labels) {
    return tn_finish("parse", parse(subscripts, count, flags, ranks, labels));
}
