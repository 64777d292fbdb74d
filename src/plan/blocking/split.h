/* Split-K: cutting a long sum into splits, each with a partial result of its own. The pieces of the
 * sum may be a product's blocks, the iterations of a fused loop, or the members of a group. The
 * results lie a pitch apart in scratch, and a sum along that axis takes them to the output. */
#ifndef TENON_PLAN_BLOCKING_SPLIT_H
#define TENON_PLAN_BLOCKING_SPLIT_H

#include "plan/blocking/blocking.h"

/* Bytes from one result to the next. Workers do not share cache lines. */
static inline int64_t tn_split_pitch(int64_t bytes) {
    return tn_round_up(bytes, TN_CACHE_LINE);
}

/* The fewest splits that keep a sum of so many pieces accurate. */
int64_t tn_needed_splits(int64_t pieces, tn_dtype dtype);

/* The most splits that work of so many cycles pays for, if each result has so many bytes. */
int64_t tn_affordable_splits(double cycles, double bytes);

/* In each round, so many splits are computed and then added to the output. */
typedef struct tn_splitting {
    int64_t splits, rounds;
} tn_splitting;

/* How the sum of a product with these blocks is cut: into enough splits to keep rounding errors
 * small and, unless `low_memory`, to give many workers a share where the output alone cannot. */
tn_splitting tn_split_k(const tn_nest *nest, const tn_blocking *blocking, double cycles,
                        bool low_memory);

/* Shortens the blocks of a short sum, so that so many shares get as many each. */
void tn_even_out_sum(tn_blocking *blocking, int64_t shares);

#endif
