/* The SIMD layer on AArch64's NEON. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_NEON_H
#define TENON_KERNELS_SIMD_NEON_H

#define REGISTERS 32
#include "kernels/simd/narrow.h"

#include <arm_neon.h>

INLINE vec vec_fma(vec x, vec y, vec z) {
#if REAL_BYTES == 4
    return vfmaq_f32(z, x, y);
#else
    return vfmaq_f64(z, x, y);
#endif
}

/* The table lookup goes by bytes: word w is bytes 4w to 4w + 3. */
INLINE vec_words vec_permute(vec_words x, vec_words index) {
    return (vec_words)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(index * 0x04040404 + 0x03020100));
}

#endif
