/* A tensor without its data: a checked dtype, shape and strides. Messages set in this layer give
 * the cause alone; the caller puts the operation and the operand before it. */
#ifndef TENON_TENSOR_LAYOUT_H
#define TENON_TENSOR_LAYOUT_H

#include "tensor/type.h"

/* The bytes that a tensor lies in, relative to element 0. Both are 0 if, and only if, it is empty.
 */
typedef struct tn_span {
    int64_t begin, end;
} tn_span;

typedef struct tn_tensor_layout {
    tn_span span;
    int alignment;
    int rank;
    const int64_t *shape;
    const int64_t *strides; /* in elements; 0 on an axis of extent 1, and all 0 if it is empty */
    int64_t count, bytes;
    DLDataType type;
    tn_dtype dtype;
} tn_tensor_layout;

/* Checks that there are 0 to TENON_MAX_RANK extents, and that none is negative. */
tenon_status tn_shape_check(int rank, const int64_t *shape);

/* Checks all of `tensor` but its address. The layout borrows the tensor's shape, and `strides`,
 * which has room for an entry per axis and may be the tensor's own. */
tenon_status tn_layout_read(const DLTensor *tensor, int64_t *strides, tn_tensor_layout *layout);

#endif
