#include "plan/engines/prefetch.h"

#include "plan/model/model.h"

enum {
    /* Vector multiply-adds for each cache line of an operand. Some are enough to hide a prefetch
     * behind. With ample ones, the wait without a prefetch does not matter. */
    SOME_FMAS_PER_LINE = 12,
    AMPLE_FMAS_PER_LINE = 256,
    /* From a cache, and with no arithmetic to hide behind, prefetches would only take time. */
    SURELY_FAR_BYTES = TN_FAR_BYTES * 3 / 2,
};

/* Whether a tile's columns of D are streams that share a page. The hardware follows only one in
 * each. */
static bool shares_pages(const tn_blocking *blocking, const tn_tiling *tiling) {
    const tn_walk rows = tn_blocking_walk(blocking, TN_M);
    return blocking->kind == TN_TILE_OUTER && tiling->columns > 1 &&
           2 * tn_walk_run(&rows, TN_D) * rows.nest->of[TN_D].bytes <= TN_PAGE_BYTES;
}

/* Whether the tiles sum an input where it lies, along rows too short for the hardware. */
static bool sums_short_rows(const tn_nest *nest, const tn_blocking *blocking, int input,
                            const tn_tuning *tuning) {
    const tn_walk sum = tn_blocking_walk(blocking, TN_K);
    return blocking->lanes_group == TN_K && (input == TN_A || tn_is_paired(blocking->kind)) &&
           tn_walk_run(&sum, input) * nest->of[input].bytes < tuning->short_row_bytes;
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
    const double reach = blocking->view->reach[input];
    const bool memory_bound = tn_is_memory_bound(blocking, input);
    if (input == TN_B && blocking->style == TN_BLOCK_ROWS_OF_B)
        return false; /* a tile reads few runs, and long ones */
    if (memory_bound && footprint(blocking->view) <= SURELY_FAR_BYTES)
        return false;
    if (blocking->run_bytes[input] < TN_SHORT_RUN_BYTES)
        return true;
    if (reach <= TN_FAR_BYTES)
        return false;
    return !memory_bound || tiling->pack[input] ||
           (reach > SURELY_FAR_BYTES && sums_short_rows(nest, blocking, input, tuning));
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
            shares_pages(blocking, tiling));
}
