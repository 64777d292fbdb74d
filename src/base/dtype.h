/* The table of dtypes. A tensor is stored in any of them, and computed on in one of the first six.
 */
#ifndef TENON_BASE_DTYPE_H
#define TENON_BASE_DTYPE_H

#include "tenon.h"

#include <stdbool.h>

typedef enum tn_dtype {
    /* The compute types. Integers wrap, so their signs do not matter. */
    TN_F32,
    TN_F64,
    TN_C64,
    TN_C128,
    TN_I32,
    TN_I64,
    /* The narrow dtypes, of 1 or 2 bytes. */
    TN_BOOL,
    TN_I8,
    TN_U8,
    TN_I16,
    TN_U16,
    TN_F16,
    TN_BF16,
    /* These have the bits of a compute type. */
    TN_U32,
    TN_U64,
    /* Stands for every other dtype, whose elements can only be copied. */
    TN_OPAQUE,
    /* A tn_wide. No host's tensor has it. */
    TN_WIDE
} tn_dtype;

/* (re + i*im) * 2^exponent */
typedef struct tn_wide {
    double re, im;
    int64_t exponent;
} tn_wide;

enum { TN_FLOATING_COMPUTE_TYPES = TN_C128 + 1, TN_COMPUTE_TYPES = TN_I64 + 1 };

enum { TN_DLPACK_BOOL = 6 }; /* DLPack 0.6 has no name for it */

/* One side of a conversion. Both count bytes. */
typedef struct tn_rows {
    char *at;
    int64_t stride, pitch; /* from element to element, and from row to row */
} tn_rows;

/* So many rows of so many real numbers. */
typedef struct tn_conversion {
    tn_rows from, to;
    int64_t rows, count;
} tn_conversion;

typedef void tn_convert_fn(const tn_conversion *conversion);

typedef struct tn_dtype_row {
    DLDataType type;
    tn_dtype part;    /* of half a complex element; a real dtype is its own */
    tn_dtype compute; /* for a call whose result has this dtype */
    /* To and from each real compute type; the integer ones only for integers and bool. A complex
     * dtype uses those of its part. */
    tn_convert_fn *load[TN_COMPUTE_TYPES], *store[TN_COMPUTE_TYPES];
} tn_dtype_row;

extern const tn_dtype_row tn_dtypes[TN_WIDE + 1];

/* TN_OPAQUE if the table has no row for it. */
tn_dtype tn_dtype_of(DLDataType type);

static inline bool tn_is_compute_type(tn_dtype dtype) {
    return (int)dtype < TN_COMPUTE_TYPES;
}

static inline bool tn_is_complex(tn_dtype dtype) {
    return tn_dtypes[dtype].part != dtype;
}

static inline bool tn_is_integer(tn_dtype dtype) {
    return tn_dtypes[dtype].compute == TN_I32 || tn_dtypes[dtype].compute == TN_I64;
}

/* Real or complex. */
static inline bool tn_is_floating(tn_dtype dtype) {
    return (int)tn_dtypes[dtype].compute < TN_FLOATING_COMPUTE_TYPES && dtype != TN_BOOL;
}

static inline tn_dtype tn_part_dtype(tn_dtype dtype) {
    return tn_dtypes[dtype].part;
}

static inline tn_dtype tn_in_double(tn_dtype dtype) {
    return tn_is_complex(dtype) ? TN_C128 : TN_F64;
}

/* Bytes in an element; 0 for TN_OPAQUE. */
static inline int tn_dtype_bytes(tn_dtype dtype) {
    return tn_dtypes[dtype].type.bits / 8;
}

#endif
