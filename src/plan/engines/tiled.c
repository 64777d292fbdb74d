#include "plan/engines/tiled.h"

#include "plan/engines/prefetch.h"
#include "plan/model/model.h"
#include "plan/pass/series.h"
#include "plan/tables/staging.h"
#include "plan/tables/vectors.h"

#include <math.h>
#include <string.h>

enum {
    /* The most that a worker keeps of a converted D. With less, A and B would be packed more often.
     */
    STAGED_OUTPUT_BYTES = 1 << 20,
    /* A sum this long leaves a tile time to fetch its lines of D. */
    PREFETCH_TERMS = 32,
    /* So few rows stay in L1 together, and do not share the cost of starting on a vector. */
    FEW_PACKED_ROWS = 16,
};

typedef struct builder {
    tn_arena *arena;
    const tn_nest *stored; /* as the operands lie, which the loops go by */
    const tn_nest *nest;   /* as the tables see them */
    const tn_blocking *blocking;
    const tn_tiling *tiling;
    tn_tiled *tiled;
    tn_cache_block *blocks[TN_GROUPS];
    int variants[TN_GROUPS];
    int64_t most[TN_GROUPS]; /* entries in the largest variant */
    int64_t vector_bytes;
    tn_table *b_along_sum; /* by variant: the vectors in which outer tiles have B packed */
} builder;

/* How the tiles walk the sum. Where lanes are terms, `vectors` says how they are dealt. */
static void describe_sum(const builder *b, const tn_walk *walk, const tn_vectors *vectors,
                         tn_cache_block *block) {
    if (b->blocking->lanes_group == TN_K) {
        block->run_entries = tn_ceil_div(vectors->run, vectors->lanes);
        block->terms = vectors->run / vectors->lanes;
        block->tail = (int)(vectors->run % vectors->lanes);
        block->stride[TN_A] = (int64_t)vectors->lanes * b->nest->of[TN_A].bytes;
        block->stride[TN_B] =
            b->tiled->a_alone ? 0 : (int64_t)vectors->lanes * b->nest->of[TN_B].bytes;
        return;
    }
    block->terms = block->run_entries = tn_sum_run(walk, b->tiling->pack);
    for (int input = 0; input < TN_INPUTS && block->source[input].count > 1; input++)
        block->stride[input] = block->source[input].offset[1]; /* a panel sets its own later */
}

/* The `row_run` argument of tn_vector_table. */
static int64_t row_run(const builder *b, int operand) {
    if (operand == TN_D || !b->tiling->pack[operand])
        return 0;
    const tn_walk rows = tn_blocking_walk(b->blocking, b->tiled->packing[operand].rows);
    return tn_walk_run(&rows, operand);
}

static void make_group(builder *b, int group) {
    const tn_blocking *blocking = b->blocking;
    const tn_axis_list *axes = &blocking->walk[group];
    const int lanes = b->tiled->kernels->lanes;
    b->variants[group] =
        tn_make_loops(b->arena, b->stored, axes, blocking->cuts, &b->tiled->loops[group]);
    b->blocks[group] = TN_NEW(b->arena, tn_cache_block, b->variants[group]);
    b->tiled->blocks[group] = b->blocks[group];
    b->most[group] = 0;
    if (group == TN_K)
        b->b_along_sum = TN_NEW(b->arena, tn_table, b->variants[group]);
    int64_t blocksize[TN_NEST_RANK];
    const tn_walk walk = {b->nest, axes, blocksize};
    for (int variant = 0; variant < b->variants[group]; variant++) {
        tn_cache_block *block = memset(&b->blocks[group][variant], 0, sizeof *block);
        tn_variant_blocksizes(axes, blocking->cuts, variant, blocksize);
        const bool along = group == blocking->lanes_group && !b->tiling->is_small;
        const tn_vectors vectors = {
            lanes, tn_walk_elements(&walk, along ? b->tiling->run_depth : axes->count),
            group != TN_K, 0};
        for (int operand = 0; operand < TN_OPERANDS; operand++) {
            if (!(tn_spans(blocking->kind, operand) >> group & 1))
                continue;
            block->source[operand] =
                along ? tn_vector_table(b->arena, &walk, operand, &vectors, row_run(b, operand))
                      : tn_element_table(b->arena, &walk, operand);
            b->most[group] = tn_max(b->most[group], block->source[operand].count);
        }
        if (group != TN_K)
            continue;
        describe_sum(b, &walk, &vectors, block);
        if (blocking->kind == TN_TILE_OUTER && b->tiling->pack[TN_B])
            b->b_along_sum[variant] =
                tn_vector_table(b->arena, &walk, TN_B, &vectors, row_run(b, TN_B));
    }
}

/* A panel of vectors holds, for each batch entry and each tile, the tile's vectors term by term.
 * One of scalars holds each column's terms side by side. */
static void make_panel(builder *b, int input) {
    tn_tiled *tiled = b->tiled;
    const bool scalars = input == TN_B && tiled->kind == TN_TILE_OUTER;
    const int own = input == TN_A || tn_is_paired(tiled->kind) ? TN_M : TN_N;
    const int64_t tile = own == TN_M ? tiled->rows : tiled->columns;
    const int64_t vector = b->vector_bytes, bytes = tn_dtype_bytes(tiled->dtype);
    const int64_t term = scalars ? bytes : tile * vector;
    int64_t length = tn_round_up(b->most[TN_K] * term, vector);
    if (scalars && length % (8 * (int64_t)TN_CACHE_LINE) == 0)
        length += TN_CACHE_LINE; /* or the columns would compete for the same sets of L1 */
    const int64_t plane = length * (scalars ? b->most[own] : tn_ceil_div(b->most[own], tile));
    tn_spacing spacing[TN_GROUPS] = {[TN_G] = {0, 1, plane}, [TN_K] = {0, 1, term}};
    spacing[own] = (tn_spacing){vector, scalars ? 1 : tile, length};

    tiled->packing[input].panel_bytes = tn_round_up(plane * b->most[TN_G], TN_CACHE_LINE);
    for (int group = 0; group < TN_GROUPS; group++) {
        if (!(tn_spans(tiled->kind, input) >> group & 1))
            continue;
        /* The variants differ only in how much of the table they use. */
        const tn_table table = tn_panel_table(b->arena, b->most[group], spacing[group],
                                              group == b->blocking->lanes_group);
        for (int variant = 0; variant < b->variants[group]; variant++) {
            tn_cache_block *block = &b->blocks[group][variant];
            block->packed[input] = table;
            if (group == TN_K)
                block->stride[input] = term;
        }
    }
}

/* It goes along the rows where they are few, and more vectors than that lie alike. Else it goes
 * down as many as the hardware follows, or all that lie side by side. */
static const tn_series *pack_block(const builder *b, int input, const tn_table vectors[2],
                                   const tn_table rows[2]) {
    const int bytes = b->blocking->view->nest.of[input].bytes;
    const bool is_adjacent = rows->run * bytes >= 16;
    tn_course course = {rows->count <= FEW_PACKED_ROWS && vectors->form->alike > rows->count,
                        is_adjacent && bytes < 16 &&
                            vectors->worst == (bytes == 8 ? TN_PIECES_8 : TN_PIECES_4) &&
                            !vectors->form->repeats,
                        1,
                        1,
                        is_adjacent ? rows->count + 16 : TN_STREAMS,
                        .longest = INT32_MAX};
    course.rows = course.transposes ? 16 / bytes : 1;
    course.height = course.across ? rows->count : course.height;
    return tn_deal_tables(b->arena,
                          &(tn_tables){2, 0, vectors, rows, bytes, b->tiled->kernels->lanes, 0},
                          &course, &(int64_t){0});
}

static void make_packing(const builder *b, int input) {
    tn_packing *packing = &b->tiled->packing[input];
    const int across = packing->vector_variants = b->variants[packing->vectors];
    packing->series = TN_NEW(b->arena, const tn_series *, across * b->variants[packing->rows]);
    for (int v = 0; v < across; v++) {
        const tn_cache_block *block = &b->blocks[packing->vectors][v];
        tn_table vectors[] = {block->source[input], block->packed[input]};
        if (packing->vectors != b->blocking->lanes_group) {
            vectors[0] = b->b_along_sum[v];
            vectors[1] =
                tn_panel_table(b->arena, vectors->count, (tn_spacing){0, 1, b->vector_bytes}, true);
        }
        for (int r = 0; r < b->variants[packing->rows]; r++) {
            block = &b->blocks[packing->rows][r];
            packing->series[r * across + v] = pack_block(
                b, input, vectors, (tn_table[]){block->source[input], block->packed[input]});
        }
    }
}

static int64_t block_bytes(const builder *b, int operand) {
    int64_t bytes = b->blocking->view->nest.of[operand].bytes;
    for (int group = 0; group < TN_GROUPS; group++)
        bytes *= tn_spans(b->blocking->kind, operand) >> group & 1 ? b->blocking->size[group] : 1;
    return bytes;
}

/* The order of the blocks does not change the order of any sum, so real cache sizes may set it. */
static void choose_superblocks(const builder *b, const tn_target *target) {
    tn_tiled *tiled = b->tiled;
    const int64_t block = tn_max(1, tn_max(block_bytes(b, TN_B), tn_held_bytes(tiled, TN_B)));
    const int64_t blocks = tiled->loops[TN_N].blocks;
    int64_t most = tn_max(1, target->tuning.superblock_bytes / block), outputs = 0;
    if (tiled->staging[TN_D] && tiled->loops[TN_K].blocks > 1) {
        /* The blocks of D that are summed at once make a square. */
        const int64_t *size = b->blocking->size;
        outputs = tn_max(1, STAGED_OUTPUT_BYTES / tiled->staging[TN_D]->bytes);
        const double across = sqrt((double)outputs * (double)size[TN_M] / (double)size[TN_N]);
        most = tn_min(tn_min(most, outputs), tn_max(1, (int64_t)across));
    }
    tiled->n_superblock = tn_ceil_div(blocks, tn_ceil_div(blocks, most));
    if (outputs)
        tiled->m_superblock = tn_min(tiled->m_superblock, outputs / tiled->n_superblock);
    tiled->k_superblock =
        tn_min(tiled->loops[TN_K].blocks,
               tn_max(1, target->tuning.near_bytes / (block * tiled->n_superblock)));
}

/* Chooses how an input is packed. True if that converts it too, so that it needs no staging. */
static bool start_packing(const tn_nest *nest, const tn_blocking *blocking, const tn_tiling *tiling,
                          int input, tn_packing *packing) {
    const tn_kernels *narrow = blocking->view->packer[input];
    *packing = tn_packing_of(blocking, input);
    packing->run = blocking->view->kernels->plain->pack;
    if (!narrow)
        return false;
    int64_t longest[TN_NEST_RANK];
    for (int axis = 0; axis < nest->rank; axis++)
        longest[axis] = tn_max(blocking->cuts[axis].blocksize, blocking->cuts[axis].last);
    const tn_walk walk = {nest, &blocking->walk[packing->vectors], longest};
    const int depth =
        packing->vectors == blocking->lanes_group ? tiling->run_depth : walk.axes->count;
    if (tn_walk_run(&walk, input) < tn_walk_elements(&walk, depth))
        return false;
    packing->run = narrow->pack;
    packing->second = nest->of[input].second;
    return true;
}

tn_tiled *tn_make_tiled(tn_arena *arena, const tn_nest *nest, const tn_blocking *blocking,
                        const tn_tiling *tiling, const tn_target *target) {
    tn_tiled *tiled = TN_NEW(arena, tn_tiled, 1);
    *tiled = (tn_tiled){
        .kernels = tn_kernels_of(blocking, tiling),
        .dtype = nest->dtype,
        .kind = blocking->kind,
        .a_alone = blocking->view->a_alone,
        .is_small = tiling->is_small,
        .rows = tiling->rows,
        .columns = tiling->columns,
        .conjugate = {nest->of[TN_A].conjugate, nest->of[TN_B].conjugate},
        .splits = 1,
        .rounds = 1,
        .cycles = tiling->cycles,
        .fetch_cycles = {tiling->fetch_cycles[TN_A], tiling->fetch_cycles[TN_B]},
    };
    tn_nest seen;
    unsigned direct = blocking->view->direct;
    for (int input = 0; input < TN_INPUTS; input++)
        if (tiling->pack[input] &&
            start_packing(nest, blocking, tiling, input, &tiled->packing[input]))
            direct |= 1U << input;
    tn_staged_nest(nest, direct, blocking->cuts, &seen, NULL);
    const tn_grouping grouping = {blocking->cuts, blocking->walk, TN_GROUPS};
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (tn_is_staged(nest, direct, operand))
            tiled->staging[operand] =
                tn_describe_blocks(arena, nest, operand, grouping, target->isa);
    for (int input = 0; tiled->kernels->is_ordinary && input < TN_INPUTS; input++)
        tiled->scanned[input] = tn_describe_blocks(arena, nest, input, grouping, target->isa);
    builder b = {.arena = arena,
                 .stored = nest,
                 .nest = &seen,
                 .blocking = blocking,
                 .tiling = tiling,
                 .tiled = tiled,
                 .vector_bytes = tiled->kernels->vector_bytes};
    int64_t blocks = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        make_group(&b, group);
        blocks *= tiled->loops[group].blocks;
        if (group != TN_K)
            tiled->fill[group] =
                fmin(1, (double)blocking->total[group] / (double)blocking->size[group] /
                            (double)blocking->blocks[group]);
    }
    for (int input = 0; input < TN_INPUTS; input++) {
        if (!tiling->pack[input])
            continue;
        make_panel(&b, input);
        make_packing(&b, input);
    }
    tiled->m_superblock = tiled->loops[TN_M].blocks;
    tiled->n_superblock = tiled->k_superblock = 1;
    if (blocks > 1)
        choose_superblocks(&b, target);

    tiled->prefetch_d =
        blocking->size[TN_K] >= PREFETCH_TERMS && blocking->view->bytes[TN_D] > TN_L1_BYTES;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (blocks > 1 && tn_needs_prefetch(nest, blocking, tiling, operand, &target->tuning))
            tiled->lines[operand] = tn_block_lines(arena, nest, blocking->blocksize, operand);
    return tiled;
}
