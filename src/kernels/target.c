/* Which ISAs this build and this CPU have, and their kernel tables. */
#include "kernels/target.h"

#include "kernels/micro.h"

#include <stddef.h>

#define DECLARE_TABLES(isa)                                                                        \
    extern const tn_kernels tn_##isa##_f32, tn_##isa##_f64, tn_##isa##_c64, tn_##isa##_c128
#define TABLES(isa)                                                                                \
    { &tn_##isa##_f32, &tn_##isa##_f64, &tn_##isa##_c64, &tn_##isa##_c128 }

DECLARE_TABLES(generic);
DECLARE_TABLES(neon);
DECLARE_TABLES(avx2);
DECLARE_TABLES(avx512);

static const tn_kernels *const tables[TN_ISAS][TN_COMPUTE_TYPES] = {
    [TN_ISA_GENERIC] = TABLES(generic),
#ifdef __x86_64__
    [TN_ISA_AVX2] = TABLES(avx2),
    [TN_ISA_AVX512] = TABLES(avx512),
#elif defined(__aarch64__)
    [TN_ISA_NEON] = TABLES(neon), /* which every AArch64 Linux requires */
#endif
};

const tn_kernels *tn_kernels_for(tn_isa isa, tn_dtype dtype) {
    return tables[isa][dtype];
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
#ifdef __x86_64__
    /* The builtin also checks that the OS saves the registers. */
    __builtin_cpu_init();
    if (isa == TN_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == TN_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("fma");
#endif
    return tables[isa][0] != NULL;
}

tn_isa tn_isa_narrower(tn_isa isa) {
    return isa == TN_ISA_AVX512 && tn_isa_usable(TN_ISA_AVX2) ? TN_ISA_AVX2 : isa;
}
