/* Half of a symmetric or Hermitian product. One row axis i and its twin among the columns, j, are
 * cut into grains. The elements whose grain of i is at most their grain of j are computed; others
 * may be.
 */
#ifndef TENON_KERNELS_HALF_H
#define TENON_KERNELS_HALF_H

#include "base/arith.h"

#include <stdbool.h>

/* How the blocks of a group go along i or j. */
typedef struct tn_twin_axis {
    int64_t period; /* blocks in a row that have the same indices of it */
    int64_t count, blocksize, last;
} tn_twin_axis;

typedef struct tn_half {
    tn_twin_axis i, j;
    int64_t grain;
    /* If the groups have no other axes, tiles are left out too, and each row has so many indices of
     * i. Otherwise this is 0. */
    int row_indices;
} tn_half;

/* The number under which the loops know a block. Blocks come from both ends in turn, so that any
 * range of them has its fair share of the triangle. */
static inline int64_t tn_alternated_block(int64_t block, int64_t blocks) {
    return block % 2 ? blocks - 1 - block / 2 : block / 2;
}

static inline int64_t tn_twin_start(const tn_twin_axis *axis, int64_t block) {
    return block / axis->period % axis->count * axis->blocksize;
}

static inline int64_t tn_twin_end(const tn_twin_axis *axis, int64_t block) {
    const int64_t index = block / axis->period % axis->count;
    return index * axis->blocksize + (index == axis->count - 1 ? axis->last : axis->blocksize);
}

/* How many indices of i, from `i` on, are needed for those of j below `j_end`. */
static inline int64_t tn_needed_indices(const tn_half *half, int64_t i, int64_t j_end) {
    return tn_max(0, tn_round_up(j_end, half->grain) - i);
}

#endif
