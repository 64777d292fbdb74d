/* The SIMD layer on 16-byte vectors that any compiler can lower, with no fused multiply-add.
 * Every ISA's header defines the same names. */
#ifndef TENON_KERNELS_SIMD_GENERIC_H
#define TENON_KERNELS_SIMD_GENERIC_H

#define VECTOR_BYTES 16
#define REGISTERS 16
#include "kernels/simd/types.h"

/* x*y + z */
INLINE vec vec_fma(vec x, vec y, vec z) {
    return x * y + z;
}

/* The first `count` lanes, 0 < count < LANES; the others are 0, and their memory is not touched. */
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
    quad_store_first(to, x, count * ELEMENT_BYTES);
}

/* A store to an aligned address that may bypass the caches, and the fence that must follow. */
INLINE void vec_stream(char *to, vec x) {
    memcpy(to, &x, sizeof x);
}

INLINE void vec_fence(void) {}

/* Word i of the result is word index[i] of x, for words of 4 bytes. */
INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words){x[index[0]], x[index[1]], x[index[2]], x[index[3]]};
}

INLINE vec vec_join(const quad quads[QUADS]) {
    return quads[0];
}

INLINE void vec_split(vec x, quad quads[QUADS]) {
    quads[0] = x;
}

#endif
