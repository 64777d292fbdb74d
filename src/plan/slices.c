#include "plan/slices.h"

#include <math.h>

enum {
    /* Boxes whose sums are added one after another before the total is set aside as a slice, and
     * rounds whose totals are. */
    SINGLE_CHAIN = 128,
    DOUBLE_CHAIN = 4096,
    /* Slices times output boxes that keep 64 workers evenly busy. */
    ENOUGH_ITEMS = 256,
    /* Slices made for the sake of parallel work have so many cycles of work or more for each byte
     * of their partial sums, which keeps the cost of those near 1%. */
    CYCLES_PER_PARTIAL_BYTE = 12,
    /* For the slices of a round. They take more only if one is larger, or the rounds run out. */
    SLICES_BYTES = 8 << 20,
};

tn_slicing tn_slice_sum(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles) {
    if (sum_boxes == 1)
        return (tn_slicing){1, 1};
    const double output_bytes = (double)tn_nest_elements(nest, TN_D) * nest->bytes[TN_D];
    const double affordable = fmin(cycles / CYCLES_PER_PARTIAL_BYTE, SLICES_BYTES) / output_bytes;
    int64_t slices = tn_min(ENOUGH_ITEMS / output_boxes, sum_boxes);
    slices = tn_min(slices, (int64_t)affordable);
    /* Workers are worth their cost only up to a number, which the output may supply already. */
    const int worthwhile = tn_workers_for(cycles, ENOUGH_ITEMS, ENOUGH_ITEMS);
    slices = tn_min(slices, worthwhile / output_boxes);
    if (slices > 1) /* a power of two, to share evenly */
        slices = (int64_t)1 << (63 - __builtin_clzll((uint64_t)slices));
    const int64_t chain = tn_part_dtype(nest->dtype) == TN_F32 ? SINGLE_CHAIN : DOUBLE_CHAIN;
    const int64_t needed = tn_ceil_div(sum_boxes, chain);
    const int64_t room = tn_max(1, (int64_t)(SLICES_BYTES / output_bytes));
    const int64_t rounds = tn_min(tn_ceil_div(needed, room), chain);
    return (tn_slicing){tn_max(slices, tn_ceil_div(needed, rounds)), rounds};
}
