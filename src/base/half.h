/* IEEE float16, as its 16 bits: a sign, 5 of exponent with a bias of 15, and 10 of fraction. */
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

/* Rounds to the nearest, and a tie to even. */
static inline uint16_t tn_half_from_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = bits >> 48 & 0x8000, fraction = bits & ((UINT64_C(1) << 52) - 1);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent > 15)
        return (uint16_t)(sign | (value != value ? 0x7e00 : 0x7c00));
    if (exponent < -25)
        return (uint16_t)sign;
    /* A subnormal drops more bits. The leading 1, and a carry, add to the exponent's field. */
    const int field = exponent < -14 ? 0 : exponent + 14, dropped = 42 + field - (exponent + 14);
    const uint64_t digits = fraction | UINT64_C(1) << 52;
    const uint64_t below_tie = (UINT64_C(1) << (dropped - 1)) - 1;
    const uint64_t rounded = (digits + below_tie + (digits >> dropped & 1)) >> dropped;
    return (uint16_t)(sign | (((uint64_t)field << 10) + rounded));
}

#endif
