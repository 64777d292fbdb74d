/* The rows of the table of dtypes, and the conversions that they name. */
#include "base/dtype.h"

#include "base/half.h"

#include <string.h>

/* Defines a tn_convert_fn that sets each `y` to `expression` of `x`. The first loop has constant
 * strides, so the compiler vectorizes it. */
#define CONVERSION(name, from_type, to_type, expression)                                           \
    static inline void name##_row(const char *restrict from, int64_t from_stride,                  \
                                  char *restrict to, int64_t to_stride, int64_t count) {           \
        for (int64_t i = 0; i < count; i++) {                                                      \
            from_type x;                                                                           \
            memcpy(&x, from + i * from_stride, sizeof x);                                          \
            const to_type y = (to_type)(expression);                                               \
            memcpy(to + i * to_stride, &y, sizeof y);                                              \
        }                                                                                          \
    }                                                                                              \
    static void name(const tn_conversion *conversion) {                                            \
        tn_conversion c = *conversion;                                                             \
        for (; c.rows > 0; c.rows--, c.from.at += c.from.pitch, c.to.at += c.to.pitch)             \
            if (c.from.stride == sizeof(from_type) && c.to.stride == sizeof(to_type))              \
                name##_row(c.from.at, sizeof(from_type), c.to.at, sizeof(to_type), c.count);       \
            else                                                                                   \
                name##_row(c.from.at, c.from.stride, c.to.at, c.to.stride, c.count);               \
    }

/* The conversions of a real dtype whose elements are of this C type. */
#define FLOATING(name, type, load, store)                                                          \
    CONVERSION(name##_to_f32, type, float, load)                                                   \
    CONVERSION(name##_to_f64, type, double, load)                                                  \
    CONVERSION(name##_from_f32, float, type, store)                                                \
    CONVERSION(name##_from_f64, double, type, store)
#define WHOLE(name, type, load, store, from_floating)                                              \
    FLOATING(name, type, load, from_floating)                                                      \
    CONVERSION(name##_to_i32, type, uint32_t, load)                                                \
    CONVERSION(name##_to_i64, type, uint64_t, load)                                                \
    CONVERSION(name##_from_i32, int32_t, type, store)                                              \
    CONVERSION(name##_from_i64, int64_t, type, store)

/* Rounds towards 0, to a number that a narrower integer then wraps. C leaves the cast of NaN and of
 * numbers out of range undefined; they give 2^63, as x86 does. */
static inline uint64_t truncated(double x) {
    if (x >= 0x1p63 && x < 0x1p64)
        return (uint64_t)x;
    return x >= -0x1p63 && x < 0x1p63 ? (uint64_t)(int64_t)x : UINT64_C(1) << 63;
}

FLOATING(f32, float, x, x)
FLOATING(f64, double, x, x)
FLOATING(f16, uint16_t, tn_half_to_float(x), tn_half_from_double(x))
FLOATING(bf16, uint16_t, tn_bfloat_to_float(x), tn_bfloat_from_double(x))
WHOLE(flag, uint8_t, x != 0, x != 0, x != 0)
WHOLE(i8, int8_t, x, x, truncated(x)) // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
WHOLE(u8, uint8_t, x, x, truncated(x))
WHOLE(i16, int16_t, x, x, truncated(x))
WHOLE(u16, uint16_t, x, x, truncated(x))
WHOLE(i32, int32_t, x, x, truncated(x))
WHOLE(u32, uint32_t, x, x, truncated(x))
WHOLE(i64, int64_t, x, x, truncated(x))
WHOLE(u64, uint64_t, x, x, truncated(x))

#define TWO(name) [TN_F32] = name##_f32, [TN_F64] = name##_f64
#define FOUR(name) TWO(name), [TN_I32] = name##_i32, [TN_I64] = name##_i64
#define WITH(list, name) .load = {list(name##_to)}, .store = {list(name##_from)}

/* A sum of zeros and ones in floating point is 0 only if every term is, where an integer could
 * wrap. That is how bool is computed. */
const tn_dtype_row tn_dtypes[TN_WIDE + 1] = {
    [TN_F32] = {{kDLFloat, 32, 1}, .part = TN_F32, .compute = TN_F32, WITH(TWO, f32)},
    [TN_F64] = {{kDLFloat, 64, 1}, .part = TN_F64, .compute = TN_F64, WITH(TWO, f64)},
    [TN_C64] = {{kDLComplex, 64, 1}, .part = TN_F32, .compute = TN_C64, WITH(TWO, f32)},
    [TN_C128] = {{kDLComplex, 128, 1}, .part = TN_F64, .compute = TN_C128, WITH(TWO, f64)},
    [TN_I32] = {{kDLInt, 32, 1}, .part = TN_I32, .compute = TN_I32, WITH(FOUR, i32)},
    [TN_I64] = {{kDLInt, 64, 1}, .part = TN_I64, .compute = TN_I64, WITH(FOUR, i64)},
    [TN_BOOL] = {{TN_DLPACK_BOOL, 8, 1}, .part = TN_BOOL, .compute = TN_F32, WITH(FOUR, flag)},
    [TN_I8] = {{kDLInt, 8, 1}, .part = TN_I8, .compute = TN_I32, WITH(FOUR, i8)},
    [TN_U8] = {{kDLUInt, 8, 1}, .part = TN_U8, .compute = TN_I32, WITH(FOUR, u8)},
    [TN_I16] = {{kDLInt, 16, 1}, .part = TN_I16, .compute = TN_I32, WITH(FOUR, i16)},
    [TN_U16] = {{kDLUInt, 16, 1}, .part = TN_U16, .compute = TN_I32, WITH(FOUR, u16)},
    [TN_F16] = {{kDLFloat, 16, 1}, .part = TN_F16, .compute = TN_F32, WITH(TWO, f16)},
    [TN_BF16] = {{kDLBfloat, 16, 1}, .part = TN_BF16, .compute = TN_F32, WITH(TWO, bf16)},
    [TN_U32] = {{kDLUInt, 32, 1}, .part = TN_U32, .compute = TN_I32, WITH(FOUR, u32)},
    [TN_U64] = {{kDLUInt, 64, 1}, .part = TN_U64, .compute = TN_I64, WITH(FOUR, u64)},
    [TN_OPAQUE] = {.part = TN_OPAQUE, .compute = TN_OPAQUE},
    [TN_WIDE] = {{kDLOpaqueHandle, 8 * sizeof(tn_wide), 1}, .part = TN_WIDE, .compute = TN_C128},
};

tn_dtype tn_dtype_of(DLDataType type) {
    tn_dtype dtype = 0;
    while (dtype < TN_OPAQUE && memcmp(&tn_dtypes[dtype].type, &type, sizeof type) != 0)
        dtype++;
    return dtype;
}
