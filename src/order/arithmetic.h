/* Logarithms, powers and random numbers that are the same on every machine, as libm's are not. */
#ifndef TENON_ORDER_ARITHMETIC_H
#define TENON_ORDER_ARITHMETIC_H

#include <stdint.h>
#include <string.h>

/* A base-2 logarithm in fixed point, which adds up exactly in any order. */
typedef int32_t tn_log;
enum { TN_LOG_BITS = 12, TN_LOG_ONE = 1 << TN_LOG_BITS };

/* For x >= 1. Each squaring yields one more bit. */
static inline tn_log tn_log_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    tn_log log = (tn_log)(bits >> 52) - 1023;
    bits = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1023) << 52;
    memcpy(&x, &bits, sizeof x);
    for (int bit = 0; bit < TN_LOG_BITS; bit++) {
        x *= x;
        log = 2 * log + (x >= 2);
        x *= x >= 2 ? 0.5 : 1;
    }
    return log;
}

/* For a log of 0 or more; right to 0.02%. It stops growing at 2^600. */
static inline double tn_power_of(tn_log log) {
    const int whole = log >> TN_LOG_BITS;
    const double part = (log & (TN_LOG_ONE - 1)) * (1.0 / TN_LOG_ONE);
    const uint64_t bits = (uint64_t)(1023 + (whole < 600 ? whole : 600)) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + part * (0.6956 + part * (0.2262 + part * 0.0782)));
}

/* The next 64 bits of a sequence, whose state may start as any number. */
static inline uint64_t tn_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return bits ^ bits >> 32;
}

/* From 0 to below 1. */
static inline double tn_random_share(uint64_t *state) {
    return (double)(tn_random(state) >> 11) * 0x1p-53;
}

#endif
