/* The floating-point dtypes of 16 bits, as those bits. After the sign, IEEE float16 has 5 of
 * exponent and 10 of fraction. bfloat16 has 8 and 7, and so is the upper half of a float32. */
#ifndef TENON_BASE_HALF_H
#define TENON_BASE_HALF_H

#include <stdint.h>
#include <string.h>

/* Exact. It has no branch, so loops over it vectorize. */
static inline float tn_half_to_float(uint16_t half) {
    const int32_t magnitude = half & 0x7fff;
    const float tiny = (float)magnitude * 0x1p-24F; /* right for 0 and the subnormals */
    uint32_t tiny_bits;
    memcpy(&tiny_bits, &tiny, sizeof tiny_bits);
    const uint32_t is_tiny = -(uint32_t)(magnitude < 0x400);
    const uint32_t not_finite = -(uint32_t)(magnitude >= 0x7c00);
    const uint32_t rebiased = ((uint32_t)magnitude << 13) + ((127 - 15) << 23);
    const uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (tiny_bits & is_tiny) |
                          (rebiased & ~is_tiny) | (0x7f800000 & not_finite);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float tn_bfloat_to_float(uint16_t half) {
    const uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Rounds to the nearest number with so many bits of fraction, and a tie to even. */
static inline uint16_t tn_round_to_16_bits(double value, int fraction_bits) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = bits >> 48 & 0x8000, fraction = bits & ((UINT64_C(1) << 52) - 1);
    const uint64_t infinity = 0x8000 - (1U << fraction_bits), quiet = 1U << (fraction_bits - 1);
    const int bias = (1 << (14 - fraction_bits)) - 1, exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent > bias)
        return (uint16_t)(sign | infinity | (value != value ? quiet : 0));
    if (exponent < -bias - fraction_bits)
        return (uint16_t)sign;
    /* A subnormal drops more bits. The leading 1, and a carry, add to the exponent's field. */
    const int above_least = exponent + bias - 1, field = above_least < 0 ? 0 : above_least;
    const int dropped = 52 - fraction_bits + field - above_least;
    const uint64_t digits = fraction | UINT64_C(1) << 52;
    const uint64_t below_tie = (UINT64_C(1) << (dropped - 1)) - 1;
    const uint64_t rounded = (digits + below_tie + (digits >> dropped & 1)) >> dropped;
    return (uint16_t)(sign | (((uint64_t)field << fraction_bits) + rounded));
}

static inline uint16_t tn_half_from_double(double value) {
    return tn_round_to_16_bits(value, 10);
}

static inline uint16_t tn_bfloat_from_double(double value) {
    return tn_round_to_16_bits(value, 7);
}

#endif
