/* The buffers of operands that are not stored in the compute type; see kernels/staging.h.
 *
 * A block is chosen before its buffer's strides can be known. So the search sees such an operand as
 * if it were converted whole, into a compact tensor with its axes in the same order. What is
 * adjacent there is adjacent in the buffer too. */
#ifndef TENON_PLAN_TABLES_STAGING_H
#define TENON_PLAN_TABLES_STAGING_H

#include "kernels/staging.h"
#include "kernels/target.h"
#include "plan/tables/tables.h"

/* Makes `seen` the nest that the search sees, or with `cuts`, the one that the tables describe.
 * `direct` has a bit for each operand that a narrow dtype's kernels take where it lies. `room` is
 * as in tn_nest_copy. */
void tn_staged_nest(const tn_nest *nest, unsigned direct, const tn_cut *cuts, tn_nest *seen,
                    tn_strided *room);

/* What converting an operand takes, or 0 if it is not staged. */
double tn_staging_cycles(const tn_nest *nest, unsigned direct, int operand, tn_isa isa);

/* How an operation is cut into blocks: `groups` lists the axes of each, as tn_make_loops had them.
 */
typedef struct tn_grouping {
    const tn_cut *cuts;
    const tn_axis_list *groups;
    int count;
} tn_grouping;

/* An operand's blocks, as they would be staged. */
const tn_staging *tn_describe_blocks(tn_arena *arena, const tn_nest *nest, int operand,
                                     tn_grouping blocks, tn_isa isa);

static inline bool tn_is_staged(const tn_nest *nest, unsigned direct, int operand) {
    return tn_nest_converts(nest, operand) && !(direct >> operand & 1);
}

#endif
