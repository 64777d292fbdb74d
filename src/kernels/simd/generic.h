/* The SIMD layer on 16-byte vectors that any compiler can lower, with no fused multiply-add.
 *
 * Every ISA's header sets VECTOR_BYTES and REGISTERS, and defines these:
 *
 *   vec_fma          x*y + z, in floating point
 *   vec_permute      word i of the result is word index[i] of x, for words of 4 bytes
 *   vec_load_first   the first `count` lanes, 0 < count < LANES; the others are 0, and their memory
 *                    is not touched
 *   vec_store_first  the same for a store
 *   vec_store_nontemporal
 *                    a store to an aligned address that may bypass the caches
 *   vec_fence        what must follow such stores
 *   vec_join         a vector from its 128-bit lanes
 *   vec_split        the reverse
 *
 * One that has tables for narrow dtypes defines these too. A `packet` is 16 or 32 bytes, which
 * begin with an element of 1 or 2 bytes for each word of a vector.
 *
 *   vec_extend       each element of a packet as a word, with its sign or with zeros
 *   vec_truncate     the reverse
 *   vec_from_halves  the bits of each float16 as a float32
 *   vec_to_halves    the reverse, to the nearest
 *   packet_store_nontemporal
 *                    as vec_store_nontemporal, for a packet of 2-byte elements
 *
 * It may define ALTERNATES_SIGNS, with vec_fma_alternating: x*y - z in the even reals, and x*y + z
 * in the odd ones.
 *
 * It may define HAS_EXTREMES, with vec_max and vec_min. Where either is NaN, they give the second
 * vector's lane, and raise the invalid exception.
 *
 * It may define MASKS_PACKETS, with its own packet_load_first and packet_store_first.
 *
 * One that has tables of dot products defines vec_dot: z plus the two products of the halves of
 * each word of x and y, which are int16 or bfloat16. For the latter it also does that by
 * multiply-adds if EXPANDED, and has the functions on vec_halves that avx512.h has.
 *
 * For integers, one may define SPLITS_PRODUCTS, with the functions that avx2.h has for it.
 * With MULTIPLIES_SLOWLY, large tiles would gain nothing, and are left out.
 */
#ifndef TENON_KERNELS_SIMD_GENERIC_H
#define TENON_KERNELS_SIMD_GENERIC_H

#define REGISTERS 16
#define MULTIPLIES_SLOWLY INTEGER
#include "kernels/simd/lane128.h"

#if !INTEGER
INLINE vec vec_fma(vec x, vec y, vec z) {
    return x * y + z;
}
#endif

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words){x[index[0]], x[index[1]], x[index[2]], x[index[3]]};
}

#endif
