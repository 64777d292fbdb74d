/* Maxima and minima have kernels of their own, so their steps are planned as ordinary ones are. A
 * sum of exponentials is an ordinary product: each input is shifted by its largest term and
 * exponentiated, and the result's logarithm is shifted back. */
#include "einsum/semirings.h"

#include "plan/pass/make.h"
#include "visits/semirings.h"

#include <math.h>
#include <string.h>

enum {
    /* Sums of exponentials up to this long are added term by term, in one pass; in a small step,
     * those up to the second. */
    SHORT_SUM = 2,
    SMALL_SUM = 16,
    SMALL_VOLUME = 1024,
};

static tn_target target_in(const tn_frame *frame, tenon_semiring semiring) {
    tn_target target = *frame->target;
    target.semiring = semiring;
    return target;
}

static void convert_inputs(const tn_frame *frame, tn_side sides[TN_INPUTS]) {
    for (tn_side *x = sides; x < sides + TN_INPUTS; x++)
        if (x->value && x->stored != frame->dtype)
            tn_copy_side(frame, x, frame->dtype);
}

static tn_side constant(const tn_frame *frame, double x) {
    const float single = (float)x;
    const void *data =
        tn_arena_copy(frame->builder->arena, frame->dtype == TN_F32 ? (const void *)&single : &x,
                      (size_t)tn_dtype_bytes(frame->dtype));
    return (tn_side){tn_constant_value(frame->builder, data), .stored = frame->dtype};
}

/* Sets D to the semiring's zero. */
static void fill(const tn_frame *frame, const tn_side *d, tenon_semiring semiring) {
    const tn_side zero = constant(frame, semiring == TENON_MIN_PLUS ? INFINITY
                                         : semiring                 ? -INFINITY
                                                                    : 0);
    tn_lower_sides(frame, frame->target, tn_axes_of(frame, d), &zero, NULL, d);
}

/* One pass in TENON_LOG. `sides` has the inputs, which are its factors, and then D. The input
 * `special` has this opcode, unless that is 0. */
static void add_pass(const tn_frame *frame, tn_axes axes, const tn_side *const *sides, int inputs,
                     int special, tn_opcode opcode) {
    tn_strided of[TN_OPERANDS + 1];
    tn_nest nest = {.dtype = frame->dtype, .inputs = inputs, .of = of};
    for (int i = 0; i <= inputs; i++)
        tn_nest_start_operand(&nest, i, frame->dtype);
    of[special].opcode = (uint8_t)opcode;
    for (tn_axes left = axes; left; left &= left - 1) {
        const int own = __builtin_ctzll(left);
        const int axis = tn_nest_add_axis(&nest, frame->extent[own], 0);
        for (int i = 0; i <= inputs; i++)
            of[i].stride[axis] = sides[i]->stride[own];
    }
    tn_nest_normalize(&nest);
    const tn_target target = target_in(frame, TENON_LOG);
    const tn_places at = {{{sides[0]->value, 0},
                           {inputs > 1 ? sides[1]->value : NULL, 0},
                           {sides[inputs]->value, 0}}};
    tn_operation *operation =
        tn_add_pass(frame->builder, tn_make_pass(frame->builder->arena, &nest, &target), at);
    if (inputs > TN_INPUTS)
        tn_set_place(frame->builder, operation, tn_place_of_input(TN_INPUTS),
                     (tn_place){sides[TN_INPUTS]->value, 0});
    operation->flops =
        opcode ? 0 : 2 * (double)tn_volume_of(frame, axes) * tn_repeats(frame->builder);
}

static void add_exponentials(const tn_frame *frame, tn_axes axes,
                             const tn_side sides[TN_OPERANDS]) {
    const tn_target maxima = target_in(frame, TENON_MAX_PLUS);
    const tn_side *d = &sides[TN_D];
    const int inputs = sides[TN_B].value ? 2 : 1;
    const tn_axes outputs = tn_axes_of(frame, d);
    const int64_t terms = tn_volume_of(frame, axes & ~outputs);
    if (terms <= (tn_volume_of(frame, axes) <= SMALL_VOLUME ? SMALL_SUM : SHORT_SUM)) {
        add_pass(frame, axes, (const tn_side *[]){sides, sides + 3 - inputs, d}, inputs, 0, 0);
        return;
    }
    tn_side largest[TN_INPUTS], powers[TN_INPUTS] = {{0}};
    for (int i = 0; i < inputs; i++) {
        const tn_axes own = tn_axes_of(frame, &sides[i]);
        largest[i] = tn_new_side(frame, &sides[i], outputs, frame->dtype);
        tn_lower_sides(frame, &maxima, own, &sides[i], NULL, &largest[i]);
        frame->builder->schedule->last->flops = 0;
        powers[i] = tn_new_side(frame, &sides[i], own, frame->dtype);
        add_pass(frame, own, (const tn_side *[]){&sides[i], &largest[i], &powers[i]}, 2, 1,
                 TN_EXPONENTIATE);
    }
    if (inputs == 1) /* B is the exponential of 0 */
        powers[TN_B] = constant(frame, ldexp(1, TN_HEADROOM(tn_dtype_bytes(frame->dtype))));
    tn_lower_sides(frame, frame->target, axes, &powers[TN_A], &powers[TN_B], d);
    add_pass(frame, outputs, (const tn_side *[]){d, largest, inputs > 1 ? largest + 1 : d, d},
             1 + inputs, 0, TN_TAKE_LOGARITHM);
}

/* A tn_step_fn, for sides in the frame's dtype. Loops add up no sum of exponentials here. */
static void lower_step(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS]) {
    axes = tn_sum_private_axes(frame, axes, sides, lower_step, frame->dtype);
    if (frame->semiring == TENON_LOG) {
        add_exponentials(frame, axes, sides);
    } else {
        const tn_target target = target_in(frame, frame->semiring);
        axes &=
            tn_axes_of(frame, sides) | tn_axes_of(frame, sides + 1) | tn_axes_of(frame, sides + 2);
        tn_lower_sides(frame, &target, axes, &sides[TN_A], &sides[TN_B], &sides[TN_D]);
    }
    tn_lower_visit(frame, (tn_visit){.name = "mend", .run = tn_mend}, axes, sides, TN_OPERANDS);
}

void tn_lower_in_semiring(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                          bool overlaps) {
    const tn_side d = sides[TN_D];
    if (!sides[TN_A].value) {
        fill(frame, &d, frame->semiring);
        return;
    }
    const tn_axes outputs = tn_axes_of(frame, &d);
    const bool adds = frame->semiring == TENON_LOG && tn_is_summed(frame->builder, d.value);
    if (adds || overlaps || d.stored != frame->dtype)
        sides[TN_D] = tn_new_side(frame, &d, outputs, frame->dtype);
    convert_inputs(frame, sides);
    lower_step(frame, axes, sides);
    if (adds)
        add_pass(frame, outputs, (const tn_side *[]){&sides[TN_D], &d}, 1, 0, 0);
    else if (sides[TN_D].value != d.value)
        tn_lower_sides(frame, frame->target, outputs, &sides[TN_D], NULL, &d);
}

/* An input's own sums are made anew, and traced after the pair. */
void tn_lower_trace(const tn_frame *frame, tn_axes axes, tn_side sides[TN_VISIT_OPERANDS]) {
    convert_inputs(frame, sides);
    for (int input = 0; input < TN_INPUTS; input++) {
        const tn_axes own = tn_private_axes(frame, axes, sides, input) &
                            ~tn_axes_of(frame, &sides[TN_ADJOINTS + TN_B - input]);
        if (!own)
            continue;
        tn_side sum[TN_VISIT_OPERANDS] = {sides[input],
                                          {0},
                                          tn_new_side(frame, &sides[input], ~own, frame->dtype),
                                          sides[TN_ADJOINTS + input]};
        const tn_axes kept = tn_axes_of(frame, &sum[TN_D]);
        lower_step(frame, own | kept, sum);
        sides[input] = sum[TN_D];
        if (sum[TN_ADJOINTS].value) { /* it has the axes along which the input is broadcast too */
            sum[TN_ADJOINTS + TN_D] = sides[TN_ADJOINTS + input] =
                tn_new_side(frame, &sum[TN_ADJOINTS], ~own, frame->dtype);
            fill(frame, &sum[TN_ADJOINTS + TN_D], TENON_ORDINARY);
        }
        tn_lower_trace(frame, axes & ~own, sides);
        if (sum[TN_ADJOINTS].value)
            tn_lower_trace(frame, own | tn_axes_of(frame, &sum[TN_ADJOINTS + TN_D]), sum);
        return;
    }
    tn_lower_visit(frame, (tn_visit){.name = "trace", .run = tn_trace_optimum}, axes, sides,
                   TN_VISIT_OPERANDS);
}

void tn_lower_marginals(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                        bool starts) {
    convert_inputs(frame, sides);
    const tn_visit kind = {.name = "marginals",
                           .run = starts ? tn_start_marginals : tn_add_marginals};
    tn_lower_visit(frame, kind, axes, sides, TN_OPERANDS);
}
