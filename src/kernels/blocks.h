/* A contraction cut into blocks: what the planner makes and the tiled engines run.
 *
 * A contraction's axes fall into four groups. Each group is cut into blocks, and one block of each
 * makes a small batched matrix product. The engines differ in which group a vector's lanes lie
 * along, in which operands are packed first, and in whether OpenBLAS does that product. */
#ifndef TENON_KERNELS_BLOCKS_H
#define TENON_KERNELS_BLOCKS_H

#include "kernels/half.h"
#include "kernels/loops.h"
#include "kernels/openblas.h"
#include "kernels/program.h"
#include "kernels/staging.h"
#include "threads/team.h"

/* One variant of one group's block. */
typedef struct tn_cache_block {
    tn_table source[TN_OPERANDS]; /* in the tensors */
    tn_table packed[TN_INPUTS];   /* in the panels */
    /* For the sum alone: how the tiles walk it (see tn_sweep). */
    int64_t run_entries, terms, stride[TN_INPUTS];
    int tail;
} tn_cache_block;

/* The pass that copies an input's block into its panel, or OpenBLAS's result to D. Its vectors and
 * rows lie along two of the groups, and it is repeated along the third. */
typedef struct tn_packing {
    int vectors, rows, planes;
    const tn_series **series; /* by the variant of the rows, and then that of the vectors */
    int vector_variants;
    int64_t panel_bytes; /* 0 if the input is read where it lies */
    tn_program_fn *run;
    int64_t second; /* as in tn_program_call */
} tn_packing;

/* Where a worker's buffers lie in its scratch. OpenBLAS's, or what is held of A, comes first. */
typedef struct tn_buffers {
    int64_t b;       /* what is held of a superblock of B */
    int64_t staging; /* for an input on its way to its panel */
    int64_t d;       /* the staged blocks of D that are being summed */
    int64_t end;
    int64_t columns; /* the blocks along N that it holds at once */
    bool reuses_b;   /* or else it holds only one of B */
} tn_buffers;

typedef struct tn_tiled {
    const tn_kernels *kernels;
    tn_dtype dtype;
    tn_tile_kind kind;
    int rows, columns; /* of a tile */
    bool is_small;     /* the kernel for small products multiplies a block, by strides alone */
    bool a_alone;      /* it sums A, and has no B */
    bool prefetch_d;
    bool conjugate[TN_INPUTS];
    tn_loops loops[TN_GROUPS];
    const tn_cache_block *blocks[TN_GROUPS]; /* by variant */
    tn_packing packing[TN_OPERANDS];
    const tn_staging *staging[TN_OPERANDS]; /* NULL for one that the kernels take as it is */
    const tn_staging *scanned[TN_INPUTS];   /* their blocks, if the kernels have `is_ordinary` */
    tn_lines lines[TN_OPERANDS];

    /* Blocks of B, along N and along K, that stay packed or cached while A's go by. */
    int64_t n_superblock, k_superblock;
    /* Blocks along M that are finished before the next are begun: all, unless D is staged. */
    int64_t m_superblock;

    /* The sum's blocks are dealt into rounds of splits. Each split of a round has an output of its
     * own, so many bytes apart. */
    int64_t rounds, splits, split_bytes;

    const tn_half *half; /* NULL if all of D is computed */

    /* If set, OpenBLAS multiplies each block into a buffer, from which D's packing takes it. */
    const tn_gemm *gemm;
    int64_t gemm_bytes;

    tn_buffers buffers; /* of a worker that does it all, which needs the most */

    /* Estimates, in cycles: one worker's whole time, and what bringing in one block of an input
     * takes. */
    double cycles, fetch_cycles[TN_INPUTS];
    double fill[TN_K]; /* the average block of each group, as a share of one that no edge cuts */
    /* The grid that the last run chose; see grid.c. This alone changes when a plan runs. */
    _Atomic uint64_t last_grid;
} tn_tiled;

/* What a worker holds of one block of an input while the tiles read it: its panel, or else its
 * staging buffer. 0 if they read it where it lies. */
static inline int64_t tn_held_bytes(const tn_tiled *tiled, int input) {
    const int64_t panel = tiled->packing[input].panel_bytes;
    return panel || !tiled->staging[input] ? panel : tiled->staging[input]->bytes;
}

/* How many of a block's columns go to tiles of the full width. A narrow tile has too few sums to
 * keep a core busy, so it shares the rest evenly with the last full one. */
static inline int tn_full_columns(int columns, int width) {
    const int rest = columns % width;
    return columns - rest - (rest && 2 * rest < width && columns > width ? width : 0);
}

#endif
