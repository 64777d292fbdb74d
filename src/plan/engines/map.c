#include "plan/engines/map.h"

#include "plan/blocking/grow.h"
#include "plan/model/fetch.h"
#include "plan/tables/staging.h"
#include "plan/tables/vectors.h"

enum {
    /* A box of each operand fits in L2 with the next one, and has long stretches on both sides. */
    BOX_BYTES = 32 << 10,
    /* Vectors in a stretch from which loops with no table win, for one input and for two. */
    LONG_STRETCH = 4,
    LONG_PRODUCT_STRETCH = 16,
    /* Vectors in a row of a box, beyond which more save nothing. */
    MOST_VECTORS = 64,
    /* Rows done for one vector before the next. More would overfill a set of L1, where the rows lie
     * a power of two apart. */
    ROW_BLOCK = 16,
    /* Stretches this long need no prefetch, and can bypass the caches in whole lines. */
    PAGE_BYTES = 4096,
};

typedef struct builder {
    tn_arena *arena;
    const tn_nest *stored; /* as the operands lie, which the loops go by */
    const tn_nest *nest;   /* as the tables see them */
    tn_map *map;
    tn_order orders[TN_OPERANDS];
    tn_order axes;        /* all, by D */
    tn_order along, rows; /* the axes of a box's vectors or stretch, and its other axes */
    int stretch_depth;    /* the axes of `along` that no vector crosses */
    tn_cut cuts[TN_NEST_RANK];
    int64_t block[TN_NEST_RANK];
} builder;

static double tensor_bytes(const tn_nest *nest, int operand) {
    return (double)tn_nest_elements(nest, operand) * nest->bytes[operand];
}

static tn_map_kind choose_kind(const builder *b) {
    const tn_nest *nest = b->nest;
    if (nest->dtype == TN_OPAQUE)
        return TN_MAP_BYTES;
    if (nest->rank == 0)
        return TN_MAP_STRETCHES;
    const tn_axis *fast = &nest->axes[b->axes.axis[0]];
    const bool stretches =
        fast->stride[TN_D] == 1 && (fast->stride[TN_A] == 1 || !fast->stride[TN_A]);
    return stretches && (nest->rank == 1 ||
                         fast->extent >= LONG_STRETCH * (int64_t)b->map->kernels->lanes)
               ? TN_MAP_STRETCHES
               : TN_MAP_VECTORS;
}

int tn_map_product_lead(const tn_nest *stored, const tn_target *target) {
    for (int input = TN_B; input >= TN_A; input--)
        if (tn_nest_elements(stored, input) == 1)
            return TN_B - input;
    tn_nest seen;
    const tn_nest *nest = &seen;
    tn_staged_nest(stored, NULL, &seen);
    tn_order order;
    tn_nest_order(nest, TN_D, &order);
    const tn_axis *fast = &nest->axes[order.axis[0]];
    const int64_t lanes = tn_kernels_for(target->isa, nest->dtype)->lanes;
    const int lead = fast->stride[TN_A] == 1 ? TN_A : TN_B;
    const int64_t other = fast->stride[TN_B - lead];
    const bool stretches =
        fast->stride[TN_D] == 1 && fast->stride[lead] == 1 && (other == 0 || other == 1);
    return stretches && (nest->rank == 1 || fast->extent >= LONG_PRODUCT_STRETCH * lanes) ? lead
                                                                                          : -1;
}

static void choose_box(builder *b) {
    static const tn_order none;
    static const uint8_t one_group[TN_NEST_RANK]; /* TN_G */
    const tn_nest *nest = b->nest;
    const int bytes = nest->bytes[TN_D], lanes = b->map->kernels->lanes;
    const int64_t limit = tn_max(1, BOX_BYTES / bytes);
    const tn_growth growth = {
        .nest = nest,
        .orders = b->orders,
        .group = one_group,
        .spans = {[TN_A] = 1U << TN_G, [TN_D] = 1U << TN_G},
        .visit = {[TN_A] = tn_model.grow.map_visits, [TN_D] = tn_model.grow.map_visits},
        .jump = {[TN_A] = tn_model.map.jump_bytes / nest->bytes[TN_A],
                 [TN_D] = tn_model.map.jump_bytes / bytes},
        .group_limit = {limit, 1, 1, 1},
        .operand_limit = {limit, 1, limit},
        .volume_limit = limit,
        .walk = {&b->axes, &none, &none, &none},
        .tile = {tn_min(lanes, limit), 1, 1, 1},
        .lanes_group = TN_G,
        .lanes = lanes,
    };
    tn_grow_box(&growth, b->cuts, b->block);
}

/* The rows are the axes after the first `depth` of D's, in A's order, so that a move finds the
 * rows that it can transpose side by side. Stretches go in D's order. */
static void deal_axes(builder *b, int depth) {
    uint64_t taken = 0;
    b->along.count = b->rows.count = 0;
    for (int i = 0; i < depth; i++) {
        tn_order_add(&b->along, b->axes.axis[i]);
        taken |= (uint64_t)1 << b->axes.axis[i];
    }
    const bool by_source = b->map->kind == TN_MAP_VECTORS;
    for (int operand = by_source ? TN_A : TN_D; operand <= TN_D; operand += TN_D) {
        for (int i = 0; i < b->orders[operand].count; i++) {
            const int axis = b->orders[operand].axis[i];
            if (!(taken >> axis & 1))
                tn_order_add(&b->rows, axis);
            taken |= (uint64_t)1 << axis;
        }
    }
}

/* Cycles for each element, with vectors that do not cross the first `stretch_depth` axes. */
static double vector_cycles(const builder *b, int stretch_depth) {
    const tn_walk along = {b->nest, &b->along, b->block}, rows = {b->nest, &b->rows, b->block};
    const int lanes = b->map->kernels->lanes;
    const tn_vectors vectors = {lanes, tn_walk_elements(&along, stretch_depth), true};
    const double row_count = (double)tn_min(tn_walk_elements(&rows, b->rows.count),
                                            (int64_t)tn_model.map.start_sharing_rows);
    const double cycles = tn_read_cycles(&along, TN_A, &vectors, tn_walk_stretch(&rows, TN_A)) +
                          tn_write_cycles(&along, TN_D, &vectors) -
                          tn_model.map.shared_store_cycles +
                          tn_model.map.vector_start_cycles / row_count;
    return cycles * (double)tn_ceil_div(vectors.stretch, lanes) / (double)vectors.stretch;
}

/* Tries vectors along more and more of D's fastest axes. Returns the cycles for each element. */
static double choose_vectors(builder *b) {
    double best = 0;
    int best_depth = 0;
    for (int depth = 1; depth <= b->axes.count; depth++) {
        deal_axes(b, depth);
        const tn_walk along = {b->nest, &b->along, b->block};
        const int depths[] = {depth, tn_walk_depth(&along, TN_D, 1),
                              tn_walk_depth(&along, TN_A, 1)};
        /* Narrow rows use only a part of D's cache lines, which costs even within the cache. */
        const int64_t elements = tn_walk_elements(&along, depth);
        const double narrow =
            1 + tn_model.map.row_waste_bytes / (double)(elements * b->nest->bytes[TN_D]);
        for (int i = 0; i < 3; i++) {
            const double cycles = vector_cycles(b, depths[i]) * narrow;
            if (!best_depth || cycles < best) {
                best = cycles;
                best_depth = depth;
                b->stretch_depth = depths[i];
            }
        }
        if (elements >= MOST_VECTORS * (int64_t)b->map->kernels->lanes)
            break;
    }
    deal_axes(b, best_depth);
    return best;
}

static void make_boxes(builder *b) {
    tn_map *map = b->map;
    const int variants = tn_make_loops(b->arena, b->stored, &b->axes, b->cuts, &map->loops);
    tn_map_box *boxes = TN_NEW(b->arena, tn_map_box, variants);
    int64_t block[TN_NEST_RANK];
    const tn_walk along = {b->nest, &b->along, block}, rows = {b->nest, &b->rows, block};
    for (int variant = 0; variant < variants; variant++) {
        tn_map_box *box = &boxes[variant];
        tn_variant_blocks(&b->axes, b->cuts, variant, block);
        box->length = tn_walk_elements(&along, b->along.count);
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            if (operand != TN_B || map->b_lies)
                box->rows[operand] = tn_element_table(b->arena, &rows, operand);
        if (map->kind == TN_MAP_VECTORS) {
            const tn_vectors vectors = {map->kernels->lanes,
                                        tn_walk_elements(&along, b->stretch_depth), true};
            box->from_vectors =
                tn_vector_table(b->arena, &along, TN_A, &vectors, box->rows[TN_A].stretch);
            box->to_vectors = tn_vector_table(b->arena, &along, TN_D, &vectors, 0);
        }
    }
    map->boxes = boxes;
}

/* Adds the time of fetching an operand, and lists its lines if the hardware will not follow. */
static void add_fetch(builder *b, int operand, tn_lines *lines) {
    const tn_nest *nest = b->stored;
    const double bytes = tensor_bytes(nest, operand);
    const int64_t stretch =
        tn_box_stretch(nest, &b->orders[operand], b->block, operand) * nest->bytes[operand];
    b->map->cycles += tn_fetch_cycles(bytes, bytes, (double)stretch, false);
    /* From a cache, a move's own loads come as fast as prefetches would. */
    const bool cold = operand != TN_D && nest->cold[operand] && bytes > TN_PREFETCH_BYTES;
    if ((cold || bytes > TN_FAR_BYTES) && stretch < PAGE_BYTES)
        *lines = tn_box_lines(b->arena, nest, b->block, operand);
}

const tn_map *tn_make_map(tn_arena *arena, const tn_nest *stored, bool has_b,
                          const tn_target *target) {
    builder b;
    tn_nest seen;
    const tn_nest *nest = &seen;
    tn_staged_nest(stored, NULL, &seen);
    tn_map *map = TN_NEW(arena, tn_map, 1);
    *map = (tn_map){
        .kernels = tn_kernels_for(target->isa, nest->dtype == TN_OPAQUE ? TN_F32 : nest->dtype),
        .conjugate = {nest->conjugate[TN_A], nest->conjugate[TN_B]},
        .a_lies = TN_ADJACENT,
        .dtype = nest->dtype,
        .copy.bytes = nest->bytes[TN_D],
        .row_block = ROW_BLOCK,
    };
    b.arena = arena;
    b.stored = stored;
    b.nest = nest;
    b.map = map;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_nest_order(nest, operand, &b.orders[operand]);
    b.axes = b.orders[TN_D];
    map->kind = choose_kind(&b);
    map->b_scales = has_b && !b.orders[TN_B].count;
    choose_box(&b);
    tn_staged_nest(stored, b.cuts, &seen);
    const double staging_cycles = tn_make_staging(arena, stored, b.cuts, &b.axes, 1, map->staging);

    double element_cycles = map->kind == TN_MAP_BYTES
                                ? tn_model.map.copied_element_cycles
                                : tn_model.map.stretch_vector_cycles / map->kernels->lanes;
    if (map->kind == TN_MAP_VECTORS) {
        element_cycles = choose_vectors(&b);
    } else {
        deal_axes(&b, nest->rank > 0);
        if (nest->rank > 0) {
            const int64_t *stride = nest->axes[b.axes.axis[0]].stride;
            map->a_lies = stride[TN_A] ? TN_ADJACENT : TN_CONSTANT;
            if (b.orders[TN_B].count)
                map->b_lies = stride[TN_B] ? TN_ADJACENT : TN_CONSTANT;
            map->copy.from_stride = stride[TN_A] * nest->bytes[TN_A];
            map->copy.to_stride = stride[TN_D] * nest->bytes[TN_D];
        }
    }
    make_boxes(&b);
    map->cycles = element_cycles * (double)tn_nest_volume(nest) + staging_cycles;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        add_fetch(&b, operand, &map->lines[operand]);
    const int64_t cache = target->l3_bytes ? target->l3_bytes : TN_L3_BYTES;
    map->bypass = map->kind == TN_MAP_STRETCHES && !map->staging[TN_D] &&
                  tensor_bytes(nest, TN_D) > (double)cache / 2 &&
                  map->boxes->length * nest->bytes[TN_D] >= PAGE_BYTES;
    return map;
}
