/* The microkernels of one ISA and narrow dtype, and their table. The build sets what it does for
 * table.c, and NARROW and PLAIN_TABLE_NAME. */
#include "base/arith.h"
#include "kernels/program.h"
#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/convert.inc"

/* Tiles and passes that convert are bound by memory, so the widest ISA leaves them to the next.
 */
#if VECTOR_BYTES < 64
#include "kernels/micro/scale.inc"

#include "kernels/micro/forms.inc"

#include "kernels/micro/evaluate.inc"
#include "kernels/micro/rows.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/tile.inc"

/* With more columns, an element is used often enough to be worth converting beforehand. */
#if INTEGER
#define NARROW_SHAPES(f, kind) ONE_COLUMN(f, kind)
#else
#define NARROW_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 2)
#endif

#define EACH_TILE(f) NARROW_SHAPES(f, OUTER) NARROW_SHAPES(f, SUM) EACH_PAIRED_TILE(f)
EACH_TILE(DEFINE_TILE)
EACH_SUM_TILE(DEFINE_SUM)

extern const tn_kernels PLAIN_TABLE_NAME;
#endif

const tn_kernels TABLE_NAME = {.lanes = LANES,
                               .vector_bytes = VECTOR_BYTES,
                               .pack = pack,
#if VECTOR_BYTES < 64
                               .plain = &PLAIN_TABLE_NAME,
                               .strip = WIDTH,
                               .run_program = run_rows,
                               .fence = vec_fence,
                               .tile = {EACH_TILE(LIST_TILE)},
                               .sum_tile = {EACH_SUM_TILE(LIST_SUM)},
#endif
                               .load = load,
                               .load_two = HAS_TWO_TERMS ? load_two : NULL,
                               .store = store};
