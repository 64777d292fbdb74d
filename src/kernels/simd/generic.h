/* The SIMD layer on 16-byte vectors that any compiler can lower, with no fused multiply-add.
 *
 * Every ISA's header sets VECTOR_BYTES and REGISTERS, and defines these:
 *
 *   vec_fma          x*y + z
 *   vec_permute      word i of the result is word index[i] of x, for words of 4 bytes
 *   vec_load_first   the first `count` lanes, 0 < count < LANES; the others are 0, and their memory
 *                    is not touched
 *   vec_store_first  the same for a store
 *   vec_store_bypassing
 *                    a store to an aligned address that may bypass the caches
 *   vec_fence        what must follow such stores
 *   vec_join         a vector from its quads
 *   vec_split        the reverse
 */
#ifndef TENON_KERNELS_SIMD_GENERIC_H
#define TENON_KERNELS_SIMD_GENERIC_H

#define REGISTERS 16
#include "kernels/simd/narrow.h"

INLINE vec vec_fma(vec x, vec y, vec z) {
    return x * y + z;
}

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words){x[index[0]], x[index[1]], x[index[2]], x[index[3]]};
}

#endif
