/* The SIMD layer on AVX-512. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_AVX512_H
#define TENON_KERNELS_SIMD_AVX512_H

#define VECTOR_BYTES 64
#define REGISTERS 32
#include "kernels/simd/types.h"

#include <immintrin.h>

INLINE vec vec_fma(vec x, vec y, vec z) {
#if REAL_BYTES == 4
    return _mm512_fmadd_ps(x, y, z);
#else
    return _mm512_fmadd_pd(x, y, z);
#endif
}

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words)_mm512_permutexvar_ps((__m512i)index, (__m512)x);
}

INLINE vec vec_join(const quad quads[QUADS]) {
    __m512 x = _mm512_castps128_ps512((__m128)quads[0]);
    x = _mm512_insertf32x4(x, (__m128)quads[1], 1);
    x = _mm512_insertf32x4(x, (__m128)quads[2], 2);
    return (vec)_mm512_insertf32x4(x, (__m128)quads[3], 3);
}

INLINE void vec_split(vec x, quad quads[QUADS]) {
    quads[0] = (quad)_mm512_castps512_ps128((__m512)x);
    quads[1] = (quad)_mm512_extractf32x4_ps((__m512)x, 1);
    quads[2] = (quad)_mm512_extractf32x4_ps((__m512)x, 2);
    quads[3] = (quad)_mm512_extractf32x4_ps((__m512)x, 3);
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

INLINE void vec_store_bypassing(char *to, vec x) {
    _mm512_stream_ps((float *)to, (__m512)x);
}

INLINE void vec_fence(void) {
    _mm_sfence();
}

#endif
