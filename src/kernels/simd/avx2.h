/* The SIMD layer on AVX2, FMA and F16C. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_AVX2_H
#define TENON_KERNELS_SIMD_AVX2_H

#define VECTOR_BYTES 32
#define REGISTERS 16
#include "kernels/simd/types.h"

#include <immintrin.h>

#if !INTEGER
#define HAS_EXTREMES
#define ALTERNATES_SIGNS
#define vec_fma(...) ((vec)OF_REALS(_mm256_fmadd)(__VA_ARGS__))
#define vec_fma_alternating(...) ((vec)OF_REALS(_mm256_fmaddsub)(__VA_ARGS__))
#define vec_max(...) ((vec)OF_REALS(_mm256_max)(__VA_ARGS__))
#define vec_min(...) ((vec)OF_REALS(_mm256_min)(__VA_ARGS__))
#elif REAL_BYTES == 4
INLINE vec vec_dot(vec x, vec y, vec z) {
    return (vec)_mm256_madd_epi16((__m256i)x, (__m256i)y) + z;
}
#else
#define SPLITS_PRODUCTS 1
INLINE vec vec_multiply_low(vec x, vec y) {
    return (vec)_mm256_mul_epu32((__m256i)x, (__m256i)y);
}

INLINE vec vec_swap_words(vec x) {
    return (vec)_mm256_shuffle_epi32((__m256i)x, _MM_SHUFFLE(2, 3, 0, 1));
}
#endif

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words)_mm256_permutevar8x32_ps((__m256)x, (__m256i)index);
}

INLINE vec vec_join(const lane128 lanes128[LANES128]) {
    return (vec)_mm256_insertf128_ps(_mm256_castps128_ps256((__m128)lanes128[0]),
                                     (__m128)lanes128[1], 1);
}

INLINE vec vec_repeat_lane128(const char *from) {
    return (vec)_mm256_broadcast_ps((const __m128 *)from);
}

INLINE void vec_split(vec x, lane128 lanes128[LANES128]) {
    lanes128[0] = (lane128)_mm256_castps256_ps128((__m256)x);
    lanes128[1] = (lane128)_mm256_extractf128_ps((__m256)x, 1);
}

INLINE vec vec_load_first(const char *from, int count) {
    static const int32_t ramp[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const int words = count * (ELEMENT_BYTES / 4);
    const __m256i mask = _mm256_loadu_si256((const __m256i *)(ramp + 8 - words));
    return (vec)_mm256_maskload_ps((const float *)from, mask);
}

/* In pieces, because a masked store takes some 20 cycles on AMD's cores. */
INLINE void vec_store_first(char *to, vec x, int count) {
    const int bytes = count * ELEMENT_BYTES;
    lane128 lanes128[LANES128];
    vec_split(x, lanes128);
    if (bytes & 16) {
        memcpy(to, &lanes128[0], 16);
        lane128_store_first(to + 16, lanes128[1], bytes & 15);
    } else {
        lane128_store_first(to, lanes128[0], bytes);
    }
}

INLINE void vec_store_nontemporal(char *to, vec x) {
    _mm256_stream_ps((float *)to, (__m256)x);
}

INLINE void vec_fence(void) {
    _mm_sfence();
}

INLINE vec_words vec_extend(packet x, int bytes, bool is_signed) {
    const __m128i y = (__m128i)x;
    if (bytes == 1)
        return (vec_words)(is_signed ? _mm256_cvtepi8_epi32(y) : _mm256_cvtepu8_epi32(y));
    return (vec_words)(is_signed ? _mm256_cvtepi16_epi32(y) : _mm256_cvtepu16_epi32(y));
}

/* Each half of the vector gathers its elements first. */
INLINE packet vec_truncate(vec_words x, int bytes) {
    const int64_t picks = bytes == 1 ? 0x0c080400 : 0x0d0c090805040100;
    const __m256i y = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi64x(picks));
    const __m128i low = _mm256_castsi256_si128(y), high = _mm256_extracti128_si256(y, 1);
    return (packet)(bytes == 1 ? _mm_unpacklo_epi32(low, high) : _mm_unpacklo_epi64(low, high));
}

INLINE vec_words vec_from_halves(packet x) {
    return (vec_words)_mm256_cvtph_ps((__m128i)x);
}

INLINE packet vec_to_halves(vec_words x) {
    return (packet)_mm256_cvtps_ph((__m256)x, _MM_FROUND_TO_NEAREST_INT);
}

INLINE void packet_store_nontemporal(char *to, packet x) {
    _mm_stream_si128((__m128i *)to, (__m128i)x);
}

#endif
