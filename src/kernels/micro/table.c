/* The microkernels of one ISA and compute type, and their table. The build compiles this file once
 * for each pair, with ISA_HEADER, REAL_BYTES, PARTS, INTEGER and TABLE_NAME set. */
#include "base/arith.h"
#include "kernels/micro.h"
#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"

#include "kernels/micro/move.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/stretches.inc"
#include "kernels/micro/tile.inc"

INLINE void move_scaled(tn_scaling_kind how, const tn_move *job) {
    move_as((move_kind){how, false}, job);
}

static void move(const tn_move *job) {
    WITH_SCALING(job->scaling->kind, move_scaled, job);
}

/* One instance serves all scalars, which saves code for a rare case. */
static void move_product(const tn_move *job) {
    if (job->scaling->kind == TN_COPY)
        move_as((move_kind){TN_COPY, true}, job);
    else
        move_as((move_kind){TN_COMPLEX, true}, job);
}

/* A tile needs rows*columns*SUMS registers to sum in, one for each row of A, and one for B.
 * Integers need one more, for the product. Tiles that load vectors of B serve problems with little
 * reuse, so they stop short of that. */
#if REGISTERS == 32 && PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 8, 8, 6)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 4)
#elif REGISTERS == 32
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 6, 6, 4, 3)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 3, 3, 3, 2)
#elif MULTIPLIES_SLOWLY
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 2, 2, 1, 1)
#define VECTOR_SHAPES(f, kind) ONE_COLUMN(f, kind)
#elif SPLITS_PRODUCTS
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 3, 1, 1)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 2, 2, 1, 1)
#elif INTEGER
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 6, 3, 2)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 3, 2)
#elif PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 6, 4, 2)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 2)
#else
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 3, 2, 1)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 2, 2, 1, 1)
#endif

#define EACH_TILE(f)                                                                               \
    OUTER_SHAPES(f) VECTOR_SHAPES(f, BATCH) VECTOR_SHAPES(f, SUM) EACH_PAIRED_TILE(f)
EACH_TILE(DEFINE_TILE)
EACH_SUM_TILE(DEFINE_SUM)

extern const tn_kernels TABLE_NAME;

#define EACH_SINGLE_TILE(f) VECTOR_SHAPES(f, OUTER) ONE_COLUMN(f, PAIRED)
#define DEFINE_SINGLE_TILE(...) DEFINE(single_tile, __VA_ARGS__, .single = true)
#define DEFINE_SINGLE_SUM(...) DEFINE(single_sum, __VA_ARGS__, .single = true, .a_alone = true)
#define LIST_SINGLE_TILE(...) LIST(single_tile, __VA_ARGS__)
#define LIST_SINGLE_SUM(...) LIST_ALONE(single_sum, __VA_ARGS__)
EACH_SINGLE_TILE(DEFINE_SINGLE_TILE)
ONE_COLUMN(DEFINE_SINGLE_SUM, OUTER)

static const tn_kernels single_lane = {.lanes = 1,
                                       .vector_bytes = ELEMENT_BYTES,
                                       .single = true,
                                       .tile = {EACH_SINGLE_TILE(LIST_SINGLE_TILE)},
                                       .sum_tile = {ONE_COLUMN(LIST_SINGLE_SUM, OUTER)}};

#ifdef HAS_DOTS
#define DEFINE_DOT_TILE(...) DEFINE(dot_tile, __VA_ARGS__, .dots = true)
#define LIST_DOT_TILE(...) LIST(dot_tile, __VA_ARGS__)
OUTER_SHAPES(DEFINE_DOT_TILE)

static const tn_kernels dots = {.lanes = LANES,
                                .vector_bytes = VECTOR_BYTES,
                                .plain = &TABLE_NAME,
                                .tile = {OUTER_SHAPES(LIST_DOT_TILE)}};
#endif

const tn_kernels TABLE_NAME = {.lanes = LANES,
                               .vector_bytes = VECTOR_BYTES,
                               .plain = &TABLE_NAME,
                               .move = move,
                               .move_product = move_product,
                               .move_stretches = move_stretches,
                               .fence = fence,
                               .tile = {EACH_TILE(LIST_TILE)},
                               .sum_tile = {EACH_SUM_TILE(LIST_SUM)},
#ifdef HAS_DOTS
                               .dots = &dots,
#endif
                               .single_lane = &single_lane};
