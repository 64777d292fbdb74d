/* The public functions that take and make DLPack 1's managed tensors. */
#include "tensor/versioned.h"

#include "base/error.h"
#include "tensor/sized.h"
#include "tensor/type.h"

#include <stdlib.h>

static tenon_status read_versioned(const tn_versioned *given, tenon_operand *operand) {
    if (!given)
        return tn_refuse_null("tensor");
    const tenon_status status = tn_sized_check(operand, TN_SIZED_OPERAND);
    if (status)
        return status;
    if (given->major != TN_DLPACK_MAJOR)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "the tensor is of DLPack %u.%u; allowed: %d.x",
                       given->major, given->minor, TN_DLPACK_MAJOR);
    if (given->flags & TN_DLPACK_IS_PADDED && tn_type_packed(given->tensor.dtype))
        return tn_fail(TENON_ERROR_DTYPE,
                       "the dtype %s is not supported with each element padded to a byte",
                       tn_type_name(given->tensor.dtype).text);
    operand->tensor = &given->tensor;
    operand->flags |= given->flags & TN_DLPACK_READ_ONLY ? TENON_READ_ONLY : 0;
    return TENON_OK;
}

tenon_status tenon_read_versioned(const struct DLManagedTensorVersioned *tensor,
                                  tenon_operand *operand) {
    return tn_finish("read_versioned", read_versioned((const tn_versioned *)tensor, operand));
}

static void delete_versioned(tn_versioned *self) {
    DLManagedTensor *inner = self ? self->context : NULL;
    if (inner && inner->deleter)
        inner->deleter(inner);
    free(self);
}

static tenon_status make_versioned(DLManagedTensor *tensor,
                                   struct DLManagedTensorVersioned **result) {
    if (!tensor || !result)
        return tn_refuse_null(tensor ? "pointer for the result" : "tensor");
    tn_versioned *made = malloc(sizeof *made);
    if (!made)
        return tn_fail(TENON_ERROR_MEMORY, "no memory for a tensor's descriptor");
    *made = (tn_versioned){TN_DLPACK_MAJOR,  TN_DLPACK_MINOR, tensor, delete_versioned, 0,
                           tensor->dl_tensor};
    *result = (struct DLManagedTensorVersioned *)made;
    return TENON_OK;
}

tenon_status tenon_make_versioned(DLManagedTensor *tensor,
                                  struct DLManagedTensorVersioned **result) {
    return tn_finish("make_versioned", make_versioned(tensor, result));
}
