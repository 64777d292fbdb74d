#include "einsum/emit.h"

#include "einsum/regions.h"

static const tn_event *emit_events(tn_emitter *e, const tn_event *event);

/* The passes from `first` to before `end` of a loop. Returns the event that ends it. */
static const tn_event *emit_passes(tn_emitter *e, const tn_event *begin, int64_t first,
                                   int64_t end) {
    const tn_slice slice = e->order->slicing.of[begin->slice];
    const bool sums = !e->steps->labels->graph.labels[slice.label].in_output;
    tn_label_loop loop = {
        {.first = first, .passes = end - first, .sum = sums ? e->values[begin->node] : NULL},
        slice,
        false,
        e->loop};
    tn_begin_loop(&e->builder, &loop.open);
    e->loop = &loop;
    const tn_event *last = emit_events(e, begin + 1);
    e->loop = loop.outer;
    tn_end_loop(&e->builder);
    return last;
}

/* A last block that is shorter gets operations of its own, on the same layouts. */
static const tn_event *emit_loop(tn_emitter *e, const tn_event *begin) {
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
static const tn_event *emit_events(tn_emitter *e, const tn_event *event) {
    const tn_sequence *sequence = &e->order->sequence;
    for (; event < sequence->events + sequence->event_count && event->kind != TN_END_LOOP;
         event++) {
        tn_region *region = e->steps->terms[event->node].region;
        if (tn_is_local(e->steps, event->node))
            continue;
        if (tn_starts_result(sequence, event))
            tn_add_result(e, event->node);
        if (event->kind != TN_STEP)
            event = emit_loop(e, event);
        else if (region)
            tn_emit_region(e, region);
        else
            tn_emit_step(e, event->node);
    }
    return event;
}

void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled) {
    *compiled = (tn_compiled){0};
    builder.schedule = &compiled->schedule;
    tn_emitter e = {.builder = builder,
                    .steps = steps,
                    .order = order,
                    .values = TN_NEW(work, tn_value *, steps->output + 1),
                    .sizes = TN_NEW(work, double, steps->output),
                    .conditions =
                        steps->gathers ? conditions & ~(tn_conditions)TN_ANY_OVERLAP : conditions,
                    .target = target,
                    .compiled = compiled};
    for (int32_t node = steps->labels->graph.count; node < steps->output; node++)
        e.sizes[node] = tn_term_size(steps, node);
    if (order)
        emit_events(&e, order->sequence.events);
    if (!order || steps->gathers) {
        tn_add_result(&e, steps->output);
        tn_emit_step(&e, steps->output);
    }
    tn_end_schedule(&e.builder);
}
