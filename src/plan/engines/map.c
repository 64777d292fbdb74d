#include "plan/engines/map.h"

#include "plan/blocking/grow.h"
#include "plan/engines/map_vectors.h"
#include "plan/model/fetch.h"
#include "plan/tables/crowding.h"
#include "plan/tables/staging.h"

#include <string.h>

enum {
    /* A box of each operand fits in L2 with the next one, and has long stretches on both sides. */
    BOX_BYTES = 32 << 10,
    /* Memory rewards longer stretches yet. */
    FAR_BOX_BYTES = 64 << 10,
    /* A panel that is read once stays in L1, and with its padding fits on the stack. */
    PASSING_BOX_BYTES = TN_MAP_STACK_BYTES * 2 / 3,
    /* Vectors in a stretch from which loops with no table win. */
    LONG_STRETCH = 2,
    /* Elements in a stretch from which it is worth a call to copy. */
    LONG_COPY = 16,
    /* Rows done for one vector before the next. More would overfill a set of L1, where the rows lie
     * a power of two apart. Fewer spread the prefetches from memory more evenly. */
    ROW_BLOCK = 16,
    FAR_ROW_BLOCK = 8,
    /* The hardware prefetches tracks this long. */
    LONG_TRACK_BYTES = 2048,
};

typedef struct builder {
    tn_arena *arena;
    tn_nest stored; /* as the operands lie, which the loops go by */
    tn_nest nest;   /* as the tables see them */
    tn_map *map;
    tn_order orders[TN_OPERANDS];
    tn_dealing dealing;
    tn_order loops;
    tn_cut cuts[TN_NEST_RANK];
    int64_t block[TN_NEST_RANK];
    unsigned direct; /* as in tn_staged_nest */
    bool swapped, frugal;
} builder;

static double tensor_bytes(const tn_nest *nest, int operand) {
    return (double)tn_nest_elements(nest, operand) * nest->bytes[operand];
}

static void swap_inputs(builder *b) {
    const tn_order order = b->orders[TN_A];
    b->orders[TN_A] = b->orders[TN_B];
    b->orders[TN_B] = order;
    tn_nest_swap_inputs(&b->stored);
    tn_nest_swap_inputs(&b->nest);
    b->swapped = !b->swapped;
}

static double total_reach(const tn_nest *nest) {
    double bytes = 0;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        bytes += tn_nest_reach(nest, operand);
    return bytes;
}

static bool is_far(const builder *b) {
    return tensor_bytes(&b->stored, TN_D) > TN_FAR_BYTES;
}

static tn_map_shape shape_of(const builder *b, const int64_t *block) {
    return (tn_map_shape){&b->nest,
                          b->orders,
                          b->cuts,
                          block,
                          b->map->kernels->lanes,
                          is_far(b) && total_reach(&b->stored) > TN_L3_BYTES ? FAR_ROW_BLOCK
                                                                             : ROW_BLOCK,
                          b->frugal};
}

static bool makes_stretches(const builder *b) {
    const tn_axis *fast = &b->nest.axes[b->orders[TN_D].axis[0]];
    const int64_t a = fast->stride[TN_A], other = fast->stride[TN_B];
    return fast->stride[TN_D] == 1 && (a == 1 || (!a && !b->map->multiplies)) &&
           (!other || other == 1) &&
           (b->nest.rank == 1 || fast->extent >= (int64_t)LONG_STRETCH * b->map->kernels->lanes);
}

/* Stretches of a product need an A that moves along them. */
static tn_map_kind choose_kind(builder *b) {
    const tn_nest *nest = &b->nest;
    if (nest->dtype == TN_OPAQUE)
        return TN_MAP_BYTES;
    if (nest->rank == 0)
        return TN_MAP_STRETCHES;
    if (b->map->multiplies && nest->axes[b->orders[TN_D].axis[0]].stride[TN_A] != 1)
        swap_inputs(b);
    return makes_stretches(b) ? TN_MAP_STRETCHES : TN_MAP_VECTORS;
}

static void choose_box(builder *b, int64_t bytes) {
    static const tn_order none;
    static const uint8_t one_group[TN_NEST_RANK]; /* TN_G */
    const tn_nest *nest = &b->nest;
    const int lanes = b->map->kernels->lanes;
    const int64_t limit = tn_max(1, bytes / nest->bytes[TN_D]);
    const int shortest = b->map->kind == TN_MAP_STRETCHES ? LONG_STRETCH * lanes : lanes;
    tn_growth growth = {
        .nest = nest,
        .orders = b->orders,
        .group = one_group,
        .group_limit = {limit, 1, 1, 1},
        .operand_limit = {limit, limit, limit},
        .volume_limit = limit,
        .walk = {&b->orders[TN_D], &none, &none, &none},
        .tile = {tn_min(shortest, limit), 1, 1, 1},
        .lanes_group = TN_G,
        .lanes = lanes,
    };
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        /* An input that is broadcast is fetched that much less often. */
        const double share =
            (double)tn_nest_elements(nest, operand) / (double)tn_nest_elements(nest, TN_D);
        const bool counts =
            operand == TN_D || tensor_bytes(nest, operand) > TN_L1_BYTES || share == 1;
        growth.spans[operand] = counts && b->orders[operand].count ? 1U << TN_G : 0;
        growth.visit[operand] = tn_model.grow.map_visits;
        growth.jump[operand] = share *
                               (operand == TN_D || !is_far(b) ? tn_model.map.jump_bytes
                                                              : tn_model.map.far_input_jump_bytes) /
                               nest->bytes[operand];
    }
    tn_grow_box(&growth, b->cuts, b->block);
    tn_staged_nest(&b->stored, b->direct, b->cuts, &b->nest);
}

/* Returns the cycles for each element. */
static double deal_stretches(builder *b) {
    tn_map *map = b->map;
    const tn_nest *nest = &b->nest;
    const tn_map_shape shape = shape_of(b, b->block);
    tn_deal_axes(&shape, nest->rank > 0, TN_D, &b->dealing);
    b->loops = b->orders[TN_D];
    if (nest->rank > 0) {
        const int64_t *stride = nest->axes[b->orders[TN_D].axis[0]].stride;
        map->a_lies = stride[TN_A] ? TN_ADJACENT : TN_CONSTANT;
        if (map->multiplies)
            map->b_lies = stride[TN_B] ? TN_ADJACENT : TN_CONSTANT;
        map->copy.from_stride = stride[TN_A] * nest->bytes[TN_A];
        map->copy.to_stride = stride[TN_D] * nest->bytes[TN_D];
    }
    return map->kind == TN_MAP_BYTES ? tn_model.map.copied_element_cycles
                                     : tn_model.map.stretch_vector_cycles / map->kernels->lanes;
}

static bool only_passes(const builder *b, int input) {
    return b->dealing.pack[input] &&
           tn_nest_elements(&b->nest, input) == tn_nest_elements(&b->nest, TN_D);
}

/* Chooses the box again if an input only passes through its panel. */
static void choose_dealing(builder *b) {
    const tn_map_shape shape = shape_of(b, b->block);
    tn_choose_dealing(&shape, &b->dealing);
    if (only_passes(b, TN_A) || only_passes(b, TN_B)) {
        choose_box(b, PASSING_BOX_BYTES);
        tn_choose_dealing(&shape, &b->dealing);
    }
}

static double deal_vectors(builder *b) {
    const tn_map_shape shape = shape_of(b, b->block);
    tn_dealing *dealing = &b->dealing;
    choose_dealing(b);
    if (dealing->lead == TN_B) {
        const bool packs_lead = dealing->pack[TN_B];
        dealing->pack[TN_B] = dealing->pack[TN_A];
        dealing->pack[TN_A] = packs_lead;
        swap_inputs(b);
    }
    b->loops = tn_map_loop_order(&shape, dealing);
    if (dealing->dense) {
        b->map->kind = TN_MAP_STRETCHES;
        if (b->map->multiplies)
            b->map->b_lies = dealing->pack[TN_B] ? TN_ADJACENT : TN_CONSTANT;
    }
    return dealing->cycles;
}

/* Only stretches of a page bypass the caches. Whether a panel that repeats one input would join the
 * shorter ones of a large product into such. If so, the box is one that suits the panel. */
static bool panel_lengthens_stretches(builder *b) {
    const tn_nest *nest = &b->nest;
    if (b->map->kind != TN_MAP_STRETCHES || !b->map->multiplies || b->frugal || b->direct ||
        tn_nest_converts(&b->stored, TN_D) || tensor_bytes(nest, TN_D) < TN_L3_BYTES ||
        nest->axes[b->orders[TN_D].axis[0]].extent * nest->bytes[TN_D] >= TN_PAGE_BYTES)
        return false;
    choose_box(b, PASSING_BOX_BYTES);
    const tn_map_shape shape = shape_of(b, b->block);
    tn_choose_dealing(&shape, &b->dealing);
    const tn_walk along = {nest, &b->dealing.along, b->block};
    b->dealing.dense &=
        tn_walk_elements(&along, along.axes->count) * nest->bytes[TN_D] >= TN_PAGE_BYTES;
    return b->dealing.dense;
}

/* The first axis of an operand that has no loop yet. */
static int next_axis(const builder *b, int operand, uint64_t looped) {
    const uint8_t *axis = b->orders[operand].axis;
    while (looped >> *axis & 1)
        axis++;
    return *axis;
}

static int64_t box_step_bytes(const builder *b, int axis, int operand) {
    const tn_cut *cut = &b->cuts[axis];
    return cut->count > 1 ? cut->block * tn_abs(tn_stride_bytes(&b->stored, axis, operand)) : 0;
}

/* A box of a large permutation leaves many pages of both tensors partly used. The loops that take
 * the shortest steps in either go innermost, and so come back while the TLB still has those. */
static void order_loops_by_steps(builder *b) {
    b->loops.count = 0;
    for (uint64_t looped = 0; b->loops.count < b->orders[TN_D].count;) {
        const int a = next_axis(b, TN_A, looped), d = next_axis(b, TN_D, looped);
        const int axis = box_step_bytes(b, a, TN_A) < box_step_bytes(b, d, TN_D) ? a : d;
        tn_order_add(&b->loops, axis);
        looped |= (uint64_t)1 << axis;
    }
}

static void make_boxes(builder *b) {
    tn_map *map = b->map;
    const tn_order *axes = &b->loops;
    const int variants = tn_make_loops(b->arena, &b->stored, axes, b->cuts, &map->loops);
    tn_map_box *boxes = TN_NEW(b->arena, tn_map_box, variants);
    int64_t block[TN_NEST_RANK];
    const tn_map_shape shape = shape_of(b, block);
    const tn_walk along = {&b->nest, &b->dealing.along, block};
    const tn_walk rows = {&b->nest, &b->dealing.rows, block};
    for (int variant = 0; variant < variants; variant++) {
        tn_map_box *box = memset(&boxes[variant], 0, sizeof *box);
        tn_variant_blocks(axes, b->cuts, variant, block);
        box->length = tn_walk_elements(&along, along.axes->count);
        const bool dealt = map->kind == TN_MAP_VECTORS || b->dealing.dense;
        if (dealt)
            tn_make_vector_box(b->arena, &shape, &b->dealing, map, box);
        for (int operand = 0; !dealt && operand < TN_OPERANDS; operand++)
            if (operand != TN_B || map->multiplies)
                box->rows[operand] = tn_element_table(b->arena, &rows, operand);
    }
    map->boxes = boxes;
}

/* The lines of an operand that a row visits before it goes on in the first of them. */
static int64_t tracks_in_row(const builder *b, int operand) {
    const tn_walk along = {&b->stored, &b->dealing.along, b->block};
    int64_t tracks = 1;
    for (int i = tn_line_depth(&along, operand) - 1; i >= 0; i--) {
        const int axis = along.axes->axis[i];
        tracks *= b->stored.axes[axis].stride[operand] ? b->block[axis] : 1;
    }
    return tracks;
}

/* How far the kernel goes through an operand's box without a jump. */
static int64_t track_bytes(const builder *b, int operand) {
    const tn_map_box *box = b->map->boxes;
    /* Vectors go through a few rows side by side, or rows through a few lanes. */
    const bool by_vectors = b->map->kind == TN_MAP_VECTORS;
    /* Vectors that take turns, a period apart, are each a track of their own. */
    const tn_table *vectors = &box->vectors[TN_D];
    if (operand != TN_A && by_vectors && box->order.vector_block && vectors->count > 1 &&
        tn_abs(vectors->offset[1]) >= 2 * (int64_t)TN_CACHE_LINE)
        return b->map->kernels->vector_bytes;
    const bool few_tracks =
        box->length <= TN_TRACKS ||
        (box->rows[TN_D].count < TN_TRACKS &&
         (tracks_in_row(b, operand) <= TN_TRACKS || total_reach(&b->stored) <= TN_L3_BYTES));
    tn_order order = by_vectors && few_tracks ? b->orders[operand] : b->dealing.along;
    const bool by_rows =
        !by_vectors || (!few_tracks && box->order.vector_block >= box->vectors[TN_D].count);
    for (int i = 0; by_rows && i < b->dealing.rows.count; i++)
        tn_order_add(&order, b->dealing.rows.axis[i]);
    return tn_box_stretch(&b->stored, &order, b->block, operand) * b->stored.bytes[operand];
}

/* Adds the time of fetching an operand, and lists its lines if the hardware will not follow. */
static void add_fetch(builder *b, int operand, const tn_tuning *tuning, tn_lines *lines) {
    const tn_nest *nest = &b->stored;
    const double bytes = tensor_bytes(nest, operand);
    const int64_t stretch =
        tn_box_stretch(nest, &b->orders[operand], b->block, operand) * nest->bytes[operand];
    b->map->cycles += tn_fetch_cycles(bytes, tn_nest_reach(nest, operand), (double)stretch, false);
    /* From a cache, a move's own loads come as fast as prefetches would, and its stores do not
     * wait. But the other operands can push one out of the caches. */
    const bool cold = bytes > TN_PREFETCH_BYTES && (total_reach(&b->stored) > TN_L3_BYTES ||
                                                    (operand != TN_D && nest->cold[operand]));
    const bool by_stretches = b->map->kind == TN_MAP_STRETCHES && operand != TN_D;
    if ((cold || bytes > TN_FAR_BYTES) &&
        track_bytes(b, operand) < (by_stretches ? tuning->short_stretch_bytes : LONG_TRACK_BYTES))
        *lines = tn_box_lines(b->arena, nest, b->block, operand);
}

/* Elements of 1 or 2 bytes are transposed as words. */
static void widen_short_stretches(tn_nest *nest) {
    if (nest->dtype != TN_OPAQUE || nest->bytes[TN_D] > 2 || nest->rank < 2)
        return;
    for (const tn_axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++)
        if (axis->stride[TN_A] == 1 && axis->stride[TN_D] == 1 && axis->extent >= LONG_COPY)
            return;
    const tn_dtype stored = nest->bytes[TN_D] == 1 ? TN_U8 : TN_I16;
    nest->dtype = TN_I32;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_nest_store(nest, operand, operand == TN_B ? TN_I32 : stored);
}

/* The kernels that take every operand in its narrow dtype, or NULL. */
static const tn_kernels *narrow_kernels(const tn_nest *nest, bool has_b, tn_isa isa) {
    const tn_dtype stored = nest->stored[TN_D];
    if (nest->stored[TN_A] != stored || (has_b && nest->stored[TN_B] != stored))
        return NULL;
    const tn_kernels *narrow = tn_narrow_kernels(tn_isa_shorter(isa), stored, nest->dtype);
    return narrow && narrow->move_stretches ? narrow : NULL;
}

/* Gets as far as the map's kind. */
static void start_map(builder *b, bool has_b, const tn_kernels *kernels, bool direct) {
    const tn_nest *nest = &b->nest;
    b->direct = direct ? (1U << TN_OPERANDS) - 1 : 0;
    tn_staged_nest(&b->stored, b->direct, NULL, &b->nest);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_nest_order(nest, operand, &b->orders[operand]);
    if (has_b && !b->orders[TN_A].count && b->orders[TN_B].count)
        swap_inputs(b);
    *b->map = (tn_map){
        .kernels = kernels,
        .multiplies = b->orders[TN_B].count > 0,
        .b_scales = has_b && !b->orders[TN_B].count,
        .a_lies = TN_ADJACENT,
        .dtype = nest->dtype,
        .b_dtype = nest->stored[TN_B],
        .copy.bytes = nest->bytes[TN_D],
    };
    b->map->kind = choose_kind(b);
}

/* Starts with the kernels that suit the nest. Their lanes do not change the bits of a result. */
static void choose_kernels(builder *b, bool has_b, tn_isa isa) {
    const tn_kernels *narrow = narrow_kernels(&b->stored, has_b, isa);
    if (narrow) {
        start_map(b, has_b, narrow, true);
        if (b->map->kind == TN_MAP_STRETCHES)
            return;
    }
    const tn_dtype dtype = b->stored.dtype == TN_OPAQUE ? TN_F32 : b->stored.dtype;
    const tn_kernels *kernels = tn_kernels_for(isa, dtype);
    start_map(b, has_b, kernels, false);
    if (b->map->kind != TN_MAP_VECTORS || !tn_is_wide(kernels))
        return;
    b->map->kernels = tn_kernels_for(tn_isa_shorter(isa), dtype);
    if (makes_stretches(b))
        b->map->kind = TN_MAP_STRETCHES;
    else
        b->map->kernels = kernels;
}

/* Stretches of a page can bypass the caches in whole lines, but for a few. */
bool tn_bypass_pays(const tn_nest *nest, int64_t length, const tn_tuning *tuning) {
    return tn_nest_reach(nest, TN_D) >= (double)tuning->bypass_output_bytes &&
           (nest->alone ? nest->loop_bytes : total_reach(nest)) > (double)tuning->bypass_bytes &&
           length * nest->bytes[TN_D] >= TN_PAGE_BYTES;
}

const tn_map *tn_make_map(tn_arena *arena, const tn_nest *stored, bool has_b,
                          const tn_target *target, bool *swapped) {
    builder b; /* its lists need no clearing */
    const tn_nest *nest = &b.nest;
    const tn_isa isa = target->isa;
    b.arena = arena;
    b.frugal = target->frugal;
    b.swapped = b.dealing.dense = false;
    tn_map *map = b.map = TN_NEW(arena, tn_map, 1);
    tn_nest_copy(&b.stored, stored);
    widen_short_stretches(&b.stored);
    choose_kernels(&b, has_b, isa);
    if (panel_lengthens_stretches(&b))
        map->kind = TN_MAP_VECTORS;
    else
        choose_box(&b, is_far(&b) ? FAR_BOX_BYTES : BOX_BYTES);
    const double element_cycles =
        map->kind == TN_MAP_VECTORS ? deal_vectors(&b) : deal_stretches(&b);
    if (is_far(&b) && !map->multiplies && b.orders[TN_A].count == b.orders[TN_D].count)
        order_loops_by_steps(&b);
    map->conjugate[TN_A] = nest->conjugate[TN_A];
    map->conjugate[TN_B] = nest->conjugate[TN_B];
    map->cycles = element_cycles * (double)tn_nest_volume(nest);
    tn_make_staging(arena, &b.stored, b.direct, (tn_grouping){b.cuts, &b.loops, 1}, isa,
                    map->staging);
    make_boxes(&b);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        map->cycles += tn_staging_cycles(&b.stored, b.direct, operand, isa);
        add_fetch(&b, operand, &target->tuning, &map->lines[operand]);
    }
    /* In a fused loop, the next pass goes on with a single track. */
    map->tracks = total_reach(&b.stored) > TN_L2_BYTES && !nest->alone ? target->tuning.tracks : 1;
    map->bypass = map->kind == TN_MAP_STRETCHES && !map->staging[TN_D] &&
                  tn_bypass_pays(&b.stored, map->boxes->length, &target->tuning);
    map->joins = map->kind == TN_MAP_STRETCHES && !tn_map_buffers(map) && nest->rank > 0 &&
                 b.loops.axis[0] == b.orders[TN_D].axis[0] && b.cuts[b.loops.axis[0]].count > 1 &&
                 map->boxes->rows[TN_D].count == 1;
    *swapped = b.swapped;
    return map;
}
