/* Most nests are one operation. Others are added where they save work or keep a sum accurate, and
 * each of those is a nest that is lowered in turn. */
#include "plan/lower/operations.h"

#include "plan/blocking/block.h"
#include "plan/blocking/search.h"
#include "plan/blocking/split.h"
#include "plan/engines/blas.h"
#include "plan/engines/tiled.h"
#include "plan/lower/dots.h"
#include "plan/lower/symmetry.h"
#include "plan/lower/temporary.h"
#include "plan/model/model.h"
#include "plan/model/prices.h"
#include "plan/pass/make.h"

#include <math.h>

#define NOINLINE __attribute__((noinline)) /* keeps a large frame out of the recursion */

/* In a large nest, so many terms in one input alone are summed before the product. */
enum { ONE_SIDED_TERMS = 4 };
static const double HALVED_SHARE = 0.55; /* of its time, that half a symmetric product takes */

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
        at.of[operand].offset += nest->of[operand].origin;
    return at;
}

static double flops_of(const lowering *l, const tn_nest *nest) {
    const double each = l->counted                   ? 0
                        : tn_is_complex(nest->dtype) ? 8
                        : nest->of[TN_A].second      ? 4
                                                     : 2;
    return each * (double)tn_nest_volume(nest) * tn_repeats(l->builder);
}

/* An iteration of a fused loop reads, computes and writes in turn. So that memory is kept busy
 * throughout, it prefetches the next iteration's blocks of large tensors, if they fit in L2. */
static void list_lines(const lowering *l, const tn_nest *nest, int operands,
                       tn_operation *operation) {
    for (int operand = 0; operand < operands; operand++)
        if (nest->of[operand].whole_bytes > TN_FAR_BYTES &&
            4 * tn_nest_bytes(nest, operand) <= TN_L2_BYTES)
            operation->lines[operand] =
                tn_block_lines(l->builder->arena, nest, nest->extent, operand);
}

static void swap_inputs(tn_nest *nest, tn_places *at) {
    tn_nest_swap_inputs(nest);
    *at = (tn_places){{at->of[TN_B], at->of[TN_A], at->of[TN_D]}};
}

/* An absent B is no input of it. The places have the origins. */
static void see_as_pass(const tn_nest *nest, bool has_b, tn_nest *pass) {
    tn_nest_copy(pass, nest, NULL);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        pass->of[operand].origin = 0;
    pass->inputs = 1 + has_b;
    *tn_nest_output(pass) = pass->of[TN_D];
}

static NOINLINE void add_pass(lowering *l, const tn_nest *nest, tn_places at) {
    tn_nest own;
    see_as_pass(nest, at.of[TN_B].value, &own);
    const tn_pass *pass = tn_make_pass(l->builder->arena, &own, l->target);
    tn_operation *operation = tn_add_pass(l->builder, pass, at_origin(nest, at));
    operation->is_product = at.of[TN_B].value;
    operation->flops = flops_of(l, nest);
    list_lines(l, nest, pass->nontemporal ? TN_D : TN_OPERANDS, operation);
}

static NOINLINE double pass_cycles(const lowering *l, const tn_nest *nest, bool has_b) {
    tn_nest own;
    see_as_pass(nest, has_b, &own);
    return tn_pass_cycles(&own, l->target);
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

/* Has the nest write the first of so many splits, which are `pitch` elements apart. `rest` adds
 * them up. Those of different workers are padded, so that they share no cache line. */
static tn_place divert_to_splits(lowering *l, tn_nest *nest, int64_t count, bool pads,
                                 tn_nest *rest, int64_t *pitch) {
    tn_axis_list order;
    tn_nest_order(nest, TN_D, &order);
    const int64_t elements = tn_divert_output(nest, &order, false, rest);
    *pitch =
        pads ? tn_split_pitch(elements * nest->of[TN_D].bytes) / nest->of[TN_D].bytes : elements;
    tn_nest_add(rest, count, *pitch, 0, 0);
    return add_temporary(l, count, *pitch * nest->of[TN_D].bytes);
}

/* Replaces an input by the temporary of tn_divert_input. */
static NOINLINE void replace_input(lowering *l, tn_nest *nest, tn_places *at, int input,
                                   const tn_axis_list *kept, bool conjugate) {
    tn_nest part;
    const int64_t elements = tn_divert_input(nest, input, kept, &part);
    part.of[TN_A].conjugate = conjugate;
    const tn_place temporary = add_temporary(l, elements, part.of[TN_D].bytes);
    lower(l, &part, (tn_places){{at->of[input], nowhere, temporary}});
    at->of[input] = temporary;
    nest->of[input].conjugate ^= conjugate;
}

/* A pass's program has an instruction for each factor of each. */
enum { MOST_PASS_PRODUCTS = 16 };

/* Of a normalized nest as one operation. `choice` gets its tiles, if they are the cheaper way. */
static double choose_way(const lowering *l, const tn_nest *nest, bool a_alone, tn_choice *choice,
                         bool *is_pass) {
    const int64_t terms = tn_nest_volume(nest) / tn_nest_elements(nest, TN_D);
    const bool suits_pass = terms <= MOST_PASS_PRODUCTS &&
                            (l->target->engine <= TN_ENGINE_MAP || (terms == 1 && a_alone));
    const double pass = suits_pass ? pass_cycles(l, nest, !a_alone) : INFINITY;
    *is_pass = true;
    if (pass < INFINITY && (terms == 1 || l->target->engine == TN_ENGINE_MAP))
        return pass;
    tn_choose_blocking(nest, a_alone, l->target, choice);
    *is_pass = pass < choice->tiling.cycles;
    return fmin(pass, choice->tiling.cycles);
}

/* Spoils `choice`. */
static double cycles_of(const lowering *l, tn_nest *nest, bool a_alone, tn_choice *choice) {
    tn_nest_normalize(nest);
    return choose_way(l, nest, a_alone, choice, &(bool){true});
}

/* Sums away the axes that this input alone has, if the other input would repeat that work, or would
 * have to be read again for each of many terms. */
static void sum_one_sided(lowering *l, tn_nest *nest, tn_places *at, int input) {
    int64_t own = 1, one_sided = 1;
    for (int i = 0; i < nest->rank; i++) {
        if (tn_is_one_sided(nest, i, input))
            one_sided *= nest->extent[i];
        else if (nest->of[input].stride[i])
            own *= nest->extent[i];
    }
    const int64_t volume = tn_nest_volume(nest);
    const int64_t saved = volume - volume / one_sided - own * one_sided;
    const bool saves = saved >= TN_OPERATION_TERMS;
    if (!saves && (one_sided < ONE_SIDED_TERMS || volume < TN_REORDERING_ELEMENTS))
        return;
    tn_axis_list order, kept = {0};
    tn_nest_order(nest, input, &order);
    for (int i = 0; i < order.count; i++)
        if (!tn_is_one_sided(nest, order.axis[i], input))
            tn_append_axis(&kept, order.axis[i]);
    replace_input(l, nest, at, input, &kept, false);
    l->builder->schedule->last->regroups = true;
    tn_nest_normalize(nest);
}

/* Whether a complex input is multiplied by a real one. */
static bool has_real_factor(const tn_nest *nest, tn_places at) {
    return tn_is_complex(nest->dtype) && at.of[TN_B].value &&
           (!tn_is_complex(nest->of[TN_A].stored) || !tn_is_complex(nest->of[TN_B].stored));
}

/* Lowers the part of the nest that has `extent` indices of an axis, from `start` on. */
static void lower_part(lowering *l, const tn_nest *nest, tn_places at, int axis, int64_t start,
                       int64_t extent) {
    tn_nest *part = TN_NEW(l->builder->arena, tn_nest, 1); /* loops may nest deeply */
    tn_nest_copy(part, nest, NULL);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        part->of[operand].origin += start * tn_stride_bytes(nest, axis, operand);
        part->of[operand].whole_bytes = tn_nest_reach(nest, operand);
    }
    part->extent[axis] = extent;
    tn_nest_squeeze(part);
    lower(l, part, at);
}

/* A loop over whole blocks of an axis of D, and then what is left of it. */
static void lower_in_pieces(lowering *l, const tn_nest *nest, tn_places at, int axis,
                            int64_t blocksize) {
    const int64_t extent = nest->extent[axis];
    tn_open_loop loop = {.iterations = extent / blocksize, .moves = at};
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        loop.moves.of[operand].offset = blocksize * tn_stride_bytes(nest, axis, operand);
    tn_begin_loop(l->builder, &loop);
    lower_part(l, nest, at, axis, 0, blocksize);
    tn_end_loop(l->builder);
    if (extent % blocksize)
        lower_part(l, nest, at, axis, extent - extent % blocksize, extent % blocksize);
}

static NOINLINE void lower_through_whole_temporary(lowering *l, tn_nest *nest, tn_places at,
                                                   const tn_axis_list *order) {
    tn_nest rest;
    const int64_t elements = tn_divert_output(nest, order, true, &rest);
    const tn_place temporary = add_temporary(l, elements, nest->of[TN_D].bytes);
    if (has_real_factor(nest, at)) {
        rest.of[TN_A].conjugate = nest->of[TN_A].conjugate || nest->of[TN_B].conjugate;
        nest->of[TN_A].conjugate = nest->of[TN_B].conjugate = false;
        tn_nest_separate_parts(nest);
    }
    lower(l, nest, (tn_places){{at.of[TN_A], at.of[TN_B], temporary}});
    finish_from(l, temporary, &rest, at.of[TN_D]);
}

/* The sums go to a temporary, and a pass takes them to D. That lets them follow the inputs' order,
 * spares repeating them along axes that D alone has, and lets a complex tensor with a real factor
 * be seen as a real one. */
static void lower_through_temporary(lowering *l, tn_nest *nest, tn_places at,
                                    const tn_axis_list *order) {
    int64_t blocksize = 0;
    const int axis = tn_find_piece(nest, &blocksize);
    if (axis < 0)
        lower_through_whole_temporary(l, nest, at, order);
    else
        lower_in_pieces(l, nest, at, axis, blocksize);
}

static tn_splitting splitting_of(const lowering *l, const tn_nest *nest, const tn_choice *choice) {
    const tn_splitting cut =
        tn_split_k(nest, &choice->blocking, choice->tiling.cycles, l->target->low_memory);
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
                                 tn_place d, int64_t splits, int64_t pitch) {
    for (int64_t side = symmetry->half.grain; side < nest->extent[symmetry->axis]; side *= 2) {
        for (int cut = 0; cut < 2; cut++) {
            tn_nest mirror;
            if (!tn_mirror_nest(nest, symmetry, side, cut, &mirror))
                continue;
            tn_nest_add(&mirror, splits, pitch, 0, pitch);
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
        at.of[TN_D] = divert_to_splits(l, nest, cut.splits, true, &rest, &pitch);
        rest.of[TN_A].cold = !nest->alone; /* each split lies in another core's cache */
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
    tiled->split_bytes = pitch * nest->of[TN_D].bytes;
    tiled->buffers = tn_tiled_buffers(tiled, &(tn_grid){{1, 1, 1}});

    tn_symmetry symmetry;
    const bool halves = takes_half(l, nest, at, choice, &symmetry);
    if (halves) {
        tn_half *half = TN_NEW(arena, tn_half, 1);
        *half = symmetry.half;
        tiled->half = half;
        tiled->cycles *= HALVED_SHARE;
    }

    const double flops = flops_of(l, nest);
    tn_open_loop rounds = {.iterations = cut.rounds, .sum = output.value};
    if (cut.rounds > 1) {
        tn_begin_loop(l->builder, &rounds);
        l->in_round = true;
    }
    tn_operation *operation = tn_add_tiled(l->builder, tiled, at_origin(nest, at), choice->engine);
    operation->flops = flops;
    list_lines(l, nest, TN_OPERANDS, operation);
    operation->is_product = at.of[TN_B].value;
    if (halves)
        add_mirrors(l, nest, &symmetry, at.of[TN_D], cut.splits, pitch);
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
        tn_axis_list kept;
        if (!tn_blas_needs_copy(nest, &choice->blocking, input, &kept))
            continue;
        const bool counted = l->counted;
        l->counted = true;
        replace_input(l, nest, &at, input, &kept, nest->of[input].conjugate);
        l->counted = counted;
        l->builder->schedule->materializations++;
    }
    tn_blas_choose_block(nest, l->target, choice);
    add_tiled(l, nest, at, choice);
}

/* Spoils `choice`. */
static NOINLINE double reordering_cycles(const lowering *l, const tn_nest *nest,
                                         const tn_axis_list *order, bool a_alone,
                                         tn_choice *choice) {
    tn_nest trial, rest;
    tn_nest_copy(&trial, nest, NULL);
    tn_divert_output(&trial, order, true, &rest);
    return cycles_of(l, &trial, a_alone, choice) + cycles_of(l, &rest, true, choice) +
           l->target->prices->operation;
}

/* False, with nothing added, if the product should go to a temporary: because one in the order
 * `reordering` is cheaper, or because each round would round a converted D anew. */
static NOINLINE bool lower_product(lowering *l, tn_nest *nest, tn_places at,
                                   const tn_axis_list *reordering) {
    tn_choice choice;
    const bool a_alone = !at.of[TN_B].value;
    if (!a_alone && tn_blas_is_chosen(nest, l->target)) {
        lower_to_blas(l, nest, at, &choice);
        return true;
    }
    const double other = reordering ? reordering_cycles(l, nest, reordering, a_alone, &choice) : 0;
    bool is_pass;
    if (choose_way(l, nest, a_alone, &choice, &is_pass) > other && reordering)
        return false;
    if (is_pass) {
        add_pass(l, nest, at);
        return true;
    }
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

/* An axis's indices go in turn to so many splits, and those that are left over to one more. */
static NOINLINE void lower_lane_split(lowering *l, tn_nest *nest, tn_places at, int split,
                                      int64_t count) {
    const int64_t length = nest->extent[split] / count, left = nest->extent[split] % count;
    tn_nest part, rest;
    int64_t pitch;
    const tn_place sums = divert_to_splits(l, nest, count + (left > 0), false, &rest, &pitch);
    for (int is_left = 0; is_left <= (left > 0); is_left++) {
        tn_nest_copy(&part, nest, NULL);
        for (int input = 0; input < TN_INPUTS; input++) {
            part.of[input].origin += is_left * count * length * tn_stride_bytes(nest, split, input);
            part.of[input].stride[split] *= is_left ? 1 : count;
        }
        part.of[TN_D].origin = is_left * count * pitch * nest->of[TN_D].bytes;
        part.extent[split] = is_left ? left : length;
        tn_nest_squeeze(&part);
        tn_nest_add(&part, is_left ? 1 : count, nest->of[TN_A].stride[split],
                    nest->of[TN_B].stride[split], pitch);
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
    tn_axis_list order;
    int axis;
    int64_t count;
    if (!sums && !mixed && (!has_b || l->target->engine <= TN_ENGINE_MAP)) {
        add_pass(l, nest, at);
    } else if (mixed || tn_repeats_sums(nest)) {
        tn_order_by_inputs(nest, -1, &order);
        lower_through_temporary(l, nest, at, &order);
    } else if (!l->target->low_memory &&
               tn_find_lane_split(nest, has_b, tn_kernels_for(l->target->isa, nest->dtype)->lanes,
                                  &axis, &count)) {
        lower_lane_split(l, nest, at, axis, count);
    } else if (at.of[TN_D].value == l->output && !l->target->low_memory &&
               tn_find_reordering(nest, &order)) {
        if (!lower_product(l, nest, at, &order))
            lower_through_temporary(l, nest, at, &order);
    } else if (!lower_product(l, nest, at, NULL)) {
        tn_nest_order(nest, TN_D, &order);
        lower_through_temporary(l, nest, at, &order);
    }
}

void tn_lower_nest(tn_builder *builder, tn_nest *nest, tn_places at, const tn_target *target) {
    lowering l = {.builder = builder, .target = target, .output = at.of[TN_D].value};
    lower(&l, nest, at);
}
