/* From steps that are laid out to their schedule. */
#ifndef TENON_EINSUM_EMIT_H
#define TENON_EINSUM_EMIT_H

#include "einsum/emitter.h"

/* Readies an emitter that has its builder, steps, order, conditions and target, for a schedule of
 * its own. The order is NULL if there is but one step. */
void tn_start_emitter(tn_emitter *e, tn_arena *work, tn_schedule *schedule);

/* Writes the events from this one up to the end of the innermost loop or of the sequence, which it
 * returns. */
typedef const tn_event *tn_body_fn(tn_emitter *e, const tn_event *event);
tn_body_fn tn_emit_events;

/* The loop that begins at this event, around what `body` writes. Returns the event that ends it. */
const tn_event *tn_emit_loop(tn_emitter *e, const tn_event *begin, tn_body_fn *body);

/* The last event of the step or loop that begins at this one. */
const tn_event *tn_last_event(const tn_event *event);

/* The whole schedule of the product, for an emitter that has not been started. */
void tn_emit(tn_emitter e, tn_arena *work);

#endif
