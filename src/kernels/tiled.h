/* The loops and packing that the packed, direct, stream, reduce and blas engines share.
 *
 * A contraction's axes fall into four groups. Each group is cut into boxes, and one box of each
 * makes a small batched matrix product. The engines differ in which group a vector's lanes run
 * along, in which operands are packed first, and in whether OpenBLAS does that product. */
#ifndef TENON_KERNELS_TILED_H
#define TENON_KERNELS_TILED_H

#include "kernels/loops.h"
#include "kernels/micro.h"
#include "kernels/openblas.h"
#include "threads/team.h"

/* Batch, rows (of A and D), columns (of B and D), and the sum. */
enum { TN_G, TN_M, TN_N, TN_K, TN_GROUPS };
enum { TN_INPUTS = 2 };

/* One variant of one group's box. */
typedef struct tn_box {
    tn_table source[TN_STEP_OPERANDS]; /* in the tensors */
    tn_table packed[TN_INPUTS];        /* in the panels */
    /* For the sum alone: B's vectors along it, by which outer tiles have B packed ... */
    tn_table b_source_vectors, b_packed_vectors;
    /* ... and how the tiles walk it (see tn_sweep). */
    int64_t run_entries, steps, step[TN_INPUTS];
    int tail;
} tn_box;

/* How an input's box is moved into its panel: which group plays which part in the tn_move. */
typedef struct tn_packing {
    int vectors, rows, planes;
    int64_t row_block;
    int64_t panel_bytes; /* 0 if the input is read where it lies */
} tn_packing;

typedef struct tn_tiled {
    const tn_kernels *kernels;
    tn_tile_kind kind;
    int rows, columns; /* of a tile */
    bool rows_outer, prefetch_d;
    bool conjugate[TN_INPUTS];
    tn_loops loops[TN_GROUPS];
    const tn_box *boxes[TN_GROUPS]; /* by variant */
    tn_packing packing[TN_INPUTS];
    tn_lines lines[TN_STEP_OPERANDS];

    /* Boxes of B, along N and along K, that stay packed or cached while A's go by. */
    int64_t n_chunk, k_chunk;

    /* The sum's boxes are dealt into rounds of slices. Each slice of a round has an output of its
     * own, so many bytes apart. */
    int64_t rounds, slices, slice_bytes;

    /* If set, OpenBLAS multiplies each box into a buffer with the layout `packed[TN_A]`. */
    const tn_gemm *gemm;
    int64_t gemm_bytes;

    /* Estimates, in cycles: one worker's whole time, and what bringing in one box of an input
     * takes. */
    double cycles, fetch_cycles[TN_INPUTS];
} tn_tiled;

/* How many of a box's columns go to tiles of the full width. A narrow tile has too few sums to
 * keep a core busy, so it shares the rest evenly with the last full one. */
static inline int tn_full_columns(int columns, int width) {
    const int rest = columns % width;
    return columns - rest - (rest && 2 * rest < width && columns > width ? width : 0);
}

int tn_tiled_workers(const tn_tiled *tiled, int limit);

/* What each worker needs: a multiple of 64 bytes. */
int64_t tn_tiled_scratch(const tn_tiled *tiled);

/* Runs one round. `scratch` is 64-byte aligned and serves tn_tiled_workers(tiled, team->limit)
 * workers. */
void tn_tiled_run(const tn_tiled *tiled, int64_t round, const tn_step_data *data, tn_team *team,
                  char *scratch);

#endif
