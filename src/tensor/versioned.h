/* DLPack 1's managed tensor. Tenon builds on older headers too, which lack it. */
#ifndef TENON_TENSOR_VERSIONED_H
#define TENON_TENSOR_VERSIONED_H

#include "tenon.h"

/* Has the layout of a DLManagedTensorVersioned. Another major version shares the first four. */
typedef struct tn_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct tn_versioned *self);
    uint64_t flags;
    DLTensor tensor;
} tn_versioned;

enum { TN_DLPACK_MAJOR = 1, TN_DLPACK_MINOR = 1 };
enum { TN_DLPACK_READ_ONLY = 1, TN_DLPACK_IS_COPIED = 2, TN_DLPACK_IS_PADDED = 4 };

#endif
