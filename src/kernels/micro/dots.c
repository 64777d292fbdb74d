/* The tiles for one ISA's dot products, and their table. Each word of A and B holds two terms. The
 * build sets what it does for table.c, and DOTS, EXPANDED and the names of two more tables. */
#include "base/arith.h"
#include "kernels/micro.h"
#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"

#include "kernels/micro/forms.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/tile.inc"

/* Lanes as terms pay where the inputs lie as words already, which those of 8 bits never do. */
#if INTEGER
#define EACH_TILE(f) OUTER_SHAPES(f)
#else
#define EACH_TILE(f) OUTER_SHAPES(f) VECTOR_SHAPES(f, SUM)
#endif
EACH_TILE(DEFINE_TILE)

#if !INTEGER && !EXPANDED
#include "kernels/micro/ordinary.inc"
#endif

extern const tn_kernels PLAIN_TABLE_NAME, EXPANDED_TABLE_NAME;

const tn_kernels TABLE_NAME = {.lanes = LANES,
                               .vector_bytes = VECTOR_BYTES,
                               .plain = &PLAIN_TABLE_NAME,
#if !INTEGER && !EXPANDED
                               .is_ordinary = is_ordinary,
                               .expanded = &EXPANDED_TABLE_NAME,
#endif
                               .tile = {EACH_TILE(LIST_TILE)}};
