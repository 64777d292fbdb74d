/* Adding in the table's SEMIRING. In any but the ordinary one, multiplying is x + y.
 *
 * Maxima and minima skip a term that is NaN, and raise the invalid exception. The schedule then
 * mends the result; see src/visits/semirings.h. */

#define ZERO ((real)(SEMIRING == TENON_MIN_PLUS ? INFINITY : SEMIRING ? -INFINITY : 0))

#if IN_SEMIRING
INLINE vec select_lanes(vec_bits mask, vec x, vec y) {
    return (vec)(((vec_bits)x & mask) | ((vec_bits)y & ~mask));
}

#ifndef HAS_EXTREMES
INLINE vec vec_max(vec x, vec y) {
    return select_lanes(x > y, x, y);
}

INLINE vec vec_min(vec x, vec y) {
    return select_lanes(x < y, x, y);
}
#endif

#include "kernels/micro/logarithms.inc"

INLINE vec add(vec term, vec sum) {
    return SEMIRING == TENON_LOG        ? add_logarithms(term, sum)
           : SEMIRING == TENON_MAX_PLUS ? vec_max(term, sum)
                                        : vec_min(term, sum);
}

INLINE lane128 add_lanes(vec x) {
    real sum = x[0];
    for (int i = 1; i < LANES; i++)
        sum = (SEMIRING == TENON_MAX_PLUS ? x[i] > sum : x[i] < sum) ? x[i] : sum;
    return (lane128){sum};
}
#else
INLINE vec add(vec term, vec sum) {
    return sum + term;
}

INLINE lane128 add_lanes(vec x) {
    return vec_sum(x);
}
#endif
