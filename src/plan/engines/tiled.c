#include "plan/engines/tiled.h"

#include "plan/engines/prefetch.h"
#include "plan/model/model.h"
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
    tn_box *boxes[TN_GROUPS];
    int variants[TN_GROUPS];
    int64_t most[TN_GROUPS]; /* entries in the largest variant */
    int64_t vector_bytes;
} builder;

/* How the tiles walk the sum. Where lanes are terms, `vectors` says how they are dealt. */
static void describe_sum(const builder *b, const tn_walk *walk, const tn_vectors *vectors,
                         tn_box *box) {
    const int64_t elements = tn_walk_elements(walk, walk->axes->count);
    if (b->blocking->lanes_group == TN_K) {
        box->stretch_entries = tn_ceil_div(vectors->stretch, vectors->lanes);
        box->terms = vectors->stretch / vectors->lanes;
        box->tail = (int)(vectors->stretch % vectors->lanes);
        box->stride[TN_A] = (int64_t)vectors->lanes * b->nest->bytes[TN_A];
        box->stride[TN_B] = b->tiled->a_alone ? 0 : (int64_t)vectors->lanes * b->nest->bytes[TN_B];
        return;
    }
    /* An edge may be longer than the box, or cut an axis to nothing: find the stretch anew. */
    int depth = walk->axes->count;
    for (int input = 0; input < TN_INPUTS && elements > 1; input++) {
        if (b->tiling->pack[input])
            continue;
        box->stride[input] = box->source[input].offset[1];
        depth = (int)tn_min(depth,
                            tn_walk_depth(walk, input, box->stride[input] / b->nest->bytes[input]));
    }
    box->terms = box->stretch_entries = tn_walk_elements(walk, depth);
}

/* The `row_stretch` argument of tn_vector_table. */
static int64_t row_stretch(const builder *b, int operand) {
    if (operand == TN_D || !b->tiling->pack[operand])
        return 0;
    const tn_walk rows = tn_blocking_walk(b->blocking, b->tiled->packing[operand].rows);
    return tn_walk_stretch(&rows, operand);
}

/* Reorders the rows so that each row of a tile goes on where that of the tile before ended. A
 * prefetcher follows such tracks, but not several short ones within a page. */
static void spread_rows(const builder *b, tn_table *table) {
    const int64_t height = b->tiled->rows, tiles = table->count / height;
    int64_t *offset = TN_NEW(b->arena, int64_t, table->count);
    for (int64_t i = 0; i < table->count; i++)
        offset[i] = table->offset[i < tiles * height ? i % height * tiles + i / height : i];
    table->offset = offset;
    table->stretch = 1;
}

static void make_group(builder *b, int group) {
    const tn_blocking *blocking = b->blocking;
    const tn_order *axes = &blocking->walk[group];
    const int lanes = b->tiled->kernels->lanes;
    b->variants[group] =
        tn_make_loops(b->arena, b->stored, axes, blocking->cuts, &b->tiled->loops[group]);
    b->boxes[group] = TN_NEW(b->arena, tn_box, b->variants[group]);
    b->tiled->boxes[group] = b->boxes[group];
    b->most[group] = 0;
    const bool spreads = group == TN_M && blocking->total[TN_N] == 1 &&
                         tn_sums_rows_in_place(blocking, b->tiling, TN_A);
    int64_t block[TN_NEST_RANK];
    const tn_walk walk = {b->nest, axes, block};
    for (int variant = 0; variant < b->variants[group]; variant++) {
        tn_box *box = memset(&b->boxes[group][variant], 0, sizeof *box);
        tn_variant_blocks(axes, blocking->cuts, variant, block);
        const bool along = group == blocking->lanes_group;
        const tn_vectors vectors = {
            lanes, tn_walk_elements(&walk, along ? b->tiling->stretch_depth : axes->count),
            group != TN_K, 0};
        for (int operand = 0; operand < TN_OPERANDS; operand++) {
            if (!(tn_spans(blocking->kind, operand) >> group & 1))
                continue;
            box->source[operand] =
                along ? tn_vector_table(b->arena, &walk, operand, &vectors, row_stretch(b, operand))
                      : tn_element_table(b->arena, &walk, operand);
            if (spreads)
                spread_rows(b, &box->source[operand]);
            b->most[group] = tn_max(b->most[group], box->source[operand].count);
        }
        if (group != TN_K)
            continue;
        describe_sum(b, &walk, &vectors, box);
        if (blocking->kind == TN_TILE_OUTER && b->tiling->pack[TN_B])
            box->b_source_vectors =
                tn_vector_table(b->arena, &walk, TN_B, &vectors, row_stretch(b, TN_B));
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
            tn_box *box = &b->boxes[group][variant];
            box->packed[input] = table;
            if (group == TN_K)
                box->stride[input] = term;
            if (group == TN_K && scalars)
                box->b_packed_vectors = tn_panel_table(b->arena, box->b_source_vectors.count,
                                                       (tn_spacing){0, 1, vector}, true);
        }
    }
}

/* Packs row by row where the rows are few, and more vectors than that lie alike. */
static void order_packing(const builder *b, int input) {
    tn_packing *packing = &b->tiled->packing[input];
    const tn_box *box = b->boxes[packing->vectors];
    const bool scalars = input == TN_B && b->tiled->kind == TN_TILE_OUTER;
    const tn_table *vectors = scalars ? &box->b_source_vectors : &box->source[input];
    const int64_t rows = b->most[packing->rows];
    if (rows <= FEW_PACKED_ROWS && vectors->form->alike > rows)
        packing->vector_block = TN_ALIKE_VECTORS;
}

/* Counts the rows, from the first on, that make even tiles. */
static void find_even_tiles(const builder *b, tn_box *box) {
    enum { ROWS = TN_MAX_TILE_ROWS };
    const tn_tiled *tiled = b->tiled;
    int64_t step[TN_OPERANDS] = {0}, rows = box->source[TN_D].count;
    for (int operand = 0; rows >= 2 * (int64_t)ROWS && operand < TN_OPERANDS; operand++) {
        if (operand == TN_B && (tiled->kind == TN_TILE_OUTER || tiled->a_alone))
            continue;
        const bool packed = operand != TN_D && b->tiling->pack[operand];
        const tn_table *table = packed ? &box->packed[operand] : &box->source[operand];
        step[operand] = table->offset[ROWS];
        int64_t row = 0;
        while (row < rows && table->form[row].kind == TN_WHOLE &&
               table->offset[row] == row / ROWS * step[operand] + row % ROWS * b->vector_bytes)
            row++;
        rows = row;
    }
    if (rows < 2 * (int64_t)ROWS)
        return;
    box->even_rows = (int)(rows - rows % ROWS);
    const tn_box *sum = b->boxes[TN_K];
    const bool only_even = box->even_rows == box->source[TN_D].count &&
                           sum->stretch_entries == sum->source[TN_A].count;
    for (int input = 0; only_even && input < TN_INPUTS; input++) {
        if (!b->tiling->pack[input] || tiled->staging[input] || !tn_is_flat(b->blocking, input))
            continue;
        box->flat |= 1U << input;
        step[input] = ROWS * b->vector_bytes * sum->terms;
    }
    box->tile_step = memcpy(TN_NEW(b->arena, int64_t, TN_OPERANDS), step, sizeof step);
}

static bool may_have_even_tiles(const builder *b) {
    const tn_tiled *tiled = b->tiled;
    return tiled->kernels->even_tile.outer && b->blocking->lanes_group == TN_M &&
           b->blocking->total[TN_N] == 1 && tiled->rows == TN_MAX_TILE_ROWS;
}

static int64_t box_bytes(const builder *b, int operand) {
    int64_t bytes = b->blocking->view->nest.bytes[operand];
    for (int group = 0; group < TN_GROUPS; group++)
        bytes *= tn_spans(b->blocking->kind, operand) >> group & 1 ? b->blocking->size[group] : 1;
    return bytes;
}

/* The order of the boxes does not change the order of any sum, so real cache sizes may set it. */
static void choose_chunks(const builder *b, const tn_target *target) {
    tn_tiled *tiled = b->tiled;
    const int64_t box = tn_max(1, tn_max(box_bytes(b, TN_B), tn_held_bytes(tiled, TN_B)));
    const int64_t boxes = tiled->loops[TN_N].boxes;
    int64_t most = tn_max(1, target->tuning.chunk_bytes / box), outputs = 0;
    if (tiled->staging[TN_D] && tiled->loops[TN_K].boxes > 1) {
        /* The boxes of D that are summed at once make a square. */
        const int64_t *size = b->blocking->size;
        outputs = tn_max(1, STAGED_OUTPUT_BYTES / tiled->staging[TN_D]->bytes);
        const double across = sqrt((double)outputs * (double)size[TN_M] / (double)size[TN_N]);
        most = tn_min(tn_min(most, outputs), tn_max(1, (int64_t)across));
    }
    tiled->n_chunk = tn_ceil_div(boxes, tn_ceil_div(boxes, most));
    if (outputs)
        tiled->m_chunk = tn_min(tiled->m_chunk, outputs / tiled->n_chunk);
    tiled->k_chunk = tn_min(tiled->loops[TN_K].boxes,
                            tn_max(1, target->tuning.near_bytes / (box * tiled->n_chunk)));
}

/* Chooses how an input is packed. True if that converts it too, so that it needs no staging. */
static bool start_packing(const tn_nest *nest, const tn_blocking *blocking, const tn_tiling *tiling,
                          int input, tn_packing *packing) {
    const tn_kernels *narrow = blocking->view->packer[input];
    *packing = tn_packing_of(blocking, input);
    packing->move = blocking->view->kernels->plain->move;
    if (!narrow)
        return false;
    int64_t longest[TN_NEST_RANK];
    for (int axis = 0; axis < nest->rank; axis++)
        longest[axis] = tn_max(blocking->cuts[axis].block, blocking->cuts[axis].last);
    const tn_walk walk = {nest, &blocking->walk[packing->vectors], longest};
    const int depth =
        packing->vectors == blocking->lanes_group ? tiling->stretch_depth : walk.axes->count;
    if (tn_walk_stretch(&walk, input) < tn_walk_elements(&walk, depth))
        return false;
    packing->move = narrow->move;
    packing->second = nest->second[input];
    return true;
}

tn_tiled *tn_make_tiled(tn_arena *arena, const tn_nest *nest, const tn_blocking *blocking,
                        const tn_tiling *tiling, const tn_target *target) {
    tn_tiled *tiled = TN_NEW(arena, tn_tiled, 1);
    *tiled = (tn_tiled){
        .kernels = blocking->view->kernels,
        .dtype = nest->dtype,
        .kind = blocking->kind,
        .a_alone = blocking->view->a_alone,
        .lone = tn_has_lone_tiles(blocking, tiling),
        .rows = tiling->rows,
        .columns = tiling->columns,
        .conjugate = {nest->conjugate[TN_A], nest->conjugate[TN_B]},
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
    tn_staged_nest(nest, direct, blocking->cuts, &seen);
    const tn_grouping grouping = {blocking->cuts, blocking->walk, TN_GROUPS};
    tn_make_staging(arena, nest, direct, grouping, target->isa, tiled->staging);
    for (int input = 0; tiled->kernels->is_ordinary && input < TN_INPUTS; input++)
        tiled->scanned[input] = tn_describe_boxes(arena, nest, input, grouping, target->isa);
    builder b = {.arena = arena,
                 .stored = nest,
                 .nest = &seen,
                 .blocking = blocking,
                 .tiling = tiling,
                 .tiled = tiled,
                 .vector_bytes = tiled->kernels->vector_bytes};
    int64_t boxes = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        make_group(&b, group);
        boxes *= tiled->loops[group].boxes;
        if (group != TN_K)
            tiled->fill[group] =
                fmin(1, (double)blocking->total[group] / (double)blocking->size[group] /
                            (double)blocking->boxes[group]);
    }
    for (int input = 0; input < TN_INPUTS; input++) {
        if (!tiling->pack[input])
            continue;
        make_panel(&b, input);
        order_packing(&b, input);
    }
    for (int variant = 0; may_have_even_tiles(&b) && variant < b.variants[TN_M]; variant++)
        find_even_tiles(&b, &b.boxes[TN_M][variant]);
    tiled->m_chunk = tiled->loops[TN_M].boxes;
    tiled->n_chunk = tiled->k_chunk = 1;
    if (boxes > 1)
        choose_chunks(&b, target);

    tiled->prefetch_d =
        blocking->size[TN_K] >= PREFETCH_TERMS && blocking->view->bytes[TN_D] > TN_L1_BYTES;
    /* What a row or a column of tiles shares stays in L1, while the other input goes by. */
    tiled->rows_outer = box_bytes(&b, TN_B) <= TN_L1_BYTES / 2 &&
                        box_bytes(&b, TN_A) > tn_max(box_bytes(&b, TN_D), TN_L1_BYTES / 2);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (boxes > 1 && tn_needs_prefetch(nest, blocking, tiling, operand, &target->tuning))
            tiled->lines[operand] = tn_box_lines(arena, nest, blocking->block, operand);
    return tiled;
}
