/* From an expression to its schedule. */
#ifndef TENON_EINSUM_COMPILE_H
#define TENON_EINSUM_COMPILE_H

#include "einsum/expression.h"
#include "plan/lower/lower.h"

typedef struct tn_compiler {
    tn_arena kept;        /* holds the result */
    tn_arena work, trial; /* are of no use afterwards */
    tn_target target;
    uint64_t memory_bytes; /* a network that needs more is refused */
} tn_compiler;

/* An input that is read while the output is written. */
typedef struct tn_late_input {
    int input;
    int operand;   /* TN_A, TN_B or TN_C in the last step */
    bool in_place; /* it needs no copy if it starts where the output does */
} tn_late_input;

typedef struct tn_compiled {
    tn_schedule schedule;
    /* These tell under which conditions a call needs another schedule. */
    tn_late_input late[TN_PROBLEM_OPERANDS - 1];
    int late_count;
    bool scales_c_alone;
} tn_compiled;

/* Checks the labels, and compiles a schedule that holds under these conditions.
 *
 * It first settles what the expression leaves open: the output's shape and strides, and the path.
 * A second call, under other conditions, does not change the expression. */
tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled);

#endif
