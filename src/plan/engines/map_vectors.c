#include "plan/engines/map_vectors.h"

#include "plan/model/model.h"
#include "plan/tables/crowding.h"
#include "plan/tables/vectors.h"

#include <math.h>

enum {
    /* Vectors in a row of a box, beyond which more save nothing. */
    MOST_VECTORS = 64,
    /* With fewer rows, the inner loop had better run along the vectors. */
    FEW_ROWS = 8,
    /* Vectors of one form lie a period apart, and longer steps defeat the prefetchers. */
    SHORT_PERIOD_BYTES = 512,
};

void tn_deal_axes(const tn_map_shape *shape, int depth, int by, tn_dealing *dealing) {
    const tn_order *lists[] = {&shape->orders[by], &shape->orders[TN_D]};
    uint64_t taken = 0;
    dealing->along.count = dealing->rows.count = 0;
    for (int i = 0; i < depth; i++) {
        tn_order_add(&dealing->along, lists[1]->axis[i]);
        taken |= (uint64_t)1 << lists[1]->axis[i];
    }
    for (int list = 0; list < 2; list++) {
        for (int i = 0; i < lists[list]->count; i++) {
            const int axis = lists[list]->axis[i];
            if (!(taken >> axis & 1))
                tn_order_add(&dealing->rows, axis);
            taken |= (uint64_t)1 << axis;
        }
    }
}

static tn_walk walk_of(const tn_map_shape *shape, const tn_order *axes) {
    return (tn_walk){shape->nest, axes, shape->block};
}

static int64_t elements_of(const tn_map_shape *shape, const tn_order *axes) {
    const tn_walk walk = walk_of(shape, axes);
    return tn_walk_elements(&walk, axes->count);
}

/* Those of the axes along which an input moves, the fastest first. */
static tn_order own_axes(const tn_map_shape *shape, const tn_order *axes, int input) {
    tn_order own = {0};
    for (int i = 0; i < shape->orders[input].count; i++)
        for (int j = 0; j < axes->count; j++)
            if (axes->axis[j] == shape->orders[input].axis[i])
                tn_order_add(&own, axes->axis[j]);
    return own;
}

static tn_vectors vectors_of(const tn_map_shape *shape, const tn_dealing *dealing) {
    const tn_walk along = walk_of(shape, &dealing->along);
    tn_vectors vectors = {shape->lanes, tn_walk_elements(&along, dealing->stretch_depth), true, 0};
    if (elements_of(shape, &dealing->rows) < FEW_ROWS)
        vectors.period = tn_vector_period(&along, &vectors);
    return vectors;
}

/* How many vectors in a row have one form. */
static int64_t alike_vectors(const tn_map_shape *shape, const tn_dealing *dealing,
                             const tn_vectors *vectors) {
    const int64_t all = elements_of(shape, &dealing->along) / vectors->stretch *
                        tn_ceil_div(vectors->stretch, vectors->lanes);
    return vectors->period ? tn_min(all / vectors->period, TN_ALIKE_VECTORS) : 1;
}

static bool is_whole(const tn_walk *along, int input, const tn_vectors *vectors) {
    return vectors->stretch >= vectors->lanes && tn_walk_stretch(along, input) >= vectors->stretch;
}

/* Where a move comes back to lines of an input that have crowded each other out of L1. */
typedef enum crowding { NOT_CROWDED, WITHIN_A_ROW, IN_THE_NEXT_ROW } crowding;

static crowding crowding_of(const tn_map_shape *shape, const tn_dealing *dealing, int input) {
    if (tn_nest_elements(shape->nest, input) * shape->nest->bytes[input] <= TN_CROWDED_BYTES)
        return NOT_CROWDED;
    const tn_walk along = walk_of(shape, &dealing->along), rows = walk_of(shape, &dealing->rows);
    const int depth = tn_line_depth(&along, input);
    if (!tn_is_crowded(&along, depth, input, INT64_MAX))
        return NOT_CROWDED;
    if (depth < along.axes->count)
        return WITHIN_A_ROW;
    return tn_line_depth(&rows, input) < rows.axes->count ? IN_THE_NEXT_ROW : NOT_CROWDED;
}

/* What packing an input adds to each of the box's vectors. */
static double pack_cycles(const tn_map_shape *shape, const tn_dealing *dealing,
                          const tn_vectors *vectors, int input, bool dense) {
    const tn_order own_along = own_axes(shape, &dealing->along, input);
    const tn_order own_rows = own_axes(shape, &dealing->rows, input);
    const tn_walk along = walk_of(shape, &dealing->along), rows = walk_of(shape, &own_rows);
    const double row_count = (double)elements_of(shape, &own_rows);
    double share = row_count / (double)elements_of(shape, &dealing->rows);
    if (!dense)
        share *= fmin(1, (double)(shape->lanes * elements_of(shape, &own_along)) /
                             (double)elements_of(shape, &dealing->along));
    /* One panel serves all the boxes along the axes that its input lacks. */
    const bool is_kept = dense || input != dealing->lead || !dealing->pack[TN_B - input];
    for (int axis = 0; is_kept && axis < shape->nest->rank; axis++)
        share /= shape->nest->axes[axis].stride[input] ? 1 : (double)shape->cuts[axis].count;
    const bool crowded = crowding_of(shape, dealing, input) == WITHIN_A_ROW;
    const double sharing = fmax(row_count, (double)alike_vectors(shape, dealing, vectors));
    /* Nothing is written while a large input is packed, nor is that read while D is written. */
    const double exposed =
        tn_nest_reach(shape->nest, input) > TN_L2_BYTES
            ? (double)shape->lanes * shape->nest->bytes[input] / tn_model.fetch.l3_bytes_per_cycle
            : 0;
    return share *
           (tn_read_cycles(&along, input, vectors, tn_walk_stretch(&rows, input)) + exposed +
            (crowded ? tn_model.read.crowded_cycles : 0) + tn_model.map.panel_vector_cycles +
            tn_model.map.vector_start_cycles / fmin(sharing, tn_model.map.start_sharing_rows));
}

/* The input whose panel, laid out as D is, would make each row one stretch; or -1. The other input
 * must lie so too, or be constant along a row. */
static int dense_input(const tn_map_shape *shape, const tn_dealing *dealing,
                       const tn_vectors *vectors) {
    const tn_walk along = walk_of(shape, &dealing->along);
    const int lead = dealing->lead, other = TN_B - lead;
    const int64_t length = elements_of(shape, &dealing->along);
    if (vectors->stretch != length || length < TN_LONG_STRETCH_VECTORS * (int64_t)shape->lanes ||
        !is_whole(&along, TN_D, vectors))
        return -1;
    if (dealing->pack[other] && is_whole(&along, lead, vectors))
        return other;
    const bool is_reused =
        tn_nest_elements(shape->nest, lead) < tn_nest_elements(shape->nest, TN_D);
    return is_reused && !shape->frugal && !own_axes(shape, &dealing->along, other).count ? lead
                                                                                         : -1;
}

/* What it costs to read a factor where it lies. That needs vectors that lie near, and that come in
 * runs that are alike and evenly spaced. */
static double near_cycles(const tn_map_shape *shape, const tn_dealing *dealing,
                          const tn_vectors *vectors, int input) {
    const tn_walk along = walk_of(shape, &dealing->along);
    if (alike_vectors(shape, dealing, vectors) < FEW_ROWS ||
        vectors->stretch != elements_of(shape, &dealing->along))
        return INFINITY;
    return tn_near_cycles(&along, input, vectors);
}

/* Decides what is packed, and sets the cycles. */
static void price(const tn_map_shape *shape, tn_dealing *dealing) {
    const tn_walk along = walk_of(shape, &dealing->along), rows = walk_of(shape, &dealing->rows);
    const tn_vectors vectors = vectors_of(shape, dealing);
    const int lead = dealing->lead, other = TN_B - lead;
    const int64_t sharing =
        tn_max(elements_of(shape, &dealing->rows), alike_vectors(shape, dealing, &vectors));
    double read = tn_read_cycles(&along, lead, &vectors, tn_walk_stretch(&rows, lead));
    /* Going down the rows with one vector spares the lead's lines, but then D's may be crowded. A
     * panel between the two lets each go its own way. */
    const crowding lines = crowding_of(shape, dealing, lead);
    const bool needs_panel = !shape->frugal && lines == IN_THE_NEXT_ROW &&
                             tn_is_crowded(&rows, rows.axes->count, TN_D, shape->row_block);
    read += needs_panel || lines == WITHIN_A_ROW ? tn_model.read.crowded_cycles : 0;
    dealing->pack[lead] = false;
    dealing->pack[other] = shape->orders[other].count && !is_whole(&along, other, &vectors);
    if (needs_panel || tn_nest_elements(shape->nest, lead) < tn_nest_elements(shape->nest, TN_D)) {
        const double packed =
            pack_cycles(shape, dealing, &vectors, lead, false) + tn_model.read.whole_cycles;
        dealing->pack[lead] = packed + tn_model.map.least_packing_gain_cycles < read;
        read = dealing->pack[lead] ? packed : read;
    }
    const double packing =
        dealing->pack[other] ? pack_cycles(shape, dealing, &vectors, other, false) : 0;
    const double in_place = packing > tn_model.read.window_cycles
                                ? near_cycles(shape, dealing, &vectors, other)
                                : INFINITY;
    const bool near = in_place < packing;
    read += fmin(in_place, packing);
    double cycles =
        read + tn_write_cycles(&along, TN_D, &vectors) - tn_model.map.shared_store_cycles +
        tn_model.map.vector_start_cycles / fmin((double)sharing, tn_model.map.start_sharing_rows);
    cycles += dealing->pack[other] ? tn_model.map.factor_cycles : 0;
    if (vectors.stretch < shape->lanes && !dealing->pack[lead] &&
        tn_walk_stretch(&along, lead) < vectors.stretch)
        cycles += tn_model.map.staged_cycles;
    if (vectors.period * shape->lanes * shape->nest->bytes[TN_D] > SHORT_PERIOD_BYTES)
        cycles += tn_model.map.long_period_cycles;
    const int64_t length = elements_of(shape, &dealing->along);
    const int panel = dense_input(shape, dealing, &vectors);
    const double dense = panel < 0 ? INFINITY
                                   : tn_model.map.stretch_vector_cycles +
                                         pack_cycles(shape, dealing, &vectors, panel, true);
    dealing->dense = dense < cycles;
    dealing->pack[other] &= !near;
    for (int input = 0; dealing->dense && input < TN_INPUTS; input++)
        dealing->pack[input] = input == panel;
    cycles = fmin(cycles, dense);
    /* Narrow rows use only a part of D's cache lines, which costs even within the cache. */
    const double row_bytes = (double)length * shape->nest->bytes[TN_D];
    dealing->cycles = cycles * (double)tn_ceil_div(vectors.stretch, shape->lanes) /
                      (double)vectors.stretch * (1 + tn_model.map.row_waste_bytes / row_bytes);
}

/* Tries vectors along more and more of D's fastest axes. The rows follow the lead, so that a move
 * finds those that it can transpose side by side. */
static void try_lead(const tn_map_shape *shape, int lead, tn_dealing *best) {
    tn_dealing trial = {.lead = lead};
    for (int depth = 1; depth <= shape->orders[TN_D].count; depth++) {
        tn_deal_axes(shape, depth, lead, &trial);
        const tn_walk along = walk_of(shape, &trial.along);
        for (int operand = 0, tried = 0; operand <= TN_OPERANDS; operand++) {
            trial.stretch_depth = operand ? tn_walk_depth(&along, TN_OPERANDS - operand, 1) : depth;
            const int bit = 1 << tn_min(trial.stretch_depth, 30);
            if (tried & bit)
                continue;
            tried |= bit;
            price(shape, &trial);
            if (trial.cycles < best->cycles)
                *best = trial;
        }
        if (tn_walk_elements(&along, depth) >= MOST_VECTORS * (int64_t)shape->lanes)
            break;
    }
}

void tn_choose_dealing(const tn_map_shape *shape, tn_dealing *dealing) {
    dealing->cycles = INFINITY;
    try_lead(shape, TN_A, dealing);
    if (!shape->orders[TN_B].count)
        return;
    try_lead(shape, TN_B, dealing);
    /* D is best written in its own order, unless that spoils how a large lead is read. */
    const tn_walk along = walk_of(shape, &dealing->along);
    const bool transposed = tn_walk_stretch(&along, dealing->lead) < shape->lanes &&
                            tn_walk_depth(&along, dealing->lead, 0) == 0;
    const bool large =
        tn_nest_elements(shape->nest, dealing->lead) == tn_nest_elements(shape->nest, TN_D);
    if (dealing->pack[dealing->lead] || !(transposed || large))
        tn_deal_axes(shape, dealing->along.count, TN_D, dealing);
}

tn_order tn_map_loop_order(const tn_map_shape *shape, const tn_dealing *dealing) {
    const tn_order *axes = &shape->orders[TN_D];
    const int kept = dealing->pack[TN_B] ? TN_B : dealing->pack[TN_A] ? TN_A : TN_D;
    tn_order order = {0};
    for (int moves = 0; moves < 2; moves++)
        for (int i = 0; i < axes->count; i++)
            if ((shape->nest->axes[axes->axis[i]].stride[kept] != 0) == moves)
                tn_order_add(&order, axes->axis[i]);
    return order;
}

/* Whether a block of rows would overfill a set of L1. */
static bool are_crowded(const tn_table *rows, int64_t block) {
    int count = 0;
    for (int64_t i = 0; i < tn_min(rows->count, block); i++)
        count += (rows->offset[i] + TN_CACHE_LINE) % TN_L1_WAY_BYTES < 2 * (int64_t)TN_CACHE_LINE;
    return count >= FEW_ROWS;
}

/* Whether the vectors from `first` on are read whole, or in one sweep, so that going through many
 * before the next row loses no line. */
static bool are_plain(const tn_table *vectors, int64_t first) {
    const tn_form *form = &vectors->form[first];
    return form->kind == TN_WHOLE || form->repeats ||
           (form->alike > 1 && tn_abs(vectors->offset[first + 1] - vectors->offset[first]) <=
                                   2 * (int64_t)TN_CACHE_LINE);
}

static tn_move_order order_of(const tn_map_shape *shape, const tn_table *from, const tn_table *to,
                              const tn_table *to_rows) {
    const int64_t middle = to->count / 2 / TN_ALIKE_VECTORS * TN_ALIKE_VECTORS;
    const int64_t alike = tn_min(from->form[middle].alike, to->form[middle].alike);
    if (to_rows->count < FEW_ROWS)
        return (tn_move_order){shape->row_block, alike > to_rows->count ? TN_ALIKE_VECTORS : 0};
    const bool many = alike >= FEW_ROWS, all = alike > 1 && alike == to->count;
    const bool by_rows = (many && are_plain(from, middle)) ||
                         ((many || all) && are_crowded(to_rows, shape->row_block));
    /* Short rows that fill one way of L1 cannot crowd it, and spread the cost of starting a block.
     */
    const int64_t close_rows = TN_L1_WAY_BYTES / tn_abs(to_rows->offset[1]) / FEW_ROWS * FEW_ROWS;
    return (tn_move_order){tn_max(shape->row_block, close_rows), by_rows ? TN_ALIKE_VECTORS : 0};
}

/* Has the box's tables for an input describe a panel, and returns the panel's bytes. */
static int64_t make_panel(tn_arena *arena, const tn_map_shape *shape, const tn_dealing *dealing,
                          int input, tn_map_box *box) {
    const int64_t vector_bytes = (int64_t)shape->lanes * shape->nest->bytes[input];
    const tn_order own = own_axes(shape, &dealing->rows, input);
    const tn_walk along = walk_of(shape, &dealing->along), own_rows = walk_of(shape, &own);
    const tn_vectors vectors = vectors_of(shape, dealing);
    tn_map_panel *panel = TN_NEW(arena, tn_map_panel, 1);
    panel->from_rows = tn_element_table(arena, &own_rows, input);
    box->vectors[input] = tn_vector_table(arena, &along, input, &vectors, panel->from_rows.stretch);
    if (dealing->dense) {
        panel->from_vectors = box->vectors[input];
        panel->to_vectors = tn_vector_table(arena, &along, TN_D, &vectors, 0);
    } else {
        panel->from_vectors = tn_drop_repeats(arena, &box->vectors[input], vector_bytes);
        panel->to_vectors = tn_panel_table(arena, panel->from_vectors.count,
                                           (tn_spacing){0, 1, vector_bytes}, true);
    }

    /* An odd number of lines apart, so that the rows do not compete for sets of L1. */
    tn_nest packed;
    tn_nest_copy(&packed, shape->nest);
    int64_t bytes = panel->to_vectors.count * vector_bytes;
    bytes += bytes % (2 * (int64_t)TN_CACHE_LINE) ? 0 : TN_CACHE_LINE;
    for (int i = 0; i < own.count; i++) {
        packed.axes[own.axis[i]].stride[input] = bytes / packed.bytes[input];
        bytes *= shape->block[own.axis[i]];
    }
    panel->to_rows = tn_element_table(arena, &(tn_walk){&packed, &own, shape->block}, input);
    panel->order = order_of(shape, &panel->from_vectors, &panel->to_vectors, &panel->to_rows);
    if (!panel->order.vector_block)
        tn_gather_akin(arena, (tn_table *[]){&panel->from_vectors, &panel->to_vectors}, 2);
    box->rows[input] =
        tn_element_table(arena, &(tn_walk){&packed, &dealing->rows, shape->block}, input);
    box->panel[input] = panel;
    return tn_round_up(bytes, TN_CACHE_LINE);
}

void tn_make_vector_box(tn_arena *arena, const tn_map_shape *shape, const tn_dealing *dealing,
                        tn_map *map, tn_map_box *box) {
    const tn_walk along = walk_of(shape, &dealing->along), rows = walk_of(shape, &dealing->rows);
    const tn_vectors vectors = vectors_of(shape, dealing);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        if (operand == TN_B && !map->multiplies)
            continue;
        if (operand != TN_D && dealing->pack[operand]) {
            map->panel_bytes[operand] =
                tn_max(map->panel_bytes[operand], make_panel(arena, shape, dealing, operand, box));
            continue;
        }
        box->rows[operand] = tn_element_table(arena, &rows, operand);
        if (!dealing->dense)
            box->vectors[operand] =
                tn_vector_table(arena, &along, operand, &vectors,
                                operand == TN_A ? box->rows[TN_A].stretch : operand == TN_B);
    }
    if (dealing->dense)
        return;
    tn_table *vectors_by_role[] = {&box->vectors[TN_A], &box->vectors[TN_D], &box->vectors[TN_B]};
    box->order = order_of(shape, &box->vectors[TN_A], &box->vectors[TN_D], &box->rows[TN_D]);
    if (!box->order.vector_block)
        tn_gather_akin(arena, vectors_by_role, 2 + map->multiplies);
}
