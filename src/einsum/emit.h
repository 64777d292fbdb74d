/* From steps that are laid out to their schedule. */
#ifndef TENON_EINSUM_EMIT_H
#define TENON_EINSUM_EMIT_H

#include "einsum/compiled.h"
#include "einsum/steps.h"

/* `order` is NULL if there is but one step. `builder` has no schedule yet. */
void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled);

#endif
