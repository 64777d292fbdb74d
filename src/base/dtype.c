/* The rows of the table of dtypes, and the conversions that they name. */
#include "base/dtype.h"

#include "base/half.h"

#include <string.h>

enum { DLPACK_BOOL = 6 }; /* DLPack 0.6 has no name for it */

/* Defines a tn_convert_fn that sets each `y` to `expression` of `x`. The first loop has constant
 * strides, so the compiler vectorizes it. */
#define CONVERSION(name, from_type, to_type, expression)                                           \
    static inline void name##_one(const char *from, char *to) {                                    \
        from_type x;                                                                               \
        memcpy(&x, from, sizeof x);                                                                \
        const to_type y = (to_type)(expression);                                                   \
        memcpy(to, &y, sizeof y);                                                                  \
    }                                                                                              \
    static void name(const char *restrict from, int64_t from_stride, char *restrict to,            \
                     int64_t to_stride, int64_t count) {                                           \
        if (from_stride == sizeof(from_type) && to_stride == sizeof(to_type))                      \
            for (int64_t i = 0; i < count; i++)                                                    \
                name##_one(from + i * sizeof(from_type), to + i * sizeof(to_type));                \
        else                                                                                       \
            for (int64_t i = 0; i < count; i++)                                                    \
                name##_one(from + i * from_stride, to + i * to_stride);                            \
    }

/* The four conversions of a real dtype whose elements are of this C type. */
#define CONVERSIONS(name, type, load, store)                                                       \
    CONVERSION(name##_to_single, type, float, load)                                                \
    CONVERSION(name##_to_double, type, double, load)                                               \
    CONVERSION(name##_from_single, float, type, store)                                             \
    CONVERSION(name##_from_double, double, type, store)

/* Rounds towards 0, to a number that a narrower integer then wraps. C leaves the cast of NaN and of
 * numbers out of range undefined; they give 2^63, as x86 does. */
static inline uint64_t truncated(double x) {
    if (x >= 0x1p63 && x < 0x1p64)
        return (uint64_t)x;
    return x >= -0x1p63 && x < 0x1p63 ? (uint64_t)(int64_t)x : UINT64_C(1) << 63;
}

CONVERSIONS(f32, float, x, x)
CONVERSIONS(f64, double, x, x)
CONVERSIONS(f16, uint16_t, tn_half_to_float(x), tn_half_from_double(x))
CONVERSIONS(flag, uint8_t, x != 0, x != 0)
CONVERSIONS(i8, int8_t, x, truncated(x))
CONVERSIONS(i16, int16_t, x, truncated(x))
CONVERSIONS(i32, int32_t, x, truncated(x))
CONVERSIONS(i64, int64_t, x, truncated(x))
CONVERSIONS(u8, uint8_t, x, truncated(x))
CONVERSIONS(u16, uint16_t, x, truncated(x))
CONVERSIONS(u32, uint32_t, x, truncated(x))
CONVERSIONS(u64, uint64_t, x, truncated(x))

#define WITH(name)                                                                                 \
    .load = {name##_to_single, name##_to_double}, .store = {name##_from_single, name##_from_double}

const tn_dtype_row tn_dtypes[TN_OPAQUE + 1] = {
    [TN_F32] = {{kDLFloat, 32, 1}, .part = TN_F32, .compute = TN_F32, WITH(f32)},
    [TN_F64] = {{kDLFloat, 64, 1}, .part = TN_F64, .compute = TN_F64, WITH(f64)},
    [TN_C64] = {{kDLComplex, 64, 1}, .part = TN_F32, .compute = TN_C64, WITH(f32)},
    [TN_C128] = {{kDLComplex, 128, 1}, .part = TN_F64, .compute = TN_C128, WITH(f64)},
    [TN_F16] = {{kDLFloat, 16, 1}, .part = TN_F16, .compute = TN_F32, WITH(f16)},
    [TN_BOOL] = {{DLPACK_BOOL, 8, 1}, .part = TN_BOOL, .compute = TN_OPAQUE, WITH(flag)},
    [TN_I8] = {{kDLInt, 8, 1}, .part = TN_I8, .compute = TN_OPAQUE, WITH(i8)},
    [TN_I16] = {{kDLInt, 16, 1}, .part = TN_I16, .compute = TN_OPAQUE, WITH(i16)},
    [TN_I32] = {{kDLInt, 32, 1}, .part = TN_I32, .compute = TN_OPAQUE, WITH(i32)},
    [TN_I64] = {{kDLInt, 64, 1}, .part = TN_I64, .compute = TN_OPAQUE, WITH(i64)},
    [TN_U8] = {{kDLUInt, 8, 1}, .part = TN_U8, .compute = TN_OPAQUE, WITH(u8)},
    [TN_U16] = {{kDLUInt, 16, 1}, .part = TN_U16, .compute = TN_OPAQUE, WITH(u16)},
    [TN_U32] = {{kDLUInt, 32, 1}, .part = TN_U32, .compute = TN_OPAQUE, WITH(u32)},
    [TN_U64] = {{kDLUInt, 64, 1}, .part = TN_U64, .compute = TN_OPAQUE, WITH(u64)},
    [TN_OPAQUE] = {.part = TN_OPAQUE, .compute = TN_OPAQUE},
};

tn_dtype tn_dtype_of(DLDataType type) {
    tn_dtype dtype = 0;
    while (dtype < TN_OPAQUE && memcmp(&tn_dtypes[dtype].type, &type, sizeof type) != 0)
        dtype++;
    return dtype;
}
