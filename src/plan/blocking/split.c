#include "plan/blocking/split.h"

#include "plan/model/model.h"

#include <math.h>

enum {
    /* The most boxes in a split, and the most rounds, in single and double precision. Their sums
     * are added one after another, so rounding errors grow with these. */
    SINGLE_CHAIN = 128,
    DOUBLE_CHAIN = 4096,
    /* Splits times output boxes that keep 64 workers evenly busy. */
    ENOUGH_ITEMS = 256,
    /* The memory for a round's partial results. They take more only if one alone is larger, or if
     * there would be too many rounds. */
    SPLITS_BYTES = 8 << 20,
};

tn_splitting tn_split_k(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles) {
    if (sum_boxes == 1)
        return (tn_splitting){1, 1};
    const double output_bytes = (double)tn_nest_elements(nest, TN_D) * tn_dtype_bytes(nest->dtype);
    const double affordable =
        fmin(cycles / tn_model.tiled.split_cycles_per_byte, SPLITS_BYTES) / output_bytes;
    int64_t splits = tn_min(ENOUGH_ITEMS / output_boxes, sum_boxes);
    splits = tn_min(splits, (int64_t)affordable);
    /* Workers are worth their cost only up to a number, which the output may supply already. */
    const int worthwhile = nest->alone ? 1 : tn_workers_for(cycles, ENOUGH_ITEMS, ENOUGH_ITEMS);
    splits = tn_min(splits, worthwhile / output_boxes);
    if (splits > 1) /* a power of two, to share evenly */
        splits = (int64_t)1 << (63 - __builtin_clzll((uint64_t)splits));
    const int64_t chain = tn_part_dtype(nest->dtype) == TN_F32 ? SINGLE_CHAIN : DOUBLE_CHAIN;
    const int64_t needed = tn_ceil_div(sum_boxes, chain);
    const int64_t room = tn_max(1, (int64_t)(SPLITS_BYTES / output_bytes));
    const int64_t rounds = tn_min(tn_ceil_div(needed, room), chain);
    return (tn_splitting){tn_max(splits, tn_ceil_div(needed, rounds)), rounds};
}
