/* The SIMD layer on AVX2 and FMA. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_AVX2_H
#define TENON_KERNELS_SIMD_AVX2_H

#define VECTOR_BYTES 32
#define REGISTERS 16
#include "kernels/simd/types.h"

#include <immintrin.h>

INLINE vec vec_fma(vec x, vec y, vec z) {
#if REAL_BYTES == 4
    return _mm256_fmadd_ps(x, y, z);
#else
    return _mm256_fmadd_pd(x, y, z);
#endif
}

INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words)_mm256_permutevar8x32_ps((__m256)x, (__m256i)index);
}

INLINE vec vec_join(const quad quads[QUADS]) {
    return (vec)_mm256_insertf128_ps(_mm256_castps128_ps256((__m128)quads[0]), (__m128)quads[1], 1);
}

INLINE void vec_split(vec x, quad quads[QUADS]) {
    quads[0] = (quad)_mm256_castps256_ps128((__m256)x);
    quads[1] = (quad)_mm256_extractf128_ps((__m256)x, 1);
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
    quad quads[QUADS];
    vec_split(x, quads);
    if (bytes & 16) {
        memcpy(to, &quads[0], 16);
        quad_store_first(to + 16, quads[1], bytes & 15);
    } else {
        quad_store_first(to, quads[0], bytes);
    }
}

INLINE void vec_store_bypassing(char *to, vec x) {
    _mm256_stream_ps((float *)to, (__m256)x);
}

INLINE void vec_fence(void) {
    _mm_sfence();
}

#endif
