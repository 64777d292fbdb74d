#include "plan/blocking/cost.h"

#include "kernels/small.h"
#include "plan/blocking/split.h"
#include "plan/model/model.h"
#include "plan/tables/conflicts.h"
#include "plan/tables/vectors.h"

#include <math.h>

/* What each load adds to a term of a tile's sum, even if multiply-adds hide it. A's vectors come
 * from farther away than B's elements, so tiles with many columns do best. In a long sum of the
 * widest vectors, issue slots are what is scarce, so all loads cost the same. */
static const double A_LOAD_CYCLES = 0.08, B_LOAD_CYCLES = 0.02, WIDE_LOAD_CYCLES = 0.03;
static const double LONG_SUM_TERMS = 128;
static const double OVERLAPPED_TERMS = 12; /* in a sum no longer, the next tile hides the latency */
static const double START_CYCLES = 14;     /* of a tile, beside one for each address */
static const double CONVERTING_LOAD_CYCLES = 0.1; /* for each vector of a narrow dtype */
static const double STRADDLED_LINES = 0.75;       /* more, that each run touches in place */
static const double IDLE_ITEM_SHARE = 0.7; /* of one work item's time, which workers lose waiting */

static double larger(double x, double y) {
    return x > y ? x : y;
}

/* What the price of a tile depends on, besides its shape. */
typedef struct tile_job {
    tn_tile_kind kind;
    int parts;
    int64_t terms;
    bool is_long_and_wide;
} tile_job;

static double tile_cycles(const tile_job *job, int rows, int columns) {
    if (!rows || !columns)
        return 0;
    const int parts = job->parts, b_loads = tn_is_paired(job->kind) ? rows : columns;
    const double sums = rows * columns * parts;
    const double latency = TN_FMA_LATENCY;
    double term = larger(sums / TN_ISSUE_WIDTH, (double)(rows + b_loads * parts) / TN_ISSUE_WIDTH) +
                  (job->is_long_and_wide ? WIDE_LOAD_CYCLES * (rows + b_loads * parts)
                                         : A_LOAD_CYCLES * rows + B_LOAD_CYCLES * b_loads);
    if ((double)job->terms > OVERLAPPED_TERMS)
        term = larger(term, tn_lanes_are_terms(job->kind) && sums < latency ? sums : latency);
    return (double)job->terms * term + START_CYCLES + rows + b_loads + (parts - 1) * sums;
}

/* One row of tiles, across all columns. */
static double band_cycles(const tile_job *job, int rows, int columns, int width) {
    if (!rows)
        return 0;
    const int full = tn_full_columns(columns, width), across = full / width, rest = columns - full;
    const int last = rest > width ? rest / 2 : 0;
    return across * tile_cycles(job, rows, width) + tile_cycles(job, rows, rest - last) +
           tile_cycles(job, rows, last);
}

double tn_choose_tile(const tn_kernels *kernels, tn_tile_kind kind, int parts, int64_t rows,
                      int64_t columns, int64_t terms, tn_tiling *tiling) {
    const tile_job job = {kind, parts, terms,
                          kind == TN_TILE_OUTER && tn_is_wide(kernels) &&
                              (double)(terms * parts) >= LONG_SUM_TERMS};
    double best = 0;
    const unsigned all_rows = (unsigned)rows, all_columns = (unsigned)columns;
    for (int r = (int)tn_min(rows, TN_MAX_TILE_ROWS); r > 0; r--) {
        int widest = (int)tn_min(columns, TN_MAX_TILE_COLUMNS);
        while (!kernels->tile[kind][r - 1][widest - 1])
            widest--;
        /* The widest tile, or the narrowest that makes no more tiles. */
        const unsigned tiles = (all_columns + widest - 1) / widest;
        const int c = (int)((all_columns + tiles - 1) / tiles);
        const unsigned down = all_rows / r;
        const double cycles = down * band_cycles(&job, r, (int)columns, c) +
                              band_cycles(&job, (int)(all_rows % r), (int)columns, c);
        if (best == 0 || cycles < best) {
            best = cycles;
            tiling->rows = r;
            tiling->columns = c;
        }
    }
    return best;
}

/* One block: its entries in each group, and how many such blocks the problem amounts to. */
typedef struct extents {
    double entries[TN_GROUPS], repeats[TN_GROUPS];
    tn_vectors vectors;
} extents;

/* The product of the values of the groups whose bits are set. */
static double over(const double value[TN_GROUPS], unsigned groups) {
    double product = 1;
    for (int group = 0; group < TN_GROUPS; group++)
        product *= groups >> group & 1 ? value[group] : 1;
    return product;
}

static double pack_cycles(const tn_blocking *blocking, const extents *e, int input) {
    const tn_prices *prices = blocking->view->prices;
    const tn_packing packing = tn_packing_of(blocking, input);
    const tn_walk along = tn_blocking_walk(blocking, packing.vectors);
    const tn_walk rows = tn_blocking_walk(blocking, packing.rows);
    tn_vectors vectors = e->vectors;
    double count = e->entries[packing.vectors];
    if (packing.vectors != blocking->lanes_group) {
        vectors.run = blocking->size[packing.vectors];
        count = (double)tn_ceil_div(vectors.run, vectors.lanes);
    }
    const double row_count = e->entries[packing.rows];
    const double panel_bytes = count * row_count * e->entries[packing.planes] * vectors.lanes *
                               blocking->view->nest.of[input].bytes;
    /* Lines are used up at once only if the rows go along them. */
    const int depth = tn_line_depth(&along, input);
    const bool is_conflicting = blocking->view->bytes[input] > TN_CONFLICTING_BYTES &&
                                tn_is_conflicting(&along, depth, input, INT64_MAX) &&
                                (depth < along.axes->count || tn_line_depth(&rows, input) > 0);
    const double each =
        tn_choose_reading(prices, &along, input, &vectors, tn_walk_run(&rows, input)).cycles +
        (is_conflicting ? prices->conflicting_read : 0) +
        (2 * panel_bytes > TN_L1_BYTES ? prices->far_panel_vector : 0);
    return prices->packed_block +
           e->entries[packing.planes] * (count * row_count * each + prices->series);
}

/* What a term of the sum adds if the tiles read an input where it lies. The lines that one tile
 * touches should stay in L1 for the next, but strides with many factors of two send them into a
 * few of its sets, and lines that are far apart are not prefetched. */
static double in_place_cycles(const tn_blocking *blocking, const tn_tiling *tiling, int input) {
    const tn_view *view = blocking->view;
    const tn_axis_list *sum = &blocking->walk[TN_K];
    if (view->bytes[input] <= TN_L1_BYTES || sum->count == 0)
        return 0;
    const int bytes = view->nest.of[input].bytes;
    const bool scalars = input == TN_B && blocking->kind == TN_TILE_OUTER;
    const int loads =
        input == TN_A || tn_is_paired(blocking->kind) ? tiling->rows : tiling->columns;
    const int64_t stride = tn_abs(view->nest.of[input].stride[sum->axis[0]]) * bytes;
    const tn_prices *prices = view->prices;
    const bool is_free =
        scalars && (view->bytes[input] <= TN_L2_BYTES || tn_is_wide(view->kernels));
    const double unaligned =
        is_free ? 0 : loads * (scalars ? prices->far_element_load : prices->unaligned_load);
    if (stride < TN_CACHE_LINE && blocking->run_bytes[input] >= TN_CACHE_LINE)
        return unaligned;
    const int group = scalars ? TN_N : blocking->lanes_group;
    const tn_walk across = tn_blocking_walk(blocking, group);
    const int64_t load_bytes = (int64_t)bytes * (scalars ? 1 : view->kernels->lanes);
    const int64_t adjacent = blocking->kind == TN_TILE_BATCH
                                 ? load_bytes
                                 : tn_min(tn_walk_run(&across, input) * bytes, loads * load_bytes);
    const double lines =
        (double)(loads * load_bytes) * (1.0 / TN_CACHE_LINE + STRADDLED_LINES / (double)adjacent);
    const tn_axis_list *own =
        &blocking->walk[input == TN_A || tn_is_paired(blocking->kind) ? TN_M : TN_N];
    const int64_t apart =
        own->count ? tn_abs(tn_stride_bytes(&view->nest, own->axis[0], input)) : 0;
    const int64_t conflicts = tn_max(tn_conflicts(stride), loads * tn_conflicts(stride | apart));
    const double l1_share = (double)blocking->size[TN_K] * larger(lines, (double)conflicts) *
                            TN_CACHE_LINE / TN_L1_BYTES;
    const double each = l1_share < 0.5  ? prices->near_line
                        : l1_share <= 2 ? prices->far_line
                                        : prices->conflict_line;
    return unaligned + lines * each * (l1_share > 8 ? 3 : 1); /* those conflict in L2 too */
}

static bool can_stay(const tn_blocking *blocking, const tn_vectors *vectors, int input) {
    if (input == TN_B && (blocking->kind == TN_TILE_OUTER || blocking->view->a_alone))
        return true;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    return tn_walk_run(&lanes, input) >= vectors->run &&
           (tn_lanes_are_terms(blocking->kind) || vectors->run >= vectors->lanes);
}

/* Of one batch entry of a block. Both set the tiling's shape. */
static double tiles_cycles(const tn_blocking *blocking, tn_tiling *tiling, const extents *e) {
    const tn_view *view = blocking->view;
    const tn_prices *prices = view->prices;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    const int64_t rows = (int64_t)e->entries[TN_M], columns = (int64_t)e->entries[TN_N];
    double cycles =
        tn_choose_tile(view->kernels, blocking->kind, tn_is_complex(view->nest.dtype) ? 2 : 1, rows,
                       columns, (int64_t)e->entries[TN_K], tiling);
    const double tiles =
        (double)(tn_ceil_div(rows, tiling->rows) * tn_ceil_div(columns, tiling->columns));
    const int loads = tiling->rows + (view->a_alone                  ? 0
                                      : tn_is_paired(blocking->kind) ? tiling->rows
                                                                     : tiling->columns);
    if (blocking->kind != TN_TILE_OUTER || columns == 1)
        cycles += tiles * e->entries[TN_K] * loads * prices->vector_tile_load;
    if (tn_lanes_are_terms(blocking->kind) && e->vectors.run % e->vectors.lanes)
        cycles += tiles * loads * prices->masked_read * (double)blocking->size[TN_K] /
                  (double)e->vectors.run;
    if (tn_lanes_are_terms(blocking->kind))
        return cycles + (double)(rows * columns) * prices->lane_sum;
    return cycles + (double)(rows * columns) * tn_write_cycles(prices, &lanes, TN_D, &e->vectors) +
           (can_stay(blocking, &e->vectors, TN_D) ? 0 : tiles * prices->spilled_tile);
}

static double small_cycles(const tn_blocking *blocking, tn_tiling *tiling, extents *e) {
    const int64_t *size = blocking->size;
    const int lanes = tn_kernels_of(blocking, tiling)->lanes;
    e->entries[TN_M] = (double)tn_ceil_div(size[TN_M], lanes);
    tiling->rows = (int)fmin(e->entries[TN_M], TN_SMALL_ROWS);
    tiling->columns = (int)tn_min(size[TN_N], TN_SMALL_COLUMNS);
    return tn_small_cycles(blocking->view->prices, blocking->view->nest.dtype, lanes, size[TN_M],
                           size[TN_N], size[TN_K]);
}

tn_costs tn_estimate(const tn_blocking *blocking, tn_tiling *tiling) {
    const tn_view *view = blocking->view;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    extents e;
    e.vectors =
        (tn_vectors){view->kernels->lanes, tn_walk_elements(&lanes, tiling->run_depth), true, 0};
    double blocks = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        e.entries[group] = (double)blocking->size[group];
        e.repeats[group] = (double)blocking->total[group] / e.entries[group];
        blocks *= (double)blocking->blocks[group];
    }
    const double runs = e.entries[blocking->lanes_group] / (double)e.vectors.run;
    e.entries[blocking->lanes_group] = runs * (double)tn_ceil_div(e.vectors.run, e.vectors.lanes);

    const tn_prices *prices = view->prices;
    const double product =
        tiling->is_small ? small_cycles(blocking, tiling, &e) : tiles_cycles(blocking, tiling, &e);
    const double tiles =
        ceil(e.entries[TN_M] / tiling->rows) * ceil(e.entries[TN_N] / tiling->columns);
    const double products = over(e.repeats, ~0U);
    const double d_bytes = view->bytes[TN_D], d_run = (double)blocking->run_bytes[TN_D];
    tn_costs costs;
    costs.terms = products * e.entries[TN_G] * tiles * e.entries[TN_K];
    costs.base = products * e.entries[TN_G] * product + blocks * prices->tiled_block +
                 view->staging_cycles[TN_D] +
                 tn_fetch_cycles(prices, d_bytes * (double)blocking->blocks[TN_K],
                                 view->reach[TN_D], d_run, tn_is_memory_bound(blocking, TN_D));
    for (int input = 0; input < TN_INPUTS; input++) {
        const double bytes = view->bytes[input];
        const double own_blocks = over(e.repeats, tn_spans(blocking->kind, input));
        const double fetch =
            tn_fetch_cycles(prices, bytes, view->reach[input], (double)blocking->run_bytes[input],
                            tn_is_memory_bound(blocking, input));
        costs.base += fetch;
        costs.fetch[input] = fetch / own_blocks;
        costs.pack[input] =
            tiling->is_small || view->direct >> input & 1 ? 0 : pack_cycles(blocking, &e, input);
        costs.packed[input] = costs.pack[input] * own_blocks;
        if (bytes > TN_L2_BYTES && tn_is_memory_bound(blocking, input))
            costs.packed[input] += bytes * prices->exposed_byte;
        costs.packed[input] += view->staging_cycles[input];
        costs.can_stay[input] = tiling->is_small || can_stay(blocking, &e.vectors, input);
        costs.in_place[input] = view->staging_cycles[input];
        if (view->direct >> input & 1)
            costs.in_place[input] = costs.terms * tiling->rows * CONVERTING_LOAD_CYCLES;
        if (costs.can_stay[input])
            costs.in_place[input] += costs.terms * in_place_cycles(blocking, tiling, input);
    }
    return costs;
}

void tn_total_cost(const tn_blocking *blocking, const tn_costs *costs, tn_tiling *tiling) {
    tiling->cycles = costs->base;
    for (int input = 0; input < TN_INPUTS; input++) {
        tiling->cycles += tiling->pack[input] ? costs->packed[input] : costs->in_place[input];
        tiling->fetch_cycles[input] =
            costs->fetch[input] + (tiling->pack[input] ? costs->pack[input] : 0);
    }
    if (!tiling->is_small) {
        const tn_walk sum = tn_blocking_walk(blocking, TN_K);
        const int64_t run = tn_lanes_are_terms(blocking->kind)
                                ? tn_ceil_div(tn_walk_elements(&sum, tiling->run_depth),
                                              blocking->view->kernels->lanes)
                                : tn_sum_run(&sum, tiling->pack);
        tiling->cycles += costs->terms / (double)run * blocking->view->prices->sum_run;
    }
    /* The fewer the work items, the longer workers wait for the last one, however many they are. */
    if (tiling->cycles > 2 * TN_CYCLES_PER_WORKER && !blocking->view->nest.alone) {
        const int64_t *blocks = blocking->blocks,
                      outputs = blocks[TN_G] * blocks[TN_M] * blocks[TN_N];
        const int64_t splits =
            tn_split_k(&blocking->view->nest, blocking, tiling->cycles, false).splits;
        tiling->cycles *= 1 + IDLE_ITEM_SHARE / ((double)outputs * (double)splits);
    }
}
