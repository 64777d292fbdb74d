#include "einsum/emit.h"

#include "einsum/derivatives.h"
#include "einsum/regions.h"

/* The iterations from `first` to before `end` of a loop. Returns the event that ends it. */
static const tn_event *emit_iterations(tn_emitter *e, const tn_event *begin, int64_t first,
                                       int64_t end, tn_body_fn *body) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const bool sums = !e->steps->labels->graph.labels[slice.label].in_output;
    tn_label_loop loop = {
        {.first = first, .iterations = end - first, .sum = sums ? e->values[begin->node] : NULL},
        slice,
        false,
        e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    loop.open.operation->parts = e->parts->of[begin->slice];
    e->loop = &loop;
    const tn_event *last = body(e, begin + 1);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
    return last;
}

/* A last block that is shorter gets operations of its own, on the same layouts. */
const tn_event *tn_emit_loop(tn_emitter *e, const tn_event *begin, tn_body_fn *body) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const int64_t extent = e->steps->whole_extents[slice.label], iterations = extent / slice.block;
    const tn_event *last = emit_iterations(e, begin, 0, iterations, body);
    if (extent % slice.block) {
        e->steps->extents[slice.label] = extent % slice.block;
        emit_iterations(e, begin, iterations, iterations + 1, body);
        e->steps->extents[slice.label] = slice.block;
    }
    return last;
}

const tn_event *tn_last_event(const tn_event *event) {
    const tn_event *last = event;
    while (event->kind == TN_BEGIN_LOOP &&
           (last->kind != TN_END_LOOP || last->slice != event->slice))
        last++;
    return last;
}

const tn_event *tn_emit_events(tn_emitter *e, const tn_event *event) {
    const tn_sequence *sequence = &e->order->sequence;
    for (; event < sequence->events + sequence->event_count && event->kind != TN_END_LOOP;
         event++) {
        tn_region *region = e->steps->terms[event->node].region;
        if (e->steps->terms[event->node].is_local)
            continue;
        if (event->node == e->home || (e->is_backward && !e->steps->terms[event->node].is_needed)) {
            event = tn_last_event(event);
            continue;
        }
        if (tn_starts_result(sequence, event))
            tn_add_result(e, event->node);
        if (event->kind != TN_STEP)
            event = tn_emit_loop(e, event, tn_emit_events);
        else if (region)
            tn_emit_region(e, region, &region->forward);
        else
            tn_emit_step(e, event->node);
    }
    return event;
}

void tn_start_emitter(tn_emitter *e, tn_arena *work, tn_schedule *schedule) {
    const tn_steps *steps = e->steps;
    *schedule = (tn_schedule){0};
    e->builder.schedule = schedule;
    e->work = work;
    e->home = -1;
    const int32_t count = (e->is_backward ? 3 : 1) * (steps->output + 1);
    e->values = tn_arena_zeros(work, (size_t)count * sizeof(tn_value *));
    e->sizes = TN_NEW(work, double, steps->output);
    for (int32_t node = 0; node < steps->output; node++)
        e->sizes[node] = tn_term_size(steps, node);
    if (steps->gathers)
        e->conditions &= ~(tn_conditions)TN_ANY_OVERLAP;
}

void tn_emit(tn_emitter e, tn_arena *work) {
    tn_start_emitter(&e, work, &e.compiled->schedule);
    if (e.order)
        tn_emit_events(&e, e.order->sequence.events);
    if (!e.order || e.steps->gathers) {
        tn_add_result(&e, e.steps->output);
        tn_emit_step(&e, e.steps->output);
    }
    if (e.tape && e.tape[e.steps->output] >= 0)
        tn_record_output(&e);
    tn_end_schedule(&e.builder);
}
