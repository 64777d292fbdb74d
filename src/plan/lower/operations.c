/* Most nests are one operation. Others are added where they save work or keep a sum accurate, and
 * each of those is a nest that is lowered in turn. */
#include "plan/lower/operations.h"

#include "plan/blocking/box.h"
#include "plan/blocking/search.h"
#include "plan/blocking/split.h"
#include "plan/engines/blas.h"
#include "plan/engines/link.h"
#include "plan/engines/map.h"
#include "plan/engines/tiled.h"
#include "plan/lower/dots.h"
#include "plan/lower/symmetry.h"
#include "plan/lower/temporary.h"
#include "plan/model/fetch.h"

#define NOINLINE __attribute__((noinline)) /* keeps a large frame out of the recursion */

typedef struct lowering {
    tn_builder *builder;
    const tn_target *target;
    const tn_value *output;
    bool in_round; /* rounds do not nest */
    bool counted;  /* the additions at hand are among the flops of the product before them */
} lowering;

static const tn_place nowhere;

static void lower(lowering *l, tn_nest *nest, tn_places at);

static tn_places at_origin(const tn_nest *nest, tn_places at) {
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        at.of[operand].offset += nest->origin[operand];
    return at;
}

static double flops_of(const lowering *l, const tn_nest *nest) {
    const double each = l->counted                   ? 0
                        : tn_is_complex(nest->dtype) ? 8
                        : nest->second[TN_A]         ? 4
                                                     : 2;
    return each * (double)tn_nest_volume(nest) * tn_repeats(l->builder);
}

/* A pass of a fused loop reads, computes and writes in turn. So that memory is kept busy
 * throughout, it prefetches the next pass's blocks of large tensors, if they fit in L2. */
static void list_lines(const lowering *l, const tn_nest *nest, int operands,
                       tn_operation *operation) {
    int64_t extents[TN_NEST_RANK];
    for (int axis = 0; axis < nest->rank; axis++)
        extents[axis] = nest->axes[axis].extent;
    for (int operand = 0; operand < operands; operand++)
        if (nest->whole_bytes[operand] > TN_FAR_BYTES &&
            tn_nest_elements(nest, operand) * nest->bytes[operand] <= TN_L2_BYTES / 4)
            operation->lines[operand] = tn_box_lines(l->builder->arena, nest, extents, operand);
}

static void swap_inputs(tn_nest *nest, tn_places *at) {
    tn_nest_swap_inputs(nest);
    *at = (tn_places){{at->of[TN_B], at->of[TN_A], at->of[TN_D]}};
}

static bool is_link(const tn_nest *nest) {
    return nest->linked[TN_A] || nest->linked[TN_B] || nest->linked[TN_D];
}

static void add_map(lowering *l, tn_nest *nest, tn_places at) {
    tn_arena *arena = l->builder->arena;
    bool swapped = false;
    const tn_map *map = is_link(nest)
                            ? tn_make_link(arena, nest, l->target)
                            : tn_make_map(arena, nest, at.of[TN_B].value, l->target, &swapped);
    if (swapped)
        swap_inputs(nest, &at);
    tn_operation *operation = tn_add_map(l->builder, map, at_origin(nest, at));
    operation->is_product = at.of[TN_B].value;
    operation->flops = flops_of(l, nest);
    list_lines(l, nest, map->bypass ? TN_D : TN_OPERANDS, operation);
}

static tn_place add_temporary(lowering *l, int64_t count, int64_t bytes) {
    return (tn_place){tn_scratch_value(l->builder, count, bytes), 0};
}

/* Lowers the nest that takes a product's results from a temporary to D. */
static void finish_from(lowering *l, tn_place temporary, tn_nest *rest, tn_place d) {
    const bool counted = l->counted;
    l->counted = true;
    lower(l, rest, (tn_places){{temporary, nowhere, d}});
    l->counted = counted;
}

/* Replaces an input by the temporary of tn_divert_input. */
static NOINLINE void replace_input(lowering *l, tn_nest *nest, tn_places *at, int input,
                                   const tn_order *kept, bool conjugate) {
    tn_nest part;
    const int64_t elements = tn_divert_input(nest, input, kept, &part);
    part.conjugate[TN_A] = conjugate;
    const tn_place temporary = add_temporary(l, elements, part.bytes[TN_D]);
    lower(l, &part, (tn_places){{at->of[input], nowhere, temporary}});
    at->of[input] = temporary;
    nest->conjugate[input] ^= conjugate;
}

/* Spoils `choice`. */
static double cycles_of(const lowering *l, tn_nest *nest, bool a_alone, tn_choice *choice) {
    tn_nest_normalize(nest);
    tn_choose_blocking(nest, a_alone, l->target, choice);
    return choice->tiling.cycles;
}

static NOINLINE bool summing_first_pays(const lowering *l, const tn_nest *nest, int input,
                                        const tn_order *kept) {
    tn_choice choice;
    tn_nest sum, product;
    tn_nest_copy(&product, nest);
    tn_divert_input(&product, input, kept, &sum);
    double cycles = tn_model.operation.start_cycles + cycles_of(l, &sum, true, &choice);
    cycles += cycles_of(l, &product, false, &choice);
    tn_choose_blocking(nest, false, l->target, &choice);
    return cycles * tn_model.operation.summed_first_share < choice.tiling.cycles;
}

/* Sums away the axes that this input alone has, if the other input would repeat that work, or would
 * have to be read again for each of many terms. With few terms, the prices decide. */
static void sum_one_sided(lowering *l, tn_nest *nest, tn_places *at, int input) {
    int64_t own = 1, one_sided = 1;
    for (int i = 0; i < nest->rank; i++) {
        const tn_axis *axis = &nest->axes[i];
        if (!axis->stride[TN_D] && !axis->stride[TN_B - input])
            one_sided *= axis->extent;
        else if (axis->stride[input])
            own *= axis->extent;
    }
    const int64_t volume = tn_nest_volume(nest);
    const int64_t saved = volume - volume / one_sided - own * one_sided;
    const bool saves = saved >= tn_model.operation.start_terms;
    if (!saves && (one_sided == 1 || volume < tn_model.operation.detour_elements))
        return;
    tn_order order, kept = {0};
    tn_nest_order(nest, input, &order);
    for (int i = 0; i < order.count; i++) {
        const tn_axis *axis = &nest->axes[order.axis[i]];
        if (axis->stride[TN_D] || axis->stride[TN_B - input])
            tn_order_add(&kept, order.axis[i]);
    }
    if (!saves && one_sided < tn_model.operation.one_sided_terms &&
        (l->target->frugal || !summing_first_pays(l, nest, input, &kept)))
        return;
    replace_input(l, nest, at, input, &kept, false);
    l->builder->schedule->last->regroups = true;
    tn_nest_normalize(nest);
}

/* Whether a complex input is multiplied by a real one. */
static bool has_real_factor(const tn_nest *nest, tn_places at) {
    return tn_is_complex(nest->dtype) && at.of[TN_B].value &&
           (!tn_is_complex(nest->stored[TN_A]) || !tn_is_complex(nest->stored[TN_B]));
}

/* Lowers the part of the nest that has `extent` indices of an axis, from `start` on. */
static void lower_part(lowering *l, const tn_nest *nest, tn_places at, int axis, int64_t start,
                       int64_t extent) {
    tn_nest *part = TN_NEW(l->builder->arena, tn_nest, 1); /* loops may nest deeply */
    tn_nest_copy(part, nest);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        part->origin[operand] += start * tn_stride_bytes(nest, axis, operand);
        part->whole_bytes[operand] = tn_nest_reach(nest, operand);
    }
    part->axes[axis].extent = extent;
    tn_nest_squeeze(part);
    lower(l, part, at);
}

/* A loop over whole blocks of an axis of D, and then what is left of it. */
static void lower_in_pieces(lowering *l, const tn_nest *nest, tn_places at, int axis,
                            int64_t block) {
    const int64_t extent = nest->axes[axis].extent;
    tn_open_loop loop = {.passes = extent / block, .moves = at};
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        loop.moves.of[operand].offset = block * tn_stride_bytes(nest, axis, operand);
    tn_begin_loop(l->builder, &loop);
    lower_part(l, nest, at, axis, 0, block);
    tn_end_loop(l->builder);
    if (extent % block)
        lower_part(l, nest, at, axis, extent - extent % block, extent % block);
}

static NOINLINE void lower_through_whole_temporary(lowering *l, tn_nest *nest, tn_places at,
                                                   const tn_order *order) {
    tn_nest rest;
    const int64_t elements = tn_divert_output(nest, order, true, &rest);
    const tn_place temporary = add_temporary(l, elements, nest->bytes[TN_D]);
    if (has_real_factor(nest, at)) {
        rest.conjugate[TN_A] = nest->conjugate[TN_A] || nest->conjugate[TN_B];
        nest->conjugate[TN_A] = nest->conjugate[TN_B] = false;
        tn_nest_separate_parts(nest);
    }
    lower(l, nest, (tn_places){{at.of[TN_A], at.of[TN_B], temporary}});
    finish_from(l, temporary, &rest, at.of[TN_D]);
}

/* The sums go to a temporary, and a map takes them to D. That lets them follow the inputs' order,
 * spares repeating them along axes that D alone has, and lets a complex tensor with a real factor
 * be seen as a real one. */
static void lower_through_temporary(lowering *l, tn_nest *nest, tn_places at,
                                    const tn_order *order) {
    int64_t block = 0;
    const int axis = tn_find_piece(nest, &block);
    if (axis < 0)
        lower_through_whole_temporary(l, nest, at, order);
    else
        lower_in_pieces(l, nest, at, axis, block);
}

static tn_splitting splitting_of(const lowering *l, const tn_nest *nest, const tn_choice *choice) {
    const tn_splitting cut =
        tn_split_k(nest, &choice->blocking, choice->tiling.cycles, l->target->frugal);
    return l->in_round ? (tn_splitting){cut.splits * cut.rounds, 1} : cut;
}

/* Whether half of the product is enough. Notes in the schedule if it would be, with one array for
 * both inputs. A loop would move them apart. */
static bool takes_half(const lowering *l, const tn_nest *nest, tn_places at,
                       const tn_choice *choice, tn_symmetry *symmetry) {
    for (int input = 0; input < TN_INPUTS; input++)
        if (!at.of[input].value || at.of[input].value->kind != TN_INPUT_VALUE)
            return false;
    if (l->builder->loop || !tn_find_symmetry(nest, choice, symmetry))
        return false;
    l->builder->schedule->could_halve = true;
    return l->target->same_factors;
}

/* Completes the half that a product has written to each of so many splits. */
static NOINLINE void add_mirrors(lowering *l, const tn_nest *nest, const tn_symmetry *symmetry,
                                 tn_place d, tn_axis splits) {
    for (int64_t side = symmetry->half.grain; side < nest->axes[symmetry->axis].extent; side *= 2) {
        for (int cut = 0; cut < 2; cut++) {
            tn_nest mirror;
            if (!tn_mirror_nest(nest, symmetry, side, cut, &mirror))
                continue;
            tn_nest_add(&mirror, splits.extent, splits.stride[TN_A], 0, splits.stride[TN_D]);
            finish_from(l, d, &mirror, d);
        }
    }
}

/* One tiled product. If its sum is split, a further operation adds up the splits, and if that is
 * done in rounds, a loop holds both. */
static void add_tiled(lowering *l, tn_nest *nest, tn_places at, tn_choice *choice) {
    tn_arena *arena = l->builder->arena;
    const tn_splitting cut = splitting_of(l, nest, choice);
    const bool is_split = cut.splits * cut.rounds > 1;
    const tn_place output = at.of[TN_D];
    tn_nest rest;
    int64_t pitch = 0;
    if (is_split) {
        tn_order order;
        tn_nest_order(nest, TN_D, &order);
        const int64_t elements = tn_divert_output(nest, &order, false, &rest);
        /* Workers do not share cache lines. */
        pitch = tn_round_up(elements, TN_CACHE_LINE / nest->bytes[TN_D]);
        at.of[TN_D] = add_temporary(l, cut.splits, pitch * nest->bytes[TN_D]);
        tn_nest_add(&rest, cut.splits, pitch, 0, 0);
        rest.cold[TN_A] = !nest->alone; /* each split lies in another core's cache */
    }
    if (choice->engine != TN_ENGINE_BLAS) {
        tn_even_out_sum(&choice->blocking, cut.splits * cut.rounds);
        tn_fit_rows(&choice->blocking, &choice->tiling, &l->target->tuning);
    }
    tn_tiled *tiled =
        choice->engine == TN_ENGINE_BLAS
            ? tn_make_blas(arena, nest, choice)
            : tn_make_tiled(arena, nest, &choice->blocking, &choice->tiling, l->target);
    tiled->splits = cut.splits;
    tiled->rounds = cut.rounds;
    tiled->split_bytes = pitch * nest->bytes[TN_D];
    tiled->buffers = tn_tiled_buffers(tiled, &(tn_grid){{1, 1, 1}});

    tn_symmetry symmetry;
    const bool halves = takes_half(l, nest, at, choice, &symmetry);
    if (halves) {
        tn_half *half = TN_NEW(arena, tn_half, 1);
        *half = symmetry.half;
        tiled->half = half;
        tiled->cycles *= tn_model.operation.halved_share;
    }

    const double flops = flops_of(l, nest);
    tn_open_loop rounds = {.passes = cut.rounds, .sum = output.value};
    if (cut.rounds > 1) {
        tn_begin_loop(l->builder, &rounds);
        l->in_round = true;
    }
    tn_operation *operation = tn_add_tiled(l->builder, tiled, at_origin(nest, at), choice->engine);
    operation->flops = flops;
    list_lines(l, nest, TN_OPERANDS, operation);
    operation->is_product = at.of[TN_B].value;
    if (halves)
        add_mirrors(l, nest, &symmetry, at.of[TN_D], (tn_axis){cut.splits, {pitch, 0, pitch}});
    if (is_split)
        finish_from(l, at.of[TN_D], &rest, output);
    if (cut.rounds > 1) {
        tn_end_loop(l->builder);
        l->in_round = false;
    }
}

static void lower_to_blas(lowering *l, tn_nest *nest, tn_places at, tn_choice *choice) {
    if (tn_blas_prefers_swap(nest))
        swap_inputs(nest, &at);
    tn_blas_choose_orders(nest, &choice->blocking);
    for (int input = 0; input < TN_INPUTS; input++) {
        tn_order kept;
        if (!tn_blas_needs_copy(nest, &choice->blocking, input, &kept))
            continue;
        const bool counted = l->counted;
        l->counted = true;
        replace_input(l, nest, &at, input, &kept, nest->conjugate[input]);
        l->counted = counted;
        l->builder->schedule->materializations++;
    }
    tn_blas_choose_box(nest, l->target, choice);
    add_tiled(l, nest, at, choice);
}

/* Spoils `choice`. */
static NOINLINE double detour_cycles(const lowering *l, const tn_nest *nest, const tn_order *order,
                                     bool a_alone, tn_choice *choice) {
    tn_nest trial, rest;
    tn_nest_copy(&trial, nest);
    const double elements = (double)tn_divert_output(&trial, order, true, &rest);
    const double bytes = elements * trial.bytes[TN_D];
    return cycles_of(l, &trial, a_alone, choice) + tn_model.operation.start_cycles +
           elements * tn_model.operation.detour_element_cycles +
           2 * tn_fetch_cycles(bytes, bytes, bytes, false);
}

/* False, with nothing added, if the product should go to a temporary: because one in the order
 * `detour` is cheaper, or because each round would round a converted D anew. */
static NOINLINE bool lower_product(lowering *l, tn_nest *nest, tn_places at,
                                   const tn_order *detour) {
    tn_choice choice;
    const bool a_alone = !at.of[TN_B].value;
    if (!a_alone && tn_blas_is_chosen(nest, l->target)) {
        lower_to_blas(l, nest, at, &choice);
        return true;
    }
    const double other = detour ? detour_cycles(l, nest, detour, a_alone, &choice) : 0;
    tn_choose_blocking(nest, a_alone, l->target, &choice);
    if (detour && other < choice.tiling.cycles)
        return false;
    nest = tn_try_dots(l->builder->arena, nest, l->target, &choice);
    /* Integers lose nothing by that. */
    const bool rounds_d = tn_nest_converts(nest, TN_D) && !tn_is_integer(nest->dtype);
    if (rounds_d && splitting_of(l, nest, &choice).rounds > 1)
        return false;
    if (choice.blocking.view->swapped)
        swap_inputs(nest, &at);
    add_tiled(l, nest, at, &choice);
    return true;
}

/* The sums of even parts of an axis go side by side to a temporary, as if along a batch
 * axis. What they leave over is one more. */
static NOINLINE void lower_folded(lowering *l, tn_nest *nest, tn_places at, tn_fold fold) {
    const int folded = fold.axis, parts = fold.parts;
    const tn_axis axis = nest->axes[folded];
    const int64_t length = axis.extent / parts, left = axis.extent % parts;
    tn_order order;
    tn_nest part, rest;
    tn_nest_order(nest, TN_D, &order);
    const int64_t outputs = tn_divert_output(nest, &order, false, &rest);
    tn_nest_add(&rest, parts + (left > 0), outputs, 0, 0);
    const tn_place sums = add_temporary(l, (parts + 1) * outputs, nest->bytes[TN_D]);
    for (int is_left = 0; is_left <= (left > 0); is_left++) {
        tn_nest_copy(&part, nest);
        for (int input = 0; input < TN_INPUTS; input++)
            part.origin[input] += is_left * parts * length * tn_stride_bytes(nest, folded, input);
        part.origin[TN_D] = is_left * parts * outputs * nest->bytes[TN_D];
        part.axes[folded].extent = is_left ? left : length;
        part.axes[folded].stride[TN_A] *= fold.interleaved && !is_left ? parts : 1;
        tn_nest_squeeze(&part);
        const int64_t apart = fold.interleaved ? 1 : length;
        tn_nest_add(&part, is_left ? 1 : parts, axis.stride[TN_A] * apart,
                    axis.stride[TN_B] * apart, outputs);
        lower_product(l, &part, (tn_places){{at.of[TN_A], at.of[TN_B], sums}}, NULL);
    }
    finish_from(l, sums, &rest, at.of[TN_D]);
}

static void lower(lowering *l, tn_nest *nest, tn_places at) {
    tn_nest_normalize(nest);
    const bool has_b = at.of[TN_B].value, mixed = has_real_factor(nest, at);
    if (has_b && !mixed) {
        /* Once the smaller input is summed, it repeats less of the other's work. */
        const int smaller = tn_nest_elements(nest, TN_B) < tn_nest_elements(nest, TN_A);
        sum_one_sided(l, nest, &at, smaller);
        sum_one_sided(l, nest, &at, TN_B - smaller);
    }
    const bool sums = tn_nest_elements(nest, TN_D) < tn_nest_volume(nest);
    tn_order order;
    tn_fold fold;
    const bool interleaves =
        sums && !has_b && !l->target->frugal &&
        tn_find_interleaved_fold(nest, tn_kernels_for(l->target->isa, nest->dtype)->lanes, &fold);
    if (!sums && !mixed && (!has_b || l->target->engine <= TN_ENGINE_MAP)) {
        add_map(l, nest, at);
    } else if (mixed || tn_repeats_sums(nest)) {
        tn_order_by_inputs(nest, -1, &order);
        lower_through_temporary(l, nest, at, &order);
    } else if (!interleaves && at.of[TN_D].value == l->output && !l->target->frugal &&
               tn_find_detour(nest, &order)) {
        if (!lower_product(l, nest, at, &order))
            lower_through_temporary(l, nest, at, &order);
    } else if (interleaves || tn_find_fold(nest, &fold)) {
        lower_folded(l, nest, at, fold);
    } else if (!lower_product(l, nest, at, NULL)) {
        tn_nest_order(nest, TN_D, &order);
        lower_through_temporary(l, nest, at, &order);
    }
}

void tn_lower_nest(tn_builder *builder, tn_nest *nest, tn_places at, const tn_target *target) {
    lowering l = {.builder = builder, .target = target, .output = at.of[TN_D].value};
    if (is_link(nest))
        add_map(&l, nest, at);
    else
        lower(&l, nest, at);
}
