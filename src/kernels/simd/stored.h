/* Vectors in memory of the dtype that a table is for. The build sets NARROW to that dtype unless it
 * is the compute type. A `count` of lanes is 0 for all. */
#ifndef TENON_KERNELS_SIMD_STORED_H
#define TENON_KERNELS_SIMD_STORED_H

#include "base/dtype.h"
#include "kernels/simd/vector.h"

#include <stddef.h>

#ifndef NARROW

enum { STORED_BYTES = ELEMENT_BYTES, STORED_VECTOR_BYTES = VECTOR_BYTES };

INLINE vec stored_load(const char *from, int count) {
    return vec_load_some(from, count);
}

INLINE vec stored_repeat(const char *from) {
    return vec_repeat(from);
}

INLINE void stored_store(char *to, vec x, int count) {
    if (count)
        vec_store_first(to, x, count);
    else
        vec_store(to, x);
}

INLINE void stored_store_nontemporal(char *to, vec x) {
    vec_store_nontemporal(to, x);
}

#else

#define STORED_AS(dtype) (1 << NARROW >> (dtype)&1)

enum {
    STORED_BYTES = STORED_AS(TN_I8) || STORED_AS(TN_U8) ? 1 : 2,
    STORED_VECTOR_BYTES = STORED_BYTES * LANES
};

INLINE vec widen(packet x) {
    if (STORED_AS(TN_F16))
        return (vec)vec_from_halves(x);
    const vec_words y = vec_extend(x, STORED_BYTES, STORED_AS(TN_I8) || STORED_AS(TN_I16));
    return STORED_AS(TN_BF16) ? (vec)((vec_unsigned_words)y << 16) : (vec)y;
}

/* The upper half of each word is the nearest bfloat16, and for a tie the even one. */
INLINE vec_unsigned_words rounded_bits(vec x) {
    const vec_unsigned_words bits = (vec_unsigned_words)x;
    return bits + 0x7fff + (bits >> 16 & 1);
}

/* A NaN's fraction could carry into its sign, or vanish. */
INLINE vec_words round_to_bfloats(vec x) {
    const vec same = x;
    return (vec_words)((rounded_bits(x) | (vec_unsigned_words)(x != same)) >> 16);
}

INLINE packet narrow(vec x) {
    if (STORED_AS(TN_F16))
        return vec_to_halves((vec_words)x);
    return vec_truncate(STORED_AS(TN_BF16) ? round_to_bfloats(x) : (vec_words)x, STORED_BYTES);
}

#ifndef MASKS_PACKETS
/* Under 8 bytes, the first in the low bits. */
INLINE uint64_t load_few_bytes(const char *from, int bytes) {
    uint64_t x = 0;
    UNROLL for (int size = STORED_BYTES; size < 8; size *= 2) {
        uint32_t piece = 0;
        if (bytes & size) {
            memcpy(&piece, from + (bytes & -2 * size), (size_t)size);
            x = x << 8 * size | piece;
        }
    }
    return x;
}

INLINE void store_few_bytes(char *to, uint64_t x, int bytes) {
    UNROLL for (int size = 4; size >= STORED_BYTES; size /= 2) {
        if (bytes & size) {
            memcpy(to + (bytes & -2 * size), &x, (size_t)size);
            x >>= 8 * size;
        }
    }
}

INLINE packet packet_load_first(const char *from, int bytes) {
    if (STORED_VECTOR_BYTES <= 8 || bytes < 8)
        return (packet){load_few_bytes(from, bytes), 0};
    uint64_t first;
    memcpy(&first, from, 8);
    return (packet){first, load_few_bytes(from + 8, bytes - 8)};
}

INLINE void packet_store_first(char *to, packet x, int bytes) {
    const uint64_t first = x[0];
    if (STORED_VECTOR_BYTES <= 8 || bytes < 8) {
        store_few_bytes(to, first, bytes);
    } else {
        memcpy(to, &first, 8);
        store_few_bytes(to + 8, x[1], bytes - 8);
    }
}
#endif

INLINE vec stored_load(const char *from, int count) {
    typedef packet loose_packet __attribute__((aligned(1), may_alias));
    typedef uint64_t loose_long __attribute__((aligned(1), may_alias));
    const loose_long *longs = (const loose_long *)from;
    if (count)
        return widen(packet_load_first(from, count * STORED_BYTES));
    if (STORED_VECTOR_BYTES == sizeof(packet))
        return widen(*(const loose_packet *)from);
    return widen((packet){longs[0], STORED_VECTOR_BYTES > 8 ? longs[1] : 0});
}

INLINE vec stored_repeat(const char *from) {
    return vec_splat(stored_load(from, 1)[0]);
}

INLINE void stored_store(char *to, vec x, int count) {
    const packet y = narrow(x);
    if (count)
        packet_store_first(to, y, count * STORED_BYTES);
    else
        memcpy(to, &y, STORED_VECTOR_BYTES);
}

/* Not for single bytes. */
INLINE void stored_store_nontemporal(char *to, vec x) {
    packet_store_nontemporal(to, narrow(x));
}

#endif

/* Two vectors that follow each other, for arithmetic that keeps to its lanes. Those of bfloat16 are
 * the even and the odd elements, which takes no shuffle. */
INLINE void stored_load_two(const char *from, vec x[2]) {
#ifdef NARROW
    if (STORED_AS(TN_BF16)) {
        const vec_unsigned_words both = (vec_unsigned_words)vec_load(from);
        x[0] = (vec)(both << 16);
        x[1] = (vec)(both & 0xffff0000);
        return;
    }
#endif
    UNROLL for (int i = 0; i < 2; i++) x[i] =
        stored_load(from + (ptrdiff_t)i * STORED_VECTOR_BYTES, 0);
}

/* A NaN among bfloat16 must have the 16 low bits clear, as it does if it was made from such. */
INLINE void stored_store_two(char *to, const vec x[2], bool nontemporal) {
#ifdef NARROW
    if (STORED_AS(TN_BF16)) {
        const vec both = (vec)(rounded_bits(x[0]) >> 16 | (rounded_bits(x[1]) & 0xffff0000));
        if (nontemporal)
            vec_store_nontemporal(to, both);
        else
            vec_store(to, both);
        return;
    }
#endif
    UNROLL for (int i = 0; i < 2; i++, to += STORED_VECTOR_BYTES) {
        if (nontemporal)
            stored_store_nontemporal(to, x[i]);
        else
            stored_store(to, x[i], 0);
    }
}

#endif
