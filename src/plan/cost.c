#include "plan/cost.h"

#include "plan/machine.h"
#include "plan/slices.h"
#include "plan/vectors.h"

/* Overheads, in cycles. */
static const double box_overhead = 110, tile_overhead = 14, run_overhead = 3, pack_overhead = 50,
                    strip_overhead = 5, lane_sum_cycles = 4;

/* For each vector of a panel that L1 holds, and of one that it does not. */
static const double near_panel_cycles = 0.3, far_panel_cycles = 1.5;

/* The share of its fetch that an input which streams pays again if it is packed: no arithmetic
 * overlaps the packing. */
static const double exposed_fetch = 0.3;

/* A core starts two multiply-adds and two loads in a cycle, and waits four cycles for a sum. In a
 * sum of at most `overlapped_steps`, it works on the next tile meanwhile. */
static const double latency = 4;
enum { OVERLAPPED_STEPS = 12 };

/* Real steps of a sum, from which writing the tile is a small part of its time. */
enum { LONG_STEPS = 128 };

static double larger(double x, double y) {
    return x > y ? x : y;
}

/* What the price of a tile depends on, besides its shape. */
typedef struct tile_job {
    tn_tile_kind kind;
    int parts;
    int64_t steps;
    double a_load_cycles, b_load_cycles; /* what each adds to a step, however many are hidden */
} tile_job;

/* A's vectors come from farther away than B's elements, so tiles with many columns do best. But in
 * a long sum of the widest vectors a core runs short of issue slots first, and all loads count. */
static tile_job tile_job_of(const tn_kernels *kernels, tn_tile_kind kind, int parts,
                            int64_t steps) {
    if (kind == TN_TILE_OUTER && tn_is_wide(kernels) && steps * parts >= LONG_STEPS)
        return (tile_job){kind, parts, steps, 0.03, 0.03 * parts};
    return (tile_job){kind, parts, steps, 0.08, 0.02};
}

static double tile_cycles(const tile_job *job, int rows, int columns) {
    if (!rows || !columns)
        return 0;
    const int parts = job->parts, b_loads = tn_is_paired(job->kind) ? rows : columns;
    const double sums = rows * columns * parts;
    double step = larger(sums / 2, (rows + b_loads * parts) / 2.0) + job->a_load_cycles * rows +
                  job->b_load_cycles * b_loads;
    if (job->steps > OVERLAPPED_STEPS)
        step = larger(step, tn_lanes_are_terms(job->kind) && sums < latency ? sums : latency);
    return (double)job->steps * step + tile_overhead + rows + b_loads + (parts - 1) * sums;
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
                      int64_t columns, int64_t steps, tn_tiling *tiling) {
    const tile_job job = tile_job_of(kernels, kind, parts, steps);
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

/* One box: its entries in each group, and how many such boxes the problem amounts to. */
typedef struct extents {
    double entries[TN_GROUPS], repeats[TN_GROUPS];
    tn_vectors vectors;
} extents;

static double over(const double value[TN_GROUPS], unsigned groups) {
    double product = 1;
    for (int group = 0; group < TN_GROUPS; group++)
        product *= groups >> group & 1 ? value[group] : 1;
    return product;
}

static double pack_cycles(const tn_layout *layout, const extents *e, int input) {
    const tn_packing packing = tn_packing_of(layout, input);
    const tn_walk along = tn_layout_walk(layout, packing.vectors);
    const tn_walk rows = tn_layout_walk(layout, packing.rows);
    tn_vectors vectors = e->vectors;
    double count = e->entries[packing.vectors];
    if (packing.vectors != layout->lanes_group) {
        vectors.run = layout->size[packing.vectors];
        count = (double)tn_ceil_div(vectors.run, vectors.lanes);
    }
    const double row_count = e->entries[packing.rows];
    const double strips = (double)tn_ceil_div((int64_t)row_count, packing.row_block);
    const double panel_bytes = count * row_count * e->entries[packing.planes] * vectors.lanes *
                               layout->view->nest.bytes[input];
    const double each = tn_read_cycles(&along, input, &vectors, tn_walk_run(&rows, input)) +
                        (panel_bytes > TN_L1_BYTES / 2.0 ? far_panel_cycles : near_panel_cycles);
    return pack_overhead +
           count * e->entries[packing.planes] * (row_count * each + strips * strip_overhead);
}

/* What a step of the sum adds if the tiles read an input where it lies. The lines that one tile
 * touches should stay in L1 for the next, but strides with many factors of two crowd them into a
 * few of its sets, and lines that are far apart are not prefetched. */
static double in_place_cycles(const tn_layout *layout, const tn_tiling *tiling, int input) {
    const tn_view *view = layout->view;
    const tn_order *sum = &layout->walk[TN_K];
    if (view->bytes[input] <= TN_L1_BYTES || sum->count == 0)
        return 0;
    const int bytes = view->nest.bytes[input];
    const bool scalars = input == TN_B && layout->kind == TN_TILE_OUTER;
    const int loads = input == TN_A || tn_is_paired(layout->kind) ? tiling->rows : tiling->columns;
    const int64_t step = tn_abs(view->nest.axes[sum->axis[0]].stride[input]) * bytes;
    /* Long runs along the sum lie as they would in a panel. Narrower vectors still gain by one. */
    if (scalars && step == bytes && layout->block[sum->axis[0]] * bytes >= TN_SHORT_RUN &&
        tn_is_wide(view->kernels))
        return 0;
    const double unaligned = !scalars                           ? 0.05 * loads
                             : view->bytes[input] > TN_L2_BYTES ? 0.01 * loads
                                                                : 0;
    if (step < TN_CACHE_LINE && layout->run_bytes[input] >= TN_CACHE_LINE)
        return unaligned;
    const int group = scalars ? TN_N : layout->lanes_group;
    const tn_walk across = tn_layout_walk(layout, group);
    const int64_t load_bytes = (int64_t)bytes * (scalars ? 1 : view->kernels->lanes);
    const int64_t adjacent = layout->kind == TN_TILE_BATCH
                                 ? load_bytes
                                 : tn_min(tn_walk_run(&across, input) * bytes, loads * load_bytes);
    const double lines =
        (double)(loads * load_bytes) * (1.0 / TN_CACHE_LINE + 0.75 / (double)adjacent);
    const int64_t crowding = tn_max(1, tn_min(step & -step, 4096) / TN_CACHE_LINE);
    const double footprint = (double)layout->size[TN_K] * larger(lines, (double)crowding);
    const double overflow = footprint * TN_CACHE_LINE / TN_L1_BYTES;
    return unaligned + lines * (overflow < 0.5 ? 0.1 : overflow < 4 ? 0.6 : 1.5);
}

/* By what share fetching slows down, if each step of a tile's sum reads from another long run. */
static double lost_streams(const tn_layout *layout, int input) {
    const tn_view *view = layout->view;
    const tn_order *sum = &layout->walk[TN_K];
    if (view->bytes[input] <= TN_L2_BYTES || !tn_streams(layout, input) || sum->count == 0)
        return 0;
    const int64_t step = tn_abs(tn_stride_bytes(&view->nest, sum->axis[0], input));
    if (step < TN_SHORT_RUN && layout->run_bytes[input] > step)
        return 0;
    const double excess = (double)layout->size[TN_K] / TN_STREAMS - 1.5;
    return excess < 0 ? 0 : excess > 2 ? 0.8 : 0.4 * excess;
}

static bool can_stay(const tn_layout *layout, const tn_vectors *vectors, int input) {
    if (input == TN_B && (layout->kind == TN_TILE_OUTER || layout->view->ones))
        return true;
    const tn_walk lanes = tn_layout_walk(layout, layout->lanes_group);
    return tn_walk_run(&lanes, input) >= vectors->run &&
           (tn_lanes_are_terms(layout->kind) || vectors->run >= vectors->lanes);
}

tn_costs tn_estimate(const tn_layout *layout, tn_tiling *tiling) {
    const tn_view *view = layout->view;
    const tn_walk lanes = tn_layout_walk(layout, layout->lanes_group);
    const int parts = tn_is_complex(view->nest.dtype) ? 2 : 1;
    extents e;
    e.vectors =
        (tn_vectors){view->kernels->lanes, tn_walk_elements(&lanes, tiling->run_depth), true};
    double boxes = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        e.entries[group] = (double)layout->size[group];
        e.repeats[group] = (double)layout->total[group] / e.entries[group];
        boxes *= (double)layout->boxes[group];
    }
    const double runs = e.entries[layout->lanes_group] / (double)e.vectors.run;
    e.entries[layout->lanes_group] = runs * (double)tn_ceil_div(e.vectors.run, e.vectors.lanes);

    const int64_t rows = (int64_t)e.entries[TN_M], columns = (int64_t)e.entries[TN_N];
    double product = tn_choose_tile(view->kernels, layout->kind, parts, rows, columns,
                                    (int64_t)e.entries[TN_K], tiling);
    const double tiles =
        (double)(tn_ceil_div(rows, tiling->rows) * tn_ceil_div(columns, tiling->columns));
    if (tn_lanes_are_terms(layout->kind))
        product += tiles * runs * 2 * run_overhead + (double)(rows * columns) * lane_sum_cycles;
    else
        product += (double)(rows * columns) * tn_write_cycles(&lanes, TN_D, &e.vectors);

    const double products = over(e.repeats, ~0U);
    const double d_bytes = view->bytes[TN_D], d_run = (double)layout->run_bytes[TN_D];
    tn_costs costs;
    costs.steps = products * e.entries[TN_G] * tiles * e.entries[TN_K];
    costs.base = products * e.entries[TN_G] * product + boxes * box_overhead +
                 tn_fetch_cycles(d_bytes * (double)layout->boxes[TN_K], d_bytes, d_run,
                                 tn_streams(layout, TN_D));
    for (int input = 0; input < TN_INPUTS; input++) {
        const double bytes = view->bytes[input];
        const double own_boxes = over(e.repeats, tn_spans(layout->kind, input));
        const double fetch = tn_fetch_cycles(
            bytes, view->reach[input], (double)layout->run_bytes[input], tn_streams(layout, input));
        costs.base += fetch;
        costs.fetch[input] = fetch / own_boxes;
        costs.pack[input] = pack_cycles(layout, &e, input);
        costs.packed[input] = costs.pack[input] * own_boxes;
        if (bytes > TN_L2_BYTES && tn_streams(layout, input))
            costs.packed[input] += fetch * exposed_fetch;
        costs.can_stay[input] = can_stay(layout, &e.vectors, input);
        costs.in_place[input] = 0;
        if (costs.can_stay[input])
            costs.in_place[input] = costs.steps * in_place_cycles(layout, tiling, input) +
                                    fetch * lost_streams(layout, input);
    }
    return costs;
}

void tn_total_cost(const tn_layout *layout, const tn_costs *costs, tn_tiling *tiling) {
    tiling->cycles = costs->base;
    for (int input = 0; input < TN_INPUTS; input++) {
        tiling->cycles += tiling->pack[input] ? costs->packed[input] : costs->in_place[input];
        tiling->fetch_cycles[input] =
            costs->fetch[input] + (tiling->pack[input] ? costs->pack[input] : 0);
    }
    if (!tn_lanes_are_terms(layout->kind)) {
        const tn_walk sum = tn_layout_walk(layout, TN_K);
        const int64_t run = tn_walk_elements(&sum, tn_sum_depth(layout, tiling->pack));
        tiling->cycles += costs->steps / (double)run * run_overhead;
    }
    /* Few items leave workers waiting, whatever their number. */
    if (tiling->cycles > 2 * TN_CYCLES_PER_WORKER) {
        const int64_t *boxes = layout->boxes, outputs = boxes[TN_G] * boxes[TN_M] * boxes[TN_N];
        const int64_t slices =
            tn_slice_sum(&layout->view->nest, boxes[TN_K], outputs, tiling->cycles).slices;
        tiling->cycles *= 1 + 0.7 / ((double)outputs * (double)slices);
    }
}
