/* The part of the SIMD layer that ISAs with 16-byte vectors share. generic.h says what each
 * function does. */
#ifndef TENON_KERNELS_SIMD_LANE128_H
#define TENON_KERNELS_SIMD_LANE128_H

#define VECTOR_BYTES 16
#include "kernels/simd/types.h"

INLINE vec vec_load_first(const char *from, int count) {
    vec x = {0};
    UNROLL for (int i = 0; i < REALS - PARTS; i++) {
        real part = 0;
        if (i < count * PARTS)
            memcpy(&part, from + i * sizeof part, sizeof part);
        x[i] = part;
    }
    return x;
}

INLINE void vec_store_first(char *to, vec x, int count) {
    lane128_store_first(to, x, count * ELEMENT_BYTES);
}

INLINE void vec_store_nontemporal(char *to, vec x) {
    memcpy(to, &x, sizeof x);
}

INLINE void vec_fence(void) {}

INLINE vec vec_join(const lane128 lanes128[LANES128]) {
    return lanes128[0];
}

INLINE void vec_split(vec x, lane128 lanes128[LANES128]) {
    lanes128[0] = x;
}

#endif
