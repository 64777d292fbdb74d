/* Cutting a long sum into splits, each with a partial result of its own. */
#ifndef TENON_PLAN_BLOCKING_SPLIT_H
#define TENON_PLAN_BLOCKING_SPLIT_H

#include "plan/blocking/blocking.h"

/* In each round, so many splits are computed and then added to the output. */
typedef struct tn_splitting {
    int64_t splits, rounds;
} tn_splitting;

/* How the sum of a product with these boxes is cut: into enough splits to keep rounding errors
 * small and, unless `frugal`, to give many workers a share where the output alone cannot. */
tn_splitting tn_split_k(const tn_nest *nest, const tn_blocking *blocking, double cycles,
                        bool frugal);

/* Shortens the sum's boxes, if that gives so many splits the same number of them. */
void tn_even_out_sum(tn_blocking *blocking, int64_t shares);

#endif
