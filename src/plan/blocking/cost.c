#include "plan/blocking/cost.h"

#include "plan/blocking/split.h"
#include "plan/model/fetch.h"
#include "plan/tables/crowding.h"
#include "plan/tables/vectors.h"

static double smaller(double x, double y) {
    return x < y ? x : y;
}

static double larger(double x, double y) {
    return x > y ? x : y;
}

/* What the price of a tile depends on, besides its shape. */
typedef struct tile_job {
    tn_tile_kind kind;
    int parts;
    int64_t terms;
    double a_load_cycles, b_load_cycles; /* what each load adds to a term */
} tile_job;

static tile_job tile_job_of(const tn_kernels *kernels, tn_tile_kind kind, int parts,
                            int64_t terms) {
    if (kind == TN_TILE_OUTER && tn_is_wide(kernels) &&
        (double)(terms * parts) >= tn_model.tile.long_sum_terms)
        return (tile_job){kind, parts, terms, tn_model.tile.wide_load_cycles,
                          tn_model.tile.wide_load_cycles * parts};
    return (tile_job){kind, parts, terms, tn_model.tile.a_load_cycles, tn_model.tile.b_load_cycles};
}

static double tile_cycles(const tile_job *job, int rows, int columns) {
    if (!rows || !columns)
        return 0;
    const int parts = job->parts, b_loads = tn_is_paired(job->kind) ? rows : columns;
    const double sums = rows * columns * parts;
    const double latency = tn_model.tile.latency_cycles;
    double term = larger(sums / tn_model.tile.fmas_per_cycle,
                         (rows + b_loads * parts) / tn_model.tile.loads_per_cycle) +
                  job->a_load_cycles * rows + job->b_load_cycles * b_loads;
    if ((double)job->terms > tn_model.tile.overlapped_terms)
        term = larger(term, tn_lanes_are_terms(job->kind) && sums < latency ? sums : latency);
    return (double)job->terms * term + tn_model.tile.start_cycles +
           tn_model.tile.address_cycles * rows + tn_model.tile.address_cycles * b_loads +
           tn_model.tile.combine_cycles * (parts - 1) * sums;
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
    const tile_job job = tile_job_of(kernels, kind, parts, terms);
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

/* The product of the values of the groups whose bits are set. */
static double over(const double value[TN_GROUPS], unsigned groups) {
    double product = 1;
    for (int group = 0; group < TN_GROUPS; group++)
        product *= groups >> group & 1 ? value[group] : 1;
    return product;
}

/* How often the form changes among so many vectors of an input. */
static double count_forms(const tn_walk *along, int input, const tn_vectors *vectors,
                          double count) {
    if (tn_vector_period(along, vectors) != 1 && tn_walk_stretch(along, input) < vectors->stretch)
        return count;
    const double stretches = count / (double)tn_ceil_div(vectors->stretch, vectors->lanes);
    return vectors->stretch % vectors->lanes ? smaller(count, 2 * stretches) : 1;
}

static double pack_cycles(const tn_blocking *blocking, const extents *e, int input) {
    const tn_packing packing = tn_packing_of(blocking, input);
    const tn_walk along = tn_blocking_walk(blocking, packing.vectors);
    const tn_walk rows = tn_blocking_walk(blocking, packing.rows);
    tn_vectors vectors = e->vectors;
    double count = e->entries[packing.vectors];
    if (packing.vectors != blocking->lanes_group) {
        vectors.stretch = blocking->size[packing.vectors];
        count = (double)tn_ceil_div(vectors.stretch, vectors.lanes);
    }
    const double row_count = e->entries[packing.rows];
    const double strips = (double)tn_ceil_div((int64_t)row_count, packing.row_block);
    const double panel_bytes = count * row_count * e->entries[packing.planes] * vectors.lanes *
                               blocking->view->nest.bytes[input];
    const bool is_exposed =
        tn_is_wide(blocking->view->kernels) && tn_is_memory_bound(blocking, input);
    /* Lines are used up at once only if the rows go along them. */
    const int depth = tn_line_depth(&along, input);
    const bool is_crowded = blocking->view->bytes[input] > TN_CROWDED_BYTES &&
                            tn_is_crowded(&along, depth, input, INT64_MAX) &&
                            (depth < along.axes->count || tn_line_depth(&rows, input) > 0);
    const double each =
        (is_crowded ? tn_model.read.crowded_cycles : 0) +
        (is_exposed ? tn_model.pack.exposed_wide_cycles : 0) +
        tn_read_cycles(&along, input, &vectors, tn_walk_stretch(&rows, input)) +
        (panel_bytes > tn_model.pack.near_panel_bytes ? tn_model.pack.far_vector_cycles
                                                      : tn_model.pack.near_vector_cycles);
    const double forms = count_forms(&along, input, &vectors, count);
    return tn_model.pack.start_cycles +
           e->entries[packing.planes] *
               (count * (row_count * each + strips * tn_model.pack.vector_cycles) +
                forms * strips * tn_model.pack.strip_cycles);
}

/* Whether an input is flat, and most boxes have even tiles alone. */
static bool is_packed_by_tiles(const tn_blocking *blocking, const extents *e, int input) {
    const tn_walk rows = tn_blocking_walk(blocking, TN_M);
    const int64_t tile = (int64_t)TN_MAX_TILE_ROWS * e->vectors.lanes, size = blocking->size[TN_M];
    return tn_is_flat(blocking, input) && size > tile && size % tile == 0 &&
           tn_walk_stretch(&rows, TN_D) == size;
}

/* A batch tile reads one vector from each of its rows and terms, and leaves the rest of each line
 * to the next. Whether those lines crowd each other out of L1 before that. */
static bool loses_lines(const tn_blocking *blocking, int input, int loads, int64_t term_stride) {
    const tn_order *rows = &blocking->walk[input == TN_A ? TN_M : TN_N];
    if (blocking->kind != TN_TILE_BATCH || rows->count == 0)
        return false;
    const int64_t row_stride = tn_abs(tn_stride_bytes(&blocking->view->nest, rows->axis[0], input));
    return loads * blocking->size[TN_K] * tn_crowding(term_stride | row_stride) * TN_CACHE_LINE >=
           TN_L1_BYTES;
}

/* What a term of the sum adds if the tiles read an input where it lies. The lines that one tile
 * touches should stay in L1 for the next, but strides with many factors of two crowd them into a
 * few of its sets, and lines that are far apart are not prefetched. */
static double in_place_cycles(const tn_blocking *blocking, const tn_tiling *tiling, int input) {
    const tn_view *view = blocking->view;
    const tn_order *sum = &blocking->walk[TN_K];
    if (view->bytes[input] <= TN_L1_BYTES || sum->count == 0)
        return 0;
    const int bytes = view->nest.bytes[input];
    const bool scalars = input == TN_B && blocking->kind == TN_TILE_OUTER;
    const int loads =
        input == TN_A || tn_is_paired(blocking->kind) ? tiling->rows : tiling->columns;
    const int64_t stride = tn_abs(view->nest.axes[sum->axis[0]].stride[input]) * bytes;
    /* Long stretches along the sum lie as they would in a panel. Only narrower vectors still gain
     * from packing them. */
    if (scalars && stride == bytes &&
        blocking->block[sum->axis[0]] * bytes >= TN_SHORT_STRETCH_BYTES &&
        tn_is_wide(view->kernels))
        return 0;
    const double unaligned = !scalars ? tn_model.in_place.vector_load_cycles * loads
                             : view->bytes[input] > TN_L2_BYTES
                                 ? tn_model.in_place.element_load_cycles * loads
                                 : 0;
    if (stride < TN_CACHE_LINE && blocking->stretch_bytes[input] >= TN_CACHE_LINE)
        return unaligned;
    if (loses_lines(blocking, input, loads, stride))
        return unaligned + loads * tn_model.in_place.lost_line_cycles;
    const int group = scalars ? TN_N : blocking->lanes_group;
    const tn_walk across = tn_blocking_walk(blocking, group);
    const int64_t load_bytes = (int64_t)bytes * (scalars ? 1 : view->kernels->lanes);
    const int64_t adjacent =
        blocking->kind == TN_TILE_BATCH
            ? load_bytes
            : tn_min(tn_walk_stretch(&across, input) * bytes, loads * load_bytes);
    const double lines =
        (double)(loads * load_bytes) *
        (1.0 / TN_CACHE_LINE + tn_model.in_place.straddled_lines / (double)adjacent);
    const double footprint =
        (double)blocking->size[TN_K] * larger(lines, (double)tn_crowding(stride));
    const double l1_share = footprint * TN_CACHE_LINE / TN_L1_BYTES;
    const double line_cycles =
        l1_share < tn_model.in_place.near_l1_share  ? tn_model.in_place.near_line_cycles
        : l1_share < tn_model.in_place.far_l1_share ? tn_model.in_place.middle_line_cycles
                                                    : tn_model.in_place.far_line_cycles;
    /* An unaligned tile shares a line of each term with the next tile, unless that is crowded out.
     */
    const tn_walk terms = tn_blocking_walk(blocking, TN_K);
    const bool loses_shared_line = blocking->kind == TN_TILE_OUTER && !scalars &&
                                   !view->kernels->single && tn_is_memory_bound(blocking, input) &&
                                   blocking->size[TN_K] > TN_TRACKS &&
                                   tn_is_crowded(&terms, 1, input, INT64_MAX);
    return unaligned + lines * line_cycles +
           (loses_shared_line ? tn_model.in_place.lost_line_cycles : 0);
}

/* By what share fetching slows down, if each term of a tile's sum reads from another long stretch,
 * and so there are more tracks than the hardware's prefetchers follow. Batch tiles go through all
 * of a box's rows for each vector, so those are tracks too. */
static double lost_tracks(const tn_blocking *blocking, int input) {
    const tn_view *view = blocking->view;
    const tn_order *sum = &blocking->walk[TN_K];
    if (view->bytes[input] <= TN_L2_BYTES || !tn_is_memory_bound(blocking, input) ||
        sum->count == 0)
        return 0;
    if (tn_abs(tn_stride_bytes(&view->nest, sum->axis[0], input)) < TN_SHORT_STRETCH_BYTES)
        return 0;
    int64_t tracks = blocking->size[TN_K];
    if (blocking->kind == TN_TILE_BATCH)
        tracks *= blocking->size[input == TN_A ? TN_M : TN_N];
    const double excess = (double)tracks / TN_TRACKS - tn_model.in_place.free_tracks_share;
    return excess < 0 ? 0
                      : smaller(tn_model.in_place.lost_fetch_share * excess,
                                tn_model.in_place.most_lost_fetch_share);
}

/* Where D's fastest axis is a batch axis, a tile writes a part of each line that it touches. If
 * those lines crowd each other out of L1, each lane fetches its own anew. */
static double lost_write_cycles(const tn_blocking *blocking) {
    const tn_view *view = blocking->view;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    const tn_walk batch = tn_blocking_walk(blocking, TN_G);
    const bool loses = blocking->kind == TN_TILE_OUTER && view->bytes[TN_D] > TN_CROWDED_BYTES &&
                       tn_line_depth(&batch, TN_D) < batch.axes->count &&
                       tn_is_crowded(&lanes, tn_line_depth(&lanes, TN_D), TN_D, INT64_MAX);
    return loses ? view->kernels->lanes * tn_model.write.lost_lane_cycles : 0;
}

/* Whether the tiles' columns fill the gaps between their lanes in D, so that they store whole
 * vectors. */
static bool interleaves_columns(const tn_blocking *blocking, const tn_tiling *tiling,
                                const tn_vectors *vectors) {
    const tn_order *columns = &blocking->walk[TN_N];
    if (!columns->count || blocking->view->nest.axes[columns->axis[0]].stride[TN_D] != 1)
        return false;
    const int64_t count = blocking->block[columns->axis[0]];
    if (!tn_interleaves(count, vectors->lanes) || tiling->columns % count)
        return false;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    const int64_t even = tn_walk_elements(&lanes, tn_walk_depth(&lanes, TN_D, count));
    return vectors->stretch >= vectors->lanes &&
           (even >= vectors->stretch || even % vectors->lanes == 0);
}

static bool can_stay(const tn_blocking *blocking, const tn_vectors *vectors, int input) {
    if (blocking->view->kernels->single ||
        (input == TN_B && (blocking->kind == TN_TILE_OUTER || blocking->view->a_alone)))
        return true;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    return tn_walk_stretch(&lanes, input) >= vectors->stretch &&
           (tn_lanes_are_terms(blocking->kind) || vectors->stretch >= vectors->lanes);
}

static bool converts_as_it_packs(const tn_blocking *blocking, const tn_vectors *vectors,
                                 int input) {
    if (!blocking->view->packer[input])
        return false;
    const int group = tn_packing_of(blocking, input).vectors;
    const tn_walk along = tn_blocking_walk(blocking, group);
    return tn_walk_stretch(&along, input) >=
           (group == blocking->lanes_group ? vectors->stretch : blocking->size[group]);
}

tn_costs tn_estimate(const tn_blocking *blocking, tn_tiling *tiling) {
    const tn_view *view = blocking->view;
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    const int parts = tn_is_complex(view->nest.dtype) ? 2 : 1;
    extents e;
    e.vectors = (tn_vectors){view->kernels->lanes, tn_walk_elements(&lanes, tiling->stretch_depth),
                             true, 0};
    double boxes = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        e.entries[group] = (double)blocking->size[group];
        e.repeats[group] = (double)blocking->total[group] / e.entries[group];
        boxes *= (double)blocking->boxes[group];
    }
    const double stretches = e.entries[blocking->lanes_group] / (double)e.vectors.stretch;
    e.entries[blocking->lanes_group] =
        stretches * (double)tn_ceil_div(e.vectors.stretch, e.vectors.lanes);

    const int64_t rows = (int64_t)e.entries[TN_M], columns = (int64_t)e.entries[TN_N];
    double product = tn_choose_tile(view->kernels, blocking->kind, parts, rows, columns,
                                    (int64_t)e.entries[TN_K], tiling);
    const double tiles =
        (double)(tn_ceil_div(rows, tiling->rows) * tn_ceil_div(columns, tiling->columns));
    if (tn_has_lone_tiles(blocking, tiling))
        product -=
            tn_model.tile.start_cycles + tn_model.tile.address_cycles * (double)(rows + columns);
    if (tn_lanes_are_terms(blocking->kind))
        product += tiles * stretches * tn_model.tile.lane_stretch_cycles +
                   (double)(rows * columns) * tn_model.tile.lane_sum_cycles;
    else if (interleaves_columns(blocking, tiling, &e.vectors))
        product += (double)(rows * columns) * tn_model.write.interleaved_cycles +
                   tiles * tn_model.write.spill_cycles;
    else
        product += (double)(rows * columns) *
                       (tn_write_cycles(&lanes, TN_D, &e.vectors) + lost_write_cycles(blocking)) +
                   (can_stay(blocking, &e.vectors, TN_D) ? 0 : tiles * tn_model.write.spill_cycles);

    const double products = over(e.repeats, ~0U);
    const double d_bytes = view->bytes[TN_D], d_stretch = (double)blocking->stretch_bytes[TN_D];
    tn_costs costs;
    costs.terms = products * e.entries[TN_G] * tiles * e.entries[TN_K];
    costs.base = products * e.entries[TN_G] * product + boxes * tn_model.tiled.box_cycles +
                 view->staging_cycles[TN_D] +
                 tn_fetch_cycles(d_bytes * (double)blocking->boxes[TN_K], view->reach[TN_D],
                                 d_stretch, tn_is_memory_bound(blocking, TN_D));
    for (int input = 0; input < TN_INPUTS; input++) {
        const double bytes = view->bytes[input];
        const double own_boxes = over(e.repeats, tn_spans(blocking->kind, input));
        const double fetch =
            tn_fetch_cycles(bytes, view->reach[input], (double)blocking->stretch_bytes[input],
                            tn_is_memory_bound(blocking, input));
        costs.base += fetch;
        costs.fetch[input] = fetch / own_boxes;
        const bool by_tiles = bytes > TN_L2_BYTES && is_packed_by_tiles(blocking, &e, input);
        costs.pack[input] =
            view->kernels->single || view->direct >> input & 1 ? 0
            : by_tiles ? over(e.entries, ~0U) * (tn_model.pack.flat_vector_cycles + e.entries[TN_K])
                       : pack_cycles(blocking, &e, input);
        costs.packed[input] = costs.pack[input] * own_boxes;
        if (bytes > TN_L2_BYTES && tn_is_memory_bound(blocking, input) && !by_tiles)
            costs.packed[input] += fetch * tn_model.pack.exposed_fetch_share;
        costs.packed[input] +=
            view->staging_cycles[input] *
            (converts_as_it_packs(blocking, &e.vectors, input) ? tn_model.staging.packed_share : 1);
        costs.can_stay[input] = can_stay(blocking, &e.vectors, input);
        costs.in_place[input] = view->staging_cycles[input];
        if (view->direct >> input & 1)
            costs.in_place[input] =
                costs.terms * tiling->rows * tn_model.in_place.converting_load_cycles;
        if (costs.can_stay[input])
            costs.in_place[input] += costs.terms * in_place_cycles(blocking, tiling, input) +
                                     fetch * lost_tracks(blocking, input);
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
    if (!tn_lanes_are_terms(blocking->kind)) {
        const tn_walk sum = tn_blocking_walk(blocking, TN_K);
        const int64_t stretch = tn_walk_elements(&sum, tn_sum_depth(blocking, tiling->pack));
        tiling->cycles += costs->terms / (double)stretch * tn_model.tile.stretch_cycles;
    }
    /* The fewer the work items, the longer workers wait for the last one, however many they are. */
    if (tiling->cycles > 2 * TN_CYCLES_PER_WORKER && !blocking->view->nest.alone) {
        const int64_t *boxes = blocking->boxes, outputs = boxes[TN_G] * boxes[TN_M] * boxes[TN_N];
        const int64_t splits =
            tn_split_k(&blocking->view->nest, blocking, tiling->cycles, false).splits;
        tiling->cycles *= 1 + tn_model.tiled.idle_item_share / ((double)outputs * (double)splits);
    }
}
