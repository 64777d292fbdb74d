#include "plan/engines/prefetch.h"

#include "plan/model/model.h"

enum {
    /* Vector multiply-adds for each cache line of an operand. Some are enough to hide a prefetch
     * behind. With ample ones, the wait without a prefetch does not matter. */
    SOME_FMAS_PER_LINE = 12,
    AMPLE_FMAS_PER_LINE = 256,
    /* From a cache, and with no arithmetic to hide behind, prefetches would only take time. */
    SURELY_FAR_BYTES = TN_FAR_BYTES * 3 / 2,
    /* Terms that lie closer are one stream. */
    LEAST_STREAM_DISTANCE = 4 * TN_CACHE_LINE,
    /* The hardware copes with so many terms that are each a stream. */
    FREE_STREAMS = TN_STREAMS * 3 / 2,
};

/* How far a row of a tile reads on through an input that is summed where it lies. INT64_MAX if its
 * terms lie far apart, or if it is not read so. */
static int64_t summed_row_bytes(const tn_nest *nest, const tn_blocking *blocking,
                                const tn_tiling *tiling, int input) {
    const tn_walk sum = tn_blocking_walk(blocking, TN_K);
    if (blocking->lanes_group == TN_K && !tiling->pack[input] &&
        (input == TN_A || tn_is_paired(blocking->kind)))
        return tn_walk_run(&sum, input) * nest->of[input].bytes;
    if (input != TN_A || tiling->pack[input] || !sum.axes->count || tiling->rows == 1 ||
        !tn_is_memory_bound(blocking, input))
        return INT64_MAX;
    const int axis = sum.axes->axis[0];
    const int64_t stride = tn_abs(tn_stride_bytes(nest, axis, input));
    return stride < (int64_t)tiling->rows * blocking->view->kernels->vector_bytes
               ? stride * sum.blocksize[axis]
               : INT64_MAX;
}

/* Whether a tile's columns of D, or its terms of A, are streams that share a page. The
 * hardware follows only one in each. */
static bool shares_pages(const tn_nest *nest, const tn_blocking *blocking, const tn_tiling *tiling,
                         int operand) {
    if (operand == TN_D) {
        const tn_walk rows = tn_blocking_walk(blocking, TN_M);
        return blocking->kind == TN_TILE_OUTER && tiling->columns > 1 &&
               2 * tn_walk_run(&rows, TN_D) * nest->of[TN_D].bytes <= TN_PAGE_BYTES;
    }
    const tn_axis_list *sum = &blocking->walk[TN_K];
    if (operand == TN_B || tiling->pack[operand] || !sum->count || blocking->lanes_group == TN_K ||
        !tn_is_memory_bound(blocking, operand) || tiling->rows == 1)
        return false;
    const int64_t stride = tn_abs(tn_stride_bytes(nest, sum->axis[0], operand));
    return stride >= (int64_t)tiling->rows * blocking->view->kernels->vector_bytes &&
           stride < TN_PAGE_BYTES;
}

/* Whether the terms of a tile's sum are more streams through an input than the hardware follows. */
static bool reads_many_streams(const tn_nest *nest, const tn_blocking *blocking,
                               const tn_tiling *tiling, int input) {
    if (tiling->pack[input] || blocking->lanes_group == TN_K ||
        blocking->size[TN_K] <= FREE_STREAMS)
        return false;
    const int64_t stride = tn_abs(tn_stride_bytes(nest, blocking->walk[TN_K].axis[0], input));
    return stride >= LEAST_STREAM_DISTANCE;
}

/* The bytes that all operands take up in a cache, with what lies between a view's elements. */
static double footprint(const tn_view *view) {
    double bytes = 0;
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        const tn_axis_list *axes = &view->orders[operand];
        const int64_t step = axes->count ? tn_abs(view->nest.of[operand].stride[axes->axis[0]]) : 1;
        bytes += view->reach[operand] *
                 (double)tn_min(step, TN_CACHE_LINE / view->nest.of[operand].bytes);
    }
    return bytes;
}

/* The hardware follows long runs, but fetches them only as they are read. Asking a block ahead
 * pays for those too, if they come from afar and there is arithmetic to do meanwhile, or if
 * packing, which hops between their lines, is most of the work. */
static bool input_needs_prefetch(const tn_nest *nest, const tn_blocking *blocking,
                                 const tn_tiling *tiling, int input, const tn_tuning *tuning) {
    const double reach = blocking->view->reach[input], all = footprint(blocking->view);
    const bool memory_bound = tn_is_memory_bound(blocking, input);
    if (input == TN_B && blocking->style == TN_BLOCK_ROWS_OF_B)
        return false; /* a tile reads few runs, and long ones */
    if (memory_bound && all <= SURELY_FAR_BYTES)
        return false;
    if (blocking->run_bytes[input] < TN_SHORT_RUN_BYTES)
        return true;
    if (reach <= TN_FAR_BYTES)
        return false;
    return !memory_bound || tiling->pack[input] ||
           (all > TN_L3_BYTES && reads_many_streams(nest, blocking, tiling, input)) ||
           (reach > SURELY_FAR_BYTES &&
            summed_row_bytes(nest, blocking, tiling, input) < tuning->short_row_bytes) ||
           (reach > TN_L3_BYTES && shares_pages(nest, blocking, tiling, input));
}

bool tn_needs_prefetch(const tn_nest *nest, const tn_blocking *blocking, const tn_tiling *tiling,
                       int operand, const tn_tuning *tuning) {
    const tn_view *view = blocking->view;
    const double fmas_per_line =
        (double)tn_nest_volume(nest) / view->kernels->lanes / view->bytes[operand] * TN_CACHE_LINE;
    if (view->reach[operand] <= TN_PREFETCH_BYTES || fmas_per_line > AMPLE_FMAS_PER_LINE)
        return false;
    if (tiling->is_small && blocking->size[TN_G] > 1 &&
        blocking->run_bytes[operand] >= TN_PAGE_BYTES)
        return false; /* it is read steadily, from one end to the other */
    if (operand != TN_D)
        return input_needs_prefetch(nest, blocking, tiling, operand, tuning);
    /* Stores do not wait for a cache. */
    return view->reach[TN_D] > TN_FAR_BYTES &&
           (blocking->run_bytes[TN_D] < TN_SHORT_RUN_BYTES || fmas_per_line > SOME_FMAS_PER_LINE ||
            shares_pages(nest, blocking, tiling, TN_D));
}
