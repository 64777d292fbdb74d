#include "plan/blocking/split.h"

#include "plan/model/model.h"

#include <math.h>

enum {
    /* The most boxes in a split, and the most rounds, in single and double precision. Their sums
     * are added one after another, so rounding errors grow with these. */
    SINGLE_CHAIN = 128,
    DOUBLE_CHAIN = 4096,
    /* Splits are chosen so that this many workers are evenly busy, and so is any divisor of it. */
    MANY_WORKERS = 64,
    MOST_ITEMS = 10 * MANY_WORKERS, /* splits times output boxes */
    /* With more boxes than this in each split, one more or less matters little. */
    FEW_BOXES = 16,
    /* The memory for a round's partial results. They take more only if one alone is larger, or if
     * there would be too many rounds. */
    SPLITS_BYTES = 8 << 20,
};

/* The most that one of so many parts of a group has, in boxes that no edge cuts. */
static double largest_part(const tn_blocking *blocking, int group, int64_t parts) {
    return fmin((double)tn_ceil_div(blocking->boxes[group], parts),
                (double)blocking->total[group] / (double)blocking->size[group]);
}

/* The same for the output, if each of so many workers takes a rectangle. */
static double largest_share(const tn_blocking *blocking, int64_t workers) {
    const int64_t *boxes = blocking->boxes;
    double least = INFINITY;
    for (int64_t parts = 1; parts <= tn_min(workers, boxes[TN_N]); parts++) {
        const double rows = boxes[TN_G] == 1
                                ? largest_part(blocking, TN_M, workers / parts)
                                : (double)tn_ceil_div(boxes[TN_G] * boxes[TN_M], workers / parts);
        least = fmin(least, rows * largest_part(blocking, TN_N, parts));
    }
    return least;
}

/* In boxes, if each split gets the same number of workers, or each worker of splits. */
static double time_on(int workers, int64_t splits, const tn_blocking *blocking) {
    return (double)tn_ceil_div(blocking->boxes[TN_K], splits) *
           (double)tn_ceil_div(splits, workers) *
           largest_share(blocking, tn_max(1, workers / splits));
}

/* The next of 2, 4 and so on to 16, then 20, 24 and so on, which a few workers can share evenly
 * too. */
static int64_t more_splits(int64_t splits) {
    const int64_t power = INT64_C(1) << (63 - __builtin_clzll((uint64_t)splits));
    return tn_round_up(splits + 1, tn_min(tn_max(2, power / 4), MANY_WORKERS));
}

/* Of two numbers that share out about as evenly, the larger has fewer workers pack the same input.
 */
static int64_t splits_to_share(const tn_blocking *blocking, int64_t least, int64_t most,
                               int workers) {
    int64_t best = least;
    double shortest = INFINITY;
    for (int64_t splits = least; splits <= most && least < most; splits = more_splits(splits)) {
        const double time = time_on(workers, splits, blocking);
        if (time < shortest * (1 + tn_model.tiled.uneven_split_share))
            best = splits;
        shortest = fmin(shortest, time);
    }
    return best;
}

tn_splitting tn_split_k(const tn_nest *nest, const tn_blocking *blocking, double cycles,
                        bool frugal) {
    const int64_t *boxes = blocking->boxes;
    const int64_t sum_boxes = boxes[TN_K], output_boxes = boxes[TN_G] * boxes[TN_M] * boxes[TN_N];
    if (sum_boxes == 1)
        return (tn_splitting){1, 1};
    const double output_bytes = (double)tn_nest_elements(nest, TN_D) * tn_dtype_bytes(nest->dtype);
    const double affordable =
        fmin(cycles / tn_model.tiled.split_cycles_per_byte, SPLITS_BYTES) / output_bytes;
    /* Workers are worth their cost only up to a number. */
    const int worthwhile =
        nest->alone || frugal ? 1 : tn_workers_for(cycles, MOST_ITEMS, MOST_ITEMS);
    const int workers = 1 << (31 - __builtin_clz((unsigned)tn_min(worthwhile, MANY_WORKERS)));
    const int64_t chain = tn_part_dtype(nest->dtype) == TN_F32 ? SINGLE_CHAIN : DOUBLE_CHAIN;
    const int64_t needed = tn_ceil_div(sum_boxes, chain);
    const int64_t room = tn_max(1, (int64_t)(SPLITS_BYTES / output_bytes));
    const int64_t rounds = tn_min(tn_ceil_div(needed, room), chain);
    const int64_t least = tn_ceil_div(needed, rounds);
    const int64_t wanted = tn_max(worthwhile / output_boxes, least > workers ? least + workers : 0);
    const int64_t most = tn_min(tn_min(wanted, sum_boxes / rounds), (int64_t)affordable);
    return (tn_splitting){splits_to_share(blocking, least, most, workers), rounds};
}

void tn_even_out_sum(tn_blocking *blocking, int64_t shares) {
    const int64_t boxes = blocking->boxes[TN_K];
    if (boxes % shares == 0 || shares > MANY_WORKERS || boxes > shares * FEW_BOXES)
        return;
    /* The first axis that is cut, and the elements in those before it. */
    const uint8_t *axis = blocking->walk[TN_K].axis;
    int64_t inner = 1;
    while (blocking->cuts[*axis].count == 1)
        inner *= blocking->block[*axis++];
    /* Vectors along the sum, those that pack it too, stay whole. */
    const int64_t lanes = blocking->view->kernels->lanes, unit = inner < lanes ? lanes : 1;
    const int64_t extent = blocking->view->nest.axes[*axis].extent;
    const int64_t block = tn_round_up(tn_ceil_div(extent, tn_round_up(boxes, shares)), unit);
    const tn_cut old = blocking->cuts[*axis], cut = tn_cut_axis(extent, block, unit);
    if (old.count != boxes || cut.count <= boxes)
        return;
    blocking->cuts[*axis] = cut;
    blocking->block[*axis] = cut.block;
    blocking->size[TN_K] = blocking->size[TN_K] / old.block * cut.block;
    blocking->boxes[TN_K] = cut.count;
}
