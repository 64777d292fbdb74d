#include "plan/blocking/grow.h"

/* An odd number of blocks below this would leave some of an even number of workers idle. */
enum { FEW_BLOCKS = 20 };

enum { BLOCK_VISITS = 400 }; /* to start a block */

typedef struct block {
    const tn_growth *growth;
    int64_t *blocksize;
    int64_t size[TN_GROUPS];
} block;

int64_t tn_block_run(const tn_nest *nest, const tn_axis_list *order, const int64_t *blocksize,
                     int operand) {
    const int64_t gap = TN_CACHE_LINE / 2 / nest->of[operand].bytes;
    int64_t run = 1, span = 1;
    for (int i = 0; i < order->count; i++) {
        const int axis = order->axis[i];
        const int64_t stride = tn_abs(nest->of[operand].stride[axis]);
        if (stride > span + gap)
            break;
        run *= blocksize[axis];
        span += stride * (blocksize[axis] - 1);
        if (blocksize[axis] < nest->extent[axis])
            break;
    }
    return run;
}

static int64_t run_of(const block *b, int operand) {
    return tn_block_run(b->growth->nest, &b->growth->orders[operand], b->blocksize, operand);
}

static int64_t size_over(const block *b, unsigned groups) {
    int64_t size = 1;
    for (int group = 0; group < TN_GROUPS; group++)
        size *= groups >> group & 1 ? b->size[group] : 1;
    return size;
}

static void set_blocksize(block *b, int axis, int64_t blocksize) {
    int64_t *size = &b->size[b->growth->group[axis]];
    *size = *size / b->blocksize[axis] * blocksize;
    b->blocksize[axis] = blocksize;
}

/* The block's cost for each multiply-add in it, in visits. */
static double cost_of(const block *b) {
    double cost = BLOCK_VISITS;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (b->growth->spans[operand])
            cost +=
                (double)size_over(b, b->growth->spans[operand]) *
                (b->growth->visit[operand] + b->growth->jump[operand] / (double)run_of(b, operand));
    return cost / (double)size_over(b, ~0U);
}

/* By what factor the limits let a group grow. */
static double room_of(const block *b, int group) {
    const tn_growth *growth = b->growth;
    double room = (double)growth->group_limit[group] / (double)b->size[group];
    for (int operand = 0; operand <= TN_OPERANDS; operand++) {
        const bool all = operand == TN_OPERANDS;
        const unsigned spans = all ? ~0U : growth->spans[operand];
        if (!(spans >> group & 1))
            continue;
        const int64_t limit = all ? growth->volume_limit : growth->operand_limit[operand];
        const double own = (double)limit / (double)size_over(b, spans);
        room = own < room ? own : room;
    }
    return room;
}

static int64_t extent_of(const block *b, int axis) {
    return b->growth->nest->extent[axis];
}

/* Twice the block size, or the whole axis where that is little more; less if there is no room. */
static int64_t next_blocksize(const block *b, int axis, double room) {
    const int64_t blocksize = b->blocksize[axis], extent = extent_of(b, axis);
    const int64_t most = (int64_t)((double)blocksize * room);
    if (extent <= tn_min(3 * blocksize, most))
        return extent;
    return 2 * most < 3 * blocksize ? blocksize : tn_min(2 * blocksize, most);
}

/* The first axis in `order` that belongs to one of the groups and can still grow, or -1. */
static int open_axis(const block *b, const tn_axis_list *order, unsigned groups) {
    for (int i = 0; i < order->count; i++) {
        const int axis = order->axis[i];
        if (groups >> b->growth->group[axis] & 1 && b->blocksize[axis] < extent_of(b, axis))
            return axis;
    }
    return -1;
}

/* Grows a group until it holds one tile. */
static void fill_tile(block *b, int group) {
    const int64_t tile = b->growth->tile[group];
    for (int axis; b->size[group] < tile &&
                   (axis = open_axis(b, b->growth->walk[group], 1U << group)) >= 0;) {
        const int64_t blocksize = tn_ceil_div(tile, b->size[group] / b->blocksize[axis]);
        set_blocksize(b, axis, extent_of(b, axis) < 2 * blocksize ? extent_of(b, axis) : blocksize);
    }
}

/* Grows the block until an operand's runs fill a cache line, if they can. */
static void fill_line(block *b, int operand) {
    const tn_growth *growth = b->growth;
    const int64_t line = TN_CACHE_LINE / growth->nest->of[operand].bytes;
    for (int64_t run = run_of(b, operand); run < line;) {
        const int axis = open_axis(b, &growth->orders[operand], ~0U);
        if (axis < 0 || 2 * b->size[growth->group[axis]] > growth->group_limit[growth->group[axis]])
            return;
        const int64_t blocksize = b->blocksize[axis], before = run;
        set_blocksize(b, axis, next_blocksize(b, axis, 3));
        run = run_of(b, operand);
        if (run == before) {
            set_blocksize(b, axis, blocksize);
            return;
        }
    }
}

/* Enlarges the block size that saves most for the room that it takes. False if none saves anything.
 */
static bool grow_once(block *b) {
    const tn_growth *growth = b->growth;
    const double cost = cost_of(b);
    double best_gain = 0;
    int best_axis = -1;
    int64_t best_blocksize = 0;
    for (int group = 0; group < TN_GROUPS; group++) {
        const int fallback = open_axis(b, growth->walk[group], 1U << group);
        const double room = fallback < 0 ? 0 : room_of(b, group);
        uint64_t tried = 0;
        for (int operand = 0; room > 1 && operand < TN_OPERANDS; operand++) {
            if (!(growth->spans[operand] >> group & 1))
                continue;
            int axis = open_axis(b, &growth->orders[operand], 1U << group);
            axis = axis < 0 ? fallback : axis;
            const int64_t blocksize = b->blocksize[axis], next = next_blocksize(b, axis, room);
            if (next == blocksize || tried >> axis & 1)
                continue;
            tried |= (uint64_t)1 << axis;
            set_blocksize(b, axis, next);
            const double gain = (cost - cost_of(b)) * (double)next / (double)(next - blocksize);
            set_blocksize(b, axis, blocksize);
            if (gain > best_gain) {
                best_gain = gain;
                best_axis = axis;
                best_blocksize = next;
            }
        }
    }
    if (best_axis >= 0)
        set_blocksize(b, best_axis, best_blocksize);
    return best_axis >= 0;
}

/* See `cached_output`. */
static void grow_and_drop_columns(block *b) {
    const tn_growth *growth = b->growth;
    tn_growth cached = *growth;
    if (growth->cached_output) {
        cached.operand_limit[TN_D] = growth->cached_output;
        cached.volume_limit = INT64_MAX;
    }
    for (b->growth = &cached; grow_once(b);)
        ;
    b->growth = growth;
    for (int i = growth->walk[TN_N]->count - 1; growth->cached_output && i >= 0; i--) {
        const int axis = growth->walk[TN_N]->axis[i];
        while (room_of(b, TN_N) < 1 && b->blocksize[axis] > 1 &&
               b->size[TN_N] >= 2 * growth->tile[TN_N])
            set_blocksize(b, axis, tn_ceil_div(b->blocksize[axis], 2));
    }
}

static int64_t gcd(int64_t x, int64_t y) {
    while (y) {
        const int64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

/* Evens out the blocks of a group's axes, in multiples that keep tiles and vectors full. */
static void cut_group(block *b, int group, tn_cut *cuts) {
    const tn_growth *growth = b->growth;
    const tn_axis_list *walk = growth->walk[group];
    const int64_t lanes = group == growth->lanes_group ? growth->lanes : 1;
    int64_t inner = 1;
    for (int i = 0; i < walk->count; i++) {
        const int axis = walk->axis[i];
        const int64_t extent = extent_of(b, axis);
        int64_t blocksize = b->blocksize[axis], shortest = 1;
        if (blocksize > 1 && blocksize < extent) {
            int64_t unit = growth->tile[group] / gcd(growth->tile[group], inner);
            if (unit > blocksize)
                unit = lanes / gcd(lanes, inner);
            /* Whole 128-bit lanes, where the axis is one that a pass transposes along. */
            for (int operand = 0; operand < TN_OPERANDS; operand++) {
                const int64_t at_once = tn_max(1, 16 / growth->nest->of[operand].bytes);
                const int64_t both = unit * at_once / gcd(unit, at_once);
                if (growth->nest->of[operand].stride[axis] == 1 && both <= blocksize)
                    unit = both;
            }
            int64_t count = tn_ceil_div(extent, blocksize);
            count += group != TN_K && count < FEW_BLOCKS && count % 2;
            const int64_t even = tn_ceil_div(extent, count);
            const int64_t below = even / unit * unit, left = extent - count * below;
            blocksize = unit <= blocksize ? tn_round_up(even, unit) : even;
            /* One block that is a little longer is more even than one that is much shorter. */
            if (group != TN_K && below > 0 && below + left < blocksize &&
                2 * ((extent - 1) % blocksize + 1) < blocksize && 4 * left <= below) {
                blocksize = below;
                shortest = left + 1;
            }
        }
        /* A run that is a vector long stays so in the last block. */
        if (inner < lanes)
            shortest = tn_max(shortest, tn_min(blocksize, tn_ceil_div(lanes, inner)));
        cuts[axis] = tn_cut_axis(extent, blocksize, shortest);
        b->blocksize[axis] = cuts[axis].blocksize;
        inner *= cuts[axis].blocksize;
    }
}

static bool fits_whole(const tn_growth *growth) {
    block whole = {growth, NULL, {1, 1, 1, 1}};
    for (int axis = 0; axis < growth->nest->rank; axis++)
        whole.size[growth->group[axis]] *= growth->nest->extent[axis];
    bool fits = size_over(&whole, ~0U) <= growth->volume_limit;
    for (int group = 0; group < TN_GROUPS; group++)
        fits &= whole.size[group] <= growth->group_limit[group];
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        fits &= size_over(&whole, growth->spans[operand]) <= growth->operand_limit[operand];
    return fits;
}

void tn_grow_block(const tn_growth *growth, tn_cut *cuts, int64_t *blocksize) {
    const tn_nest *nest = growth->nest;
    const bool whole = fits_whole(growth);
    for (int axis = 0; axis < nest->rank; axis++) {
        blocksize[axis] = whole ? nest->extent[axis] : 1;
        cuts[axis] = (tn_cut){blocksize[axis], 1, blocksize[axis]};
    }
    if (whole)
        return;
    block b = {growth, blocksize, {1, 1, 1, 1}};
    for (int group = 0; group < TN_GROUPS; group++)
        fill_tile(&b, group);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (growth->spans[operand] && growth->jump[operand] > 0)
            fill_line(&b, operand);
    grow_and_drop_columns(&b);
    for (int group = 0; group < TN_GROUPS; group++)
        cut_group(&b, group, cuts);
}
