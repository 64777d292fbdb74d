/* Set conflicts. Strides with many factors of two send an operand's lines to a few sets of L1.
 * There they evict each other, however empty the cache is. */
#ifndef TENON_PLAN_TABLES_CONFLICTS_H
#define TENON_PLAN_TABLES_CONFLICTS_H

#include "plan/model/model.h"
#include "plan/tables/tables.h"

/* A smaller operand has too few lines for that to matter. */
enum { TN_CONFLICTING_BYTES = TN_L2_BYTES / 2 };

/* Lines so many bytes apart have that many times fewer sets. Several strides may be ORed. */
int64_t tn_conflicts(int64_t stride);

/* The walk's first axis along which the operand moves within a line, or the count of its axes. */
int tn_line_depth(const tn_walk *walk, int operand);

/* Whether the operand's lines along the first `depth` axes, or the first `most` of those lines,
 * overfill a few sets. */
bool tn_is_conflicting(const tn_walk *walk, int depth, int operand, int64_t most);

#endif
