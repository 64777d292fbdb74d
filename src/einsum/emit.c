#include "einsum/emit.h"

/* The loop over a sliced label. */
typedef struct label_loop {
    tn_open_loop open;
    tn_slice slice;
    struct label_loop *outer;
} label_loop;

typedef struct emitter {
    tn_builder builder;
    tn_steps *steps;
    const tn_network_order *order;
    tn_value **values; /* of the steps' results */
    label_loop *loop;  /* the innermost */
    tn_conditions conditions;
    const tn_target *target;
    tn_compiled *compiled;
} emitter;

static void add_result(emitter *e, int32_t node) {
    const tn_term *term = &e->steps->terms[node];
    e->values[node] = node == e->steps->output ? tn_output_value(&e->builder)
                                               : tn_scratch_value(&e->builder, (int64_t)term->size,
                                                                  tn_dtype_bytes(term->stored));
}

/* Has the open loops move through an operand of the next step. */
static void set_moves(const emitter *e, int operand, int32_t node, tn_value *value) {
    const tn_term *term = &e->steps->terms[node];
    for (label_loop *loop = e->loop; loop; loop = loop->outer) {
        const int i = tn_is_whole(e->steps, node) ? tn_set_find(term->set, loop->slice.label) : -1;
        const int64_t elements = i < 0 ? 0 : loop->slice.block * term->strides[i];
        loop->open.moves.of[operand] = (tn_place){value, elements * tn_dtype_bytes(term->stored)};
    }
}

static void note_late_inputs(const emitter *e, const tn_problem *problem,
                             tn_value *const *operands) {
    tn_compiled *compiled = e->compiled;
    const int all = e->loop ? e->steps->labels->graph.count : 0;
    if (compiled->late)
        return;
    compiled->late = TN_NEW(e->builder.arena, tn_late_input, all ? all : TN_PROBLEM_OPERANDS - 1);
    compiled->scales_c_alone = tn_scales_c_alone(problem);
    for (int i = 0; i < all; i++)
        compiled->late[compiled->late_count++] = (tn_late_input){i, TN_A, false};
    for (int i = 0; !all && i < TN_PROBLEM_OPERANDS; i++)
        if (operands[i] && operands[i]->kind == TN_INPUT_VALUE)
            compiled->late[compiled->late_count++] =
                (tn_late_input){operands[i]->input, i, tn_follows_output(problem, i)};
}

/* Not inlined, to keep its frame out of the recursion. */
static __attribute__((noinline)) void emit_step(emitter *e, int32_t node) {
    const tn_steps *steps = e->steps;
    const int32_t factors[TN_INPUTS] = {steps->terms[node].factors.x, steps->terms[node].factors.y};
    tn_value *operands[TN_PROBLEM_OPERANDS] = {NULL};
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    for (int input = 0; input < TN_INPUTS && factors[input] >= 0; input++) {
        const int32_t factor = factors[input];
        operands[input] =
            tn_is_factor(steps, factor) ? tn_input_value(&e->builder, factor) : e->values[factor];
        set_moves(e, input, factor, operands[input]);
    }
    operands[TN_D] = e->values[node];
    operands[TN_C] =
        problem.has_c ? tn_input_value(&e->builder, steps->labels->graph.count) : operands[TN_D];
    set_moves(e, TN_D, node, operands[TN_D]);
    if (node == steps->output)
        note_late_inputs(e, &problem, operands);
    tn_lower(&e->builder, &problem, operands, node == steps->output ? e->conditions : 0, e->target);
}

static const tn_event *emit_events(emitter *e, const tn_event *event);

/* The passes from `first` to before `end` of a loop. Returns the event that ends it. */
static const tn_event *emit_passes(emitter *e, const tn_event *begin, int64_t first, int64_t end) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const bool sums = !e->steps->labels->graph.labels[slice.label].in_output;
    label_loop loop = {
        {.first = first, .passes = end - first, .sum = sums ? e->values[begin->node] : NULL},
        slice,
        e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    const tn_event *last = emit_events(e, begin + 1);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
    return last;
}

/* A last block that is shorter gets operations of its own, on the same layouts. */
static const tn_event *emit_loop(emitter *e, const tn_event *begin) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const int64_t extent = e->steps->whole_extents[slice.label], passes = extent / slice.block;
    const tn_event *last = emit_passes(e, begin, 0, passes);
    if (extent % slice.block) {
        e->steps->extents[slice.label] = extent % slice.block;
        emit_passes(e, begin, passes, passes + 1);
        e->steps->extents[slice.label] = slice.block;
    }
    return last;
}

/* Up to the end of the innermost loop or of the sequence, which it returns. */
static const tn_event *emit_events(emitter *e, const tn_event *event) {
    const tn_sequence *sequence = &e->order->sequence;
    for (; event < sequence->events + sequence->event_count && event->kind != TN_END_LOOP;
         event++) {
        if (tn_starts_result(sequence, event))
            add_result(e, event->node);
        if (event->kind == TN_STEP)
            emit_step(e, event->node);
        else
            event = emit_loop(e, event);
    }
    return event;
}

void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled) {
    *compiled = (tn_compiled){0};
    builder.schedule = &compiled->schedule;
    emitter e = {.builder = builder,
                 .steps = steps,
                 .order = order,
                 .values = TN_NEW(work, tn_value *, steps->output + 1),
                 .conditions =
                     steps->gathers ? conditions & ~(tn_conditions)TN_ANY_OVERLAP : conditions,
                 .target = target,
                 .compiled = compiled};
    if (order)
        emit_events(&e, order->sequence.events);
    if (!order || steps->gathers) {
        add_result(&e, steps->output);
        emit_step(&e, steps->output);
    }
    tn_end_schedule(&e.builder);
}
