#include "plan/slices.h"

enum {
    /* Boxes whose sums are added one after another before the total is set aside as a slice. */
    SINGLE_CHAIN = 128,
    DOUBLE_CHAIN = 4096,
    /* Slices times output boxes that keep 64 workers evenly busy. */
    ENOUGH_ITEMS = 256,
    /* A slice has so many terms or more for each partial sum that it stores, and the partial sums
     * made for the sake of parallel work take at most so many bytes. */
    SLICE_TERMS = 128,
    SLICES_BYTES = 4 << 20,
};

int64_t tn_count_slices(const tn_nest *nest, int64_t sum_boxes, int64_t output_boxes,
                        double cycles) {
    if (sum_boxes == 1)
        return 1;
    const int64_t outputs = tn_nest_elements(nest, TN_D);
    int64_t slices = tn_min(ENOUGH_ITEMS / output_boxes, sum_boxes);
    slices = tn_min(slices, tn_nest_volume(nest) / outputs / SLICE_TERMS);
    slices = tn_min(slices, SLICES_BYTES / outputs / nest->bytes[TN_D]);
    /* Workers are worth their cost only up to a number, which the output may supply already. */
    const int worthwhile = tn_workers_for(cycles, ENOUGH_ITEMS, ENOUGH_ITEMS);
    slices = tn_min(slices, worthwhile / output_boxes);
    if (slices > 1) /* a power of two, to share evenly */
        slices = (int64_t)1 << (63 - __builtin_clzll((uint64_t)slices));
    const bool single = tn_part_dtype(nest->dtype) == TN_F32;
    return tn_max(slices, tn_ceil_div(sum_boxes, single ? SINGLE_CHAIN : DOUBLE_CHAIN));
}
