/* What the parts of compiling share, and its last stage: from an order to a schedule. */
#ifndef TENON_EINSUM_COMPILER_H
#define TENON_EINSUM_COMPILER_H

#include "einsum/emit.h"

typedef struct tn_compiler {
    tn_arena kept;        /* holds the result */
    tn_arena work, trial; /* are of no use afterwards */
    tn_target target;
    tn_team *team;         /* for the search */
    uint64_t memory_limit; /* the session's */
    uint64_t memory_bytes; /* that the process may use */
} tn_compiler;

static inline double tn_hard_limit(const tn_compiler *c) {
    return (double)(c->memory_limit < c->memory_bytes ? c->memory_limit : c->memory_bytes);
}

/* One expression on its way. */
typedef struct tn_compiling {
    tn_compiler *compiler;
    tn_expression *expression;
    tn_conditions conditions;
    tn_compiled *compiled;
    tn_labels labels;
    tn_network_order order;
    int output_order[TENON_MAX_RANK]; /* of an open output's labels */
} tn_compiling;

/* Lays out the steps and writes their schedule. `gathers` is as tn_steps has it, and `spare_bytes`
 * as tn_builder does. A fused loop may gather in any case. */
tenon_status tn_lower_steps(tn_compiling *c, bool has_product, bool gathers, int64_t spare_bytes);

#endif
