/* The microkernel for small products, in one ISA and compute type. The build sets what it does for
 * table.c. */
#include "kernels/small.h"

#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/sums.inc"

enum { BYTES_PER_TILE = 12 * VECTOR_BYTES }; /* that are prefetched, of each operand */

/* A rectangle of tiles of one shape. */
typedef struct field {
    void (*run)(tn_small *job, const struct field *p);
    int32_t row, row_end; /* in bytes */
    int32_t column, column_end;
} field;

/* At the end of its memory it repeats the last lines, which takes no branch. */
INLINE void fetch_ahead(tn_small_ahead ahead[TN_OPERANDS]) {
    UNROLL for (tn_small_ahead *x = ahead; x < ahead + TN_OPERANDS; x++) {
        const intptr_t next = tn_min(x->next, x->end - BYTES_PER_TILE);
        UNROLL for (int at = 0; at < BYTES_PER_TILE; at += TN_CACHE_LINE)
            __builtin_prefetch((const void *)(next + at)); // NOLINT(performance-no-int-to-ptr)
        x->next = next + BYTES_PER_TILE;
    }
}

/* A column's old values are all read before any is written, since its vectors may overlap. */
INLINE void write_tile(tn_scaling_kind how, tile_shape t, const tn_small *job, char *d,
                       const int64_t row[ROWS], int tail, accumulators sum) {
    const int64_t column_stride = job->shape->column_stride;
    const part_signs signs = signs_of(job->shape->conjugate[TN_A], job->shape->conjugate[TN_B]);
    const scales factors = scales_of(job->scaling);
    UNROLL for (int j = 0; j < t.columns; j++) {
        vec y[ROWS];
        UNROLL for (int i = 0; i < t.rows; i++) {
            const vec x = combine(t, &signs, straight_sum(t, sum[i][j]), sum[i][j][SUMS - 1]);
            y[i] =
                scale(how, &factors, x, reads_c(how, &factors) ? stored_load(d + row[i], tail) : x);
        }
        UNROLL for (int i = 0; i < t.rows; i++) stored_store(d + row[i], y[i], tail);
        d += j + 1 < t.columns ? column_stride : 0;
    }
}

/* Where the rows do not fill their vectors, the last vector overlaps the one before it. If they
 * fill none, it has only `tail` lanes. */
INLINE void run_tile(tile_shape t, tn_small *job, int64_t first_row, int64_t column) {
    const tn_small_shape *shape = job->shape;
    const int tail = t.rows == 1 && shape->rows < LANES ? shape->rows : 0;
    int64_t row[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) row[i] = i * (int64_t)VECTOR_BYTES;
    if (t.rows > 1)
        row[t.rows - 1] =
            tn_min(row[t.rows - 1], (int64_t)(shape->rows - LANES) * ELEMENT_BYTES - first_row);
    fetch_ahead(job->ahead);
    accumulators sum;
    EACH_ACCUMULATOR(t) {
        sum[i][j][0] = vec_splat(0);
        sum[i][j][SUMS - 1] = vec_splat(0);
    }
    const tn_small_product *product = job->products;
    do {
        const tn_small_strides *s = product->strides;
        const char *a = product->input[TN_A] + first_row;
        const char *b = product->input[TN_B] + column * s->column;
        const int64_t a_stride = s->term[TN_A], b_stride = s->term[TN_B];
        int64_t columns[COLUMNS], left = s->terms;
        UNROLL for (int j = 0; j < t.columns; j++) columns[j] = j * s->column;
        do {
            add_term(t, sum, row, a, columns, b, tail);
            a += a_stride;
            b += b_stride;
            __asm__("" : "+r"(a), "+r"(b)); /* as in tile.inc */
        } while (--left);
    } while (++product < job->products + job->count);
    char *d = job->d + column * shape->column_stride + first_row;
    if (job->scaling->kind == TN_COPY)
        write_tile(TN_COPY, t, job, d, row, tail, sum);
    else
        write_tile(TN_COMPLEX, t, job, d, row, tail, sum);
}

/* One loop, since the end of each is a branch that cannot be foreseen. */
INLINE void run_field(tile_shape t, tn_small *job, const field *p) {
    int64_t row = p->row, column = p->column;
    do {
        run_tile(t, job, row, column);
        row += t.rows * (int64_t)VECTOR_BYTES;
        const int64_t wraps = -(int64_t)(row == p->row_end);
        column += wraps & t.columns;
        row += wraps & (p->row - row);
    } while (column < p->column_end);
}

#define DEFINE_SMALL(which, height, width)                                                         \
    static void tiles_##height##x##width(tn_small *job, const field *p) {                          \
        run_field((tile_shape){.kind = TN_TILE_##which, .rows = (height), .columns = (width)},     \
                  job, p);                                                                         \
    }
#define LIST_SMALL(which, height, width) [(height)-1][(width)-1] = tiles_##height##x##width,

SMALL_SHAPES(DEFINE_SMALL)
static void (*const tiles[TN_SMALL_ROWS][COLUMNS])(tn_small *job,
                                                   const field *p) = {SMALL_SHAPES(LIST_SMALL)};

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

void SMALL_NAME(tn_small *small);

/* No tile has a single vector unless that is all, so an overlap stays within a tile. */
void SMALL_NAME(tn_small *small) {
    const tn_small_shape *shape = small->shape;
    const int vectors = (shape->rows + LANES - 1) / LANES, is_single = vectors == 1;
    /* Tiles are three vectors high, but for up to two of two. */
    const int tall = (vectors - 2 * (2 * vectors % 3)) / 3 * !is_single;
    const int middle = tall * 3 * VECTOR_BYTES;
    field fields[5], *end = fields;
    end = add_fields(end, 3, widest(3), 0, middle, shape->columns);
    end = add_fields(end, 2 - is_single, widest(2), middle, vectors * VECTOR_BYTES, shape->columns);
    for (int planes = shape->planes;;) {
        for (const field *p = fields; p < end; p++)
            p->run(small, p);
        if (!--planes)
            return;
        small->d += shape->plane_stride;
        for (tn_small_product *x = small->products; x < small->products + small->count; x++)
            for (int input = 0; input < TN_INPUTS; input++)
                x->input[input] += x->strides->plane[input];
    }
}
