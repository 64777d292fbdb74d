/* The microkernel for small products, in one ISA and compute type. The build sets what it does for
 * table.c. */
#include "kernels/small.h"

#include "kernels/simd/stored.h"

#include <math.h>

#include "kernels/micro/scale.inc"
#include "kernels/micro/shapes.inc"
#include "kernels/micro/sums.inc"

enum { LINES_PER_TILE = 4 };

/* Tiles of one shape that have the same rows. Where the rows do not fill their vectors, the last
 * vector overlaps the one before it. If they fill none, it has only `tail` lanes. */
typedef struct strip {
    scales scales;
    part_signs signs;
    tn_small *job;
    int64_t plane, column, column_end;
    int64_t row, last; /* in bytes: of the first vector, and from there to the last */
    int tail;
} strip;

INLINE void fetch_ahead(tn_small_ahead ahead[TN_OPERANDS]) {
    UNROLL for (int operand = 0; operand < TN_OPERANDS; operand++) {
        const char *next = ahead[operand].next, *last = ahead[operand].last;
        UNROLL for (int line = 0; line < LINES_PER_TILE; line++) {
            __builtin_prefetch(next);
            next += tn_min(TN_CACHE_LINE, last - next);
        }
        ahead[operand].next = next;
    }
}

/* A column's old values are all read before any is written, since its vectors may overlap. */
INLINE void write_tile(tn_scaling_kind how, tile_shape t, const strip *p, char *d,
                       const int64_t row[ROWS], int tail, accumulators sum) {
    const int64_t column_stride = p->job->shape->column_stride;
    UNROLL for (int j = 0; j < t.columns; j++) {
        vec y[ROWS];
        UNROLL for (int i = 0; i < t.rows; i++) {
            const vec x = combine(t, &p->signs, straight_sum(t, sum[i][j]), sum[i][j][SUMS - 1]);
            y[i] = scale(how, &p->scales, x,
                         reads_c(how, &p->scales) ? stored_load(d + row[i], tail) : x);
        }
        UNROLL for (int i = 0; i < t.rows; i++) stored_store(d + row[i], y[i], tail);
        d += j + 1 < t.columns ? column_stride : 0;
    }
}

INLINE void run_tiles(tile_shape t, const strip *p) {
    tn_small *job = p->job;
    const int tail = t.rows == 1 ? p->tail : 0;
    int64_t row[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) row[i] =
        i && i == t.rows - 1 ? p->last : i * (int64_t)VECTOR_BYTES;
    for (int64_t column = p->column; column < p->column_end; column += t.columns) {
        fetch_ahead(job->ahead);
        accumulators sum;
        EACH_ACCUMULATOR(t) {
            sum[i][j][0] = vec_splat(0);
            sum[i][j][SUMS - 1] = vec_splat(0);
        }
        const tn_small_product *product = job->products;
        do {
            const tn_small_strides *s = product->strides;
            const char *a = product->input[TN_A] + p->plane * s->plane[TN_A] + p->row;
            const char *b = product->input[TN_B] + p->plane * s->plane[TN_B] + column * s->column;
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
        const tn_small_shape *shape = job->shape;
        char *d = job->d + p->plane * shape->plane_stride + column * shape->column_stride + p->row;
        if (p->scales.kind == TN_COPY)
            write_tile(TN_COPY, t, p, d, row, tail, sum);
        else
            write_tile(TN_COMPLEX, t, p, d, row, tail, sum);
    }
}

#define DEFINE_SMALL(which, height, width)                                                         \
    static void tiles_##height##x##width(const strip *p) {                                         \
        run_tiles((tile_shape){.kind = TN_TILE_##which, .rows = (height), .columns = (width)}, p); \
    }
#define LIST_SMALL(which, height, width) [(height)-1][(width)-1] = tiles_##height##x##width,

SMALL_SHAPES(DEFINE_SMALL)
static void (*const tiles[TN_SMALL_ROWS][COLUMNS])(const strip *p) = {SMALL_SHAPES(LIST_SMALL)};

INLINE int widest(int height) {
    int width = 0;
    UNROLL for (int j = 0; j < COLUMNS; j++) width += tiles[height - 1][j] != NULL;
    return width;
}

/* A narrow last tile shares the columns evenly with the one before it. */
INLINE void run_strip(strip *p, int height, int columns) {
    const int width = widest(height), rest = columns % width;
    const int full = columns - rest - (rest && 2 * rest < width && columns > width ? width : 0);
    for (p->column = 0; p->column < columns; p->column = p->column_end) {
        const int left = columns - (int)p->column;
        const int own = p->column < full ? width : left > width ? (left + 1) / 2 : left;
        p->column_end = p->column < full ? full : p->column + own;
        tiles[height - 1][own - 1](p);
    }
}

void SMALL_NAME(tn_small *small);

/* No strip has a single vector unless that is all, so an overlap stays within a tile. */
void SMALL_NAME(tn_small *small) {
    const tn_small_shape *shape = small->shape;
    const int64_t bytes = (int64_t)shape->rows * ELEMENT_BYTES;
    strip p = {.scales = scales_of(small->scaling),
               .signs = signs_of(shape->conjugate[TN_A], shape->conjugate[TN_B]),
               .job = small,
               .tail = shape->rows < LANES ? shape->rows : 0};
    for (p.plane = 0; p.plane < shape->planes; p.plane++) {
        p.row = 0;
        for (int left = (shape->rows + LANES - 1) / LANES, height; left; left -= height) {
            height = left == TN_SMALL_ROWS + 1 ? 2 : (int)tn_min(left, TN_SMALL_ROWS);
            p.last = tn_min(height * (int64_t)VECTOR_BYTES, bytes - p.row) - VECTOR_BYTES;
            if (height == 3)
                run_strip(&p, 3, shape->columns);
            else if (height == 2)
                run_strip(&p, 2, shape->columns);
            else
                run_strip(&p, 1, shape->columns);
            p.row += height * (int64_t)VECTOR_BYTES;
        }
    }
}
