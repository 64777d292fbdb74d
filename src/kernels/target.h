/* What a session's plans are made for: an ISA, an engine setting and the machine's tuning. */
#ifndef TENON_KERNELS_TARGET_H
#define TENON_KERNELS_TARGET_H

#include "base/dtype.h"
#include "kernels/tuning.h"

#include <stdbool.h>
#include <stdint.h>

/* In rising order of preference. */
typedef enum tn_isa { TN_ISA_GENERIC, TN_ISA_NEON, TN_ISA_AVX2, TN_ISA_AVX512, TN_ISAS } tn_isa;

typedef enum tn_engine {
    TN_ENGINE_AUTO,
    TN_ENGINE_MAP,
    TN_ENGINE_PACKED,
    TN_ENGINE_DIRECT,
    TN_ENGINE_STREAM,
    TN_ENGINE_REDUCE,
    TN_ENGINE_BLAS,
    TN_ENGINES
} tn_engine;

typedef struct tn_prices tn_prices; /* see plan/model/prices.h */

typedef struct tn_target {
    tn_isa isa;
    tn_engine engine;
    tenon_semiring semiring; /* of the kernels. TENON_LOG has none for contractions. */
    const tn_prices *prices;
    tn_tuning tuning;
    bool without_blas;
    /* Memory is short: nothing is fused, sums are split for accuracy alone, and some temporaries
     * and panels that only save time are left out. */
    bool low_memory;
    bool same_factors; /* a pair's inputs begin at one address, and D may be mirrored */
} tn_target;

const char *tn_isa_name(tn_isa isa);
const char *tn_engine_name(tn_engine engine);

/* Whether this build has the ISA's kernels, and the CPU and the OS can run them. */
bool tn_isa_usable(tn_isa isa);

/* A usable ISA with shorter vectors that goes with this one, or else the ISA itself. */
tn_isa tn_isa_shorter(tn_isa isa);

typedef struct tn_kernels tn_kernels; /* see micro.h */

/* The microkernels of a usable ISA for a compute type, or else those of the best ISA below it. */
const tn_kernels *tn_kernels_for(tn_isa isa, tn_dtype dtype);

/* The same in any semiring. */
const tn_kernels *tn_kernels_in(tenon_semiring semiring, tn_isa isa, tn_dtype dtype);

/* The same for a narrow dtype. NULL if none convert between it and this compute type. */
const tn_kernels *tn_narrow_kernels(tn_isa isa, tn_dtype stored, tn_dtype compute);

/* The tiles for this CPU's dot products into a compute type, or NULL if none are worth using. */
const tn_kernels *tn_dot_kernels(tn_isa isa, tn_dtype dtype);

#endif
