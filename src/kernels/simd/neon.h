/* The SIMD layer on AArch64's NEON. generic.h says what each function does. */
#ifndef TENON_KERNELS_SIMD_NEON_H
#define TENON_KERNELS_SIMD_NEON_H

#define REGISTERS 32
#include "kernels/simd/lane128.h"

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

/* The tables here are for float16 and bfloat16 alone. */
INLINE vec_words vec_extend(packet x, int bytes, bool is_signed) {
    (void)bytes, (void)is_signed;
    return (vec_words)vmovl_u16(vget_low_u16((uint16x8_t)x));
}

INLINE packet vec_truncate(vec_words x, int bytes) {
    (void)bytes;
    return (packet)vuzp1q_u16((uint16x8_t)x, (uint16x8_t)x);
}

INLINE vec_words vec_from_halves(packet x) {
    return (vec_words)vcvt_f32_f16(vget_low_f16((float16x8_t)x));
}

INLINE packet vec_to_halves(vec_words x) {
    const float16x4_t halves = vcvt_f16_f32((float32x4_t)x);
    return (packet)vcombine_f16(halves, halves);
}

INLINE void packet_store_nontemporal(char *to, packet x) {
    memcpy(to, &x, VECTOR_BYTES / 2);
}

#endif
