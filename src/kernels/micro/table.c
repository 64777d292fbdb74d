/* The microkernels of one ISA and dtype, and their table. The build compiles this file once for
 * each pair, with ISA_HEADER, REAL_BYTES, PARTS and TABLE_NAME set. */
#include "base/arith.h"
#include "kernels/micro.h"
#include "kernels/simd/vector.h"

#include "kernels/micro/scale.inc"

#include "kernels/micro/move.inc"
#include "kernels/micro/stretches.inc"
#include "kernels/micro/tile.inc"

/* The tiles of one kind and row count, up to so many columns. */
#define UP_TO_1(f, kind, rows) f(kind, rows, 1)
#define UP_TO_2(f, kind, rows) UP_TO_1(f, kind, rows) f(kind, rows, 2)
#define UP_TO_3(f, kind, rows) UP_TO_2(f, kind, rows) f(kind, rows, 3)
#define UP_TO_4(f, kind, rows) UP_TO_3(f, kind, rows) f(kind, rows, 4)
#define UP_TO_6(f, kind, rows) UP_TO_4(f, kind, rows) f(kind, rows, 5) f(kind, rows, 6)
#define UP_TO_8(f, kind, rows) UP_TO_6(f, kind, rows) f(kind, rows, 7) f(kind, rows, 8)
#define SHAPES(f, kind, one, two, three, four)                                                     \
    UP_TO_##one(f, kind, 1) UP_TO_##two(f, kind, 2) UP_TO_##three(f, kind, 3)                      \
        UP_TO_##four(f, kind, 4)

/* A tile needs rows*columns*PARTS registers to sum in, one for each row of A, and one for B. Tiles
 * that load vectors of B serve problems with little reuse, so they stop short of that. */
#if REGISTERS == 32 && PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 8, 8, 6)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 4)
#elif REGISTERS == 32
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 6, 6, 4, 3)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 3, 3, 3, 2)
#elif PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 6, 4, 2)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 2)
#else
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 3, 2, 1)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 2, 2, 1, 1)
#endif

#define EACH_TILE(f)                                                                               \
    OUTER_SHAPES(f)                                                                                \
    VECTOR_SHAPES(f, BATCH)                                                                        \
    VECTOR_SHAPES(f, SUM) SHAPES(f, PAIRED, 1, 1, 1, 1) SHAPES(f, PAIRED_SUM, 1, 1, 1, 1)

#define EACH_SINGLE_TILE(f) VECTOR_SHAPES(f, OUTER) SHAPES(f, PAIRED, 1, 1, 1, 1)
#define EACH_SINGLE_SUM_TILE(f) SHAPES(f, OUTER, 1, 1, 1, 1)
#define EACH_SUM_TILE(f) EACH_SINGLE_SUM_TILE(f) SHAPES(f, SUM, 1, 1, 1, 1)

#define DEFINE(name, kind, rows, columns, a_alone, single)                                         \
    static void name##_##kind##_##rows##x##columns(const tn_sweep *sweep) {                        \
        sweep_tiles((tile_shape){TN_TILE_##kind, rows, columns, a_alone, single}, sweep);          \
    }
#define DEFINE_TILE(...) DEFINE(tile, __VA_ARGS__, false, false)
#define DEFINE_SUM(...) DEFINE(sum, __VA_ARGS__, true, false)
#define DEFINE_SINGLE_TILE(...) DEFINE(single_tile, __VA_ARGS__, false, true)
#define DEFINE_SINGLE_SUM(...) DEFINE(single_sum, __VA_ARGS__, true, true)

EACH_TILE(DEFINE_TILE)
EACH_SUM_TILE(DEFINE_SUM)
EACH_SINGLE_TILE(DEFINE_SINGLE_TILE)
EACH_SINGLE_SUM_TILE(DEFINE_SINGLE_SUM)

#define LIST(name, kind, rows, columns)                                                            \
    [TN_TILE_##kind][(rows)-1][(columns)-1] = name##_##kind##_##rows##x##columns,
#define LIST_ALONE(name, kind, rows, columns)                                                      \
    [TN_TILE_##kind == TN_TILE_SUM][(rows)-1] = name##_##kind##_##rows##x##columns,
#define LIST_TILE(...) LIST(tile, __VA_ARGS__)
#define LIST_SUM(...) LIST_ALONE(sum, __VA_ARGS__)
#define LIST_SINGLE_TILE(...) LIST(single_tile, __VA_ARGS__)
#define LIST_SINGLE_SUM(...) LIST_ALONE(single_sum, __VA_ARGS__)

static const tn_kernels single_lane = {.lanes = 1,
                                       .vector_bytes = ELEMENT_BYTES,
                                       .single = true,
                                       .tile = {EACH_SINGLE_TILE(LIST_SINGLE_TILE)},
                                       .sum_tile = {EACH_SINGLE_SUM_TILE(LIST_SINGLE_SUM)}};

const tn_kernels TABLE_NAME = {.lanes = LANES,
                               .vector_bytes = VECTOR_BYTES,
                               .move = move,
                               .move_product = move_product,
                               .move_stretches = move_stretches,
                               .fence = fence,
                               .tile = {EACH_TILE(LIST_TILE)},
                               .sum_tile = {EACH_SUM_TILE(LIST_SUM)},
                               .single_lane = &single_lane};
