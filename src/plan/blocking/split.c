#include "plan/blocking/split.h"

#include <math.h>

/* The work that pays for a byte of a split's partial sums, keeping their cost under 2%. */
static const double SPLIT_CYCLES_PER_BYTE = 8;
/* Of the time, which more splits may lose by being uneven. */
static const double UNEVEN_SPLIT_SHARE = 0.04;

enum {
    /* The most pieces in a split, and the most rounds, in single and double precision. Their sums
     * are added one after another, so rounding errors grow with these. */
    SINGLE_CHAIN = 128,
    DOUBLE_CHAIN = 4096,
    /* Splits are chosen so that this many workers are evenly busy, and so is any divisor of it. */
    MANY_WORKERS = 64,
    MOST_ITEMS = 10 * MANY_WORKERS, /* splits times output blocks */
    /* With more blocks than this in each split, one more or less matters little. */
    FEW_BLOCKS = 16,
    /* The memory for a round's partial results. They take more only if one alone is larger, or if
     * there would be too many rounds. */
    SPLITS_BYTES = 8 << 20,
};

/* The most that one of so many parts of a group has, in blocks that no edge cuts. */
static double largest_part(const tn_blocking *blocking, int group, int64_t parts) {
    return fmin((double)tn_ceil_div(blocking->blocks[group], parts),
                (double)blocking->total[group] / (double)blocking->size[group]);
}

/* The same for the output, if each of so many workers takes a rectangle. */
static double largest_share(const tn_blocking *blocking, int64_t workers) {
    const int64_t *blocks = blocking->blocks;
    double least = INFINITY;
    for (int64_t parts = 1; parts <= tn_min(workers, blocks[TN_N]); parts++) {
        const double rows = blocks[TN_G] == 1
                                ? largest_part(blocking, TN_M, workers / parts)
                                : (double)tn_ceil_div(blocks[TN_G] * blocks[TN_M], workers / parts);
        least = fmin(least, rows * largest_part(blocking, TN_N, parts));
    }
    return least;
}

/* In blocks, if each split gets the same number of workers, or each worker of splits. */
static double time_on(int workers, int64_t splits, const tn_blocking *blocking) {
    return (double)tn_ceil_div(blocking->blocks[TN_K], splits) *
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
        if (time < shortest * (1 + UNEVEN_SPLIT_SHARE))
            best = splits;
        shortest = fmin(shortest, time);
    }
    return best;
}

static int64_t chain_of(tn_dtype dtype) {
    return tn_part_dtype(dtype) == TN_F32 ? SINGLE_CHAIN : DOUBLE_CHAIN;
}

int64_t tn_needed_splits(int64_t pieces, tn_dtype dtype) {
    return tn_ceil_div(pieces, chain_of(dtype));
}

int64_t tn_affordable_splits(double cycles, double bytes) {
    return (int64_t)fmax(1, fmin(cycles / SPLIT_CYCLES_PER_BYTE, SPLITS_BYTES) / bytes);
}

tn_splitting tn_split_k(const tn_nest *nest, const tn_blocking *blocking, double cycles,
                        bool low_memory) {
    const int64_t *blocks = blocking->blocks;
    const int64_t sum_blocks = blocks[TN_K],
                  output_blocks = blocks[TN_G] * blocks[TN_M] * blocks[TN_N];
    if (sum_blocks == 1)
        return (tn_splitting){1, 1};
    const double output_bytes = (double)tn_nest_elements(nest, TN_D) * tn_dtype_bytes(nest->dtype);
    /* Workers are worth their cost only up to a number. */
    const int worthwhile =
        nest->alone || low_memory ? 1 : tn_workers_for(cycles, MOST_ITEMS, MOST_ITEMS);
    const int workers = 1 << (31 - __builtin_clz((unsigned)tn_min(worthwhile, MANY_WORKERS)));
    const int64_t needed = tn_needed_splits(sum_blocks, nest->dtype);
    const int64_t room = tn_affordable_splits(INFINITY, output_bytes);
    const int64_t rounds = tn_min(tn_ceil_div(needed, room), chain_of(nest->dtype));
    const int64_t least = tn_ceil_div(needed, rounds);
    const int64_t wanted =
        tn_max(worthwhile / output_blocks, least > workers ? least + workers : 0);
    const int64_t most =
        tn_min(tn_min(wanted, sum_blocks / rounds), tn_affordable_splits(cycles, output_bytes));
    return (tn_splitting){splits_to_share(blocking, least, most, workers), rounds};
}

void tn_even_out_sum(tn_blocking *blocking, int64_t shares) {
    const int64_t blocks = blocking->blocks[TN_K];
    if (blocks % shares == 0 || shares > MANY_WORKERS || blocks > shares * FEW_BLOCKS)
        return;
    /* The first axis that is cut, and the elements in those before it. */
    const uint8_t *axis = blocking->walk[TN_K].axis;
    int64_t inner = 1;
    while (blocking->cuts[*axis].count == 1)
        inner *= blocking->blocksize[*axis++];
    /* Vectors along the sum, those that pack it too, stay whole. */
    const int64_t lanes = blocking->view->kernels->lanes, unit = inner < lanes ? lanes : 1;
    const int64_t extent = blocking->view->nest.extent[*axis];
    const int64_t blocksize = tn_round_up(tn_ceil_div(extent, tn_round_up(blocks, shares)), unit);
    const tn_cut old = blocking->cuts[*axis], cut = tn_cut_axis(extent, blocksize, unit);
    if (old.count != blocks || cut.count <= blocks)
        return;
    blocking->cuts[*axis] = cut;
    blocking->blocksize[*axis] = cut.blocksize;
    blocking->size[TN_K] = blocking->size[TN_K] / old.blocksize * cut.blocksize;
    blocking->blocks[TN_K] = cut.count;
}
