/* Whether a tensor addresses an element twice, and whether two tensors share a byte. Both are hard
 * in general, so a search of bounded length decides, and one that gives up counts as overlap. */
#ifndef TENON_TENSOR_OVERLAP_H
#define TENON_TENSOR_OVERLAP_H

#include "tensor/layout.h"

/* Refuses a layout that may address one element twice. Never refuses a slice of a dense tensor. */
tenon_status tn_overlap_check_output(const tn_tensor_layout *layout);

/* The quick test, which tn_may_overlap needs to have passed. `x` and `y` address element 0. */
static inline bool tn_spans_meet(tn_span x_span, const void *x, tn_span y_span, const void *y) {
    return (uintptr_t)x + (uintptr_t)x_span.begin < (uintptr_t)y + (uintptr_t)y_span.end &&
           (uintptr_t)y + (uintptr_t)y_span.begin < (uintptr_t)x + (uintptr_t)x_span.end &&
           x_span.end && y_span.end;
}

/* For whole-byte dtypes. */
bool tn_may_overlap(const tn_tensor_layout *x_layout, const void *x,
                    const tn_tensor_layout *y_layout, const void *y);

#endif
