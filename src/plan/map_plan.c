#include "plan/map_plan.h"

#include "plan/grow.h"
#include "plan/machine.h"
#include "plan/vectors.h"

enum {
    /* A box of each operand fits in L2 with the next one, and has long runs on both sides. */
    BOX_BYTES = 32 << 10,
    /* What starting a run costs, as a number of bytes moved. */
    JUMP_BYTES = 256,
    /* Vectors in a run from which loops with no table win, for one input and for two. */
    LONG_RUN = 4,
    LONG_PRODUCT_RUN = 16,
    /* Vectors in a row of a box, beyond which more save nothing. */
    MOST_VECTORS = 64,
    /* Rows done for one vector before the next. More would overfill a set of L1, where the rows lie
     * a power of two apart. */
    ROW_BLOCK = 16,
    /* Runs this long need no prefetch, and can bypass the caches in whole lines. */
    PAGE_BYTES = 4096,
};

typedef struct map_plan {
    tn_arena *arena;
    const tn_nest *nest;
    tn_map *map;
    tn_order orders[TN_STEP_OPERANDS];
    tn_order axes;        /* all, by D */
    tn_order along, rows; /* the axes of a box's vectors or run, and its other axes */
    int run_depth;        /* the axes of `along` that no vector crosses */
    tn_cut cuts[TN_NEST_RANK];
    int64_t block[TN_NEST_RANK];
} map_plan;

static double tensor_bytes(const tn_nest *nest, int operand) {
    return (double)tn_nest_elements(nest, operand) * nest->bytes[operand];
}

static tn_map_kind choose_kind(const map_plan *p, tn_dtype source) {
    const tn_nest *nest = p->nest;
    if (source != nest->dtype || source == TN_OPAQUE)
        return TN_MAP_CONVERT;
    if (nest->rank == 0)
        return TN_MAP_RUNS;
    const tn_axis *fast = &nest->axes[p->axes.axis[0]];
    const bool runs = fast->stride[TN_D] == 1 && (fast->stride[TN_A] == 1 || !fast->stride[TN_A]);
    return runs && (nest->rank == 1 || fast->extent >= LONG_RUN * (int64_t)p->map->kernels->lanes)
               ? TN_MAP_RUNS
               : TN_MAP_VECTORS;
}

int tn_map_product_lead(const tn_nest *nest, const tn_target *target) {
    tn_order order;
    tn_nest_order(nest, TN_D, &order);
    if (order.count == 0)
        return -1;
    const tn_axis *fast = &nest->axes[order.axis[0]];
    const int64_t lanes = tn_kernels_for(target->isa, nest->dtype)->lanes;
    const int lead = fast->stride[TN_A] == 1 ? TN_A : TN_B;
    const int64_t other = fast->stride[TN_B - lead];
    const bool runs =
        fast->stride[TN_D] == 1 && fast->stride[lead] == 1 && (other == 0 || other == 1);
    return runs && (nest->rank == 1 || fast->extent >= LONG_PRODUCT_RUN * lanes) ? lead : -1;
}

static void choose_box(map_plan *p) {
    static const tn_order none;
    static const uint8_t one_group[TN_NEST_RANK]; /* TN_G */
    const tn_nest *nest = p->nest;
    const int bytes = nest->bytes[TN_D], lanes = p->map->kernels->lanes;
    const int64_t limit = tn_max(1, BOX_BYTES / bytes);
    const tn_growth growth = {
        .nest = nest,
        .orders = p->orders,
        .group = one_group,
        .spans = {[TN_A] = 1U << TN_G, [TN_D] = 1U << TN_G},
        .visit = {1, 0, 1},
        .jump =
            {[TN_A] = (double)JUMP_BYTES / nest->bytes[TN_A], [TN_D] = (double)JUMP_BYTES / bytes},
        .group_limit = {limit, 1, 1, 1},
        .operand_limit = {limit, 1, limit},
        .volume_limit = limit,
        .walk = {&p->axes, &none, &none, &none},
        .tile = {tn_min(lanes, limit), 1, 1, 1},
        .lanes_group = TN_G,
        .lanes = lanes,
    };
    tn_grow_box(&growth, p->cuts, p->block);
}

/* The rows are the axes after the first `depth` of D's, in A's order, so that a move finds the
 * rows that it can transpose side by side. Runs go in D's order. */
static void split_axes(map_plan *p, int depth) {
    uint64_t taken = 0;
    p->along.count = p->rows.count = 0;
    for (int i = 0; i < depth; i++) {
        tn_order_add(&p->along, p->axes.axis[i]);
        taken |= (uint64_t)1 << p->axes.axis[i];
    }
    const bool by_source = p->map->kind == TN_MAP_VECTORS;
    for (int operand = by_source ? TN_A : TN_D; operand <= TN_D; operand += TN_D) {
        for (int i = 0; i < p->orders[operand].count; i++) {
            const int axis = p->orders[operand].axis[i];
            if (!(taken >> axis & 1))
                tn_order_add(&p->rows, axis);
            taken |= (uint64_t)1 << axis;
        }
    }
}

/* Cycles for each element, with vectors that do not cross the first `run_depth` axes. */
static double vector_cycles(const map_plan *p, int run_depth) {
    const tn_walk along = {p->nest, &p->along, p->block}, rows = {p->nest, &p->rows, p->block};
    const int lanes = p->map->kernels->lanes;
    const tn_vectors vectors = {lanes, tn_walk_elements(&along, run_depth), true};
    const double row_count = (double)tn_min(tn_walk_elements(&rows, p->rows.count), 32);
    /* The read's price includes a whole store. A vector takes some 14 cycles to start. */
    const double cycles = tn_read_cycles(&along, TN_A, &vectors, tn_walk_run(&rows, TN_A)) +
                          tn_write_cycles(&along, TN_D, &vectors) - 1 + 14 / row_count;
    return cycles * (double)tn_ceil_div(vectors.run, lanes) / (double)vectors.run;
}

/* Tries vectors along more and more of D's fastest axes. Returns the cycles for each element. */
static double choose_vectors(map_plan *p) {
    double best = 0;
    int best_depth = 0;
    for (int depth = 1; depth <= p->axes.count; depth++) {
        split_axes(p, depth);
        const tn_walk along = {p->nest, &p->along, p->block};
        const int depths[] = {depth, tn_walk_depth(&along, TN_D, 1),
                              tn_walk_depth(&along, TN_A, 1)};
        /* Rows that each use a part of D's cache lines cost, even where all is in the cache. */
        const int64_t elements = tn_walk_elements(&along, depth);
        const double narrow = 1 + 8.0 / (double)(elements * p->nest->bytes[TN_D]);
        for (int i = 0; i < 3; i++) {
            const double cycles = vector_cycles(p, depths[i]) * narrow;
            if (!best_depth || cycles < best) {
                best = cycles;
                best_depth = depth;
                p->run_depth = depths[i];
            }
        }
        if (elements >= MOST_VECTORS * (int64_t)p->map->kernels->lanes)
            break;
    }
    split_axes(p, best_depth);
    return best;
}

static void make_boxes(map_plan *p) {
    tn_map *map = p->map;
    const int variants = tn_make_loops(p->arena, p->nest, &p->axes, p->cuts, &map->loops);
    tn_map_box *boxes = TN_NEW(p->arena, tn_map_box, variants);
    int64_t block[TN_NEST_RANK];
    const tn_walk along = {p->nest, &p->along, block}, rows = {p->nest, &p->rows, block};
    for (int variant = 0; variant < variants; variant++) {
        tn_map_box *box = &boxes[variant];
        tn_variant_blocks(&p->axes, p->cuts, variant, block);
        box->length = tn_walk_elements(&along, p->along.count);
        for (int operand = 0; operand < TN_STEP_OPERANDS; operand++)
            if (operand != TN_B || map->b_lies)
                box->rows[operand] = tn_element_table(p->arena, &rows, operand);
        if (map->kind == TN_MAP_VECTORS) {
            const tn_vectors vectors = {map->kernels->lanes, tn_walk_elements(&along, p->run_depth),
                                        true};
            box->from_vectors =
                tn_vector_table(p->arena, &along, TN_A, &vectors, box->rows[TN_A].run);
            box->to_vectors = tn_vector_table(p->arena, &along, TN_D, &vectors, 0);
        }
    }
    map->boxes = boxes;
}

/* Adds the time of fetching an operand, and lists its lines if the hardware will not follow. */
static void plan_fetch(map_plan *p, int operand, tn_lines *lines) {
    const double bytes = tensor_bytes(p->nest, operand);
    const int64_t run =
        tn_box_run(p->nest, &p->orders[operand], p->block, operand) * p->nest->bytes[operand];
    p->map->cycles += tn_fetch_cycles(bytes, bytes, (double)run, false);
    /* From a cache, a move's own loads come as fast as prefetches would. */
    const bool cold = operand != TN_D && p->nest->cold[operand] && bytes > TN_PREFETCH_BYTES;
    if ((cold || bytes > TN_FAR_BYTES) && run < PAGE_BYTES)
        *lines = tn_box_lines(p->arena, p->nest, p->block, operand);
}

const tn_map *tn_plan_map(tn_arena *arena, const tn_nest *nest, tn_dtype source,
                          const tn_target *target) {
    map_plan p;
    tn_map *map = TN_NEW(arena, tn_map, 1);
    *map = (tn_map){
        .kernels = tn_kernels_for(target->isa, nest->dtype == TN_OPAQUE ? TN_F32 : nest->dtype),
        .conjugate = {nest->conjugate[TN_A], nest->conjugate[TN_B]},
        .a_lies = TN_ADJACENT,
        .conversion = {source, nest->dtype, nest->bytes[TN_D], 0, 0},
        .row_block = ROW_BLOCK,
    };
    p.arena = arena;
    p.nest = nest;
    p.map = map;
    for (int operand = 0; operand < TN_STEP_OPERANDS; operand++)
        tn_nest_order(nest, operand, &p.orders[operand]);
    p.axes = p.orders[TN_D];
    map->kind = choose_kind(&p, source);
    choose_box(&p);

    double element_cycles = map->kind == TN_MAP_CONVERT ? 1 : 1.0 / map->kernels->lanes;
    if (map->kind == TN_MAP_VECTORS) {
        element_cycles = choose_vectors(&p);
    } else {
        split_axes(&p, nest->rank > 0);
        if (nest->rank > 0) {
            const int64_t *stride = nest->axes[p.axes.axis[0]].stride;
            map->a_lies = stride[TN_A] ? TN_ADJACENT : TN_CONSTANT;
            if (p.orders[TN_B].count)
                map->b_lies = stride[TN_B] ? TN_ADJACENT : TN_CONSTANT;
            map->conversion.from_step = stride[TN_A] * nest->bytes[TN_A];
            map->conversion.to_step = stride[TN_D] * nest->bytes[TN_D];
        }
    }
    make_boxes(&p);
    map->cycles = element_cycles * (double)tn_nest_volume(nest);
    for (int operand = 0; operand < TN_STEP_OPERANDS; operand++)
        plan_fetch(&p, operand, &map->lines[operand]);
    const int64_t cache = target->l3_bytes ? target->l3_bytes : TN_L3_BYTES;
    map->stream = map->kind == TN_MAP_RUNS && tensor_bytes(nest, TN_D) > (double)cache / 2 &&
                  map->boxes->length * nest->bytes[TN_D] >= PAGE_BYTES;
    return map;
}
