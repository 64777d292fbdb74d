/* Finding two tensors that overlap among many whose byte ranges meet, such as an array's columns.
 */
#ifndef TENON_TENSOR_COLLISIONS_H
#define TENON_TENSOR_COLLISIONS_H

#include "tensor/layout.h"

/* A tensor that is not empty, at its address. */
typedef struct tn_located {
    uintptr_t begin, end; /* the key that it is sorted by; at first, the bytes that it lies in */
    const tn_tensor_layout *layout;
    const void *address;
    int32_t number; /* the caller's */
    bool is_output;
} tn_located;

static inline void tn_key_by_span(tn_located *tensor, tn_span span) {
    tensor->begin = (uintptr_t)tensor->address + (uintptr_t)span.begin;
    tensor->end = (uintptr_t)tensor->address + (uintptr_t)span.end;
}

/* By `begin`. */
void tn_sort_located(tn_located *tensors, int64_t count);

typedef struct tn_collision {
    const tn_located *tensor, *output;
} tn_collision;

/* An output and another tensor that may overlap it, or NULLs. It reorders the list, and overwrites
 * the keys. For slices of dense arrays, the time is about that of a few sorts. */
tn_collision tn_find_collision(tn_located *tensors, int64_t count);

#endif
