#include "einsum/derivatives.h"

#include "einsum/adjoints.h"
#include "einsum/semirings.h"

/* A frame with the labels of a whole tensor. Returns all its axes. */
static tn_axes frame_around(tn_emitter *e, int32_t node, tn_frame *frame) {
    const tn_label_set set = e->steps->terms[node].set;
    tn_start_frame(e, frame);
    for (frame->rank = 0; frame->rank < set.count; frame->rank++) {
        frame->label[frame->rank] = set.label[frame->rank];
        frame->extent[frame->rank] = e->steps->whole_extents[set.label[frame->rank]];
    }
    return ((tn_axes)1 << set.count) - 1;
}

static tn_side side_of(const tn_emitter *e, const tn_frame *frame, int32_t node, tn_value *value) {
    const tn_term *term = &e->steps->terms[node];
    tn_side side = {value, .stored = term->stored};
    for (int axis = 0; axis < frame->rank; axis++) {
        const int i = tn_set_find(term->set, frame->label[axis]);
        side.stride[axis] = i < 0 ? 0 : term->strides[i];
    }
    return side;
}

/* A compact tensor like the output, at an offset in the tape. */
static tn_side in_tape(const tn_frame *frame, const tn_side *output, tn_value *tape,
                       int64_t offset) {
    tn_side copy = tn_new_side(frame, output, ~(tn_axes)0, frame->dtype);
    copy.value = tape;
    tape->offset = offset;
    return copy;
}

void tn_record_output(tn_emitter *e) {
    const int32_t node = e->steps->output;
    tn_frame frame;
    const tn_axes axes = frame_around(e, node, &frame);
    const tn_side output = side_of(e, &frame, node, e->values[node]);
    const tn_side copy = in_tape(&frame, &output, tn_output_value(&e->builder, 1), e->tape[node]);
    tn_lower_sides(&frame, e->target, axes, &output, NULL, &copy);
}

void tn_start_derivatives(tn_emitter *e, int64_t offset) {
    tn_steps *steps = e->steps;
    const int32_t factors = steps->expression->factors, root = steps->output - steps->gathers;
    tn_frame frame;
    const tn_axes axes = frame_around(e, steps->output, &frame);
    tn_side sides[TN_OPERANDS] = {
        side_of(e, &frame, steps->output, tn_input_value(&e->builder, factors))};
    sides[TN_B] = in_tape(&frame, sides, tn_input_value(&e->builder, factors + 1), offset);
    sides[TN_D] = tn_new_side(&frame, sides, axes, frame.dtype);
    if (frame.semiring == TENON_LOG)
        tn_lower_marginals(&frame, axes, sides, true);
    else
        tn_lower_sides(&frame, e->target, axes, &sides[TN_A], NULL, &sides[TN_D]);
    int64_t *strides = tn_arena_copy(e->work, sides[TN_D].stride, sizeof sides->stride);
    steps->terms[root].set = steps->terms[steps->output].set;
    steps->terms[root].strides = steps->terms[tn_adjoint(steps, root)].strides = strides;
    e->values[root] = sides[TN_B].value;
    e->values[tn_adjoint(steps, root)] = sides[TN_D].value;
}

/* The step of an intermediate's adjoint only clears it. A factor's is clear already. */
void tn_emit_trace(tn_emitter *e, int32_t node) {
    const tn_steps *steps = e->steps;
    const int32_t nodes[TN_OPERANDS] = {steps->terms[node].factors.x, steps->terms[node].factors.y,
                                        node};
    if (!tn_is_wanted(steps, nodes[TN_A]) && !tn_is_wanted(steps, nodes[TN_B]))
        return;
    tn_problem problem;
    for (int input = 0; input < TN_INPUTS; input++) {
        if (!tn_is_wanted(steps, nodes[input]) || tn_is_factor(steps, nodes[input]))
            continue;
        const int32_t adjoint = tn_adjoint(steps, nodes[input]);
        tn_value *value = e->values[adjoint];
        tn_step_problem(steps, adjoint, &problem);
        problem.has_a = problem.has_b = false;
        tn_place_result(e, adjoint, value);
        tn_lower(&e->builder, &problem, (tn_value *[]){NULL, NULL, value, value}, TN_BETA_IS_ZERO,
                 e->target);
    }
    tn_value *values[TN_PROBLEM_OPERANDS];
    tn_frame frame;
    tn_side sides[TN_VISIT_OPERANDS] = {{0}};
    tn_start_step(e, node, &problem, values);
    tn_set_moves(e, TN_D, node, values[TN_D]);
    tn_start_frame(e, &frame);
    const tn_axes axes = tn_read_sides(&frame, &problem, values, sides);
    for (int i = 0; i < TN_OPERANDS; i++) {
        if (i != TN_D && !tn_is_wanted(steps, nodes[i]))
            continue;
        const int32_t adjoint = tn_adjoint(steps, nodes[i]);
        sides[TN_ADJOINTS + i] = side_of(e, &frame, adjoint, e->values[adjoint]);
        tn_set_moves(e, TN_ADJOINTS + i, adjoint, e->values[adjoint]);
    }
    tn_lower_trace(&frame, axes, sides);
}

void tn_emit_marginals(tn_emitter *e, int32_t factor) {
    const int32_t adjoint = tn_adjoint(e->steps, factor), gradient = tn_gradient(e->steps, factor);
    tn_frame frame;
    const tn_axes axes = frame_around(e, factor, &frame);
    tn_side sides[] = {side_of(e, &frame, factor, tn_input_value(&e->builder, factor)),
                       side_of(e, &frame, adjoint, e->values[adjoint]),
                       side_of(e, &frame, gradient, e->values[gradient])};
    tn_lower_marginals(&frame, axes, sides, false);
}
