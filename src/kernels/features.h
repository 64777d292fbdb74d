/* The instructions that an x86 CPU has and its OS lets programs use. */
#ifndef TENON_KERNELS_FEATURES_H
#define TENON_KERNELS_FEATURES_H

#include <stdbool.h>

enum {
    TN_CPU_AVX = 1 << 0,
    TN_CPU_FMA4 = 1 << 1,
    TN_CPU_AVX2 = 1 << 2,   /* with FMA and F16C */
    TN_CPU_AVX512 = 1 << 3, /* F, VL, DQ and BW, with FMA */
    TN_CPU_AVX512_VNNI = 1 << 4,
    TN_CPU_AVX512_BF16 = 1 << 5,
    TN_CPU_AMD = 1 << 6, /* the vendor */
};

/* Whether it has all of these. Other CPUs have none. */
bool tn_cpu_has(unsigned features);

#endif
