/* The backward pass goes through the forward pass's events in reverse.
 *
 * Intermediates that lie outside every loop come from the tape. A loop is run again: each iteration
 * makes its own intermediates anew, and goes back through them. So slices and fusion bound the
 * memory of both passes. */
#include "einsum/backward.h"

#include "einsum/adjoints.h"
#include "einsum/derivatives.h"
#include "einsum/emit.h"
#include "einsum/regions.h"
#include "schedule/scratch.h"

#include <string.h>

static int32_t root_of(const tn_steps *steps) {
    return steps->output - steps->gathers;
}

/* Gives each node that the backward pass reads outside every loop its place in the tape. */
static int64_t lay_out_tape(const tn_emitter *e, int64_t *tape) {
    const tn_steps *steps = e->steps;
    const tn_sequence *sequence = &e->order->sequence;
    int64_t bytes = 0;
    for (const tn_event *event = sequence->events; event->node != root_of(steps);
         event = tn_last_event(event) + 1) {
        const tn_term *term = &steps->terms[event->node], *reader = &steps->terms[term->reader];
        const bool is_remade =
            reader->is_needed && (reader->is_local || sequence->steps[term->reader].loop >= 0);
        if (term->is_local || !(is_remade || tn_is_read_backward(steps, event->node)))
            continue;
        const double size = tn_term_size(steps, event->node) * tn_dtype_bytes(term->stored);
        tape[event->node] = bytes;
        bytes = size + (double)bytes < (double)TN_TOO_MANY_BYTES
                    ? bytes + tn_round_up((int64_t)size, TN_CACHE_LINE)
                    : TN_TOO_MANY_BYTES;
    }
    return bytes;
}

static void reverse_step(tn_emitter *e, int32_t node) {
    tn_region *region = e->steps->terms[node].region;
    int32_t adjoints[TN_INPUTS];
    if (tn_traces(e->steps)) {
        tn_emit_trace(e, node);
        return;
    }
    if (region && node == tn_region_root(region) && region->backward.count)
        tn_emit_region(e, region, &region->backward);
    for (int i = 0, count = region ? 0 : tn_list_adjoints(e->steps, node, adjoints); i < count; i++)
        tn_emit_step(e, adjoints[i]);
}

static tn_body_fn reverse_body;

/* The events from `first` to before `end`, which no loop begins or ends in without the other. */
static void reverse_events(tn_emitter *e, const tn_event *first, const tn_event *end) {
    const int32_t root = root_of(e->steps);
    for (const tn_event *event = first; event < end; event = tn_last_event(event) + 1)
        if (event->node != root && tn_starts_result(&e->order->sequence, event))
            tn_add_result(e, tn_adjoint(e->steps, event->node));
    for (const tn_event *event = end; event > first;) {
        const tn_event *last = --event;
        while (last->kind == TN_END_LOOP &&
               (event->kind != TN_BEGIN_LOOP || event->slice != last->slice))
            event--;
        if (event->kind == TN_STEP)
            reverse_step(e, event->node);
        else if (tn_list_adjoints(e->steps, event->node, (int32_t[TN_INPUTS]){0}))
            tn_emit_loop(e, event, reverse_body);
    }
}

static const tn_event *reverse_body(tn_emitter *e, const tn_event *first) {
    e->home = first[-1].node;
    const tn_event *end = tn_emit_events(e, first);
    reverse_events(e, first, end);
    return end;
}

/* Not inlined, to keep its frame out of the recursion. */
static __attribute__((noinline)) void start_gradient(tn_emitter *e, int32_t factor) {
    const tn_steps *steps = e->steps;
    const tn_tensor_layout *layout = &steps->expression->gradients->of[factor];
    tn_value *value = e->values[tn_gradient(steps, factor)] = tn_output_value(&e->builder, factor);
    if (tn_gradient(steps, factor) != tn_adjoint(steps, factor))
        tn_add_result(e, tn_adjoint(steps, factor));
    /* The steps write fewer elements if it has a diagonal. In another semiring they add to it. */
    if (!steps->expression->semiring && steps->terms[root_of(steps)].factors.x >= 0 &&
        tn_term_size(steps, factor) >= (double)layout->count)
        return;
    tn_problem zeros = {.dtype = steps->expression->dtype, .stored[TN_D] = layout->dtype};
    for (; zeros.rank < layout->rank; zeros.rank++)
        zeros.axes[zeros.rank] = (tn_label_axis){.extent = layout->shape[zeros.rank],
                                                 .stride[TN_D] = layout->strides[zeros.rank]};
    if (!layout->count)
        return;
    tn_lower(&e->builder, &zeros, (tn_value *[]){NULL, NULL, value, value}, TN_BETA_IS_ZERO,
             e->target);
    e->builder.schedule->last->scalars = TN_BOTH_SCALARS; /* a second run may add to the first */
}

/* `tape` is NULL if there is no forward pass, and the intermediates are made here. */
static void emit_backward(tn_emitter *e, const int64_t *tape) {
    const tn_steps *steps = e->steps;
    const int32_t factors = steps->expression->factors, root = root_of(steps);
    const tn_sequence *sequence = e->order ? &e->order->sequence : NULL;
    e->values[tn_adjoint(steps, root)] = tn_input_value(&e->builder, factors);
    for (int32_t node = factors; tape && node < root; node++) {
        e->values[node] = tape[node] < 0 ? NULL : tn_input_value(&e->builder, factors + 1);
        if (e->values[node])
            e->values[node]->offset = tape[node];
    }
    const bool has_output = tape && tape[steps->output] >= 0;
    if (has_output)
        tn_start_derivatives(e, tape[steps->output]);
    if (sequence && !tape)
        tn_emit_events(e, sequence->events);
    for (int32_t factor = 0; factor < factors; factor++)
        if (tn_is_wanted(steps, factor))
            start_gradient(e, factor);
    if (sequence)
        reverse_events(e, sequence->events, sequence->events + sequence->event_count);
    else
        reverse_step(e, root);
    for (int32_t factor = 0; factor < factors; factor++) {
        if (tn_gradient(steps, factor) == tn_adjoint(steps, factor))
            continue;
        if (has_output)
            tn_emit_marginals(e, factor);
        else if (!steps->expression->semiring)
            tn_emit_step(e, tn_gradient(steps, factor));
    }
    tn_end_schedule(&e->builder);
}

void tn_emit_with_gradients(tn_emitter e, tn_arena *work) {
    const tn_expression *expression = e.steps->expression;
    tn_emitter reverse = e;
    tn_backward *backward = TN_NEW(e.builder.arena, tn_backward, 1);
    int64_t *tape = NULL;
    backward->tape_bytes = 0;
    const bool records = expression->semiring && !e.steps->labels->empty;
    if (expression->gradients->has_forward && (e.order || records)) {
        e.tape = tape = TN_NEW(work, int64_t, e.steps->output + 1);
        memset(tape, -1, (size_t)(e.steps->output + 1) * sizeof *tape);
        int64_t bytes = e.order ? lay_out_tape(&e, tape) : 0;
        if (records) {
            tape[e.steps->output] = bytes;
            bytes += tn_round_up(tn_output_of(expression)->layout.bytes, TN_CACHE_LINE);
        }
        backward->tape_bytes = bytes ? bytes + TN_CACHE_LINE : 0; /* a run notes its exceptions */
    }
    e.conditions |= e.steps->labels->empty ? TN_BETA_IS_ZERO : 0;
    if (expression->gradients->has_forward && tn_output_of(expression)->layout.count > 0)
        tn_emit(e, work);
    reverse.is_backward = true;
    tn_start_emitter(&reverse, work, &backward->schedule);
    emit_backward(&reverse, tape);
    e.compiled->backward = backward;
}
