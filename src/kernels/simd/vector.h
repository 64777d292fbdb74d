/* The vector operations that are written once, over an ISA's header. */
#ifndef TENON_KERNELS_SIMD_VECTOR_H
#define TENON_KERNELS_SIMD_VECTOR_H

#include ISA_HEADER

/* The same types at any address, over memory of any type. */
typedef vec loose_vec __attribute__((aligned(1), may_alias));
typedef lane128 loose_lane128 __attribute__((aligned(1), may_alias));
typedef real loose_real __attribute__((aligned(1), may_alias));
typedef double loose_double __attribute__((aligned(1), may_alias));
typedef float loose_float __attribute__((aligned(1), may_alias));
typedef double lane128_doubles __attribute__((vector_size(16)));
typedef float lane128_floats __attribute__((vector_size(16)));

/* Has a pointer in one register from here on. A compiler would keep its terms apart, and add them
 * up anew for each address that is derived from it. */
#define SETTLE(pointer) __asm__("" : "+r"(pointer))

#define SAME(i) x
#define ALTERNATE(i) ((i) % 2 ? odd : even)
#define PARTNER(i) ((i) ^ 1)
#define EVEN(i) ((i) & ~1)
#define ODD(i) ((i) | 1)
/* Lanes of the low or high half of each 128-bit lane, from x and y in turn. */
#define ZIP(i, half)                                                                               \
    (((i) / PARTS % 2 * REALS + (i) / REALS_IN_128 * REALS_IN_128 + (half)*REALS_IN_128 / 2 +      \
      (i) % REALS_IN_128 / (2 * PARTS) * PARTS + (i) % PARTS) %                                    \
     (2 * REALS))
#define ZIP_LOW(i) ZIP(i, 0)
#define ZIP_HIGH(i) ZIP(i, 1)

#if INTEGER
INLINE vec vec_fma(vec x, vec y, vec z) {
    return x * y + z;
}
#endif

INLINE vec vec_load(const char *from) {
    return *(const loose_vec *)from;
}

#if VECTOR_BYTES == 32 || (VECTOR_BYTES == 64 && defined(__AVX512F__))
#define IN_VECTOR_REGISTER(x) "+v"(x)
#else
#define IN_VECTOR_REGISTER(x)
#endif

/* GCC would repeat a load for each use, or merge it with a mask, which streams far more slowly. */
INLINE vec vec_hold(vec x) {
    __asm__("" : IN_VECTOR_REGISTER(x));
    return x;
}

/* Has x computed here. A compiler would put that off, or do it in another order. */
INLINE vec vec_settle(vec x) {
    __asm__ volatile("" : IN_VECTOR_REGISTER(x));
    return x;
}

/* A volatile load of a long vector would need its address added up beforehand. */
INLINE vec vec_load_once(const char *from) {
    if (VECTOR_BYTES > 16)
        return vec_hold(vec_load(from));
    return *(const volatile loose_vec *)from;
}

/* The first `count` lanes, or all for 0. */
INLINE vec vec_load_some(const char *from, int count) {
    return count ? vec_load_first(from, count) : vec_load(from);
}

INLINE void vec_store(char *to, vec x) {
    *(loose_vec *)to = x;
}

INLINE vec vec_splat(real x) {
    return (vec){EACH_REAL(SAME)};
}

INLINE vec vec_alternate(real even, real odd) {
    return (vec){EACH_REAL(ALTERNATE)};
}

/* One element, with zeros after it. */
INLINE lane128 lane128_load_element(const char *from) {
    const loose_real *parts = (const loose_real *)from;
    return (lane128){parts[0], PARTS == 2 ? parts[PARTS - 1] : 0};
}

INLINE void vec_store_element(char *to, vec x) {
    lane128 lanes128[LANES128];
    vec_split(x, lanes128);
    memcpy(to, &lanes128[0], ELEMENT_BYTES);
}

/* For complex lanes: the parts exchanged, the real part twice, the imaginary part twice. */
INLINE vec vec_swap_parts(vec x) {
    return SHUFFLE(x, x, PARTNER);
}

INLINE vec vec_real_parts(vec x) {
    return SHUFFLE(x, x, EVEN);
}

INLINE vec vec_imaginary_parts(vec x) {
    return SHUFFLE(x, x, ODD);
}

/* The first `count` lanes of x, and the others of y. The mask is no comparison of vectors, on which
 * GCC 12 can crash. */
INLINE vec vec_splice(vec x, vec y, int count) {
    static const int64_t ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const vec_bits first =
        (vec_bits)vec_load((const char *)&ones_then_zeros[8] - (ptrdiff_t)count * ELEMENT_BYTES);
    return (vec)(((vec_bits)x & first) | ((vec_bits)y & ~first));
}

/* Sums the lanes in a fixed order. The result is the first element of the 128-bit lane. */
INLINE lane128 vec_sum(vec x) {
    lane128 lanes128[LANES128];
    vec_split(x, lanes128);
    UNROLL for (int half = LANES128 / 2; half > 0; half /= 2) {
        UNROLL for (int q = 0; q < half; q++) lanes128[q] += lanes128[q + half];
    }
    lane128 sum = lanes128[0];
    if (ELEMENTS_IN_128 > 1)
        sum += (lane128)(lane128_doubles){((lane128_doubles)sum)[1], ((lane128_doubles)sum)[1]};
    if (ELEMENTS_IN_128 > 2)
        sum[0] += sum[1];
    return sum;
}

/* Pieces of `piece` bytes, 4, 8 or 16, each at the offset of its first lane. */
INLINE vec vec_gather(const char *from, const int64_t lanes[LANES], int piece) {
    const int piece_lanes = piece / ELEMENT_BYTES;
    lane128 lanes128[LANES128];
    UNROLL for (int q = 0; q < LANES128; q++) {
        const int lane = q * ELEMENTS_IN_128;
        const char *first = from + lanes[lane];
        if (piece == 16)
            lanes128[q] = *(const loose_lane128 *)first;
        else if (piece == 8)
            lanes128[q] = (lane128)(lane128_doubles){
                *(const loose_double *)first,
                *(const loose_double *)(from + lanes[lane + piece_lanes])};
        else
            lanes128[q] = (lane128)(lane128_floats){*(const loose_float *)first,
                                                    *(const loose_float *)(from + lanes[lane + 1]),
                                                    *(const loose_float *)(from + lanes[lane + 2]),
                                                    *(const loose_float *)(from + lanes[lane + 3])};
    }
    return vec_join(lanes128);
}

/* One element in every lane. */
INLINE vec vec_repeat(const char *from) {
    typedef uint64_t vec_longs __attribute__((vector_size(VECTOR_BYTES)));
    typedef uint64_t loose_long __attribute__((aligned(1), may_alias));
    if (PARTS == 1)
        return vec_splat(*(const loose_real *)from);
    if (ELEMENT_BYTES == 8)
        return (vec)((vec_longs){0} + *(const loose_long *)from);
#if VECTOR_BYTES > 16
    return vec_repeat_lane128(from);
#else
    return vec_load(from);
#endif
}

/* Writes the last piece first: of lanes that share an offset, the earliest stays. */
INLINE void vec_scatter(char *to, vec x, const int64_t lanes[LANES], int piece) {
    const int piece_lanes = piece / ELEMENT_BYTES;
    lane128 lanes128[LANES128];
    vec_split(x, lanes128);
    UNROLL for (int q = LANES128 - 1; q >= 0; q--) {
        UNROLL for (int i = 16 / piece - 1; i >= 0; i--) {
            char *at = to + lanes[q * ELEMENTS_IN_128 + i * piece_lanes];
            if (piece == 16)
                *(loose_lane128 *)at = lanes128[q];
            else if (piece == 8)
                *(loose_double *)at = ((lane128_doubles)lanes128[q])[i];
            else
                *(loose_float *)at = ((lane128_floats)lanes128[q])[i];
        }
    }
}

/* Transposes each square of 128-bit lanes. */
INLINE void vec_transpose_lanes128(vec rows[ELEMENTS_IN_128]) {
    UNROLL for (int pass = 1; pass < ELEMENTS_IN_128; pass *= 2) {
        vec zipped[ELEMENTS_IN_128 + 1];
        UNROLL for (int r = 0; r < ELEMENTS_IN_128; r += 2) {
            const vec x = rows[r / 2], y = rows[r / 2 + ELEMENTS_IN_128 / 2];
            zipped[r] = SHUFFLE(x, y, ZIP_LOW);
            zipped[r + 1] = SHUFFLE(x, y, ZIP_HIGH);
        }
        UNROLL for (int r = 0; r < ELEMENTS_IN_128; r++) rows[r] = zipped[r];
    }
}

/* rows[r] gets, in each lane, the r-th element after that lane's offset. The loads place the
 * 128-bit lanes, so that every shuffle stays inside one. */
INLINE void vec_gather_rows(const char *from, const int64_t lanes[LANES],
                            vec rows[ELEMENTS_IN_128]) {
    UNROLL for (int r = 0; r < ELEMENTS_IN_128; r++) rows[r] = vec_gather(from, lanes + r, 16);
    vec_transpose_lanes128(rows);
}

#endif
