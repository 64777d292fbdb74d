#include "plan/box.h"

#include "plan/cost.h"
#include "plan/grow.h"
#include "plan/machine.h"

#include <math.h>

enum {
    /* Terms that one lane adds up before the sum goes to the output. More would save trips to the
     * output, but lose accuracy in single precision and push a tile's part of B out of L1. */
    SUM_STEPS = 256,
    /* In a large product those trips are the main loss, so a tile's part of B, six columns of
     * doubles, gets three quarters of L1. */
    REUSED_STEPS = TN_L1_BYTES * 3 / 4 / 8 / 6,
    /* An input that streams is best read in place, in as many runs as the hardware's prefetchers
     * follow, each as long as can be. Such a box needs no panel, so it can be large. */
    STREAM_BOX_BYTES = 512 << 10,
    STREAM_GROUP_LIMIT = 8192,
    /* Entries of a box's tables. */
    GROUP_LIMIT = 2048,
    /* Small boxes share out evenly, large ones have less overhead. A large problem has 256 or more
     * of at least BOX_STEPS vector multiply-adds; a smaller one has 16 or more, down to a size that
     * is not worth a second worker. */
    FEWEST_BOXES = 256,
    BOX_STEPS = 100000,
    FEW_BOXES = 16,
    FEWEST_BOX_STEPS = 12000,
    /* Workers share out the output, so a large problem has many boxes of that too. */
    OUTPUT_BOXES = 1024,
    LEAST_OUTPUT_BOX_BYTES = 8 << 10,
    /* From so many columns on, a box of A is reused enough to be read from L2. */
    MANY_COLUMNS = 64,
    /* From so many on, the widest vectors do as well with A's panel at its full size. */
    AMPLE_COLUMNS = 512,
    /* Against so few bytes of A for each term, fetching B takes as long as the arithmetic. */
    NARROW_BYTES = 256,
    PAGE_BYTES = 4096,
};

/* The most terms that one lane can add up accurately. */
static int64_t accurate_steps(const tn_nest *nest) {
    return tn_part_dtype(nest->dtype) == TN_F64 ? 1024 : 512;
}

/* The elements in the first axis of a group's walk, if they are adjacent in a large input. */
static int64_t large_run(const tn_layout *layout, int input, int group) {
    const tn_order *walk = &layout->walk[group];
    if (layout->view->bytes[input] <= TN_L2_BYTES || walk->count == 0)
        return 0;
    const tn_axis *fast = &layout->view->nest.axes[walk->axis[0]];
    return fast->stride[input] == 1 ? fast->extent : 0;
}

static bool style_suits(const tn_layout *layout) {
    switch (layout->style) {
    case TN_BOX_STREAMS_A:
        return large_run(layout, TN_A, layout->lanes_group) > 0 && tn_streams(layout, TN_A);
    case TN_BOX_ROWS_OF_B:
        return layout->kind == TN_TILE_OUTER &&
               layout->total[TN_M] * layout->view->nest.bytes[TN_D] <= NARROW_BYTES &&
               large_run(layout, TN_B, TN_K) >= 2 * (int64_t)SUM_STEPS;
    default:
        return true;
    }
}

/* The box takes as much of each row as one sum bears. */
static void widen_for_rows(const tn_layout *layout, tn_growth *growth) {
    const tn_nest *nest = &layout->view->nest;
    growth->group_limit[TN_K] = accurate_steps(nest);
    growth->operand_limit[TN_A] = growth->operand_limit[TN_B] = TN_L2_BYTES / 2 / nest->bytes[TN_D];
    growth->jump[TN_B] = (double)growth->group_limit[TN_K];
}

static void widen_for_streams(const tn_layout *layout, tn_growth *growth) {
    const int bytes = layout->view->nest.bytes[TN_D];
    const int64_t box = STREAM_BOX_BYTES / bytes;
    if (layout->lanes_group == TN_K) {
        growth->group_limit[TN_M] = TN_STREAMS;
    } else {
        /* Where the sum goes on from the end of A's rows, the streams are rows instead of terms. */
        const tn_nest *nest = &layout->view->nest;
        const tn_axis *lane = &nest->axes[layout->walk[layout->lanes_group].axis[0]];
        const tn_order *sum = &layout->walk[TN_K];
        const bool follows = sum->count && nest->axes[sum->axis[0]].stride[TN_A] == lane->extent &&
                             lane->extent * bytes < TN_SHORT_RUN;
        growth->group_limit[layout->lanes_group] =
            follows ? lane->extent * TN_STREAMS : STREAM_GROUP_LIMIT;
        growth->group_limit[TN_K] =
            follows ? tn_min(SUM_STEPS, TN_L1_BYTES / 4 / bytes / lane->extent) : TN_STREAMS;
        if (!follows && layout->total[TN_K] < 2 * (int64_t)TN_STREAMS)
            growth->group_limit[TN_K] = layout->total[TN_K];
    }
    growth->operand_limit[TN_A] = box;
    growth->volume_limit = tn_max(tn_nest_volume(&layout->view->nest) / FEWEST_BOXES, box / 4);
}

static void set_limits(const tn_layout *layout, tn_growth *growth) {
    const tn_view *view = layout->view;
    const int bytes = view->nest.bytes[TN_D], lanes = view->kernels->lanes;
    const int parts = tn_is_complex(view->nest.dtype) ? 2 : 1;
    const bool reused =
        layout->total[TN_N] * parts >= MANY_COLUMNS && layout->total[TN_M] >= MANY_COLUMNS / 2;
    /* Cores with the widest vectors use up a box twice as fast, and have twice the L2. */
    const bool wide = tn_is_wide(view->kernels);
    const int scale = reused && wide ? 2 : 1;
    for (int group = 0; group < TN_K; group++)
        growth->group_limit[group] = GROUP_LIMIT;
    growth->group_limit[TN_K] = SUM_STEPS;
    if (reused && (parts == 1 || wide) && layout->kind == TN_TILE_OUTER)
        growth->group_limit[TN_K] = REUSED_STEPS;
    if (layout->lanes_group == TN_K) {
        /* A lone sum has four chains, and double precision bears four times the terms. */
        const bool dot = layout->total[TN_M] == 1 && parts == 1;
        growth->group_limit[TN_K] *= (int64_t)lanes * (dot || bytes == 8 * parts ? 4 : 1);
    }
    growth->operand_limit[TN_A] = (reused ? scale * TN_L2_BYTES / 2 : 2 * TN_L1_BYTES) / bytes;
    growth->operand_limit[TN_B] = (reused ? scale * TN_L2_BYTES / 4 : 2 * TN_L1_BYTES) / bytes;
    growth->operand_limit[TN_D] = TN_L1_BYTES / bytes;
    const int64_t volume = tn_nest_volume(&view->nest), per_step = tn_max(1, lanes / parts);
    growth->volume_limit =
        tn_max(volume / FEWEST_BOXES, tn_min(volume / FEW_BOXES, BOX_STEPS * per_step));
    growth->volume_limit = tn_max(growth->volume_limit, FEWEST_BOX_STEPS * per_step);
    if (volume / per_step > (int64_t)FEWEST_BOXES * BOX_STEPS) {
        const int64_t share = tn_max((int64_t)view->bytes[TN_D] / OUTPUT_BOXES,
                                     (int64_t)scale * LEAST_OUTPUT_BOX_BYTES);
        if (reused && wide && layout->kind == TN_TILE_OUTER &&
            layout->total[TN_N] >= AMPLE_COLUMNS &&
            layout->total[TN_K] >= growth->group_limit[TN_K])
            growth->cached_output = growth->operand_limit[TN_D];
        growth->operand_limit[TN_D] = tn_min(growth->operand_limit[TN_D], share / bytes);
    }
    /* A's box stays packed while B's go by; D's is read and written. */
    const double visit[TN_STEP_OPERANDS] = {0.25, 1, 4};
    for (int operand = 0; operand < TN_STEP_OPERANDS; operand++) {
        growth->spans[operand] = tn_spans(layout->kind, operand);
        growth->visit[operand] = visit[operand];
        growth->jump[operand] =
            tn_jump_bytes(view->reach[operand], tn_streams(layout, operand)) / bytes;
    }
    /* However small D is, workers that wrote to the same cache lines would fight over them. */
    growth->jump[TN_D] = fmax(growth->jump[TN_D], 2.0 * TN_CACHE_LINE / bytes);
}

bool tn_choose_box(tn_layout *layout) {
    if (!style_suits(layout))
        return false;
    const tn_view *view = layout->view;
    const int lanes = view->kernels->lanes;
    uint8_t groups[TN_NEST_RANK];
    int64_t entries[TN_GROUPS];
    tn_growth growth = {.nest = &view->nest,
                        .orders = view->orders,
                        .group = groups,
                        .lanes_group = layout->lanes_group,
                        .lanes = lanes};
    set_limits(layout, &growth);
    if (layout->style == TN_BOX_STREAMS_A)
        widen_for_streams(layout, &growth);
    if (layout->style == TN_BOX_ROWS_OF_B)
        widen_for_rows(layout, &growth);
    for (int group = 0; group < TN_GROUPS; group++) {
        growth.walk[group] = &layout->walk[group];
        for (int i = 0; i < layout->walk[group].count; i++)
            groups[layout->walk[group].axis[i]] = (uint8_t)group;
        entries[group] = tn_min(layout->total[group], growth.group_limit[group]);
    }
    entries[layout->lanes_group] = tn_ceil_div(entries[layout->lanes_group], lanes);
    tn_tiling tile;
    tn_choose_tile(view->kernels, layout->kind, tn_is_complex(view->nest.dtype) ? 2 : 1,
                   entries[TN_M], entries[TN_N], entries[TN_K], &tile);
    growth.tile[TN_G] = growth.tile[TN_K] = 1;
    growth.tile[TN_M] = tile.rows;
    growth.tile[TN_N] = tile.columns;
    growth.tile[layout->lanes_group] *= lanes;
    tn_grow_box(&growth, layout->cuts, layout->block);

    for (int group = 0; group < TN_GROUPS; group++)
        layout->size[group] = layout->boxes[group] = 1;
    for (int axis = 0; axis < view->nest.rank; axis++) {
        layout->size[groups[axis]] *= layout->block[axis];
        layout->boxes[groups[axis]] *= layout->cuts[axis].count;
    }
    for (int operand = 0; operand < TN_STEP_OPERANDS; operand++)
        layout->run_bytes[operand] =
            tn_box_run(&view->nest, &view->orders[operand], layout->block, operand) *
            view->nest.bytes[operand];
    /* Only the hardware prefetches such rows, and from memory it needs a page to get going. */
    return layout->style != TN_BOX_ROWS_OF_B || view->reach[TN_B] <= TN_L3_BYTES ||
           layout->run_bytes[TN_B] >= PAGE_BYTES;
}
