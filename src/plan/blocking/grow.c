#include "plan/blocking/grow.h"

#include "plan/model/model.h"

/* An odd number of blocks below this would leave some of an even number of workers idle. */
enum { FEW_BLOCKS = 20 };

typedef struct box {
    const tn_growth *growth;
    int64_t *block;
    int64_t size[TN_GROUPS];
} box;

int64_t tn_box_stretch(const tn_nest *nest, const tn_order *order, const int64_t *block,
                       int operand) {
    const int64_t gap = TN_CACHE_LINE / 2 / nest->bytes[operand];
    int64_t stretch = 1, span = 1;
    for (int i = 0; i < order->count; i++) {
        const int axis = order->axis[i];
        const int64_t stride = tn_abs(nest->axes[axis].stride[operand]);
        if (stride > span + gap)
            break;
        stretch *= block[axis];
        span += stride * (block[axis] - 1);
        if (block[axis] < nest->axes[axis].extent)
            break;
    }
    return stretch;
}

static int64_t stretch_of(const box *b, int operand) {
    return tn_box_stretch(b->growth->nest, &b->growth->orders[operand], b->block, operand);
}

static int64_t size_over(const box *b, unsigned groups) {
    int64_t size = 1;
    for (int group = 0; group < TN_GROUPS; group++)
        size *= groups >> group & 1 ? b->size[group] : 1;
    return size;
}

static void set_block(box *b, int axis, int64_t block) {
    int64_t *size = &b->size[b->growth->group[axis]];
    *size = *size / b->block[axis] * block;
    b->block[axis] = block;
}

/* The box's cost for each multiply-add in it, in the model's visits. */
static double cost_of(const box *b) {
    double cost = tn_model.grow.box_visits;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (b->growth->spans[operand])
            cost += (double)size_over(b, b->growth->spans[operand]) *
                    (b->growth->visit[operand] +
                     b->growth->jump[operand] / (double)stretch_of(b, operand));
    return cost / (double)size_over(b, ~0U);
}

/* By what factor the limits let a group grow. */
static double room_of(const box *b, int group) {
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

static int64_t extent_of(const box *b, int axis) {
    return b->growth->nest->axes[axis].extent;
}

/* Twice the block, or the whole axis where that is little more; less if there is no room. */
static int64_t next_block(const box *b, int axis, double room) {
    const int64_t block = b->block[axis], extent = extent_of(b, axis);
    const int64_t most = (int64_t)((double)block * room);
    if (extent <= tn_min(3 * block, most))
        return extent;
    return 2 * most < 3 * block ? block : tn_min(2 * block, most);
}

/* The first axis in `order` that belongs to one of the groups and can still grow, or -1. */
static int open_axis(const box *b, const tn_order *order, unsigned groups) {
    for (int i = 0; i < order->count; i++) {
        const int axis = order->axis[i];
        if (groups >> b->growth->group[axis] & 1 && b->block[axis] < extent_of(b, axis))
            return axis;
    }
    return -1;
}

/* Grows a group until it holds one tile. */
static void fill_tile(box *b, int group) {
    const int64_t tile = b->growth->tile[group];
    for (int axis; b->size[group] < tile &&
                   (axis = open_axis(b, b->growth->walk[group], 1U << group)) >= 0;) {
        const int64_t block = tn_ceil_div(tile, b->size[group] / b->block[axis]);
        set_block(b, axis, extent_of(b, axis) < 2 * block ? extent_of(b, axis) : block);
    }
}

/* Grows the box until an operand's stretches fill a cache line, if they can. */
static void fill_line(box *b, int operand) {
    const tn_growth *growth = b->growth;
    const int64_t line = TN_CACHE_LINE / growth->nest->bytes[operand];
    for (int64_t stretch = stretch_of(b, operand); stretch < line;) {
        const int axis = open_axis(b, &growth->orders[operand], ~0U);
        if (axis < 0 || 2 * b->size[growth->group[axis]] > growth->group_limit[growth->group[axis]])
            return;
        const int64_t block = b->block[axis], before = stretch;
        set_block(b, axis, next_block(b, axis, 3));
        stretch = stretch_of(b, operand);
        if (stretch == before) {
            set_block(b, axis, block);
            return;
        }
    }
}

/* Enlarges the block that saves most for the room that it takes. False if none saves anything. */
static bool grow_once(box *b) {
    const tn_growth *growth = b->growth;
    const double cost = cost_of(b);
    double best_gain = 0;
    int best_axis = -1;
    int64_t best_block = 0;
    for (int group = 0; group < TN_GROUPS; group++) {
        const int fallback = open_axis(b, growth->walk[group], 1U << group);
        const double room = fallback < 0 ? 0 : room_of(b, group);
        uint64_t tried = 0;
        for (int operand = 0; room > 1 && operand < TN_OPERANDS; operand++) {
            if (!(growth->spans[operand] >> group & 1))
                continue;
            int axis = open_axis(b, &growth->orders[operand], 1U << group);
            axis = axis < 0 ? fallback : axis;
            const int64_t block = b->block[axis], next = next_block(b, axis, room);
            if (next == block || tried >> axis & 1)
                continue;
            tried |= (uint64_t)1 << axis;
            set_block(b, axis, next);
            const double gain = (cost - cost_of(b)) * (double)next / (double)(next - block);
            set_block(b, axis, block);
            if (gain > best_gain) {
                best_gain = gain;
                best_axis = axis;
                best_block = next;
            }
        }
    }
    if (best_axis >= 0)
        set_block(b, best_axis, best_block);
    return best_axis >= 0;
}

static void grow_fully(box *b) {
    while (grow_once(b))
        ;
}

static bool is_too_large(const box *b) {
    const tn_growth *growth = b->growth;
    return size_over(b, growth->spans[TN_D]) > growth->operand_limit[TN_D] ||
           size_over(b, ~0U) > growth->volume_limit;
}

/* See `cached_output`. */
static void grow_and_drop_columns(box *b) {
    const tn_growth *growth = b->growth;
    tn_growth cached = *growth;
    cached.operand_limit[TN_D] = growth->cached_output;
    cached.volume_limit = INT64_MAX;
    b->growth = &cached;
    grow_fully(b);
    b->growth = growth;
    for (int i = growth->walk[TN_N]->count - 1; i >= 0; i--) {
        const int axis = growth->walk[TN_N]->axis[i];
        while (is_too_large(b) && b->block[axis] > 1 && b->size[TN_N] >= 2 * growth->tile[TN_N])
            set_block(b, axis, tn_ceil_div(b->block[axis], 2));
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
static void cut_group(box *b, int group, tn_cut *cuts) {
    const tn_growth *growth = b->growth;
    const tn_order *walk = growth->walk[group];
    const int64_t lanes = group == growth->lanes_group ? growth->lanes : 1;
    int64_t inner = 1;
    for (int i = 0; i < walk->count; i++) {
        const int axis = walk->axis[i];
        const int64_t extent = extent_of(b, axis);
        int64_t block = b->block[axis], shortest = 1;
        if (block > 1 && block < extent) {
            int64_t unit = growth->tile[group] / gcd(growth->tile[group], inner);
            if (unit > block)
                unit = lanes / gcd(lanes, inner);
            /* Whole quads, where the axis is one that a move transposes along. */
            for (int operand = 0; operand < TN_OPERANDS; operand++) {
                const int64_t quad = tn_max(1, 16 / growth->nest->bytes[operand]);
                const int64_t both = unit * quad / gcd(unit, quad);
                if (growth->nest->axes[axis].stride[operand] == 1 && both <= block)
                    unit = both;
            }
            int64_t count = tn_ceil_div(extent, block);
            count += group != TN_K && count < FEW_BLOCKS && count % 2;
            const int64_t even = tn_ceil_div(extent, count);
            const int64_t below = even / unit * unit, left = extent - count * below;
            block = unit <= block ? tn_round_up(even, unit) : even;
            /* One block that is a little longer is more even than one that is much shorter. */
            if (group != TN_K && below > 0 && below + left < block &&
                2 * ((extent - 1) % block + 1) < block && 4 * left <= below) {
                block = below;
                shortest = left + 1;
            }
        }
        /* A stretch that is a vector long stays so in the last block. */
        if (inner < lanes)
            shortest = tn_max(shortest, tn_min(block, tn_ceil_div(lanes, inner)));
        cuts[axis] = tn_cut_axis(extent, block, shortest);
        b->block[axis] = cuts[axis].block;
        inner *= cuts[axis].block;
    }
}

static bool fits_whole(const tn_growth *growth) {
    box whole = {growth, NULL, {1, 1, 1, 1}};
    for (int axis = 0; axis < growth->nest->rank; axis++)
        whole.size[growth->group[axis]] *= growth->nest->axes[axis].extent;
    bool fits = size_over(&whole, ~0U) <= growth->volume_limit;
    for (int group = 0; group < TN_GROUPS; group++)
        fits &= whole.size[group] <= growth->group_limit[group];
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        fits &= size_over(&whole, growth->spans[operand]) <= growth->operand_limit[operand];
    return fits;
}

void tn_grow_box(const tn_growth *growth, tn_cut *cuts, int64_t *block) {
    const tn_nest *nest = growth->nest;
    const bool whole = fits_whole(growth);
    for (int axis = 0; axis < nest->rank; axis++) {
        block[axis] = whole ? nest->axes[axis].extent : 1;
        cuts[axis] = (tn_cut){block[axis], 1, block[axis]};
    }
    if (whole)
        return;
    box b = {growth, block, {1, 1, 1, 1}};
    for (int group = 0; group < TN_GROUPS; group++)
        fill_tile(&b, group);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (growth->spans[operand] && growth->jump[operand] > 0)
            fill_line(&b, operand);
    if (growth->cached_output)
        grow_and_drop_columns(&b);
    else
        grow_fully(&b);
    for (int group = 0; group < TN_GROUPS; group++)
        cut_group(&b, group, cuts);
}
