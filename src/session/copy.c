/* The public functions that copy tensors, and the pooled tensors that a host may own. */
#include "session/run.h"

#include "base/arith.h"
#include "session/expression.h"
#include "tensor/order.h"

#include <stdlib.h>

typedef struct pooled_tensor {
    DLManagedTensor managed; /* its context is the pool, which lasts as long as its blocks */
    void *block;
    int64_t axes[]; /* the shape, then the strides */
} pooled_tensor;

static void delete_pooled(DLManagedTensor *managed) {
    pooled_tensor *pooled = (pooled_tensor *)managed;
    if (pooled)
        tn_pool_give(managed->manager_ctx, pooled->block);
    free(pooled);
}

static tenon_status allocate(tenon_session *session, DLDataType dtype, int rank,
                             const int64_t *shape, const int32_t *order, DLManagedTensor **result) {
    if (!session)
        return tn_refuse_null("session");
    if (!result)
        return tn_refuse_null("pointer for the tensor");
    int64_t strides[TENON_MAX_RANK];
    DLTensor tensor = {
        .device = {kDLCPU, 0}, .ndim = rank, .dtype = dtype, .shape = (int64_t *)shape};
    tn_tensor_layout layout;
    tenon_status status = tn_layout_read(&tensor, strides, &layout);
    status = status ? status : tn_order_strides(rank, shape, order, strides);
    if (status)
        return status;

    pooled_tensor *pooled = malloc(sizeof *pooled + 2 * sizeof(int64_t) * rank);
    if (!pooled)
        return tn_fail(TENON_ERROR_MEMORY, "no memory for a tensor's descriptor");
    pooled->block = tn_pool_take(session->pool, (size_t)tn_max(layout.bytes, 1));
    tensor.data = layout.count ? pooled->block : NULL;
    if (!pooled->block) {
        free(pooled);
        return TENON_ERROR_MEMORY;
    }
    tensor.shape = pooled->axes;
    tensor.strides = pooled->axes + rank;
    for (int axis = 0; axis < rank; axis++) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = strides[axis];
    }
    pooled->managed = (DLManagedTensor){tensor, session->pool, delete_pooled};
    *result = &pooled->managed;
    return TENON_OK;
}

tenon_status tenon_allocate(tenon_session *session, DLDataType dtype, int32_t rank,
                            const int64_t *shape, const int32_t *order, DLManagedTensor **tensor) {
    return tn_finish("allocate", allocate(session, dtype, rank, shape, order, tensor));
}

static tenon_status copy_elements(tenon_session *session, const tenon_operand *x,
                                  const tenon_operand *y, const tn_call *call) {
    tn_request request = {.kind = TN_REQUEST_COPY, .count = 1, .inputs = &x, .output = y};
    return tn_run_request(session, &request, call);
}

static tenon_status check_packed_layouts(const tn_tensor_layout *x, const tn_tensor_layout *y) {
    int32_t order[TENON_MAX_RANK];
    tenon_status status = tn_check_same_shape(x, y);
    if (status)
        return status;
    bool equal = tn_order_classify(x, order) & TENON_DENSE;
    for (int axis = 0; axis < x->rank; axis++)
        equal &= x->strides[axis] == y->strides[axis];
    return equal ? TENON_OK
                 : tn_fail(TENON_ERROR_DTYPE,
                           "the sub-byte dtype %s is copied only between equal compact layouts",
                           tn_type_name(x->type).text);
}

/* Copies the whole bytes as such, and then the bits that x has in its last one. */
static tenon_status copy_packed(tenon_session *session, const tenon_operand *x,
                                const tenon_operand *y, const tn_call *call) {
    tn_tensor_view from, to;
    tenon_status status = tn_finish("x", tn_view_read(x, TN_INPUT, &from));
    status = status ? status : tn_finish("y", tn_view_read(y, TN_OUTPUT, &to));
    status = status ? status : check_packed_layouts(&from.layout, &to.layout);
    if (status)
        return status;
    int64_t bits = from.layout.count * from.layout.type.bits, bytes = bits / 8;
    unsigned mask = (1U << bits % 8) - 1;
    unsigned last = mask ? ((const unsigned char *)from.data)[bytes] & mask : 0;

    DLTensor source = {from.data, {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, &bytes, NULL, 0};
    DLTensor target = source;
    target.data = to.data;
    status = copy_elements(session, &(tenon_operand){.size = sizeof *x, .tensor = &source},
                           &(tenon_operand){.size = sizeof *y, .tensor = &target}, call);
    if (!status && mask) {
        unsigned char *byte = (unsigned char *)to.data + bytes;
        *byte = (unsigned char)((*byte & ~mask) | last);
    }
    return status;
}

static tenon_status copy(const char *function, tenon_session *session, const tenon_operand *x,
                         const tenon_operand *y, const tenon_call_options *options) {
    tn_call call = {.function = function, .alpha = {1, 0}, .options = options};
    tenon_status status = tn_finish("x", tn_operand_check(x, TN_INPUT));
    status = status ? status : tn_finish("y", tn_operand_check(y, TN_OUTPUT));
    if (status)
        return status;
    /* The plan refuses what else can be asked of a sub-byte dtype. */
    DLDataType type = x->tensor->dtype;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): y has been checked
    if (tn_type_packed(type) && tn_type_equal(type, y->tensor->dtype) &&
        tn_type_equal(tn_operand_counts_as(x), x->tensor->dtype) &&
        tn_type_equal(tn_operand_counts_as(y), y->tensor->dtype) &&
        !(type.code == kDLComplex && (x->flags & TENON_CONJUGATE)))
        return copy_packed(session, x, y, &call);
    return copy_elements(session, x, y, &call);
}

tenon_status tenon_copy(tenon_session *session, const tenon_operand *x, const tenon_operand *y,
                        const tenon_call_options *options) {
    return tn_finish("copy", copy("copy", session, x, y, options));
}

static tenon_status materialize(tenon_session *session, const tenon_operand *x,
                                DLManagedTensor **result, const tenon_call_options *options) {
    tn_tensor_view view;
    DLManagedTensor *tensor = NULL;
    tenon_status status = tn_finish("x", tn_view_read(x, TN_INPUT, &view));
    if (status)
        return status;
    if (!result)
        return tn_fail(TENON_ERROR_ARGUMENT, "the pointer for the tensor is NULL");
    status = allocate(session, tn_operand_counts_as(x), view.layout.rank, view.layout.shape, NULL,
                      &tensor);
    if (status)
        return status;
    if (tn_type_packed(view.layout.type) &&
        tn_type_equal(tn_operand_counts_as(x), x->tensor->dtype) && tensor->dl_tensor.data)
        ((char *)tensor->dl_tensor.data)[view.layout.bytes - 1] = 0;
    tenon_operand y = {.size = sizeof y, .tensor = &tensor->dl_tensor};
    status = copy("materialize", session, x, &y, options);
    if (status) {
        delete_pooled(tensor);
        return status;
    }
    tn_pool_count_materializations(session->pool, 1);
    *result = tensor;
    return TENON_OK;
}

tenon_status tenon_materialize(tenon_session *session, const tenon_operand *x,
                               DLManagedTensor **tensor, const tenon_call_options *options) {
    return tn_finish("materialize", materialize(session, x, tensor, options));
}
