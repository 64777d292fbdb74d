/* Sizes a contraction's block so that it fits in the caches, keeps sums accurate, and leaves enough
 * blocks for the workers. */
#ifndef TENON_PLAN_BLOCKING_BLOCK_H
#define TENON_PLAN_BLOCKING_BLOCK_H

#include "plan/blocking/blocking.h"

/* Completes a blocking that has its view, kind, style, walks and totals. False if the style does
 * not suit the problem. */
bool tn_choose_block(tn_blocking *blocking);

/* Gives a block whose packed A is reused often as many rows as suit the machine's own L2. Lanes
 * along M add the same terms in the same order, however many rows a block has. */
void tn_fit_rows(tn_blocking *blocking, const tn_tiling *tiling, const tn_tuning *tuning);

/* Whether an input cannot be packed: it is absent or direct, or the block is made for reading it
 * where it lies. */
static inline bool tn_must_stay(const tn_blocking *blocking, int input) {
    const tn_view *view = blocking->view;
    return view->direct >> input & 1 || (input == TN_B && view->a_alone) ||
           blocking->style == (input == TN_A ? TN_BLOCK_MEMORY_BOUND_A : TN_BLOCK_ROWS_OF_B);
}

#endif
