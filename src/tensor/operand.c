/* The refusals of operands and of their addresses. */
#include "tensor/operand.h"

#include "base/error.h"
#include "tensor/overlap.h"

#include <inttypes.h>

tenon_status tn_flags_refuse(uint32_t flags, tn_role role) {
    uint32_t unknown = flags & ~(uint32_t)(TN_TERM_INPUT | TN_PLANNED_OUTPUT);
    uint32_t misplaced = flags & ~(uint32_t)role;
    if (unknown)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "unknown flags 0x%x", unknown);
    if (misplaced & TENON_READ_ONLY)
        return tn_fail(TENON_ERROR_OUTPUT, "it is read-only, and cannot be an output");
    if (misplaced & TENON_CONJUGATE)
        return tn_fail(TENON_ERROR_ARGUMENT, "TENON_CONJUGATE cannot be set on an output");
    if (misplaced & TENON_DIVISOR)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "TENON_DIVISOR is only for an input of a sum of terms");
    return tn_fail(TENON_ERROR_ARGUMENT, "TENON_ANY_LAYOUT is only for the output of a plan");
}

tenon_status tn_address_refuse(const tn_tensor_layout *layout, const void *address) {
    if (!address)
        return tn_fail(TENON_ERROR_ARGUMENT, "the data is NULL, with %" PRId64 " elements",
                       layout->count);
    if ((uintptr_t)address % (uintptr_t)layout->alignment)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the address %p is misaligned: %s needs a multiple of %d", address,
                       tn_type_name(layout->type).text, layout->alignment);
    return tn_fail(TENON_ERROR_ARGUMENT,
                   "the address overflows: the view lies in bytes %" PRId64 " to %" PRId64
                   " from %p",
                   layout->span.begin, layout->span.end, address);
}

tenon_status tn_offset_refuse(const DLTensor *tensor) {
    return tn_fail(TENON_ERROR_ARGUMENT,
                   "the address overflows: byte_offset is %" PRIu64 " from %p", tensor->byte_offset,
                   tensor->data);
}

tenon_status tn_storage_refuse(const tenon_operand *operand, tn_span span) {
    uint64_t start = (uintptr_t)operand->tensor->data + operand->tensor->byte_offset -
                     (uintptr_t)operand->storage;
    return tn_fail(TENON_ERROR_ARGUMENT,
                   "the view is outside its storage: it lies in bytes %" PRId64 " to %" PRId64
                   " of %" PRIu64,
                   (int64_t)(start + (uint64_t)span.begin), (int64_t)(start + (uint64_t)span.end),
                   operand->storage_bytes);
}

tenon_status tn_view_read(const tenon_operand *operand, tn_role role, tn_tensor_view *view) {
    tenon_status status = tn_operand_check(operand, role);
    status = status ? status : tn_layout_read(operand->tensor, view->strides, &view->layout);
    if (!status && role != TN_INPUT)
        status = tn_overlap_check_output(&view->layout);
    return status ? status : tn_operand_address(operand, &view->layout, &view->data);
}
