/* Dim orders, which list a tensor's axes from the fastest to the slowest. */
#ifndef TENON_TENSOR_ORDER_H
#define TENON_TENSOR_ORDER_H

#include "tensor/layout.h"

/* The strides of a compact tensor, in which an extent of 0 counts as 1. A NULL `order` means
 * column-major. Checks its arguments, and writes nothing if it fails. */
tenon_status tn_order_strides(int rank, const int64_t *shape, const int32_t *order,
                              int64_t *strides);

/* Succeeds if the strides that matter are those of tn_order_strides. NULL `strides` are row-major.
 */
tenon_status tn_order_check(int rank, const int64_t *shape, const int32_t *order,
                            const int64_t *strides);

/* What NULL strides stand for in a tensor of this shape; all 0 if it is empty. */
void tn_order_row_major(const tn_tensor_layout *layout, int64_t *strides);

/* Sorts the axes by the magnitude of their strides; equal ones keep their order. */
void tn_order_by_stride(const tn_tensor_layout *layout, int32_t *order);

/* Those of TENON_COLUMN_MAJOR, TENON_ROW_MAJOR and TENON_DENSE that hold. If any does, `order` is
 * the dim order. */
uint32_t tn_order_classify(const tn_tensor_layout *layout, int32_t *order);

#endif
