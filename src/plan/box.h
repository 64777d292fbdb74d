/* The limits on a contraction's box: what fits in the caches, keeps sums accurate and shares out.
 */
#ifndef TENON_PLAN_BOX_H
#define TENON_PLAN_BOX_H

#include "plan/layout.h"

/* Completes a layout that has its view, kind, walks and totals. */
void tn_choose_box(tn_layout *layout);

/* Whether a few vectors of A meet long rows of a large B that run along the sum. Its box then takes
 * pages of each row, which the hardware prefetches better than software can. Only double precision
 * bears sums that long, and only real arithmetic is short enough to gain. */
bool tn_sums_long_rows(const tn_layout *layout);

#endif
