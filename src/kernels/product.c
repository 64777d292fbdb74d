#include "kernels/product.h"

/* Terms of a sum between turns to prefetch. A core has room for some 20 misses at once, and would
 * stall on all the lines of a long tile together. */
enum { TERMS_PER_TURN = 32 };

void tn_pack(const tn_tiled *tiled, const tn_product *product, int input, char *panel) {
    static const tn_scaling unchanged = {.kind = TN_COPY};
    const tn_packing *packing = &tiled->packing[input];
    const tn_box *vectors = product->box[packing->vectors], *rows = product->box[packing->rows],
                 *planes = product->box[packing->planes];
    tn_side source = {&vectors->source[input], &rows->source[input], &planes->source[input]};
    tn_side target = {&vectors->packed[input], &rows->packed[input], &planes->packed[input]};
    if (input == TN_B && tiled->kind == TN_TILE_OUTER) {
        source.vectors = &vectors->b_source_vectors;
        target.vectors = &vectors->b_packed_vectors;
    }
    packing->move(&(tn_move){.from = product->input[input],
                             .c = panel,
                             .to = panel,
                             .source = source,
                             .target = target,
                             .row_block = packing->row_block,
                             .vector_block = packing->vector_block,
                             .scaling = &unchanged,
                             .second = packing->second});
}

int64_t tn_product_turns(const tn_tiled *tiled, const tn_product *product) {
    const tn_box *k = product->box[TN_K];
    int64_t within = 0;
    if (tiled->kind == TN_TILE_OUTER && tiled->columns > 1 && !tiled->gemm) {
        const int64_t stretches = k->source[TN_A].count / k->terms;
        within = k->terms > TERMS_PER_TURN
                     ? stretches * ((k->terms - 1) / TERMS_PER_TURN)
                     : (stretches - 1) / tn_ceil_div(TERMS_PER_TURN, k->terms);
    }
    return (1 + within) * product->box[TN_G]->source[TN_D].count *
           tn_ceil_div(product->box[TN_M]->source[TN_D].count, tiled->rows) *
           tn_ceil_div(product->box[TN_N]->source[TN_D].count, tiled->columns);
}

/* The offsets by which the tiles read an input. */
static const int64_t *offsets(const tn_tiled *tiled, const tn_box *box, int input) {
    return (tiled->packing[input].panel_bytes ? box->packed : box->source)[input].offset;
}

static tn_tile_fn *tile_of(const tn_tiled *tiled, const tn_kernels *kernels, int rows,
                           int columns) {
    return tiled->a_alone ? kernels->sum_tile[tiled->kind == TN_TILE_SUM][rows - 1]
                          : kernels->tile[tiled->kind][rows - 1][columns - 1];
}

static tn_tile_fn *even_tile_of(const tn_tiled *tiled) {
    const tn_kernels *kernels = tiled->kernels;
    return tiled->a_alone                 ? kernels->even_tile.sum
           : tiled->kind == TN_TILE_OUTER ? kernels->even_tile.outer
                                          : kernels->even_tile.paired;
}

/* Of the box's rows, how many its columns below `end` need. */
static int needed_rows(const tn_half *half, const tn_product *product, int rows, int64_t end) {
    if (!half)
        return rows;
    if (!half->row_indices)
        return tn_needed_indices(half, product->i, product->j_end) ? rows : 0;
    const int64_t indices = tn_needed_indices(half, product->i, product->j + end);
    return (int)tn_min(rows, tn_ceil_div(indices, half->row_indices));
}

void tn_multiply(const tn_tiled *tiled, const tn_product *product) {
    const tn_box *g = product->box[TN_G], *m = product->box[TN_M], *n = product->box[TN_N],
                 *k = product->box[TN_K];
    const tn_table *vectors = &(tiled->kind == TN_TILE_BATCH ? g : m)->source[TN_D];
    const bool whole = tn_stores_whole(vectors->worst, product->scaling->in_place);
    tn_sweep sweep = {
        .a = product->input[TN_A],
        .b = product->input[TN_B],
        .c = product->c,
        .d = product->d,
        .a_batch = m->flat >> TN_A & 1 ? g->source[TN_A].offset : offsets(tiled, g, TN_A),
        .a_row = offsets(tiled, m, TN_A),
        .a_sum = offsets(tiled, k, TN_A),
        .b_batch = m->flat >> TN_B ? g->source[TN_B].offset : offsets(tiled, g, TN_B),
        .b_row = offsets(tiled, m, TN_B),
        .b_column = offsets(tiled, n, TN_B),
        .b_sum = offsets(tiled, k, TN_B),
        .d_batch = g->source[TN_D].offset,
        .d_row = m->source[TN_D].offset,
        .d_column = n->source[TN_D].offset,
        .d_form = vectors->form,
        .batches = g->source[TN_D].count,
        .row_begin = 0, /* with a field left out, all would be cleared first */
        .row_end = 0,
        .column_begin = 0,
        .column_end = 0,
        .sum_entries = k->source[TN_A].count,
        .stretch_entries = k->stretch_entries,
        .terms = k->terms,
        .a_stride = k->stride[TN_A],
        .b_stride = k->stride[TN_B],
        .tail = k->tail,
        .plain_scaling = whole ? product->scaling->kind : TN_COMPLEX,
        .prefetch_d = tiled->prefetch_d,
        .rows_outer = tiled->rows_outer,
        .conjugate_a = tiled->conjugate[TN_A],
        .conjugate_b = tiled->conjugate[TN_B],
        .scaling = product->scaling,
        .ahead = product->ahead,
        .terms_per_turn = product->ahead ? TERMS_PER_TURN : INT64_MAX,
        .tile_step = m->tile_step,
        .flat = m->flat,
    };
    if (m->even_rows && k->stretch_entries == sweep.sum_entries) {
        sweep.row_end = m->even_rows;
        even_tile_of(tiled)(&sweep);
    }
    const int first_row = (int)sweep.row_end;
    /* The whole tiles, then the lower and right edges, each in the shape that fits it. */
    const int all_rows = (int)m->source[TN_D].count, columns = (int)n->source[TN_D].count;
    const int full = columns > tiled->columns ? tn_full_columns(columns, tiled->columns) : 0;
    for (int column = 0; column < columns; column = (int)sweep.column_end) {
        const int left = columns - column;
        const int width = column < full           ? tiled->columns
                          : left > tiled->columns ? (left + 1) / 2
                                                  : left;
        sweep.column_begin = column;
        const int rows = needed_rows(tiled->half, product, all_rows, column + width);
        sweep.column_end = column < full && rows == all_rows ? full : column + width;
        for (int row = first_row; row < rows; row = (int)sweep.row_end) {
            const int height = (int)tn_min(tiled->rows, rows - row);
            sweep.row_begin = row;
            sweep.row_end = rows - row > height ? rows - (rows - row) % height : rows;
            tile_of(tiled, product->kernels, height, width)(&sweep);
        }
    }
}

/* Tenon applies the scalars itself: OpenBLAS would turn Inf into NaN with a complex beta. */
void tn_multiply_blas(const tn_tiled *tiled, const tn_product *product, char *buffer) {
    const tn_box *g = product->box[TN_G], *m = product->box[TN_M], *n = product->box[TN_N];
    tn_gemm gemm = *tiled->gemm;
    gemm.m = m->source[TN_A].count;
    gemm.n = n->source[TN_B].count;
    gemm.k = product->box[TN_K]->source[TN_A].count;
    gemm.a = product->input[TN_A];
    gemm.b = product->input[TN_B];
    gemm.c = buffer;
    tn_openblas_gemm(&gemm);
    const tn_side source = {&m->packed[TN_A], &n->packed[TN_A], &g->packed[TN_A]};
    const tn_side target = {&m->source[TN_D], &n->source[TN_D], &g->source[TN_D]};
    tiled->kernels->move(&(tn_move){.from = buffer,
                                    .c = product->c,
                                    .to = product->d,
                                    .source = source,
                                    .target = target,
                                    .row_block = tiled->packing[TN_A].row_block,
                                    .scaling = product->scaling});
}
