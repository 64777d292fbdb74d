/* Cutting a long sum into slices, each with a partial result of its own. */
#ifndef TENON_PLAN_SLICES_H
#define TENON_PLAN_SLICES_H

#include "plan/nest.h"

/* In each round, so many slices are computed and then added to the output. */
typedef struct tn_slicing {
    int64_t slices, rounds;
} tn_slicing;

/* How a sum of so many boxes is cut, given the boxes of the output: into enough slices to keep
 * rounding errors small, and to give many workers a share where the output alone cannot. */
tn_slicing tn_slice_sum(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles);

#endif
