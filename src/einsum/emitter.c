#include "einsum/emitter.h"

void tn_add_result(tn_emitter *e, int32_t node) {
    if (node == e->steps->output) {
        e->values[node] = tn_output_value(&e->builder, 0);
    } else if (e->tape && e->tape[node] >= 0) {
        e->values[node] = tn_output_value(&e->builder, 1);
        e->values[node]->offset = e->tape[node];
    } else {
        e->values[node] = tn_scratch_value(&e->builder, (int64_t)e->sizes[node],
                                           tn_dtype_bytes(e->steps->terms[node].stored));
    }
}

void tn_set_moves(const tn_emitter *e, int operand, const tn_term *term, bool whole, bool local,
                  tn_value *value) {
    for (tn_label_loop *loop = e->loop; loop; loop = loop->outer) {
        const bool has_all = loop->fused ? !local : whole;
        const int i = has_all ? tn_set_find(term->set, loop->slice.label) : -1;
        const int64_t elements = i < 0 ? 0 : loop->slice.block * term->strides[i];
        loop->open.moves.of[operand] = (tn_place){value, elements * tn_dtype_bytes(term->stored)};
    }
}

static void set_moves(const tn_emitter *e, int operand, int32_t node, tn_value *value) {
    tn_set_moves(e, operand, &e->steps->terms[node], tn_is_whole(e->steps, node),
                 tn_is_local(e->steps, node), value);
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
            (tn_late_input){operand, factors <= 2 && tn_follows_output(problem, operand)};
    }
}

void tn_start_step(tn_emitter *e, int32_t node, tn_problem *problem,
                   tn_value *operands[TN_PROBLEM_OPERANDS]) {
    const tn_steps *steps = e->steps;
    const int32_t factors[TN_INPUTS] = {steps->terms[node].factors.x, steps->terms[node].factors.y};
    tn_step_problem(steps, node, problem);
    operands[TN_A] = operands[TN_B] = NULL;
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++) {
        const int32_t factor = factors[input];
        operands[input] =
            tn_is_factor(steps, factor) ? tn_input_value(&e->builder, factor) : e->values[factor];
        set_moves(e, input, factor, operands[input]);
    }
    operands[TN_D] = e->values[node];
    operands[TN_C] =
        problem->has_c ? tn_input_value(&e->builder, steps->labels->graph.count) : operands[TN_D];
}

void tn_finish_step(tn_emitter *e, int32_t node, tn_problem *problem,
                    tn_value *operands[TN_PROBLEM_OPERANDS]) {
    const bool is_output = node == e->steps->output;
    set_moves(e, TN_D, node, operands[TN_D]);
    if (is_output)
        note_late_inputs(e, problem);
    tn_lower(&e->builder, problem, operands, is_output ? e->conditions : 0, e->target);
}

void tn_emit_step(tn_emitter *e, int32_t node) {
    tn_problem problem;
    tn_value *operands[TN_PROBLEM_OPERANDS];
    tn_start_step(e, node, &problem, operands);
    tn_finish_step(e, node, &problem, operands);
}
