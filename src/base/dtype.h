/* The dtypes that have arithmetic kernels. */
#ifndef TENON_BASE_DTYPE_H
#define TENON_BASE_DTYPE_H

#include <stdbool.h>

/* TN_OPAQUE stands for every other dtype: its elements can only be copied. */
typedef enum tn_dtype { TN_F32, TN_F64, TN_C64, TN_C128, TN_OPAQUE } tn_dtype;
enum { TN_ARITHMETIC_DTYPES = TN_OPAQUE };

static inline bool tn_is_complex(tn_dtype dtype) {
    return dtype == TN_C64 || dtype == TN_C128;
}

/* The dtype of one part of a complex element; a real dtype is its own. */
static inline tn_dtype tn_part_dtype(tn_dtype dtype) {
    return dtype == TN_C64 ? TN_F32 : dtype == TN_C128 ? TN_F64 : dtype;
}

/* Bytes in an element of an arithmetic dtype. */
static inline int tn_dtype_bytes(tn_dtype dtype) {
    return dtype == TN_F32 ? 4 : dtype == TN_C128 ? 16 : 8;
}

#endif
