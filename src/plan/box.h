/* The limits on a contraction's box: what fits in the caches, keeps sums accurate and shares out.
 */
#ifndef TENON_PLAN_BOX_H
#define TENON_PLAN_BOX_H

#include "plan/layout.h"

/* Completes a layout that has its view, kind, style, walks and totals. False if the style does not
 * suit the problem. */
bool tn_choose_box(tn_layout *layout);

/* Whether the box is made for reading an input where it lies, and is too large to pack. */
static inline bool tn_must_stay(const tn_layout *layout, int input) {
    return layout->style == (input == TN_A ? TN_BOX_STREAMS_A : TN_BOX_ROWS_OF_B);
}

#endif
