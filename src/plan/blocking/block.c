#include "plan/blocking/block.h"

#include "plan/blocking/cost.h"
#include "plan/blocking/grow.h"
#include "plan/model/model.h"

#include <math.h>

/* A jump to a new run takes as long as fetching so many bytes, in L2 and beyond it. Even in a
 * small D it costs a few lines, or workers would fight over them. */
static const double L2_JUMP_BYTES = 48, FAR_JUMP_BYTES = 160, LEAST_D_JUMP_LINES = 2;

enum {
    /* Terms that one lane adds up before the sum goes to the output. More would save trips to the
     * output, but lose accuracy in single precision and push a tile's part of B out of L1. */
    SUM_TERMS = 256,
    /* In a large product those trips are the main loss, so a tile's part of B, six columns of
     * doubles, gets three quarters of L1. */
    REUSED_TERMS = TN_L1_BYTES * 3 / 4 / 8 / 6,
    /* A memory-bound input is best read in place, in as many streams as the hardware's prefetchers
     * follow, each as long as can be. Such a block needs no panel, so it can be large. */
    MEMORY_BOUND_BLOCK_BYTES = 512 << 10,
    MEMORY_BOUND_GROUP_LIMIT = 8192,
    /* The most entries in one of a block's tables. */
    GROUP_LIMIT = 2048,
    /* Small blocks share out evenly, large ones have less overhead. A large problem has 256 or more
     * of at least BLOCK_FMAS vector multiply-adds; a smaller one has 16 or more, down to a size
     * that is not worth a second worker. */
    FEWEST_BLOCKS = 256,
    BLOCK_FMAS = 100000,
    FEW_BLOCKS = 16,
    FEWEST_BLOCK_FMAS = 12000,
    /* Workers share out the output, so a large problem has many blocks of that too. */
    OUTPUT_BLOCKS = 1024,
    LEAST_OUTPUT_BLOCK_BYTES = 8 << 10,
    /* From so many columns on, a block of A is reused enough to be read from L2. */
    MANY_COLUMNS = 64,
    /* From so many on, the widest vectors do as well with A's panel at its full size. */
    AMPLE_COLUMNS = 512,
    /* With so few bytes of A for each term, fetching B takes as long as the arithmetic. */
    NARROW_BYTES = 256,
};

/* The most terms that one lane can add up accurately. */
static int64_t accurate_terms(const tn_nest *nest) {
    return tn_part_dtype(nest->dtype) == TN_F64 ? 1024 : 512;
}

/* The elements in the first axis of a group's walk, if they are adjacent in a large input. */
static int64_t large_run(const tn_blocking *blocking, int input, int group) {
    const tn_axis_list *walk = &blocking->walk[group];
    if (blocking->view->bytes[input] <= TN_L2_BYTES || walk->count == 0)
        return 0;
    const tn_nest *nest = &blocking->view->nest;
    return nest->of[input].stride[walk->axis[0]] == 1 ? nest->extent[walk->axis[0]] : 0;
}

static bool style_suits(const tn_blocking *blocking) {
    switch (blocking->style) {
    case TN_BLOCK_MEMORY_BOUND_A:
        return large_run(blocking, TN_A, blocking->lanes_group) > 0 &&
               tn_is_memory_bound(blocking, TN_A);
    case TN_BLOCK_ROWS_OF_B:
        return blocking->kind == TN_TILE_OUTER &&
               blocking->total[TN_M] * blocking->view->nest.of[TN_D].bytes <= NARROW_BYTES &&
               large_run(blocking, TN_B, TN_K) >= 2 * (int64_t)SUM_TERMS;
    default:
        return true;
    }
}

/* The block takes as much of each of B's rows as one lane can add up accurately. */
static void widen_for_rows(const tn_blocking *blocking, tn_growth *growth) {
    const tn_nest *nest = &blocking->view->nest;
    growth->group_limit[TN_K] = accurate_terms(nest);
    growth->operand_limit[TN_A] = growth->operand_limit[TN_B] =
        TN_L2_BYTES / 2 / nest->of[TN_D].bytes;
    growth->jump[TN_B] = (double)growth->group_limit[TN_K];
}

static void widen_for_memory_bound(const tn_blocking *blocking, tn_growth *growth) {
    const int bytes = blocking->view->nest.of[TN_D].bytes;
    const int64_t block = MEMORY_BOUND_BLOCK_BYTES / bytes;
    if (blocking->lanes_group == TN_K) {
        growth->group_limit[TN_M] = TN_STREAMS;
    } else {
        /* Where the sum goes on from the end of A's rows, each row is a stream, instead of each
         * term. */
        const tn_nest *nest = &blocking->view->nest;
        const int64_t row = nest->extent[blocking->walk[blocking->lanes_group].axis[0]];
        const tn_axis_list *sum = &blocking->walk[TN_K];
        const bool follows = sum->count && nest->of[TN_A].stride[sum->axis[0]] == row &&
                             row * bytes < TN_SHORT_RUN_BYTES;
        growth->group_limit[blocking->lanes_group] =
            follows ? row * TN_STREAMS : MEMORY_BOUND_GROUP_LIMIT;
        growth->group_limit[TN_K] =
            follows ? tn_min(SUM_TERMS, TN_L1_BYTES / 4 / bytes / row) : TN_STREAMS;
        /* A few more streams cost less than a second trip to D, unless they share one set of L1. */
        const bool one_set =
            sum->count && tn_stride_bytes(nest, sum->axis[0], TN_A) % TN_L1_WAY_BYTES == 0;
        if (!follows && !one_set && blocking->total[TN_K] < 2 * (int64_t)TN_STREAMS)
            growth->group_limit[TN_K] = blocking->total[TN_K];
    }
    growth->operand_limit[TN_A] = block;
    growth->volume_limit = tn_max(tn_nest_volume(&blocking->view->nest) / FEWEST_BLOCKS, block / 4);
}

static bool is_reused(const tn_blocking *blocking) {
    const int parts = tn_is_complex(blocking->view->nest.dtype) ? 2 : 1;
    return blocking->total[TN_N] * parts >= MANY_COLUMNS &&
           blocking->total[TN_M] >= MANY_COLUMNS / 2;
}

/* The model's cores with the widest vectors use up a block twice as fast, and have twice the L2. */
static int64_t model_l2_bytes(const tn_blocking *blocking) {
    return tn_is_wide(blocking->view->kernels) ? 2 * TN_L2_BYTES : TN_L2_BYTES;
}

/* A jump to a new run takes as long as fetching so many bytes. */
static double jump_bytes(const tn_blocking *blocking, int operand) {
    const double reach = blocking->view->reach[operand];
    return reach <= TN_L1_BYTES                    ? 0
           : reach <= TN_L2_BYTES                  ? L2_JUMP_BYTES
           : tn_is_memory_bound(blocking, operand) ? TN_SHORT_RUN_BYTES
                                                   : FAR_JUMP_BYTES;
}

static void set_limits(const tn_blocking *blocking, tn_growth *growth) {
    const tn_view *view = blocking->view;
    const int bytes = view->nest.of[TN_D].bytes, lanes = view->kernels->lanes;
    const int parts = tn_is_complex(view->nest.dtype) ? 2 : 1;
    const bool reused = is_reused(blocking), wide = tn_is_wide(view->kernels);
    const int scale = reused && wide ? 2 : 1;
    for (int group = 0; group < TN_K; group++)
        growth->group_limit[group] = GROUP_LIMIT;
    growth->group_limit[TN_K] = SUM_TERMS;
    if (reused && (parts == 1 || wide) && blocking->kind == TN_TILE_OUTER)
        growth->group_limit[TN_K] = REUSED_TERMS;
    if (blocking->lanes_group == TN_K) {
        /* Each lane takes its own terms. A lone sum has four accumulators, and double precision
         * stays accurate over four times the terms. */
        const bool dot = blocking->total[TN_M] == 1 && parts == 1;
        growth->group_limit[TN_K] *= (int64_t)lanes * (dot || bytes == 8 * parts ? 4 : 1);
    }
    growth->operand_limit[TN_A] = (reused ? model_l2_bytes(blocking) / 2 : 2 * TN_L1_BYTES) / bytes;
    growth->operand_limit[TN_B] = (reused ? model_l2_bytes(blocking) / 4 : 2 * TN_L1_BYTES) / bytes;
    growth->operand_limit[TN_D] = TN_L1_BYTES / bytes;
    const int64_t volume = tn_nest_volume(&view->nest), per_fma = tn_max(1, lanes / parts);
    growth->volume_limit =
        tn_max(volume / FEWEST_BLOCKS, tn_min(volume / FEW_BLOCKS, BLOCK_FMAS * per_fma));
    growth->volume_limit = tn_max(growth->volume_limit, FEWEST_BLOCK_FMAS * per_fma);
    if (view->nest.alone) {
        growth->volume_limit = volume;
    } else if (volume / per_fma > (int64_t)FEWEST_BLOCKS * BLOCK_FMAS) {
        const int64_t share = tn_max((int64_t)view->bytes[TN_D] / OUTPUT_BLOCKS,
                                     (int64_t)scale * LEAST_OUTPUT_BLOCK_BYTES);
        if (reused && wide && blocking->kind == TN_TILE_OUTER &&
            blocking->total[TN_N] >= AMPLE_COLUMNS &&
            blocking->total[TN_K] >= growth->group_limit[TN_K])
            growth->cached_output = growth->operand_limit[TN_D];
        growth->operand_limit[TN_D] = tn_min(growth->operand_limit[TN_D], share / bytes);
    }
    /* A's block stays packed while B's go by, and D is both read and written. */
    const double visit[TN_OPERANDS] = {0.25, 1, 16};
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        growth->spans[operand] = tn_spans(blocking->kind, operand);
        growth->visit[operand] = visit[operand];
        growth->jump[operand] = jump_bytes(blocking, operand) / bytes;
    }
    growth->jump[TN_D] = fmax(growth->jump[TN_D], LEAST_D_JUMP_LINES * TN_CACHE_LINE / bytes);
}

bool tn_choose_block(tn_blocking *blocking) {
    if (!style_suits(blocking))
        return false;
    const tn_view *view = blocking->view;
    const int lanes = view->kernels->lanes;
    uint8_t groups[TN_NEST_RANK];
    int64_t entries[TN_GROUPS];
    tn_growth growth = {.nest = &view->nest,
                        .orders = view->orders,
                        .group = groups,
                        .lanes_group = blocking->lanes_group,
                        .lanes = lanes};
    set_limits(blocking, &growth);
    if (blocking->style == TN_BLOCK_MEMORY_BOUND_A)
        widen_for_memory_bound(blocking, &growth);
    if (blocking->style == TN_BLOCK_ROWS_OF_B)
        widen_for_rows(blocking, &growth);
    for (int group = 0; group < TN_GROUPS; group++) {
        growth.walk[group] = &blocking->walk[group];
        for (int i = 0; i < blocking->walk[group].count; i++)
            groups[blocking->walk[group].axis[i]] = (uint8_t)group;
        entries[group] = tn_min(blocking->total[group], growth.group_limit[group]);
    }
    entries[blocking->lanes_group] = tn_ceil_div(entries[blocking->lanes_group], lanes);
    tn_tiling tile;
    tn_choose_tile(view->kernels, blocking->kind, tn_is_complex(view->nest.dtype) ? 2 : 1,
                   entries[TN_M], entries[TN_N], entries[TN_K], &tile);
    growth.tile[TN_G] = growth.tile[TN_K] = 1;
    growth.tile[TN_M] = tile.rows;
    growth.tile[TN_N] = tile.columns;
    growth.tile[blocking->lanes_group] *= lanes;
    tn_grow_block(&growth, blocking->cuts, blocking->blocksize);

    for (int group = 0; group < TN_GROUPS; group++)
        blocking->size[group] = blocking->blocks[group] = 1;
    for (int axis = 0; axis < view->nest.rank; axis++) {
        blocking->size[groups[axis]] *= blocking->blocksize[axis];
        blocking->blocks[groups[axis]] *= blocking->cuts[axis].count;
    }
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        blocking->run_bytes[operand] =
            tn_block_run(&view->nest, &view->orders[operand], blocking->blocksize, operand) *
            view->nest.of[operand].bytes;
    /* Shorter runs make no streams. */
    if (blocking->style == TN_BLOCK_MEMORY_BOUND_A && blocking->lanes_group != TN_K)
        return blocking->run_bytes[TN_A] >= TN_SHORT_RUN_BYTES;
    /* Only the hardware prefetches such rows, and from memory it needs a page to get going. */
    return blocking->style != TN_BLOCK_ROWS_OF_B || view->reach[TN_B] <= TN_L3_BYTES ||
           blocking->run_bytes[TN_B] >= TN_PAGE_BYTES;
}

void tn_fit_rows(tn_blocking *blocking, const tn_tiling *tiling, const tn_tuning *tuning) {
    const tn_nest *nest = &blocking->view->nest;
    const int64_t limit = model_l2_bytes(blocking) / 2;
    const int64_t bytes =
        blocking->size[TN_G] * blocking->size[TN_M] * blocking->size[TN_K] * nest->of[TN_A].bytes;
    /* A block that is far below the model's limit was kept small for another reason. */
    if (blocking->kind != TN_TILE_OUTER || !tiling->pack[TN_A] || !is_reused(blocking) ||
        tuning->panel_bytes == limit || 2 * bytes <= tn_min(limit, 2 * tuning->panel_bytes))
        return;
    /* The slowest axis of which the block has more than one index. */
    const tn_axis_list *walk = &blocking->walk[TN_M];
    int depth = walk->count - 1;
    while (depth > 0 && blocking->blocksize[walk->axis[depth]] == 1)
        depth--;
    const int axis = walk->axis[depth];
    tn_cut *cut = &blocking->cuts[axis];
    const int64_t inner = blocking->size[TN_M] / cut->blocksize;
    const int64_t unit = inner == 1 ? (int64_t)tiling->rows * blocking->view->kernels->lanes : 1;
    const int64_t blocksize =
        tn_round_up(tn_max(1, cut->blocksize * tuning->panel_bytes / limit), unit);
    blocking->blocks[TN_M] /= cut->count;
    *cut = tn_cut_axis(nest->extent[axis], blocksize, 1);
    blocking->blocks[TN_M] *= cut->count;
    blocking->blocksize[axis] = cut->blocksize;
    blocking->size[TN_M] = inner * cut->blocksize;
}
