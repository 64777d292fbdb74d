/* The microkernel for small products, in one ISA and compute type. The build sets the same macros
 * as for table.c. */
#include "kernels/small.h"

#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/sums.inc"

enum { BYTES_PER_TILE = 12 * VECTOR_BYTES }; /* that are prefetched, of each operand */

typedef struct field field;
typedef void field_fn(const tn_small *job, const field *p);

/* A rectangle of tiles of one shape, in every plane. */
struct field {
    field_fn *run;
    int32_t row, row_end; /* in vectors */
    int32_t column, column_end;
};

/* At the end of its memory it repeats the last lines, which takes no branch. */
INLINE void fetch_ahead(tn_small_ahead ahead[TN_OPERANDS]) {
    UNROLL for (tn_small_ahead *x = ahead; x < ahead + TN_OPERANDS; x++) {
        const intptr_t next = tn_min(x->next, x->end - BYTES_PER_TILE);
        UNROLL for (int at = 0; at < BYTES_PER_TILE; at += TN_CACHE_LINE)
            __builtin_prefetch((const void *)(next + at)); // NOLINT(performance-no-int-to-ptr)
        x->next = next + BYTES_PER_TILE;
    }
}

/* Where a tile lies. */
typedef struct place {
    int64_t plane, row, column;
} place;

/* A column's old values are all read before any is written, since its vectors may overlap. */
INLINE void write_tile(tn_scaling_kind how, tile_shape t, const tn_small *job, int64_t at,
                       const int64_t row[ROWS], int tail, accumulators sum) {
    const int64_t column_stride = job->shape->column_stride;
    const part_signs signs = signs_of(job->shape->conjugate[TN_A], job->shape->conjugate[TN_B]);
    const scales factors = scales_of(job->scaling);
    const char *c = job->c + at;
    char *d = job->d + at;
    UNROLL for (int j = 0; j < t.columns; j++, c += column_stride, d += column_stride) {
        vec y[ROWS];
        UNROLL for (int i = 0; i < t.rows; i++) {
            const vec x = combine(t, &signs, straight_sum(t, sum[i][j]), sum[i][j][SUMS - 1]);
            y[i] =
                scale(how, &factors, x, reads_c(how, &factors) ? stored_load(c + row[i], tail) : x);
        }
        UNROLL for (int i = 0; i < t.rows; i++) stored_store(d + row[i], y[i], tail);
    }
}

/* A tile with few sums has copies of them, which take the terms of a long sum in turn. */
INLINE void add_product_to(tile_shape t, accumulators sum, const int64_t row[ROWS],
                           const int64_t column[COLUMNS], term_place next, int64_t terms,
                           int tail) {
    const int chains = SPLITS_PRODUCTS ? 1 : TN_SMALL_CHAINS / (t.rows * t.columns * SUMS);
    if (chains > 1 && terms > 4 * TN_SMALL_CHAINS) {
        accumulators own[TN_SMALL_CHAINS];
        UNROLL for (int chain = 0; chain < TN_SMALL_CHAINS; chain++) clear(t, own[chain]);
        for (; terms > chains; terms -= chains) {
            UNROLL for (int chain = 0; chain < chains; chain++)
                add_next_term(t, own[chain], row, column, &next, tail);
        }
        UNROLL for (int chain = 0; chain < chains * SUMS; chain++) {
            EACH_ACCUMULATOR(t) sum[i][j][chain % SUMS] += own[chain / SUMS][i][j][chain % SUMS];
        }
    }
    add_terms(t, sum, row, column, &next, terms, tail);
}

/* Where the rows do not fill their vectors, the last vector overlaps the one before it. If they
 * fill none, it has only `tail` lanes. */
INLINE void run_tile(tile_shape t, const tn_small *job, place at) {
    const tn_small_shape *shape = job->shape;
    const int tail = t.rows == 1 && shape->rows < LANES ? shape->rows : 0;
    int64_t row[ROWS] = {0};
    UNROLL for (int i = 0; i < t.rows; i++) row[i] = i * (int64_t)VECTOR_BYTES;
    if (t.rows > 1)
        row[t.rows - 1] = tn_min(row[t.rows - 1], (int64_t)(shape->rows - LANES) * ELEMENT_BYTES -
                                                      at.row * VECTOR_BYTES);
    if (job->streams)
        fetch_ahead(job->streams);
    else
        tn_fetch_ahead(job->ahead);
    accumulators sum;
    clear(t, sum);
    const tn_small_product *product = job->products;
    do {
        const tn_small_strides *s = product->strides;
        int64_t column[COLUMNS] = {0};
        UNROLL for (int j = 0; j < t.columns; j++) column[j] = j * s->column;
        const term_place next = {
            product->input[TN_A] + at.plane * s->plane[TN_A] + at.row * VECTOR_BYTES,
            product->input[TN_B] + at.plane * s->plane[TN_B] + at.column * s->column, s->term[TN_A],
            s->term[TN_B]};
        add_product_to(t, sum, row, column, next, s->terms, tail);
    } while (++product < job->products + job->count);
    const int64_t d =
        at.plane * shape->plane_stride + at.column * shape->column_stride + at.row * VECTOR_BYTES;
    if (job->scaling->kind == TN_COPY)
        write_tile(TN_COPY, t, job, d, row, tail, sum);
    else
        write_tile(TN_COMPLEX, t, job, d, row, tail, sum);
}

/* One loop for a plane, since the end of each is a branch that cannot be foreseen. */
INLINE void run_field(tile_shape t, const tn_small *restrict job, const field *restrict p) {
    for (int64_t plane = 0; plane < job->shape->planes; plane++) {
        place at = {plane, p->row, p->column};
        do {
            run_tile(t, job, at);
            at.row += t.rows;
            const int64_t wraps = -(int64_t)(at.row == p->row_end);
            at.column += wraps & t.columns;
            at.row += wraps & (p->row - at.row);
        } while (at.column < p->column_end);
    }
}

#define DEFINE_SMALL(kind, height, width)                                                          \
    static void tiles_##height##x##width(const tn_small *job, const field *p) {                    \
        run_field((tile_shape){TN_TILE_##kind, (height), (width), false}, job, p);                 \
    }
#define LIST_SMALL(kind, height, width) [(height)-1][(width)-1] = tiles_##height##x##width,

SMALL_SHAPES(DEFINE_SMALL)
static field_fn *const tiles[TN_SMALL_ROWS][COLUMNS] = {SMALL_SHAPES(LIST_SMALL)};

INLINE int widest(int height) {
    int width = 0;
    UNROLL for (int j = 0; j < COLUMNS; j++) width += tiles[height - 1][j] != NULL;
    return width;
}

/* Deals the columns evenly to tiles of two widths, and adds those fields that are not empty. It
 * has no branch, since shapes come in no order. */
INLINE field *add_fields(field *p, int height, int width, int row, int row_end, int columns) {
    const int count = (columns + width - 1) / width, narrow = columns / count;
    const int middle = (columns - narrow * count) * (narrow + 1);
    *p = (field){tiles[height - 1][narrow % COLUMNS], row, row_end, 0, middle};
    p += (row < row_end) & (middle > 0);
    *p = (field){tiles[height - 1][narrow - 1], row, row_end, middle, columns};
    return p + (row < row_end);
}

void SMALL_NAME(const tn_small *small);

/* No tile has just one vector unless that is all, so an overlap stays within a tile. */
void SMALL_NAME(const tn_small *small) {
    const tn_small_shape *shape = small->shape;
    const int vectors = (shape->rows + LANES - 1) / LANES, is_one = vectors == 1;
    /* Tiles are three vectors high, but for up to two of two. */
    const int middle = (vectors - 2 * (2 * vectors % 3)) * !is_one;
    field fields[5], *end = fields;
    end = add_fields(end, 3, widest(3), 0, middle, shape->columns);
    end = add_fields(end, 2 - is_one, widest(2), middle, vectors, shape->columns);
    for (const field *p = fields; p < end; p++)
        p->run(small, p);
}
