#include "plan/tables/tables.h"

tn_cut tn_cut_axis(int64_t extent, int64_t blocksize, int64_t shortest) {
    if (blocksize >= extent)
        return (tn_cut){extent, 1, extent};
    int64_t count = tn_ceil_div(extent, blocksize);
    if (extent - (count - 1) * blocksize < shortest)
        count--;
    return (tn_cut){count == 1 ? extent : blocksize, count, extent - (count - 1) * blocksize};
}

int tn_make_loops(tn_arena *arena, const tn_nest *nest, const tn_axis_list *axes,
                  const tn_cut *cuts, tn_loops *loops) {
    *loops = (tn_loops){1, 0, NULL};
    for (int i = 0; i < axes->count; i++)
        loops->depth += cuts[axes->axis[i]].count > 1;
    tn_loop *loop = TN_NEW(arena, tn_loop, loops->depth);
    loops->loop = loop;
    int variants = 1;
    for (int i = 0; i < axes->count; i++) {
        const tn_cut *cut = &cuts[axes->axis[i]];
        if (cut->count == 1)
            continue;
        loop->count = cut->count;
        int64_t *stride = TN_NEW(arena, int64_t, nest->inputs + 1);
        for (int operand = 0; operand <= nest->inputs; operand++)
            stride[operand] = cut->blocksize * tn_stride_bytes(nest, axes->axis[i], operand);
        loop->stride = stride;
        loop->edge = cut->last == cut->blocksize ? 0 : variants;
        variants += loop->edge;
        loops->blocks *= cut->count;
        loop++;
    }
    return variants;
}

void tn_variant_blocksizes(const tn_axis_list *axes, const tn_cut *cuts, int variant,
                           int64_t *blocksize) {
    for (int i = 0; i < axes->count; i++) {
        const tn_cut *cut = &cuts[axes->axis[i]];
        blocksize[axes->axis[i]] = variant & 1 ? cut->last : cut->blocksize;
        variant >>= cut->last != cut->blocksize;
    }
}

int64_t tn_walk_elements(const tn_walk *walk, int depth) {
    int64_t count = 1;
    for (int i = 0; i < depth; i++)
        count *= walk->blocksize[walk->axes->axis[i]];
    return count;
}

int tn_walk_depth(const tn_walk *walk, int operand, int64_t stride) {
    int depth = 0;
    for (bool cut = false; depth < walk->axes->count; depth++) {
        const int axis = walk->axes->axis[depth];
        if (walk->blocksize[axis] == 1)
            continue;
        if (cut || walk->nest->of[operand].stride[axis] != stride)
            break;
        stride *= walk->blocksize[axis];
        cut = walk->blocksize[axis] < walk->nest->extent[axis];
    }
    return depth;
}

/* Repeats the first `count` offsets along an axis, and returns how many there are then. */
static int64_t repeat_along(int64_t *offset, int64_t count, int64_t blocksize, int64_t stride) {
    for (int64_t i = count; i < count * blocksize; i += count)
        for (int64_t j = 0; j < count; j++)
            offset[i + j] = offset[i + j - count] + stride;
    return count * blocksize;
}

static bool are_alike(const tn_form *x, const tn_form *y) {
    return x->kind == y->kind && x->skip == y->skip && x->count == y->count &&
           x->lanes == y->lanes && x->windows == y->windows;
}

tn_table tn_table_of_vectors(int64_t count, const int64_t *offset, tn_form *form) {
    tn_table table = {.count = count, .offset = offset, .form = form, .run = 1};
    for (int64_t v = count - 1; v >= 0; v--) {
        tn_form *own = &form[v];
        own->alike = 1;
        if (v + 1 < count && are_alike(own, own + 1))
            own->alike = (uint16_t)tn_min(own[1].alike + 1, UINT16_MAX);
        table.worst = own->kind > table.worst ? own->kind : table.worst;
    }
    return table;
}

tn_table tn_element_table(tn_arena *arena, const tn_walk *walk, int operand) {
    static const int64_t origin;
    const int64_t count = tn_walk_elements(walk, walk->axes->count);
    if (count == 1)
        return (tn_table){.count = 1, .offset = &origin, .run = 1};
    int64_t *offset = TN_NEW(arena, int64_t, count);
    int64_t filled = 1;
    offset[0] = 0;
    for (int i = 0; i < walk->axes->count; i++) {
        const int axis = walk->axes->axis[i];
        filled = repeat_along(offset, filled, walk->blocksize[axis],
                              tn_stride_bytes(walk->nest, axis, operand));
    }
    return (tn_table){.count = count, .offset = offset, .run = (int32_t)tn_walk_run(walk, operand)};
}

tn_table tn_panel_table(tn_arena *arena, int64_t count, tn_spacing spacing, bool vectors) {
    int64_t *offset = TN_NEW(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        offset[i] =
            i < spacing.tile ? i * spacing.stride : offset[i - spacing.tile] + spacing.tile_stride;
    if (!vectors)
        return (tn_table){.count = count, .offset = offset, .run = 1};
    tn_form *whole = tn_arena_zeros(arena, (size_t)count * sizeof *whole);
    return tn_table_of_vectors(count, offset, whole);
}

tn_lines tn_block_lines(tn_arena *arena, const tn_nest *nest, const int64_t *blocksize,
                        int operand) {
    tn_axis_list order;
    tn_nest_order(nest, operand, &order);
    /* The fastest axes make a run in which no line is skipped; the others repeat it. */
    int64_t begin = 0, span = nest->of[operand].bytes;
    int depth = 0;
    for (; depth < order.count; depth++) {
        const int64_t stride = tn_stride_bytes(nest, order.axis[depth], operand);
        if (tn_abs(stride) > span + TN_CACHE_LINE)
            break;
        const int64_t reach = (blocksize[order.axis[depth]] - 1) * stride;
        begin += tn_min(reach, 0);
        span += tn_abs(reach);
    }
    /* At any alignment, the run may reach into one more line. */
    const int64_t last = span - nest->of[operand].bytes;
    int64_t filled = tn_ceil_div(last, TN_CACHE_LINE) + 1, count = filled;
    for (int i = depth; i < order.count; i++)
        count *= blocksize[order.axis[i]];
    int64_t *offset = TN_NEW(arena, int64_t, count);
    for (int64_t i = 0; i < filled; i++)
        offset[i] = begin + tn_min(i * TN_CACHE_LINE, last);
    for (int i = depth; i < order.count; i++)
        filled = repeat_along(offset, filled, blocksize[order.axis[i]],
                              tn_stride_bytes(nest, order.axis[i], operand));
    return (tn_lines){count, offset};
}
