/* The SIMD layer on AVX-512. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_AVX512_H
#define TENON_KERNELS_SIMD_AVX512_H

#define VECTOR_BYTES 64
#define REGISTERS 32
#include "kernels/simd/types.h"

#include <immintrin.h>

#if !INTEGER
#define HAS_EXTREMES
#define ALTERNATES_SIGNS
#define vec_fma(...) ((vec)OF_REALS(_mm512_fmadd)(__VA_ARGS__))
#define vec_fma_alternating(...) ((vec)OF_REALS(_mm512_fmaddsub)(__VA_ARGS__))
#define vec_max(...) ((vec)OF_REALS(_mm512_max)(__VA_ARGS__))
#define vec_min(...) ((vec)OF_REALS(_mm512_min)(__VA_ARGS__))
#endif

#ifdef DOTS
INLINE vec vec_dot(vec x, vec y, vec z) {
#if INTEGER
    return (vec)_mm512_dpwssd_epi32((__m512i)z, (__m512i)x, (__m512i)y);
#elif EXPANDED
    const vec_unsigned_words a = (vec_unsigned_words)x, b = (vec_unsigned_words)y;
    z = vec_fma((vec)(a & 0xffff0000), (vec)(b & 0xffff0000), z);
    return vec_fma((vec)(a << 16), (vec)(b << 16), z);
#else
    return _mm512_dpbf16_ps(z, (__m512bh)x, (__m512bh)y);
#endif
}

/* Vectors of 16-bit halves. A load takes fewer than all of them, and clears the rest. */
typedef uint16_t vec_halves __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec_halves halves_load_some(const char *from, int64_t count) {
    return (vec_halves)_mm512_maskz_loadu_epi16((1U << count) - 1, from);
}

INLINE vec_halves halves_max(vec_halves x, vec_halves y) {
    return (vec_halves)_mm512_max_epu16((__m512i)x, (__m512i)y);
}

INLINE bool halves_exceed(vec_halves x, uint16_t most) {
    return _mm512_cmpgt_epu16_mask((__m512i)x, _mm512_set1_epi16((short)most));
}

INLINE bool rounds_to_nearest(void) {
    return _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST;
}
#endif

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words)_mm512_permutexvar_ps((__m512i)index, (__m512)x);
}

INLINE vec vec_join(const lane128 lanes128[LANES128]) {
    __m512 x = _mm512_castps128_ps512((__m128)lanes128[0]);
    x = _mm512_insertf32x4(x, (__m128)lanes128[1], 1);
    x = _mm512_insertf32x4(x, (__m128)lanes128[2], 2);
    return (vec)_mm512_insertf32x4(x, (__m128)lanes128[3], 3);
}

INLINE vec vec_repeat_lane128(const char *from) {
    return (vec)_mm512_broadcast_f32x4(_mm_loadu_ps((const float *)from));
}

INLINE void vec_split(vec x, lane128 lanes128[LANES128]) {
    lanes128[0] = (lane128)_mm512_castps512_ps128((__m512)x);
    lanes128[1] = (lane128)_mm512_extractf32x4_ps((__m512)x, 1);
    lanes128[2] = (lane128)_mm512_extractf32x4_ps((__m512)x, 2);
    lanes128[3] = (lane128)_mm512_extractf32x4_ps((__m512)x, 3);
}

INLINE __mmask16 first_words(int count) {
    return (__mmask16)((1U << (count * (ELEMENT_BYTES / 4))) - 1);
}

INLINE vec vec_load_first(const char *from, int count) {
    return (vec)_mm512_maskz_loadu_ps(first_words(count), from);
}

INLINE void vec_store_first(char *to, vec x, int count) {
    _mm512_mask_storeu_ps(to, first_words(count), (__m512)x);
}

INLINE void vec_store_nontemporal(char *to, vec x) {
    _mm512_stream_ps((float *)to, (__m512)x);
}

INLINE void vec_fence(void) {
    _mm_sfence();
}

#ifdef NARROW
INLINE vec_words vec_extend(packet x, int bytes, bool is_signed) {
    const __m256i y = (__m256i)x;
    const __m128i low = _mm256_castsi256_si128(y);
    if (bytes == 1)
        return (vec_words)(is_signed ? _mm512_cvtepi8_epi32(low) : _mm512_cvtepu8_epi32(low));
    return (vec_words)(is_signed ? _mm512_cvtepi16_epi32(y) : _mm512_cvtepu16_epi32(y));
}

INLINE packet vec_truncate(vec_words x, int bytes) {
    return (packet)(bytes == 1 ? _mm256_zextsi128_si256(_mm512_cvtepi32_epi8((__m512i)x))
                               : _mm512_cvtepi32_epi16((__m512i)x));
}

INLINE vec_words vec_from_halves(packet x) {
    return (vec_words)_mm512_cvtph_ps((__m256i)x);
}

INLINE packet vec_to_halves(vec_words x) {
    return (packet)_mm512_cvtps_ph((__m512)x, _MM_FROUND_TO_NEAREST_INT);
}

INLINE void packet_store_nontemporal(char *to, packet x) {
    _mm256_stream_si256((__m256i *)to, (__m256i)x);
}

#define MASKS_PACKETS 1
INLINE packet packet_load_first(const char *from, int bytes) {
    return (packet)_mm256_maskz_loadu_epi8((1U << bytes) - 1, from);
}

INLINE void packet_store_first(char *to, packet x, int bytes) {
    _mm256_mask_storeu_epi8(to, (1U << bytes) - 1, (__m256i)x);
}
#endif

#endif
