#include "einsum/emitter.h"

#include "einsum/scaled.h"
#include "einsum/semirings.h"
#include "plan/pass/make.h"

void tn_add_result(tn_emitter *e, int32_t node) {
    if (node == e->steps->output) {
        e->values[node] = tn_output_value(&e->builder, 0);
    } else if (e->tape && e->tape[node] >= 0) {
        e->values[node] = tn_output_value(&e->builder, 1);
        e->values[node]->offset = e->tape[node];
    } else {
        e->values[node] =
            tn_scratch_value(&e->builder, (int64_t)e->sizes[node % (e->steps->output + 1)],
                             tn_dtype_bytes(e->steps->terms[node].stored));
    }
}

void tn_set_moves(const tn_emitter *e, int operand, int32_t node, tn_value *value) {
    const tn_term *term = &e->steps->terms[node];
    for (tn_label_loop *loop = e->loop; loop; loop = loop->outer) {
        const bool has_all = loop->fused ? !term->is_local : term->is_whole;
        const int i = has_all ? tn_set_find(term->set, loop->slice.label) : -1;
        const int64_t elements = i < 0 ? 0 : loop->slice.block * term->strides[i];
        (operand < TN_ADJOINTS ? &loop->open.moves : &loop->open.adjoint_moves)
            ->of[operand % TN_ADJOINTS] =
            (tn_place){value, elements * tn_dtype_bytes(term->stored)};
    }
}

/* The iterations of a loop over slices add up an adjoint that lacks its label and outlives it. */
static void set_sums(const tn_emitter *e, int32_t adjoint) {
    const tn_term *term = &e->steps->terms[adjoint];
    bool outlives = !term->is_local;
    for (tn_label_loop *loop = e->loop; loop; loop = loop->outer) {
        const bool lacks = tn_set_find(term->set, loop->slice.label) < 0;
        outlives &= loop->fused || lacks || term->is_whole;
        loop->open.sum = outlives && lacks ? e->values[adjoint] : NULL;
    }
}

void tn_place_result(const tn_emitter *e, int32_t node, tn_value *value) {
    tn_set_moves(e, TN_D, node, value);
    if (node > e->steps->output)
        set_sums(e, node);
}

void tn_start_frame(tn_emitter *e, tn_frame *frame) {
    frame->builder = &e->builder;
    frame->target = e->target;
    frame->semiring = e->steps->expression->semiring;
    frame->dtype = e->steps->expression->dtype;
}

/* For a step in another semiring, or with exponents. Not inlined, since its frame is large. */
static __attribute__((noinline)) void
lower_by_sides(tn_emitter *e, int32_t node, const tn_problem *problem, tn_value **operands) {
    tn_frame frame;
    tn_side sides[TN_OPERANDS];
    tn_start_frame(e, &frame);
    const tn_axes axes = tn_read_sides(&frame, problem, operands, sides);
    if (frame.semiring)
        tn_lower_in_semiring(&frame, axes, sides,
                             node == e->steps->output && e->conditions & TN_ANY_OVERLAP);
    else
        tn_lower_scaled(&frame, axes, sides, e->steps, node);
}

static void note_late_inputs(const tn_emitter *e, const tn_problem *problem) {
    tn_compiled *compiled = e->compiled;
    if (compiled->late)
        return;
    const tn_pair last = e->steps->terms[e->steps->output].factors;
    const int factors = e->steps->expression->factors;
    compiled->late_count = tn_input_count(e->steps->expression);
    compiled->late = TN_NEW(e->builder.arena, tn_late_input, compiled->late_count);
    compiled->scales_c_alone = tn_scales_c_alone(problem);
    for (int i = 0; i < compiled->late_count; i++) {
        const int operand = i == factors  ? TN_C
                            : i == last.x ? TN_A
                            : i == last.y ? TN_B
                                          : TN_EARLIER_FACTOR;
        compiled->late[i] =
            (tn_late_input){operand, factors <= 2 && !e->steps->expression->semiring &&
                                         tn_follows_output(problem, operand)};
    }
}

/* Has the open loops move through a factor, as this operand. */
static tn_value *start_factor(tn_emitter *e, int operand, int32_t factor) {
    tn_value *value =
        tn_is_factor(e->steps, factor) ? tn_input_value(&e->builder, factor) : e->values[factor];
    tn_set_moves(e, operand, factor, value);
    return value;
}

void tn_start_step(tn_emitter *e, int32_t node, tn_problem *problem,
                   tn_value *operands[TN_PROBLEM_OPERANDS]) {
    const tn_steps *steps = e->steps;
    const int32_t factors[TN_INPUTS] = {steps->terms[node].factors.x, steps->terms[node].factors.y};
    tn_step_problem(steps, node, problem);
    operands[TN_A] = operands[TN_B] = NULL;
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++)
        operands[input] = start_factor(e, input, factors[input]);
    operands[TN_D] = e->values[node];
    operands[TN_C] =
        problem->has_c ? tn_input_value(&e->builder, steps->labels->graph.count) : operands[TN_D];
}

void tn_finish_step(tn_emitter *e, int32_t node, tn_problem *problem,
                    tn_value *operands[TN_PROBLEM_OPERANDS]) {
    const bool is_output = node == e->steps->output;
    const tn_expression *expression = e->steps->expression;
    tn_place_result(e, node, operands[TN_D]);
    if (is_output)
        note_late_inputs(e, problem);
    if (expression->semiring || (expression->scaling && problem->has_a))
        lower_by_sides(e, node, problem, operands);
    else
        tn_lower(&e->builder, problem, operands,
                 (is_output ? e->conditions : 0) | (expression->scaling ? TN_BETA_IS_ZERO : 0),
                 e->target);
}

void tn_emit_step(tn_emitter *e, int32_t node) {
    tn_problem problem;
    tn_value *operands[TN_PROBLEM_OPERANDS];
    tn_start_step(e, node, &problem, operands);
    tn_finish_step(e, node, &problem, operands);
}

void tn_emit_pass(tn_emitter *e, int32_t node, tn_product_chain *chain) {
    const tn_nest *nest = &chain->nest;
    const bool is_output = node == e->steps->output;
    const tn_places at = {{{start_factor(e, TN_A, chain->factors[TN_A]), 0},
                           {start_factor(e, TN_B, chain->factors[TN_B]), 0},
                           {e->values[node], 0}}};
    tn_set_moves(e, TN_D, node, e->values[node]);
    tn_operation *operation =
        tn_add_pass(&e->builder, tn_make_pass(e->builder.arena, &chain->nest, e->target), at);
    for (int i = TN_INPUTS; i < nest->inputs; i++)
        tn_set_place(&e->builder, operation, tn_place_of_input(i),
                     (tn_place){start_factor(e, TN_A, chain->factors[i]), 0});
    operation->scalars = is_output ? TN_BOTH_SCALARS : TN_NO_SCALARS;
    operation->is_product = operation->starts_step = operation->regroups = true;
    operation->flops = (tn_is_complex(nest->dtype) ? 8.0 : 2.0) * (nest->inputs - 1) *
                       (double)tn_nest_elements(nest, nest->inputs) * tn_repeats(&e->builder);
    if (is_output) {
        tn_problem problem;
        tn_step_problem(e->steps, node, &problem);
        note_late_inputs(e, &problem);
    }
}
