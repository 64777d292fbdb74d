/* The buffers of operands that are not stored in the compute type; see kernels/staging.h.
 *
 * A box is chosen before its buffer's strides can be known. So the search sees such an operand as
 * if it were converted whole, into a compact tensor with its axes in the same order. What is
 * adjacent there is adjacent in the buffer too. */
#ifndef TENON_PLAN_TABLES_STAGING_H
#define TENON_PLAN_TABLES_STAGING_H

#include "kernels/staging.h"
#include "plan/tables/tables.h"

/* Makes `seen` the nest that the search sees, or with `cuts`, the one that the tables describe. */
void tn_staged_nest(const tn_nest *nest, const tn_cut *cuts, tn_nest *seen);

/* Fills in `staging` for each operand, with NULL where none is needed, and returns the cycles that
 * converting takes. `groups` lists the axes of so many groups, as tn_make_loops had them. */
double tn_make_staging(tn_arena *arena, const tn_nest *nest, const tn_cut *cuts,
                       const tn_order *groups, int group_count,
                       const tn_staging *staging[TN_OPERANDS]);

#endif
