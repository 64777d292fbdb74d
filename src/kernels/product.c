#include "kernels/product.h"

#include "kernels/small.h"

/* Terms of a sum between turns to prefetch. A core has room for some 20 misses at once, and would
 * stall on all the lines of a long tile together. */
enum { TERMS_PER_TURN = 32 };

static const tn_series *series_of(const tn_packing *packing, const tn_product *product) {
    return packing->series[product->variant[packing->rows] * packing->vector_variants +
                           product->variant[packing->vectors]];
}

void tn_pack(const tn_tiled *tiled, const tn_product *product, int input, char *panel) {
    static const tn_scaling unchanged = {.kind = TN_COPY};
    const tn_packing *packing = &tiled->packing[input];
    const tn_cache_block *planes = product->block[packing->planes];
    packing->run(&(tn_program_call){
        tn_copy_program(), NULL, (const char *[]){product->input[input], panel}, panel, &unchanged,
        NULL, series_of(packing, product),
        (const int64_t *[]){planes->source[input].offset, planes->packed[input].offset},
        planes->source[input].count, 0, 0, false, packing->second});
}

int64_t tn_product_turns(const tn_tiled *tiled, const tn_product *product) {
    const tn_cache_block *k = product->block[TN_K];
    int64_t within = 0;
    if (tiled->kind == TN_TILE_OUTER && tiled->columns > 1 && !tiled->gemm && !tiled->is_small) {
        const int64_t runs = k->source[TN_A].count / k->terms;
        within = k->terms > TERMS_PER_TURN ? runs * ((k->terms - 1) / TERMS_PER_TURN)
                                           : (runs - 1) / tn_ceil_div(TERMS_PER_TURN, k->terms);
    }
    const int64_t lanes = tiled->is_small ? tiled->kernels->lanes : 1;
    return (1 + within) * product->block[TN_G]->source[TN_D].count *
           tn_ceil_div(product->block[TN_M]->source[TN_D].count, tiled->rows * lanes) *
           tn_ceil_div(product->block[TN_N]->source[TN_D].count, tiled->columns);
}

/* The offsets by which the tiles read an input. */
static const int64_t *offsets(const tn_tiled *tiled, const tn_cache_block *block, int input) {
    return (tiled->packing[input].panel_bytes ? block->packed : block->source)[input].offset;
}

static tn_tile_fn *tile_of(const tn_tiled *tiled, const tn_kernels *kernels, int rows,
                           int columns) {
    return tiled->a_alone ? kernels->sum_tile[tiled->kind == TN_TILE_SUM][rows - 1]
                          : kernels->tile[tiled->kind][rows - 1][columns - 1];
}

/* Of the block's rows, how many its columns below `end` need. */
static int needed_rows(const tn_half *half, const tn_product *product, int rows, int64_t end) {
    if (!half)
        return rows;
    if (!half->row_indices)
        return tn_needed_indices(half, product->i, product->j_end) ? rows : 0;
    const int64_t indices = tn_needed_indices(half, product->i, product->j + end);
    return (int)tn_min(rows, tn_ceil_div(indices, half->row_indices));
}

static int64_t stride_of(const tn_product *product, int group, int operand) {
    const tn_table *table = &product->block[group]->source[operand];
    return table->count > 1 ? table->offset[1] : 0;
}

static int32_t count_of(const tn_product *product, int group) {
    return (int32_t)product->block[group]->source[group == TN_N ? TN_B : TN_A].count;
}

static void multiply_small(const tn_tiled *tiled, const tn_product *p) {
    const tn_small_shape shape = {
        count_of(p, TN_M),        count_of(p, TN_N),
        count_of(p, TN_G),        {tiled->conjugate[TN_A], tiled->conjugate[TN_B]},
        stride_of(p, TN_N, TN_D), stride_of(p, TN_G, TN_D)};
    const tn_small_strides strides = {count_of(p, TN_K),
                                      {stride_of(p, TN_K, TN_A), stride_of(p, TN_K, TN_B)},
                                      {stride_of(p, TN_G, TN_A), stride_of(p, TN_G, TN_B)},
                                      stride_of(p, TN_N, TN_B)};
    const tn_small_product one = {{p->input[TN_A], p->input[TN_B]}, &strides};
    tiled->kernels->small(&(tn_small){&shape, p->c, p->d, p->scaling, NULL, p->ahead, 1, &one});
}

void tn_multiply(const tn_tiled *tiled, const tn_product *product) {
    if (tiled->is_small) {
        multiply_small(tiled, product);
        return;
    }
    const tn_cache_block *g = product->block[TN_G], *m = product->block[TN_M],
                         *n = product->block[TN_N], *k = product->block[TN_K];
    const tn_table *vectors = &(tiled->kind == TN_TILE_BATCH ? g : m)->source[TN_D];
    const bool whole = tn_stores_whole(vectors->worst, product->scaling->in_place);
    tn_sweep sweep = {
        .a = product->input[TN_A],
        .b = product->input[TN_B],
        .c = product->c,
        .d = product->d,
        .a_batch = offsets(tiled, g, TN_A),
        .a_row = offsets(tiled, m, TN_A),
        .a_sum = offsets(tiled, k, TN_A),
        .b_batch = offsets(tiled, g, TN_B),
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
        .run_entries = k->run_entries,
        .terms = k->terms,
        .a_stride = k->stride[TN_A],
        .b_stride = k->stride[TN_B],
        .tail = k->tail,
        .plain_scaling = whole ? product->scaling->kind : TN_COMPLEX,
        .prefetch_d = tiled->prefetch_d,
        .conjugate_a = tiled->conjugate[TN_A],
        .conjugate_b = tiled->conjugate[TN_B],
        .scaling = product->scaling,
        .ahead = product->ahead,
        .terms_per_turn = product->ahead ? TERMS_PER_TURN : INT64_MAX,
    };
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
        for (int row = 0; row < rows; row = (int)sweep.row_end) {
            const int height = (int)tn_min(tiled->rows, rows - row);
            sweep.row_begin = row;
            sweep.row_end = rows - row > height ? rows - (rows - row) % height : rows;
            tile_of(tiled, product->kernels, height, width)(&sweep);
        }
    }
}

/* Tenon applies the scalars itself: OpenBLAS would turn Inf into NaN with a complex beta. */
void tn_multiply_blas(const tn_tiled *tiled, const tn_product *product, char *buffer) {
    const tn_cache_block *m = product->block[TN_M], *n = product->block[TN_N];
    tn_gemm gemm = *tiled->gemm;
    gemm.m = m->source[TN_A].count;
    gemm.n = n->source[TN_B].count;
    gemm.k = product->block[TN_K]->source[TN_A].count;
    gemm.a = product->input[TN_A];
    gemm.b = product->input[TN_B];
    gemm.c = buffer;
    tn_openblas_gemm(&gemm);
    tiled->kernels->run_program(&(tn_program_call){
        tn_copy_program(), NULL, (const char *[]){buffer, product->c}, product->d, product->scaling,
        .series = series_of(&tiled->packing[TN_D], product), .rows = 1});
}
