/* A blocking is one way in which the tiled engines can compute a contraction: the kind of tile, the
 * order of the axes, and the box. */
#ifndef TENON_PLAN_BLOCKING_BLOCKING_H
#define TENON_PLAN_BLOCKING_BLOCKING_H

#include "kernels/boxes.h"
#include "kernels/target.h"
#include "plan/tables/tables.h"

/* A nest as the tiles see it: its inputs perhaps swapped, its axes sorted and grouped. */
typedef struct tn_view {
    tn_nest nest;
    bool swapped;
    bool a_alone; /* there is no B */
    const tn_kernels *kernels;
    unsigned direct; /* a bit for each input that they convert as they load it */
    const tn_kernels *packer[TN_INPUTS]; /* that can convert one as they pack it, or NULL */
    double staging_cycles[TN_OPERANDS];
    tn_order orders[TN_OPERANDS];
    double bytes[TN_OPERANDS];
    double reach[TN_OPERANDS]; /* the size of the cache that an operand is taken to need */
    int64_t total[TN_GROUPS];  /* elements in each group */
} tn_view;

/* What a box is made for. */
typedef enum tn_box_style {
    TN_BOX_CACHED,         /* every operand's part stays in a cache while it is reused */
    TN_BOX_MEMORY_BOUND_A, /* a large A goes by once, in a few long stretches */
    TN_BOX_ROWS_OF_B, /* a few vectors of A meet long rows of a large B that lie along the sum */
    TN_BOX_STYLES
} tn_box_style;

typedef struct tn_blocking {
    const tn_view *view;
    tn_tile_kind kind;
    int lanes_group; /* the group that vectors lie along */
    tn_box_style style;
    tn_order walk[TN_GROUPS]; /* paired tiles walk the batch axes as rows */
    int64_t total[TN_GROUPS];
    tn_cut cuts[TN_NEST_RANK];
    int64_t block[TN_NEST_RANK];
    int64_t size[TN_GROUPS], boxes[TN_GROUPS]; /* elements in a box, and boxes, of each group */
    int64_t stretch_bytes[TN_OPERANDS];
} tn_blocking;

/* What is left to decide once the box is. */
typedef struct tn_tiling {
    int rows, columns;
    int stretch_depth; /* the axes of the lanes' group that no vector crosses */
    bool pack[TN_INPUTS];
    double cycles, fetch_cycles[TN_INPUTS];
} tn_tiling;

/* The outcome of a search. The blocking points to one of the views. */
typedef struct tn_choice {
    /* As given and swapped. A nest that converts nothing has no direct views. */
    tn_view views[TN_INPUTS], single_views[TN_INPUTS];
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

/* Whether each batch entry is one tile of single elements, for which the kernels have a loop. */
static inline bool tn_has_lone_tiles(const tn_blocking *blocking, const tn_tiling *tiling) {
    return blocking->view->kernels->single && blocking->kind == TN_TILE_OUTER &&
           tiling->columns > 1 && blocking->total[TN_M] == tiling->rows &&
           blocking->total[TN_N] == tiling->columns && blocking->size[TN_G] > 1;
}

static inline tn_walk tn_blocking_walk(const tn_blocking *blocking, int group) {
    return (tn_walk){&blocking->view->nest, &blocking->walk[group], blocking->block};
}

/* Which group plays which part when an input is packed; the other fields are left 0. */
tn_packing tn_packing_of(const tn_blocking *blocking, int input);

/* Whether an input's box is one stretch of short sums, which even tiles can pack as they go. */
bool tn_is_flat(const tn_blocking *blocking, int input);

/* How many of the sum's axes the tiles go through with one constant stride, where lanes are not
 * terms. */
int tn_sum_depth(const tn_blocking *blocking, const bool pack[TN_INPUTS]);

#endif
