/* The ways in which the tiled engines can compute a contraction, and the choice among them. */
#ifndef TENON_PLAN_LAYOUT_H
#define TENON_PLAN_LAYOUT_H

#include "plan/tables.h"

/* A nest as the tiles see it: its inputs perhaps swapped, its axes sorted and grouped. */
typedef struct tn_view {
    tn_nest nest;
    bool swapped;
    bool ones; /* B is a vector of ones, whatever the index */
    const tn_kernels *kernels;
    tn_order orders[TN_STEP_OPERANDS];
    double bytes[TN_STEP_OPERANDS];
    double reach[TN_STEP_OPERANDS]; /* the size of the cache that an operand is taken to need */
    int64_t total[TN_GROUPS];
} tn_view;

/* What a box is made for. */
typedef enum tn_box_style {
    TN_BOX_CACHED,    /* every operand's part stays in a cache while it is reused */
    TN_BOX_STREAMS_A, /* a large A goes by once, in a few long runs */
    TN_BOX_ROWS_OF_B, /* a few vectors of A meet long rows of a large B that run along the sum */
    TN_BOX_STYLES
} tn_box_style;

typedef struct tn_layout {
    const tn_view *view;
    tn_tile_kind kind;
    int lanes_group;
    tn_box_style style;
    tn_order walk[TN_GROUPS]; /* paired tiles walk the batch axes as rows */
    int64_t total[TN_GROUPS];
    tn_cut cuts[TN_NEST_RANK];
    int64_t block[TN_NEST_RANK];
    int64_t size[TN_GROUPS], boxes[TN_GROUPS]; /* elements in a box, and boxes, of each group */
    int64_t run_bytes[TN_STEP_OPERANDS];
} tn_layout;

/* What is left to decide once the box is. */
typedef struct tn_tiling {
    int rows, columns;
    int run_depth; /* the axes of the lanes' group that no vector crosses */
    bool pack[TN_INPUTS];
    double cycles, fetch_cycles[TN_INPUTS];
} tn_tiling;

typedef struct tn_choice {
    tn_view views[2];
    tn_layout layout;
    tn_tiling tiling;
    tn_engine engine;
} tn_choice;

/* A bit for each group along which an operand extends. */
static inline unsigned tn_spans(tn_tile_kind kind, int operand) {
    const int lacks = operand == TN_D ? TN_K : operand == TN_A || tn_is_paired(kind) ? TN_N : TN_M;
    return ((1U << TN_GROUPS) - 1) & ~(1U << lacks);
}

/* Whether so little is computed on each element of an operand that fetching it sets the pace. */
static inline bool tn_streams(const tn_layout *layout, int operand) {
    int64_t uses = tn_is_complex(layout->view->nest.dtype) ? 2 : 1;
    for (int group = 0; group < TN_GROUPS; group++)
        uses *= tn_spans(layout->kind, operand) >> group & 1 ? 1 : tn_min(layout->total[group], 64);
    return uses <= 4;
}

static inline tn_walk tn_layout_walk(const tn_layout *layout, int group) {
    return (tn_walk){&layout->view->nest, &layout->walk[group], layout->block};
}

/* The cheapest way to compute a normalized nest, by the target's engine if that can serve. */
void tn_choose_layout(const tn_nest *nest, bool ones, const tn_target *target, tn_choice *choice);

/* Which group plays which part when an input is packed; `panel_bytes` is left 0. */
tn_packing tn_packing_of(const tn_layout *layout, int input);

/* How many of the sum's axes the tiles go through in equal steps, where lanes are not terms. */
int tn_sum_depth(const tn_layout *layout, const bool pack[TN_INPUTS]);

#endif
