#include "plan/tables/tables.h"

static const int64_t origin = 0;

tn_cut tn_cut_axis(int64_t extent, int64_t block, int64_t shortest) {
    if (block >= extent)
        return (tn_cut){extent, 1, extent};
    int64_t count = tn_ceil_div(extent, block);
    if (extent - (count - 1) * block < shortest)
        count--;
    return (tn_cut){count == 1 ? extent : block, count, extent - (count - 1) * block};
}

int tn_make_loops(tn_arena *arena, const tn_nest *nest, const tn_order *axes, const tn_cut *cuts,
                  tn_loops *loops) {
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
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            loop->stride[operand] = cut->block * tn_stride_bytes(nest, axes->axis[i], operand);
        loop->edge = cut->last == cut->block ? 0 : variants;
        variants += loop->edge;
        loops->boxes *= cut->count;
        loop++;
    }
    return variants;
}

void tn_variant_blocks(const tn_order *axes, const tn_cut *cuts, int variant, int64_t *block) {
    for (int i = 0; i < axes->count; i++) {
        const tn_cut *cut = &cuts[axes->axis[i]];
        block[axes->axis[i]] = variant & 1 ? cut->last : cut->block;
        variant >>= cut->last != cut->block;
    }
}

int64_t tn_walk_elements(const tn_walk *walk, int depth) {
    int64_t count = 1;
    for (int i = 0; i < depth; i++)
        count *= walk->block[walk->axes->axis[i]];
    return count;
}

int tn_walk_depth(const tn_walk *walk, int operand, int64_t stride) {
    int depth = 0;
    for (bool cut = false; depth < walk->axes->count; depth++) {
        const tn_axis *axis = &walk->nest->axes[walk->axes->axis[depth]];
        const int64_t block = walk->block[walk->axes->axis[depth]];
        if (block == 1)
            continue;
        if (cut || axis->stride[operand] != stride)
            break;
        stride *= block;
        cut = block < axis->extent;
    }
    return depth;
}

/* Repeats the first `count` offsets along an axis, and returns how many there are then. */
static int64_t repeat_along(int64_t *offset, int64_t count, int64_t block, int64_t stride) {
    for (int64_t i = count; i < count * block; i += count)
        for (int64_t j = 0; j < count; j++)
            offset[i + j] = offset[i + j - count] + stride;
    return count * block;
}

static bool are_alike(const tn_form *x, const tn_form *y) {
    return x->kind == y->kind && x->skip == y->skip && x->count == y->count &&
           x->lanes == y->lanes && x->windows == y->windows;
}

static bool are_akin(const tn_form *x, const tn_form *y) {
    const bool side_by_side = x->kind <= TN_OVERLAP && y->kind <= TN_OVERLAP;
    return (x->kind == y->kind || side_by_side) && x->repeats == y->repeats &&
           (x->windows ? x->windows->count : 0) == (y->windows ? y->windows->count : 0);
}

tn_table tn_table_of_vectors(int64_t count, const int64_t *offset, tn_form *form) {
    tn_table table = {.count = count, .offset = offset, .form = form, .stretch = 1};
    for (int64_t v = count - 1; v >= 0; v--) {
        tn_form *own = &form[v];
        own->alike = own->even = own->akin = 1;
        if (v + 1 < count && are_akin(own, own + 1))
            own->akin = (uint8_t)tn_min(own[1].akin + 1, UINT8_MAX);
        if (v + 1 < count && are_alike(own, own + 1)) {
            const bool goes_on =
                own[1].even > 1 && offset[v + 1] - offset[v] == offset[v + 2] - offset[v + 1];
            own->alike = (uint16_t)tn_min(own[1].alike + 1, UINT16_MAX);
            own->even = (uint8_t)tn_min(goes_on ? own[1].even + 1 : 2, UINT8_MAX);
        }
        table.worst = own->kind > table.worst ? own->kind : table.worst;
    }
    return table;
}

/* A move takes long to start on a run of vectors that are akin. Runs shorter than the first figure
 * are joined, within so many vectors that the lines which they share stay in L1. */
enum { AKIN_RUN = 4, AKIN_REACH = 32 };

/* Lists the vectors from `first` to below `end`, in runs that are akin. */
static void list_akin(const tn_form *form, int64_t first, int64_t end, int32_t *order) {
    uint64_t listed = 0;
    for (int64_t v = first; v < end; v++) {
        if (listed >> (v - first) & 1)
            continue;
        for (int64_t w = v; w < end; w++) {
            if (are_akin(&form[v], &form[w])) {
                *order++ = (int32_t)w;
                listed |= (uint64_t)1 << (w - first);
            }
        }
    }
}

void tn_gather_akin(tn_arena *arena, tn_table *const *tables, int count) {
    const int64_t vectors = tables[0]->count;
    int64_t runs = 0;
    for (int64_t v = 0; v < vectors; v += tables[0]->form[v].akin)
        runs++;
    if (runs < 3 || runs * AKIN_RUN < vectors)
        return;
    int32_t *order = TN_NEW(arena, int32_t, vectors);
    for (int64_t first = 0; first < vectors; first += AKIN_REACH)
        list_akin(tables[0]->form, first, tn_min(first + AKIN_REACH, vectors), order + first);
    for (int i = 0; i < count; i++) {
        int64_t *offset = TN_NEW(arena, int64_t, vectors);
        tn_form *form = TN_NEW(arena, tn_form, vectors);
        for (int64_t v = 0; v < vectors; v++) {
            offset[v] = tables[i]->offset[order[v]];
            form[v] = tables[i]->form[order[v]];
        }
        *tables[i] = tn_table_of_vectors(vectors, offset, form);
    }
}

tn_table tn_whole_vectors(tn_arena *arena, int64_t count, const int64_t *offset) {
    tn_form *form = TN_NEW(arena, tn_form, count);
    for (int64_t i = 0; i < count; i++)
        form[i] = (tn_form){.kind = TN_WHOLE};
    return tn_table_of_vectors(count, offset, form);
}

tn_table tn_element_table(tn_arena *arena, const tn_walk *walk, int operand) {
    const int64_t count = tn_walk_elements(walk, walk->axes->count);
    if (count == 1)
        return (tn_table){.count = 1, .offset = &origin, .stretch = 1};
    int64_t *offset = TN_NEW(arena, int64_t, count);
    int64_t filled = 1;
    offset[0] = 0;
    for (int i = 0; i < walk->axes->count; i++) {
        const int axis = walk->axes->axis[i];
        filled = repeat_along(offset, filled, walk->block[axis],
                              tn_stride_bytes(walk->nest, axis, operand));
    }
    return (tn_table){
        .count = count, .offset = offset, .stretch = (int32_t)tn_walk_stretch(walk, operand)};
}

tn_table tn_panel_table(tn_arena *arena, int64_t count, tn_spacing spacing, bool vectors) {
    if (count == 1)
        return vectors ? tn_whole_vectors(arena, 1, &origin)
                       : (tn_table){.count = 1, .offset = &origin, .stretch = 1};
    int64_t *offset = TN_NEW(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        offset[i] =
            i < spacing.tile ? i * spacing.stride : offset[i - spacing.tile] + spacing.tile_stride;
    return vectors ? tn_whole_vectors(arena, count, offset)
                   : (tn_table){.count = count, .offset = offset, .stretch = 1};
}

tn_lines tn_box_lines(tn_arena *arena, const tn_nest *nest, const int64_t *block, int operand) {
    tn_order order;
    tn_nest_order(nest, operand, &order);
    /* The fastest axes make a stretch in which no line is skipped; the others repeat it. */
    int64_t begin = 0, span = nest->bytes[operand];
    int depth = 0;
    for (; depth < order.count; depth++) {
        const int64_t stride = tn_stride_bytes(nest, order.axis[depth], operand);
        if (tn_abs(stride) > span + TN_CACHE_LINE)
            break;
        const int64_t reach = (block[order.axis[depth]] - 1) * stride;
        begin += tn_min(reach, 0);
        span += tn_abs(reach);
    }
    /* At any alignment, the stretch may reach into one more line. */
    const int64_t last = span - nest->bytes[operand];
    int64_t filled = tn_ceil_div(last, TN_CACHE_LINE) + 1, count = filled;
    for (int i = depth; i < order.count; i++)
        count *= block[order.axis[i]];
    int64_t *offset = TN_NEW(arena, int64_t, count);
    for (int64_t i = 0; i < filled; i++)
        offset[i] = begin + tn_min(i * TN_CACHE_LINE, last);
    for (int i = depth; i < order.count; i++)
        filled = repeat_along(offset, filled, block[order.axis[i]],
                              tn_stride_bytes(nest, order.axis[i], operand));
    return (tn_lines){count, offset};
}
