/* alpha and beta, as the kernels take them. */
#ifndef TENON_BASE_SCALAR_H
#define TENON_BASE_SCALAR_H

#include <stdbool.h>
#include <stdint.h>

/* Integer arithmetic goes by `whole`, which is `re` modulo 2^64 and stays exact in a product. */
typedef struct tn_scalar {
    double re, im;
    uint64_t whole;
} tn_scalar;

#define TN_ZERO ((tn_scalar){0, 0, 0})
#define TN_ONE ((tn_scalar){1, 0, 1})

static inline bool tn_is_zero(tn_scalar x) {
    return x.re == 0 && x.im == 0;
}

static inline bool tn_is_one(tn_scalar x) {
    return x.re == 1 && x.im == 0;
}

static inline tn_scalar tn_scalar_times(tn_scalar x, int64_t count) {
    return (tn_scalar){x.re * (double)count, x.im * (double)count, x.whole * (uint64_t)count};
}

/* A real factor is not multiplied as a complex one, which would turn Inf into NaN. */
static inline tn_scalar tn_scalar_product(tn_scalar x, tn_scalar y) {
    const double of_x = x.im ? x.im * y.re : 0, of_y = y.im ? y.im * x.re : 0;
    return (tn_scalar){x.re * y.re - (x.im && y.im ? x.im * y.im : 0), of_x + of_y,
                       x.whole * y.whole};
}

#endif
