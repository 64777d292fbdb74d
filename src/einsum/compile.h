/* From an expression to its schedule. */
#ifndef TENON_EINSUM_COMPILE_H
#define TENON_EINSUM_COMPILE_H

#include "einsum/emit.h"

typedef struct tn_compiler {
    tn_arena kept;        /* holds the result */
    tn_arena work, trial; /* are of no use afterwards */
    tn_target target;
    tn_team *team;         /* for the search; NULL if the expression is settled */
    uint64_t memory_limit; /* the session's */
    uint64_t memory_bytes; /* that the process may use */
} tn_compiler;

/* Checks the labels, and compiles a schedule that holds under these conditions.
 *
 * It first settles what the expression leaves open: the output's shape and strides, the path and
 * the slices. A second call, under other conditions, changes neither the expression nor `report`.
 */
tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled, tn_order_report *report);

#endif
