/* Checks of a tenon_operand. Those that every call repeats are inline, and leave it to a cold
 * function to find the cause. */
#ifndef TENON_TENSOR_OPERAND_H
#define TENON_TENSOR_OPERAND_H

#include "tensor/layout.h"
#include "tensor/sized.h"

/* What an operand is for. The value is the set of flags that it may have. */
typedef enum tn_role {
    TN_INPUT = TENON_CONJUGATE | TENON_READ_ONLY,
    TN_TERM_INPUT = TN_INPUT | TENON_DIVISOR,
    TN_OUTPUT = 0,
    TN_PLANNED_OUTPUT = TENON_ANY_LAYOUT
} tn_role;

/* A checked operand. */
typedef struct tn_tensor_view {
    tn_tensor_layout layout;
    void *data; /* element 0 */
    int64_t strides[TENON_MAX_RANK];
} tn_tensor_view;

__attribute__((cold)) tenon_status tn_flags_refuse(uint32_t flags, tn_role role);
__attribute__((cold)) tenon_status tn_address_refuse(const tn_tensor_layout *layout,
                                                     const void *address);
__attribute__((cold)) tenon_status tn_offset_refuse(const DLTensor *tensor);
__attribute__((cold)) tenon_status tn_storage_refuse(const tenon_operand *operand, tn_span span);

/* Checks the struct, its flags, and enough of the tensor for its shape and strides to be read. With
 * TENON_ANY_LAYOUT the shape may be NULL. */
static inline tenon_status tn_operand_check(const tenon_operand *operand, tn_role role) {
    tenon_status status = tn_sized_check(operand, TN_SIZED_OPERAND);
    if (status)
        return status;
    const DLTensor *tensor = operand->tensor;
    if (!tensor)
        return tn_refuse_null("tensor");
    if (operand->flags & ~(uint32_t)role)
        return tn_flags_refuse(operand->flags, role);
    if ((unsigned)tensor->ndim <= TENON_MAX_RANK &&
        (tensor->shape || tensor->ndim == 0 || (operand->flags & TENON_ANY_LAYOUT)))
        return TENON_OK;
    return tn_shape_check(tensor->ndim, tensor->shape);
}

/* The struct of an older header lacks the field. */
static inline bool tn_operand_has_as_dtype(const tenon_operand *operand) {
    return operand->size > offsetof(tenon_operand, as_dtype);
}

/* Its `as_dtype` if that is set, and otherwise its tensor's dtype. */
static inline DLDataType tn_operand_counts_as(const tenon_operand *operand) {
    const bool set =
        tn_operand_has_as_dtype(operand) && !tn_type_equal(operand->as_dtype, (DLDataType){0});
    return set ? operand->as_dtype : operand->tensor->dtype;
}

/* Whether a tensor may have its element 0 there. */
static inline bool tn_is_address_of(tn_span span, int alignment, const void *address) {
    const uintptr_t at = (uintptr_t)address;
    return (!(at & (uintptr_t)(alignment - 1)) && at > (uintptr_t)-span.begin &&
            at <= UINTPTR_MAX - (uintptr_t)span.end) ||
           span.end == 0;
}

static inline tenon_status tn_address_check(const tn_tensor_layout *layout, const void *address) {
    return tn_is_address_of(layout->span, layout->alignment, address)
               ? TENON_OK
               : tn_address_refuse(layout, address);
}

/* Finds and checks the address of element 0 of an operand that has this layout. */
static inline tenon_status tn_operand_address(const tenon_operand *operand,
                                              const tn_tensor_layout *layout, void **address) {
    const DLTensor *tensor = operand->tensor;
    tn_span span = layout->span;
    *address = tensor->data;
    if (span.end == 0)
        return TENON_OK;
    if (!tensor->data)
        return tn_address_refuse(layout, NULL);
    if (tensor->byte_offset > PTRDIFF_MAX ||
        tensor->byte_offset > UINTPTR_MAX - (uintptr_t)tensor->data)
        return tn_offset_refuse(tensor);
    *address = (char *)tensor->data + tensor->byte_offset;
    tenon_status status = tn_address_check(layout, *address);
    if (status || !operand->storage)
        return status;
    uintptr_t at = (uintptr_t)*address, storage = (uintptr_t)operand->storage;
    if (at + (uintptr_t)span.begin < storage ||
        at + (uintptr_t)span.end - storage > operand->storage_bytes)
        return tn_storage_refuse(operand, span);
    return TENON_OK;
}

/* All the checks of one operand, for calls that have no plan to remember them. */
tenon_status tn_view_read(const tenon_operand *operand, tn_role role, tn_tensor_view *view);

#endif
