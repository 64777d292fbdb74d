#include "plan/steps.h"

#include "plan/blocking/search.h"
#include "plan/blocking/split.h"
#include "plan/engines/blas.h"
#include "plan/engines/map.h"
#include "plan/engines/tiled.h"
#include "plan/model/fetch.h"

#include <string.h>

/* A step of its own pays once it saves so many multiply-adds. */
enum { STEP_WORTH = 2048 };

/* An output this many times smaller than an input costs little to write twice. */
enum { SMALL_OUTPUT = 4 };

typedef struct planner {
    tn_arena *arena;
    const tn_target *target;
    tn_steps steps;
    bool in_round; /* rounds do not nest */
} planner;

typedef struct places {
    tn_place of[TN_OPERANDS];
} places;

static const tn_place nowhere = {TN_NOWHERE, 0};

static void plan_nest(planner *p, tn_nest *nest, places at);

static tn_step *add_step(planner *p, const tn_nest *nest, places at, tn_engine engine) {
    tn_step *step = TN_NEW(p->arena, tn_step, 1);
    *step = (tn_step){.engine = engine};
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        step->place[operand] =
            (tn_place){at.of[operand].buffer, at.of[operand].offset + nest->origin[operand]};
    *(p->steps.last ? &p->steps.last->next : &p->steps.first) = step;
    p->steps.last = step;
    return step;
}

static void count_flops(planner *p, const tn_nest *nest) {
    p->steps.flops += (double)tn_nest_volume(nest) * (tn_is_complex(nest->dtype) ? 8 : 2);
}

static void add_map(planner *p, const tn_nest *nest, places at, tn_dtype source) {
    if (at.of[TN_D].buffer == TN_IN_D && !p->steps.first)
        count_flops(p, nest);
    add_step(p, nest, at, TN_ENGINE_MAP)->map = tn_make_map(p->arena, nest, source, p->target);
}

static tn_place add_temporary(planner *p, int64_t elements, int64_t copies, int bytes) {
    const tn_place place = {TN_IN_SCRATCH, p->steps.temporary_bytes};
    if ((double)elements * (double)copies * bytes + (double)place.offset > 0x1p62)
        longjmp(*p->arena->out_of_memory, 1);
    p->steps.temporary_bytes += tn_round_up(elements * copies * bytes, TN_CACHE_LINE);
    return place;
}

static void swap_inputs(tn_nest *nest, places *at) {
    tn_nest_swap_inputs(nest);
    *at = (places){{at->of[TN_B], at->of[TN_A], at->of[TN_D]}};
}

/* Replaces an input by a compact temporary with the axes `kept`, fastest first, summed over the
 * input's other axes. Those leave the nest. */
static void replace_input(planner *p, tn_nest *nest, places *at, int input, const tn_order *kept,
                          bool conjugate) {
    tn_nest part;
    tn_nest_start(&part, nest->dtype);
    part.origin[TN_A] = nest->origin[input];
    part.conjugate[TN_A] = conjugate;
    int64_t strides[TN_NEST_RANK] = {0}, elements = 1;
    for (int i = 0; i < kept->count; i++) {
        strides[kept->axis[i]] = elements;
        elements *= nest->axes[kept->axis[i]].extent;
    }
    const int rank = nest->rank;
    nest->rank = 0;
    for (int i = 0; i < rank; i++) {
        tn_axis axis = nest->axes[i];
        const bool summed = !strides[i] && !axis.stride[TN_D] && !axis.stride[TN_B - input];
        if (strides[i] || summed)
            tn_nest_add(&part, axis.extent, axis.stride[input], 0, strides[i]);
        axis.stride[input] = strides[i];
        if (!summed)
            nest->axes[nest->rank++] = axis;
    }
    const tn_place temporary = add_temporary(p, elements, 1, nest->bytes[input]);
    plan_nest(p, &part, (places){{at->of[input], nowhere, temporary}});
    at->of[input] = temporary;
    nest->origin[input] = 0;
    nest->conjugate[input] ^= conjugate;
}

/* Sums away the axes that this input alone has, if the other input would repeat that work. */
static void sum_one_sided(planner *p, tn_nest *nest, places *at, int input) {
    int64_t own = 1, one_sided = 1;
    for (int i = 0; i < nest->rank; i++) {
        const tn_axis *axis = &nest->axes[i];
        if (!axis->stride[TN_D] && !axis->stride[TN_B - input])
            one_sided *= axis->extent;
        else if (axis->stride[input])
            own *= axis->extent;
    }
    const int64_t volume = tn_nest_volume(nest);
    if (volume - volume / one_sided - own * one_sided < STEP_WORTH)
        return;
    tn_order order, kept = {0};
    tn_nest_order(nest, input, &order);
    for (int i = 0; i < order.count; i++) {
        const tn_axis *axis = &nest->axes[order.axis[i]];
        if (axis->stride[TN_D] || axis->stride[TN_B - input])
            tn_order_add(&kept, order.axis[i]);
    }
    replace_input(p, nest, at, input, &kept, false);
    tn_nest_normalize(nest);
}

/* Redirects the nest's output to a compact temporary with its axes in this order, and makes `rest`
 * the nest that takes it from there to D. Axes that no input has are left to `rest`, if
 * `drop_constant`. Returns the temporary's elements. */
static int64_t divert_output(tn_nest *nest, const tn_order *order, bool drop_constant,
                             tn_nest *rest) {
    tn_nest_start(rest, nest->dtype);
    rest->origin[TN_D] = nest->origin[TN_D];
    nest->origin[TN_D] = 0;
    int64_t elements = 1;
    for (int i = 0; i < order->count; i++) {
        tn_axis *axis = &nest->axes[order->axis[i]];
        const bool drop = drop_constant && !axis->stride[TN_A] && !axis->stride[TN_B];
        tn_nest_add(rest, axis->extent, drop ? 0 : elements, 0, axis->stride[TN_D]);
        axis->stride[TN_D] = elements;
        axis->extent = drop ? 1 : axis->extent;
        elements *= axis->extent;
    }
    const int rank = nest->rank;
    nest->rank = 0;
    for (int i = 0; i < rank; i++)
        if (nest->axes[i].extent > 1)
            nest->axes[nest->rank++] = nest->axes[i];
    return elements;
}

/* The output's axes in the order of the larger input, then of the other; after the axis
 * `first`, which is a summed one, unless that is -1. */
static void order_by_inputs(const tn_nest *nest, int first, tn_order *order) {
    const int large = tn_nest_elements(nest, TN_A) >= tn_nest_elements(nest, TN_B) ? TN_A : TN_B;
    const int leads[] = {large, TN_B - large, TN_D};
    uint64_t taken = 0;
    order->count = 0;
    if (first >= 0)
        tn_order_add(order, first);
    for (int i = 0; i < TN_OPERANDS; i++) {
        tn_order own;
        tn_nest_order(nest, leads[i], &own);
        for (int j = 0; j < own.count; j++) {
            if (nest->axes[own.axis[j]].stride[TN_D] && !(taken >> own.axis[j] & 1))
                tn_order_add(order, own.axis[j]);
            taken |= (uint64_t)1 << own.axis[j];
        }
    }
}

static bool repeats_sums(const tn_nest *nest) {
    int64_t repeats = 1;
    for (int i = 0; i < nest->rank; i++) {
        const tn_axis *axis = &nest->axes[i];
        if (axis->stride[TN_D] && !axis->stride[TN_A] && !axis->stride[TN_B])
            repeats *= axis->extent;
    }
    const int64_t volume = tn_nest_volume(nest);
    return volume - volume / repeats - 4 * tn_nest_elements(nest, TN_D) >= STEP_WORTH;
}

/* Whether a complex input is multiplied by a real one, or just summed. */
static bool has_real_factor(const tn_nest *nest, places at) {
    return tn_is_complex(nest->dtype) &&
           (at.of[TN_B].buffer == TN_NOWHERE || nest->bytes[TN_A] != nest->bytes[TN_B]);
}

/* The sums go to a temporary, and a map takes them to D. That lets them follow the inputs' order,
 * spares repeating them along axes that D alone has, and lets a complex tensor with a real factor
 * be seen as a real one. */
static void plan_through_temporary(planner *p, tn_nest *nest, places at, const tn_order *order) {
    tn_nest rest;
    const int64_t elements = divert_output(nest, order, true, &rest);
    const tn_place temporary = add_temporary(p, elements, 1, nest->bytes[TN_D]);
    if (has_real_factor(nest, at)) {
        rest.conjugate[TN_A] = nest->conjugate[TN_A] || nest->conjugate[TN_B];
        nest->conjugate[TN_A] = nest->conjugate[TN_B] = false;
        nest->bytes[TN_B] /= at.of[TN_B].buffer == TN_NOWHERE ? 2 : 1;
        tn_nest_separate_parts(nest);
    }
    plan_nest(p, nest, (places){{at.of[TN_A], at.of[TN_B], temporary}});
    plan_nest(p, &rest, (places){{temporary, nowhere, at.of[TN_D]}});
}

/* Plans one run of the tiled loops. If its sum is sliced, a further step adds up the slices. */
static void add_tiled(planner *p, tn_nest *nest, places at, const tn_choice *choice) {
    const tn_blocking *layout = &choice->blocking;
    const int64_t *boxes = layout->boxes;
    tn_splitting cut = tn_split_k(nest, boxes[TN_K], boxes[TN_G] * boxes[TN_M] * boxes[TN_N],
                                  choice->tiling.cycles);
    if (p->in_round)
        cut = (tn_splitting){cut.splits * cut.rounds, 1};
    const bool sliced = cut.splits * cut.rounds > 1;
    const tn_place output = at.of[TN_D];
    tn_nest rest;
    int64_t pitch = 0;
    if (sliced) {
        tn_order order;
        tn_nest_order(nest, TN_D, &order);
        /* Workers do not share cache lines. */
        pitch = tn_round_up(divert_output(nest, &order, false, &rest),
                            TN_CACHE_LINE / nest->bytes[TN_D]);
        at.of[TN_D] = add_temporary(p, pitch, cut.splits, nest->bytes[TN_D]);
    }
    tn_tiled *tiled = choice->engine == TN_ENGINE_BLAS
                          ? tn_make_blas(p->arena, nest, choice)
                          : tn_make_tiled(p->arena, nest, layout, &choice->tiling, p->target);
    tiled->splits = cut.splits;
    tiled->rounds = cut.rounds;
    tiled->split_bytes = pitch * nest->bytes[TN_D];
    tn_step *step = add_step(p, nest, at, choice->engine);
    step->tiled = tiled;
    count_flops(p, nest);
    if (sliced) {
        const double flops = p->steps.flops;
        tn_nest_add(&rest, cut.splits, pitch, 0, 0);
        p->in_round |= cut.rounds > 1;
        plan_nest(p, &rest, (places){{at.of[TN_D], nowhere, output}});
        p->steps.flops = flops; /* those additions were counted with the product */
    }
    if (cut.rounds > 1) {
        p->steps.last->round_start = step;
        p->in_round = false;
    }
}

static void plan_blas(planner *p, tn_nest *nest, places at, tn_choice *choice) {
    if (tn_blas_prefers_swap(nest))
        swap_inputs(nest, &at);
    tn_blas_choose_orders(nest, &choice->blocking);
    for (int input = 0; input < TN_INPUTS; input++) {
        tn_order kept;
        if (!tn_blas_needs_copy(nest, &choice->blocking, input, &kept))
            continue;
        replace_input(p, nest, &at, input, &kept, nest->conjugate[input]);
        p->steps.materializations++;
    }
    tn_blas_choose_box(nest, p->target, choice);
    add_tiled(p, nest, at, choice);
}

/* The order of a temporary that might serve better than D: the inputs' own, if D is small beside
 * them. Where neither input is reused and they differ in their fastest summed axis, the temporary
 * keeps one of the two, since only an axis of the output can be transposed to. */
static bool find_detour(const tn_nest *nest, tn_order *order) {
    const int64_t outputs = tn_nest_elements(nest, TN_D);
    const int64_t a = tn_nest_elements(nest, TN_A), b = tn_nest_elements(nest, TN_B);
    const int64_t most = tn_max(a, b) / SMALL_OUTPUT;
    if (tn_max(a, b) < 8 * (int64_t)STEP_WORTH || outputs > most)
        return false;
    tn_order own, fast[TN_INPUTS];
    order_by_inputs(nest, -1, order);
    tn_nest_order(nest, TN_D, &own);
    if (memcmp(order->axis, own.axis, (size_t)own.count) != 0)
        return true;
    if (tn_nest_volume(nest) > SMALL_OUTPUT * tn_min(a, b))
        return false;
    for (int input = 0; input < TN_INPUTS; input++) {
        tn_nest_order(nest, input, &fast[input]);
        if (nest->axes[fast[input].axis[0]].stride[TN_D])
            return false;
    }
    const int64_t extents[] = {nest->axes[fast[TN_A].axis[0]].extent,
                               nest->axes[fast[TN_B].axis[0]].extent};
    int kept = extents[TN_B] > extents[TN_A];
    kept ^= outputs * extents[kept] > most / SMALL_OUTPUT;
    order_by_inputs(nest, fast[kept].axis[0], order);
    return fast[TN_A].axis[0] != fast[TN_B].axis[0] && outputs * extents[kept] <= most;
}

/* Spoils `choice`. */
static double detour_cycles(const planner *p, const tn_nest *nest, const tn_order *order, bool ones,
                            tn_choice *choice) {
    tn_nest trial, rest;
    tn_nest_copy(&trial, nest);
    const double elements = (double)divert_output(&trial, order, true, &rest);
    const double bytes = elements * nest->bytes[TN_D];
    tn_nest_normalize(&trial);
    tn_choose_blocking(&trial, ones, p->target, choice);
    return choice->tiling.cycles + STEP_WORTH + elements +
           2 * tn_fetch_cycles(bytes, bytes, bytes, false);
}

/* False, with nothing planned, if a temporary in the order `detour` is cheaper. The choice is
 * large, so it is kept off the stack of the functions that recurse. */
static __attribute__((noinline)) bool plan_product(planner *p, tn_nest *nest, places at,
                                                   const tn_order *detour) {
    tn_choice choice;
    const bool ones = at.of[TN_B].buffer == TN_NOWHERE;
    if (!ones && tn_blas_is_chosen(nest, p->target)) {
        plan_blas(p, nest, at, &choice);
        return true;
    }
    const double other = detour ? detour_cycles(p, nest, detour, ones, &choice) : 0;
    tn_choose_blocking(nest, ones, p->target, &choice);
    if (detour && other < choice.tiling.cycles)
        return false;
    if (ones)
        at.of[TN_B] = (tn_place){TN_IN_ONES, 0};
    if (choice.blocking.view->swapped)
        swap_inputs(nest, &at);
    add_tiled(p, nest, at, &choice);
    return true;
}

/* Whether the nest is one long dot product or sum that comes from far memory. */
static bool is_far_dot(const tn_nest *nest) {
    return nest->rank == 1 && !nest->axes[0].stride[TN_D] &&
           nest->axes[0].extent > TN_L3_BYTES / 4 / nest->bytes[TN_D];
}

/* Several streams at once come faster than two, so this sums the quarters side by side, as a batch.
 * What they leave over is a fifth term. */
static void plan_far_dot(planner *p, tn_nest *nest, places at) {
    enum { QUARTERS = 4 };
    const tn_axis axis = nest->axes[0];
    const int64_t length = axis.extent / QUARTERS, left = axis.extent % QUARTERS;
    const int64_t a = axis.stride[TN_A], b = axis.stride[TN_B];
    const tn_place sums = add_temporary(p, QUARTERS + 1, 1, nest->bytes[TN_D]);
    tn_nest part;
    for (int fifth = 0; fifth <= (left > 0); fifth++) {
        tn_nest_copy(&part, nest);
        part.rank = 0;
        for (int input = 0; input < TN_INPUTS; input++)
            part.origin[input] += fifth * QUARTERS * length * tn_stride_bytes(nest, 0, input);
        part.origin[TN_D] = (int64_t)fifth * QUARTERS * nest->bytes[TN_D];
        tn_nest_add(&part, fifth ? left : length, a, b, 0);
        tn_nest_add(&part, fifth ? 1 : QUARTERS, a * length, b * length, 1);
        plan_product(p, &part, (places){{at.of[TN_A], at.of[TN_B], sums}}, NULL);
    }
    const double flops = p->steps.flops;
    tn_nest_start(&part, nest->dtype);
    part.origin[TN_D] = nest->origin[TN_D];
    tn_nest_add(&part, QUARTERS + (left > 0), 1, 0, 0);
    plan_nest(p, &part, (places){{sums, nowhere, at.of[TN_D]}});
    p->steps.flops = flops;
}

/* Whether the map engine serves a product with no sum, perhaps with its inputs swapped. */
static bool fit_product_to_map(const planner *p, tn_nest *nest, places *at) {
    if (p->target->engine > TN_ENGINE_MAP)
        return false;
    const int lead = tn_nest_elements(nest, TN_B) == 1   ? TN_A
                     : tn_nest_elements(nest, TN_A) == 1 ? TN_B
                                                         : tn_map_product_lead(nest, p->target);
    if (lead == TN_B)
        swap_inputs(nest, at);
    return lead >= 0;
}

static void plan_nest(planner *p, tn_nest *nest, places at) {
    tn_nest_normalize(nest);
    const bool has_b = at.of[TN_B].buffer != TN_NOWHERE;
    const bool mixed = has_b && has_real_factor(nest, at);
    for (int input = 0; has_b && !mixed && input < TN_INPUTS; input++)
        sum_one_sided(p, nest, &at, input);
    const bool sums = tn_nest_elements(nest, TN_D) < tn_nest_volume(nest);
    tn_order order;
    if (!sums && !mixed && (!has_b || fit_product_to_map(p, nest, &at))) {
        add_map(p, nest, at, nest->dtype);
    } else if (has_real_factor(nest, at) || repeats_sums(nest)) {
        order_by_inputs(nest, -1, &order);
        plan_through_temporary(p, nest, at, &order);
    } else if (is_far_dot(nest)) {
        plan_far_dot(p, nest, at);
    } else {
        const bool direct = at.of[TN_D].buffer == TN_IN_SCRATCH || !find_detour(nest, &order);
        if (!plan_product(p, nest, at, direct ? NULL : &order))
            plan_through_temporary(p, nest, at, &order);
    }
}

tn_steps tn_plan_steps(tn_arena *arena, tn_nest *nest, bool has_b, tn_dtype source,
                       const tn_target *target) {
    planner p = {.arena = arena, .target = target};
    const places at = {{{TN_IN_A, 0}, {has_b ? TN_IN_B : TN_NOWHERE, 0}, {TN_IN_D, 0}}};
    if (source == nest->dtype) {
        plan_nest(&p, nest, at);
    } else {
        tn_nest_normalize(nest);
        add_map(&p, nest, at, source);
    }
    return p.steps;
}
