/* The model: the nominal CPU that the planner reckons with, and what work costs on it.
 *
 * It is the same whatever the machine, because what the planner chooses decides the order of sums,
 * and so the bits of results. */
#ifndef TENON_PLAN_MODEL_MODEL_H
#define TENON_PLAN_MODEL_MODEL_H

#include <stdint.h>

enum {
    TN_L1_BYTES = 32 << 10,
    TN_L1_WAY_BYTES = 4096, /* addresses this far apart compete for one set of L1 */
    TN_PAGE_BYTES = 4096,   /* a hardware prefetcher looks no further */
    TN_L2_BYTES = 512 << 10,
    TN_L3_BYTES = 16 << 20,
    TN_PREFETCH_BYTES = 2 * TN_L2_BYTES, /* a smaller tensor is likely in a near cache already */
    TN_FAR_BYTES = TN_L3_BYTES / 2,      /* a larger one is likely in no cache */
    /* A track is a sequence of addresses that a hardware prefetcher follows. So many at once are
     * followed well. */
    TN_TRACKS = 8,
    /* A shorter stretch is over before a prefetcher has picked it up. */
    TN_SHORT_STRETCH_BYTES = 1024,
};

/* Every price. A name ends in its unit; cycles are those of one core. */
static const struct {
    struct {
        double l1_bytes_per_cycle, l2_bytes_per_cycle, l3_bytes_per_cycle, memory_bytes_per_cycle;
        double l2_jump_bytes, far_jump_bytes, memory_bound_jump_bytes, prefetched_jump_share;
    } fetch;
    struct {
        double whole_cycles, partial_cycles, gather_cycles, piece_cycles, window_cycles;
        double wide_window_cycles, quad_load_cycles, quad_lane_cycles;
        double crowded_cycles;
    } read;
    struct {
        double whole_cycles, partial_cycles, scatter_cycles, piece_cycles, spill_cycles;
        double interleaved_cycles, lost_lane_cycles;
    } write;
    struct {
        double fmas_per_cycle, loads_per_cycle, latency_cycles, overlapped_terms;
        double a_load_cycles, b_load_cycles, wide_load_cycles, long_sum_terms;
        double start_cycles, address_cycles, combine_cycles, least_shorter_gain_cycles;
        double stretch_cycles, lane_stretch_cycles, lane_sum_cycles;
    } tile;
    struct {
        double start_cycles, strip_cycles, vector_cycles, near_panel_bytes, near_vector_cycles,
            far_vector_cycles;
        double exposed_fetch_share, exposed_wide_cycles, flat_vector_cycles;
    } pack;
    struct {
        double vector_load_cycles, element_load_cycles, converting_load_cycles, straddled_lines;
        double near_l1_share, far_l1_share, near_line_cycles, middle_line_cycles, far_line_cycles,
            lost_line_cycles;
        double free_tracks_share, lost_fetch_share, most_lost_fetch_share;
    } in_place;
    struct {
        double box_cycles, idle_item_share, split_cycles_per_byte, uneven_split_share;
    } tiled;
    struct {
        double jump_bytes, far_input_jump_bytes, stretch_vector_cycles, copied_element_cycles;
        double shared_store_cycles, vector_start_cycles, start_sharing_rows, row_waste_bytes;
        double panel_vector_cycles, least_packing_gain_cycles, factor_cycles, long_period_cycles;
        double staged_cycles;
    } map;
    struct {
        double fma_bytes_per_cycle;
    } blas;
    struct {
        double box_visits, a_visits, b_visits, d_visits, map_visits, least_d_jump_lines;
    } grow;
    struct {
        double element_cycles, narrow_element_cycles, packed_share, scanned_word_cycles;
    } staging;
    struct {
        int64_t start_terms, broadcast_terms, detour_elements, one_sided_terms;
        double start_cycles, detour_element_cycles, near_temporary_bytes, passed_cycles_per_byte;
        double summed_first_share, least_halved_cycles, halved_share;
    } operation;
    struct {
        double most_element_fmas, shared_cycles_per_byte, operation_cycles, split_cycles_per_byte;
        double idle_passes;
    } fusion;
    struct {
        double start_cycles, tile_cycles, least_term_cycles, routine_cycles;
        double least_fill, most_cycles, most_unfilled_cycles;
        double member_fmas, least_split_fmas, split_element_fmas, shared_member_fmas;
    } small;
} tn_model = {
    /* Bringing a tensor in from the smallest level that holds it. */
    .fetch.l1_bytes_per_cycle = 256,
    .fetch.l2_bytes_per_cycle = 48,
    .fetch.l3_bytes_per_cycle = 20,
    .fetch.memory_bytes_per_cycle = 7,
    /* A jump to a new stretch takes as long as fetching so many bytes: in L2, beyond it, and beyond
     * it with no arithmetic to hide the wait. */
    .fetch.l2_jump_bytes = 48,
    .fetch.far_jump_bytes = 160,
    .fetch.memory_bound_jump_bytes = TN_SHORT_STRETCH_BYTES,
    /* Software prefetches short stretches, so that wait adds at most this share of a stretch. */
    .fetch.prefetched_jump_share = 0.5,

    /* One vector that a move reads, with its store. */
    .read.whole_cycles = 1.1,
    .read.partial_cycles = 1.4,
    .read.gather_cycles = 0.7,      /* if it lies in pieces, plus one of: */
    .read.piece_cycles = 0.65,      /* for each piece that is loaded alone */
    .read.window_cycles = 1.0,      /* for each window that is merged */
    .read.wide_window_cycles = 1.7, /* the same if it is as long as a line, and so crosses one */
    .read.quad_load_cycles = 0.4,   /* for each quad that is transposed, and ... */
    .read.quad_lane_cycles = 0.25,  /* ... for each lane in a quad */
    .read.crowded_cycles = 8,       /* more, if L1 has lost its lines since their last use */

    /* One vector that is written. */
    .write.whole_cycles = 1.2,
    .write.partial_cycles = 5,
    .write.scatter_cycles = 3,     /* if it lies in pieces, plus ... */
    .write.piece_cycles = 1.2,     /* ... this for each */
    .write.interleaved_cycles = 4, /* in place of both, if its tile's columns fill its gaps */
    .write.spill_cycles = 20,      /* for each tile whose vectors are not whole */
    .write.lost_lane_cycles = 1.5, /* for each lane whose line L1 has lost since the last tile */

    /* One term of a tile's sum. An FMA is a multiply-add of whole vectors. */
    .tile.fmas_per_cycle = 2,
    .tile.loads_per_cycle = 2,
    .tile.latency_cycles = 4,    /* until an FMA's result can be added to */
    .tile.overlapped_terms = 12, /* in a sum no longer, the next tile fills that wait */
    /* What each load adds, even if FMAs hide it. A's vectors come from farther away than B's
     * elements, so tiles with many columns do best. */
    .tile.a_load_cycles = 0.08,
    .tile.b_load_cycles = 0.02,
    /* In a long sum of the widest vectors, issue slots are what is scarce, so all loads cost the
     * same. From so many real terms on, writing the tile is a small part of its time. */
    .tile.wide_load_cycles = 0.03,
    .tile.long_sum_terms = 128,
    /* The rest of a tile. */
    .tile.start_cycles = 14,
    .tile.address_cycles = 1,      /* to look up each row and column */
    .tile.combine_cycles = 1,      /* for each accumulator of a complex tile */
    .tile.stretch_cycles = 3,      /* to start each stretch of the sum */
    .tile.lane_stretch_cycles = 6, /* the same where lanes are terms */
    .tile.lane_sum_cycles = 4,     /* to add up the lanes of one result */
    /* Shorter vectors are priced only if this much of the time is not arithmetic. */
    .tile.least_shorter_gain_cycles = 8192,

    /* Packing one box, besides reading its vectors. */
    .pack.start_cycles = 50,
    .pack.strip_cycles = 12,                    /* for vectors of one form, in a block of rows */
    .pack.vector_cycles = 5,                    /* for each vector's block of rows */
    .pack.near_panel_bytes = TN_L1_BYTES / 2.0, /* the largest panel that stays in L1 */
    .pack.near_vector_cycles = 0.3,             /* for each vector of such a panel */
    .pack.far_vector_cycles = 1.5,              /* for each vector of a larger one */
    /* No arithmetic overlaps packing, so a memory-bound input pays this much of its fetch again. */
    .pack.exposed_fetch_share = 0.6,
    /* It pays this for each of the widest vectors too, which load and store no faster than two. */
    .pack.exposed_wide_cycles = 3.5,
    /* In place of all that, for a vector of a large flat input; plus a shuffle for each term. */
    .pack.flat_vector_cycles = 2,

    /* What one term adds if the tiles read an input where it lies. */
    .in_place.vector_load_cycles = 0.05,    /* for each vector, which may be unaligned */
    .in_place.element_load_cycles = 0.01,   /* for each element of a B that outgrows L2 */
    .in_place.converting_load_cycles = 0.1, /* for each vector of a narrow dtype */
    .in_place.straddled_lines = 0.75,       /* extra cache lines that each stretch touches */
    /* Each line costs by the share of L1 that a tile's lines take: near below the first share, far
     * from the second on. */
    .in_place.near_l1_share = 0.5,
    .in_place.far_l1_share = 4,
    .in_place.near_line_cycles = 0.1,
    .in_place.middle_line_cycles = 0.6,
    .in_place.far_line_cycles = 1.5,
    .in_place.lost_line_cycles = 4, /* for each load whose line was crowded out since the last */
    /* Where each term is a track of its own, so many times TN_TRACKS are free. Each further
     * TN_TRACKS slows the fetch by a share, up to a limit. */
    .in_place.free_tracks_share = 1.5,
    .in_place.lost_fetch_share = 0.4,
    .in_place.most_lost_fetch_share = 0.8,

    /* The loops around the tiles. */
    .tiled.box_cycles = 110,      /* to start the product of one box of each group */
    .tiled.idle_item_share = 0.7, /* of one work item's time, which workers lose waiting */
    /* The work that pays for a byte of a split's partial sums, keeping their cost under 2%. */
    .tiled.split_cycles_per_byte = 8,
    .tiled.uneven_split_share = 0.04, /* of the time, which more splits may lose by being uneven */

    /* The map engine. */
    .map.jump_bytes = 256, /* a jump to a new stretch, as bytes moved */
    /* The next box goes on with D's stretches, but not with an input's. */
    .map.far_input_jump_bytes = 512,
    .map.stretch_vector_cycles = 1, /* for each vector of a loop with no table */
    .map.copied_element_cycles = 1, /* for each element that no vector kernel serves */
    .map.shared_store_cycles = 1,   /* the store that both `read` and `write` count */
    .map.vector_start_cycles = 14,  /* to start on a vector, which is shared among ... */
    .map.start_sharing_rows = 32,   /* ... at most so many rows */
    .map.row_waste_bytes = 8,       /* what a row loses by using a part of D's cache lines */
    .map.panel_vector_cycles = 1,   /* for each vector that is packed, besides reading it */
    .map.factor_cycles = 0.5,       /* to look a vector up in a panel */
    .map.long_period_cycles = 1,    /* for each vector, if alike ones lie far apart */
    .map.staged_cycles = 4, /* for a short vector that is gathered, and so passes a buffer */
    .map.least_packing_gain_cycles = 0.5, /* for each vector, or an input is read where it lies */

    /* OpenBLAS does real multiply-adds on so many bytes of D in a cycle. */
    .blas.fma_bytes_per_cycle = 64,

    /* Growing a box compares shapes in a unit of its own: a visit reads one element once. */
    .grow.box_visits = 400, /* to start a box */
    .grow.a_visits = 0.25,  /* for each element of A, whose box stays packed while B's go by */
    .grow.b_visits = 1,     /* of B */
    .grow.d_visits = 4,     /* of D, which is read and written */
    .grow.map_visits = 1,   /* of either side of a map */
    /* A jump costs this much even in a small D, or workers would fight over its cache lines. */
    .grow.least_d_jump_lines = 2,

    /* Converting one element to or from the compute type. */
    .staging.element_cycles = 0.5,
    .staging.narrow_element_cycles = 0.15, /* where the ISA has a table for its dtype */
    .staging.packed_share = 0.7,           /* of that, if it is done while packing */
    .staging.scanned_word_cycles = 0.1,    /* to see that a dot product may take two terms */

    /* One more operation in a schedule. It pays once it saves so many terms of sums, where a map
     * that broadcasts counts so many for each element. */
    .operation.start_terms = 2048,
    .operation.broadcast_terms = 1,
    /* A detour through a temporary is priced only for an input of so many elements. */
    .operation.detour_elements = 16384,
    /* From that size on, so many terms in one input alone are summed before the product. */
    .operation.one_sided_terms = 4,
    /* Fewer are if that is cheaper. The two simpler operations take this share of their price. */
    .operation.summed_first_share = 0.9,
    .operation.start_cycles = 2048,
    .operation.detour_element_cycles = 1,
    /* Temporaries up to this size would stay in one core's caches, and cost this to pass on. */
    .operation.near_temporary_bytes = 64 << 10,
    .operation.passed_cycles_per_byte = 4,
    /* From this time on, a symmetric product pays for the maps that mirror it. It then takes this
     * share of the time. */
    .operation.least_halved_cycles = 100000,
    .operation.halved_share = 0.55,

    /* Fusing steps. With more multiply-adds for each of its elements, in the steps that write and
     * read it, an intermediate's trip to memory costs next to nothing. */
    .fusion.most_element_fmas = 1024,
    .fusion.shared_cycles_per_byte = 0.05, /* of one that is whole, and so passes among workers */
    .fusion.operation_cycles = 300,        /* to start an operation, in each pass */
    .fusion.split_cycles_per_byte = 0.2,   /* to write and add up the splits' results */
    .fusion.idle_passes = 2,               /* that workers lose waiting for the last */

    /* The members of a group. */
    .small.start_cycles = 80,
    .small.tile_cycles = 12,      /* for each of its products */
    .small.least_term_cycles = 4, /* of a tile: the latency of a multiply-add */
    .small.routine_cycles = 300,  /* to start a member that has a schedule instead */
    /* Up to these times a small product is preferred, if its rows fill so much of their vectors,
     * and if they do not. */
    .small.least_fill = 0.6,
    .small.most_cycles = 100000,
    .small.most_unfilled_cycles = 3000,
    .small.member_fmas = 600, /* that take as long as starting one */
    /* A split of an output's members has so many multiply-adds, in all and for each element.
     * Members with more than the last figure are not split, since workers can share each. */
    .small.least_split_fmas = 1e6,
    .small.split_element_fmas = 256,
    .small.shared_member_fmas = 8e6,
};

#endif
