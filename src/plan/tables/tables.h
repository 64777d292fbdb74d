/* From a block to what the kernels read: the loops around it, and its offset tables. */
#ifndef TENON_PLAN_TABLES_TABLES_H
#define TENON_PLAN_TABLES_TABLES_H

#include "kernels/micro.h"
#include "plan/problem/nest.h"
#include "pool/arena.h"

/* How an axis is cut: into `count` blocks, the last of which may be shorter or longer. */
typedef struct tn_cut {
    int64_t blocksize, count, last;
} tn_cut;

/* A last block under `shortest` joins the one before it. */
tn_cut tn_cut_axis(int64_t extent, int64_t blocksize, int64_t shortest);

/* The loops over `axes`, innermost first. Returns how many variants their block has. */
int tn_make_loops(tn_arena *arena, const tn_nest *nest, const tn_axis_list *axes,
                  const tn_cut *cuts, tn_loops *loops);

/* Sets blocksize[axis], for the same `axes`, to that of one variant. */
void tn_variant_blocksizes(const tn_axis_list *axes, const tn_cut *cuts, int variant,
                           int64_t *blocksize);

/* One variant of a block, seen along some of its axes. Entries lie along the first axis fastest. */
typedef struct tn_walk {
    const tn_nest *nest;
    const tn_axis_list *axes;
    const int64_t *blocksize; /* by axis number */
} tn_walk;

/* The elements in the first `depth` axes. */
int64_t tn_walk_elements(const tn_walk *walk, int depth);

static inline int64_t tn_block_size(const tn_axis_list *axes, const int64_t *blocksize) {
    return tn_walk_elements(&(tn_walk){NULL, axes, blocksize}, axes->count);
}

/* How many of the first axes the operand goes through with a constant `stride`, in elements. The
 * count stops after the first axis that is cut, so that it holds for the blocks at the edge too. */
int tn_walk_depth(const tn_walk *walk, int operand, int64_t stride);

/* The elements that lie side by side in the operand, from the walk's start. */
static inline int64_t tn_walk_run(const tn_walk *walk, int operand) {
    return tn_walk_elements(walk, tn_walk_depth(walk, operand, 1));
}

tn_table tn_element_table(tn_arena *arena, const tn_walk *walk, int operand);

/* The table of a panel. Its entries are `stride` bytes apart within a tile of `tile` entries, and
 * tiles are `tile_stride` apart. They are whole vectors if `vectors`. */
typedef struct tn_spacing {
    int64_t stride, tile, tile_stride;
} tn_spacing;

tn_table tn_panel_table(tn_arena *arena, int64_t count, tn_spacing spacing, bool vectors);

/* Sets each form's `alike`. */
tn_table tn_table_of_vectors(int64_t count, const int64_t *offset, tn_form *form);

/* The cache lines of an operand's block. */
tn_lines tn_block_lines(tn_arena *arena, const tn_nest *nest, const int64_t *blocksize,
                        int operand);

#endif
