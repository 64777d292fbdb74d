/* The microkernels of one ISA and compute type, and their table. The build compiles this file once
 * for each pair, with ISA_HEADER, REAL_BYTES, PARTS, INTEGER, SEMIRING and the names set. */
#include "base/arith.h"
#include "kernels/program.h"
#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"

#include "kernels/micro/forms.inc"

#include "kernels/micro/shapes.inc"
#include "kernels/micro/tile.inc"

#ifndef IS_LOG
#define EACH_TILE(f)                                                                               \
    OUTER_SHAPES(f) VECTOR_SHAPES(f, BATCH) VECTOR_SHAPES(f, SUM) EACH_PAIRED_TILE(f)
EACH_TILE(DEFINE_TILE)
EACH_SUM_TILE(DEFINE_SUM)
#endif

extern const tn_kernels TABLE_NAME, PLAIN_TABLE_NAME;
tn_small_fn SMALL_NAME;
tn_program_fn PROGRAM_NAME;

const tn_kernels TABLE_NAME = {
    .lanes = LANES,
    .vector_bytes = VECTOR_BYTES,
    .strip = TN_STRIP_VECTORS(REGISTERS),
    .run_program = PROGRAM_NAME,
    .fence = vec_fence,
#if IN_SEMIRING
    .plain = &PLAIN_TABLE_NAME,
#else
    .plain = &TABLE_NAME,
    .pack = PROGRAM_NAME,
    .small = SMALL_NAME,
#endif
#ifndef IS_LOG
    .tile = {EACH_TILE(LIST_TILE)},
    .sum_tile = {EACH_SUM_TILE(LIST_SUM)},
#endif
};
