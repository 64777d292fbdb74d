/* Cutting a long sum into slices, each with a partial result of its own. */
#ifndef TENON_PLAN_SLICES_H
#define TENON_PLAN_SLICES_H

#include "plan/nest.h"

/* Into how many slices a sum of so many boxes is cut, given the boxes of the output: enough to
 * keep rounding errors small, and to give many workers a share where the output alone cannot. */
int64_t tn_count_slices(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles);

#endif
