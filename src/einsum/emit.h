/* From steps that are laid out to their schedule. */
#ifndef TENON_EINSUM_EMIT_H
#define TENON_EINSUM_EMIT_H

#include "einsum/steps.h"
#include "plan/lower/lower.h"

/* What it means if an input overlaps the output. */
typedef struct tn_late_input {
    uint8_t operand; /* TN_A, TN_B or TN_C in the last step, or else TN_EARLIER_FACTOR */
    bool in_place;   /* it needs no copy if it starts where the output does */
} tn_late_input;

typedef struct tn_compiled {
    tn_schedule schedule;
    /* These tell under which conditions a call needs another schedule. There is an entry for each
     * input, unless the schedule is empty. */
    tn_late_input *late;
    int late_count;
    bool scales_c_alone;
} tn_compiled;

/* `order` is NULL if there is but one step. `builder` has no schedule yet. */
void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled);

#endif
