/* The table of dtypes. A tensor is stored in any of them, and computed on in one of the first four.
 */
#ifndef TENON_BASE_DTYPE_H
#define TENON_BASE_DTYPE_H

#include "tenon.h"

#include <stdbool.h>

typedef enum tn_dtype {
    /* The compute types, which have microkernels. */
    TN_F32,
    TN_F64,
    TN_C64,
    TN_C128,
    /* These are only stored. */
    TN_F16,
    TN_BOOL,
    TN_I8,
    TN_I16,
    TN_I32,
    TN_I64,
    TN_U8,
    TN_U16,
    TN_U32,
    TN_U64,
    /* Stands for every other dtype, whose elements can only be copied. */
    TN_OPAQUE
} tn_dtype;

enum { TN_COMPUTE_TYPES = TN_C128 + 1, TN_REAL_COMPUTE_TYPES = TN_F64 + 1 };

/* Converts `count` real numbers. Strides count bytes. */
typedef void tn_convert_fn(const char *from, int64_t from_stride, char *to, int64_t to_stride,
                           int64_t count);

typedef struct tn_dtype_row {
    DLDataType type;
    tn_dtype part;    /* of half a complex element; a real dtype is its own */
    tn_dtype compute; /* for a call whose operands all have this dtype; TN_OPAQUE refuses it */
    /* To and from each real compute type. A complex dtype uses those of its part. */
    tn_convert_fn *load[TN_REAL_COMPUTE_TYPES], *store[TN_REAL_COMPUTE_TYPES];
} tn_dtype_row;

extern const tn_dtype_row tn_dtypes[TN_OPAQUE + 1];

/* TN_OPAQUE if the table has no row for it. */
tn_dtype tn_dtype_of(DLDataType type);

static inline bool tn_is_compute_type(tn_dtype dtype) {
    return (int)dtype < TN_COMPUTE_TYPES;
}

static inline bool tn_is_complex(tn_dtype dtype) {
    return tn_dtypes[dtype].part != dtype;
}

static inline tn_dtype tn_part_dtype(tn_dtype dtype) {
    return tn_dtypes[dtype].part;
}

/* Bytes in an element; 0 for TN_OPAQUE. */
static inline int tn_dtype_bytes(tn_dtype dtype) {
    return tn_dtypes[dtype].type.bits / 8;
}

#endif
