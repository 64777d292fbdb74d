/* The loops and packing that the packed, direct, stream, reduce and blas engines share. */
#ifndef TENON_KERNELS_TILED_H
#define TENON_KERNELS_TILED_H

#include "kernels/grid.h"
#include "threads/team.h"

int tn_tiled_workers(const tn_tiled *tiled, int limit);

/* Roughly how many turns to prefetch it takes. */
int64_t tn_tiled_turns(const tn_tiled *tiled);

/* Those of a worker on this grid. Each offset is a multiple of 64 bytes. */
tn_buffers tn_tiled_buffers(const tn_tiled *tiled, const tn_grid *grid);

/* The bytes of all workers' buffers. The more they are, the less of B each holds. */
int64_t tn_tiled_scratch(const tn_tiled *tiled, int limit);

/* Runs one round. `scratch` is 64-byte aligned and has tn_tiled_scratch(tiled, team->limit)
 * bytes. False if it is cancelled. */
bool tn_tiled_run(const tn_tiled *tiled, int64_t round, const tn_operands *data, tn_team *team,
                  char *scratch);

#endif
