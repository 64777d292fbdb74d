/* The result of compiling a call. */
#ifndef TENON_EINSUM_COMPILED_H
#define TENON_EINSUM_COMPILED_H

#include "plan/lower/lower.h"

/* Further conditions, under which the product alone goes to a row-major tensor: a tn_scaling_way
 * times the second, and perhaps the first. */
enum { TN_IN_DOUBLE = TN_ALPHA_IS_HUGE << 1, TN_SCALED = TN_IN_DOUBLE << 1 };

/* What it means if an input overlaps the output. */
typedef struct tn_late_input {
    uint8_t operand; /* TN_A, TN_B or TN_C in the last step, or else TN_EARLIER_FACTOR */
    bool in_place;   /* it needs no copy if it starts where the output does */
} tn_late_input;

typedef struct tn_backward {
    tn_schedule schedule;
    int64_t tape_bytes;
} tn_backward;

typedef struct tn_compiled {
    tn_schedule schedule;
    const tn_backward *backward; /* for an expression that has gradients */
    /* These tell under which conditions a call needs another schedule. There is an entry for each
     * input, unless the schedule is empty. */
    tn_late_input *late;
    int late_count;
    bool scales_c_alone;
} tn_compiled;

#endif
