/* The limits on a contraction's box: what fits in the caches, keeps sums accurate and shares out.
 */
#ifndef TENON_PLAN_BOX_H
#define TENON_PLAN_BOX_H

#include "plan/layout.h"

/* Completes a layout that has its view, kind, walks and totals. */
void tn_choose_box(tn_layout *layout);

#endif
