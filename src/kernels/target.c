/* Which ISAs this build and this CPU have, and their kernel tables. */
#include "kernels/target.h"

#include "kernels/features.h"
#include "kernels/micro.h"

#include <stddef.h>

/* Those that CMakeLists.txt builds. */
#define FLOATING(f, isa) f(isa, f32, F32) f(isa, f64, F64) f(isa, c64, C64) f(isa, c128, C128)
#define INTEGERS(f, isa) f(isa, i32, I32) f(isa, i64, I64)
#define HALVES(f, isa) f(isa, f16, F16) f(isa, bf16, BF16)
#define GENERIC(f) FLOATING(f, generic) INTEGERS(f, generic)
#define NEON(f) FLOATING(f, neon) HALVES(f, neon)
#define NARROW_INTEGERS(f, isa) f(isa, i8, I8) f(isa, u8, U8) f(isa, i16, I16)
#define AVX2(f) FLOATING(f, avx2) INTEGERS(f, avx2) HALVES(f, avx2) NARROW_INTEGERS(f, avx2)
#define AVX512(f) FLOATING(f, avx512) HALVES(f, avx512) NARROW_INTEGERS(f, avx512)
#define SEMIRINGS(f, isa) f(isa, max_plus) f(isa, min_plus) f(isa, log)

#define DECLARE_SEMIRING(isa, name)                                                                \
    extern const tn_kernels tn_##isa##_##name##_f32, tn_##isa##_##name##_f64;
#define LIST_SEMIRING(isa, name) {&tn_##isa##_##name##_f32, &tn_##isa##_##name##_f64},
#define DECLARE(isa, name, dtype) extern const tn_kernels tn_##isa##_##name;
#define LIST(isa, name, dtype) [TN_##dtype] = &tn_##isa##_##name,

GENERIC(DECLARE)
NEON(DECLARE)
AVX2(DECLARE)
AVX512(DECLARE)
SEMIRINGS(DECLARE_SEMIRING, generic)
SEMIRINGS(DECLARE_SEMIRING, avx2)
SEMIRINGS(DECLARE_SEMIRING, avx512)
extern const tn_kernels tn_avx2_dots_i32, tn_avx512_dots_i32, tn_avx512_dots_f32;

static const tn_kernels *const tables[TN_ISAS][TN_OPAQUE + 1] = {
    [TN_ISA_GENERIC] = {GENERIC(LIST)},
#ifdef __x86_64__
    [TN_ISA_AVX2] = {AVX2(LIST)},
    [TN_ISA_AVX512] = {AVX512(LIST)},
#elif defined(__aarch64__)
    [TN_ISA_NEON] = {NEON(LIST)}, /* which every AArch64 Linux requires */
#endif
};

const tn_kernels *tn_kernels_for(tn_isa isa, tn_dtype dtype) {
    if (tables[isa][dtype])
        return tables[isa][dtype];
    const tn_kernels *shorter = tables[tn_isa_shorter(isa)][dtype];
    return shorter ? shorter : tables[TN_ISA_GENERIC][dtype];
}

const tn_kernels *tn_kernels_in(tenon_semiring semiring, tn_isa isa, tn_dtype dtype) {
    static const tn_kernels *const others[TN_ISAS][TENON_LOG][TN_F64 + 1] = {
        [TN_ISA_GENERIC] = {SEMIRINGS(LIST_SEMIRING, generic)},
#ifdef __x86_64__
        [TN_ISA_AVX2] = {SEMIRINGS(LIST_SEMIRING, avx2)},
        [TN_ISA_AVX512] = {SEMIRINGS(LIST_SEMIRING, avx512)},
#endif
    };
    return semiring ? others[**others[isa] ? isa : TN_ISA_GENERIC][semiring - 1][dtype]
                    : tn_kernels_for(isa, dtype);
}

const tn_kernels *tn_narrow_kernels(tn_isa isa, tn_dtype stored, tn_dtype compute) {
    return stored != compute && tn_dtypes[stored].compute == compute ? tn_kernels_for(isa, stored)
                                                                     : NULL;
}

const tn_kernels *tn_dot_kernels(tn_isa isa, tn_dtype dtype) {
#ifdef __x86_64__
    /* Intel's cores take at least as long for a bfloat16 dot product as for two multiply-adds. */
    if (isa == TN_ISA_AVX512 && dtype == TN_F32 && tn_cpu_has(TN_CPU_AVX512_BF16 | TN_CPU_AMD))
        return &tn_avx512_dots_f32;
    if (isa == TN_ISA_AVX512 && dtype == TN_I32 && tn_cpu_has(TN_CPU_AVX512_VNNI))
        return &tn_avx512_dots_i32;
    if (tn_isa_shorter(isa) == TN_ISA_AVX2 && dtype == TN_I32)
        return &tn_avx2_dots_i32;
#endif
    (void)isa, (void)dtype;
    return NULL;
}

const char *tn_isa_name(tn_isa isa) {
    static const char *const names[TN_ISAS] = {"generic", "neon", "avx2", "avx512"};
    return names[isa];
}

const char *tn_engine_name(tn_engine engine) {
    static const char *const names[TN_ENGINES] = {"auto",   "map",    "packed", "direct",
                                                  "stream", "reduce", "blas"};
    return names[engine];
}

bool tn_isa_usable(tn_isa isa) {
    static const unsigned needs[TN_ISAS] = {
        [TN_ISA_AVX2] = TN_CPU_AVX2, [TN_ISA_AVX512] = TN_CPU_AVX512};
    return tables[isa][0] && tn_cpu_has(needs[isa]);
}

tn_isa tn_isa_shorter(tn_isa isa) {
    return isa == TN_ISA_AVX512 && tn_isa_usable(TN_ISA_AVX2) ? TN_ISA_AVX2 : isa;
}
