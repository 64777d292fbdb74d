/* How the blocks of a contraction are shared out. The result's bits do not depend on it. */
#ifndef TENON_KERNELS_GRID_H
#define TENON_KERNELS_GRID_H

#include "kernels/blocks.h"

/* Into how many parts each range is cut; an item is one part of each. The range of TN_G counts
 * every batch block once for each split of the sum. */
typedef struct tn_grid {
    int64_t parts[TN_K];
} tn_grid;

static inline int64_t tn_grid_range(const tn_tiled *tiled, int group) {
    return tiled->loops[group].blocks * (group == TN_G ? tiled->splits : 1);
}

static inline int64_t tn_grid_items(const tn_grid *grid) {
    return grid->parts[TN_G] * grid->parts[TN_M] * grid->parts[TN_N];
}

tn_grid tn_grid_choose(const tn_tiled *tiled, int workers);

#endif
