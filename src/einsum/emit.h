/* From steps that are laid out to their schedule. */
#ifndef TENON_EINSUM_EMIT_H
#define TENON_EINSUM_EMIT_H

#include "einsum/steps.h"
#include "plan/lower/lower.h"

/* An input that is read while the output is written. */
typedef struct tn_late_input {
    int input;
    int operand;   /* TN_A, TN_B or TN_C in the last step */
    bool in_place; /* it needs no copy if it starts where the output does */
} tn_late_input;

typedef struct tn_compiled {
    tn_schedule schedule;
    /* These tell under which conditions a call needs another schedule. Where loops write the
     * output, every input is late, and counts as A. */
    tn_late_input *late;
    int late_count;
    bool scales_c_alone;
} tn_compiled;

/* `order` is NULL if there is but one step. `builder` has no schedule yet. */
void tn_emit(tn_builder builder, tn_arena *work, tn_steps *steps, const tn_network_order *order,
             tn_conditions conditions, const tn_target *target, tn_compiled *compiled);

#endif
