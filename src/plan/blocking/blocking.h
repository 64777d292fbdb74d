/* A blocking is one way in which the tiled engines can compute a contraction: the kind of tile, the
 * order of the axes, and the block. */
#ifndef TENON_PLAN_BLOCKING_BLOCKING_H
#define TENON_PLAN_BLOCKING_BLOCKING_H

#include "kernels/blocks.h"
#include "kernels/target.h"
#include "plan/tables/tables.h"

/* A nest as the tiles see it: its inputs perhaps swapped, its axes sorted and grouped. */
typedef struct tn_view {
    tn_nest nest;
    bool swapped;
    bool a_alone; /* there is no B */
    const tn_kernels *kernels;
    const tn_kernels *shorter; /* of the same dtype, in the next ISA if these are the widest */
    const tn_prices *prices;
    unsigned direct; /* a bit for each input that they convert as they load it */
    const tn_kernels *packer[TN_INPUTS]; /* that can convert one as they pack it, or NULL */
    double staging_cycles[TN_OPERANDS];
    tn_axis_list orders[TN_OPERANDS];
    double bytes[TN_OPERANDS];
    double reach[TN_OPERANDS]; /* the size of the cache that an operand is taken to need */
    int64_t total[TN_GROUPS];  /* elements in each group */
} tn_view;

/* What a block is made for. */
typedef enum tn_block_style {
    TN_BLOCK_CACHED,         /* every operand's part stays in a cache while it is reused */
    TN_BLOCK_MEMORY_BOUND_A, /* a large A goes by once, in a few long runs */
    TN_BLOCK_ROWS_OF_B, /* a few vectors of A meet long rows of a large B that lie along the sum */
    TN_BLOCK_STYLES
} tn_block_style;

typedef struct tn_blocking {
    const tn_view *view;
    tn_tile_kind kind;
    int lanes_group; /* the group that vectors lie along */
    tn_block_style style;
    tn_axis_list walk[TN_GROUPS]; /* paired tiles walk the batch axes as rows */
    int64_t total[TN_GROUPS];
    tn_cut cuts[TN_NEST_RANK];
    int64_t blocksize[TN_NEST_RANK];
    int64_t size[TN_GROUPS], blocks[TN_GROUPS]; /* elements in a block, and blocks, of each group */
    int64_t run_bytes[TN_OPERANDS];
} tn_blocking;

/* What is left to decide once the block is. */
typedef struct tn_tiling {
    bool is_small; /* as in tn_tiled */
    int rows, columns;
    int run_depth; /* the axes of the lanes' group that no vector crosses */
    bool pack[TN_INPUTS];
    double cycles, fetch_cycles[TN_INPUTS];
} tn_tiling;

/* The outcome of a search. The blocking points to one of the views. */
typedef struct tn_choice {
    /* As given and swapped. A nest that converts nothing has no direct views. */
    tn_view views[TN_INPUTS];
    union {
        tn_view direct_views[TN_INPUTS + 1]; /* with A direct, as given and swapped; with both */
        tn_view shorter_views[TN_INPUTS];
    };
    tn_blocking blocking;
    tn_tiling tiling;
    tn_engine engine;
} tn_choice;

/* A bit for each group along which an operand extends. */
static inline unsigned tn_spans(tn_tile_kind kind, int operand) {
    const int lacks = operand == TN_D ? TN_K : operand == TN_A || tn_is_paired(kind) ? TN_N : TN_M;
    return ((1U << TN_GROUPS) - 1) & ~(1U << lacks);
}

/* The most multiply-adds on each element of a memory-bound operand; complex ones count twice. */
enum { TN_MEMORY_BOUND_USES = 4 };

/* Whether so little is computed on each element of an operand that fetching it sets the pace. */
static inline bool tn_is_memory_bound(const tn_blocking *blocking, int operand) {
    int64_t uses = tn_is_complex(blocking->view->nest.dtype) ? 2 : 1;
    for (int group = 0; group < TN_GROUPS; group++)
        uses *=
            tn_spans(blocking->kind, operand) >> group & 1 ? 1 : tn_min(blocking->total[group], 64);
    return uses <= TN_MEMORY_BOUND_USES;
}

static inline tn_walk tn_blocking_walk(const tn_blocking *blocking, int group) {
    return (tn_walk){&blocking->view->nest, &blocking->walk[group], blocking->blocksize};
}

/* Whether the kernel for small products can take the block: each group's entries are evenly spaced,
 * and the rows lie side by side. */
bool tn_suits_small(const tn_blocking *blocking);

/* A small product whose rows would not fill the widest vectors takes shorter ones. */
static inline const tn_kernels *tn_kernels_of(const tn_blocking *blocking,
                                              const tn_tiling *tiling) {
    const tn_view *view = blocking->view;
    return tiling->is_small && blocking->size[TN_M] < view->kernels->lanes ? view->shorter
                                                                           : view->kernels;
}

/* Which group plays which part when an input is packed; the other fields are left 0. */
tn_packing tn_packing_of(const tn_blocking *blocking, int input);

/* How many terms the tiles go through with one constant stride, where lanes are not terms. */
int64_t tn_sum_run(const tn_walk *sum, const bool pack[TN_INPUTS]);

#endif
