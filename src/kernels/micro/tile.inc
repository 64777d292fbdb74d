/* The register tile of every contraction engine: rows x columns vector accumulators, summed over
 * one box. Kind and shape are constants in each instance of `sweep_tiles`.
 *
 * A complex tile is a real one with twice the columns: A's vectors times the real parts of B, and
 * times the imaginary parts. The two are combined, and conjugation applied, once per tile.
 *
 * An ISA that SPLITS_PRODUCTS multiplies 64-bit integers by their words, in two accumulators as
 * well. One sums low times low, in full. The other sums low times high and high times low, each in
 * a word, since only their low words count. */

#ifndef SPLITS_PRODUCTS
#define SPLITS_PRODUCTS 0
#endif

enum {
    ROWS = TN_MAX_TILE_ROWS,
    COLUMNS = TN_MAX_TILE_COLUMNS,
    SUMS = PARTS + SPLITS_PRODUCTS, /* accumulators for one result */
    CHAINS = 4 /* independent accumulators that hide the latency of a multiply-add */
};

/* If it clears only the chains in use, Clang keeps the sums in memory, at half the speed. */
#if defined(__clang__) && !defined(TN_ROLLED_KERNELS)
enum { CLEARS_ALL_CHAINS = true };
#else
enum { CLEARS_ALL_CHAINS = false };
#endif

typedef vec accumulators[ROWS][COLUMNS][SUMS];

typedef struct tile_shape {
    tn_tile_kind kind;
    int rows, columns;
    bool a_alone; /* the terms are added, with no B */
    bool single;  /* every lane holds the same element, which may so lie anywhere */
} tile_shape;

/* The accumulators for one result. */
INLINE int parts_of(tile_shape t) {
    return t.a_alone ? 1 : SUMS;
}

/* Copies of the accumulators that take a stretch's terms in turn. */
INLINE int chains_of(tile_shape t) {
    const int own = t.rows * t.columns * parts_of(t);
    return tn_lanes_are_terms(t.kind) && own < CHAINS ? CHAINS / own : 1;
}

/* Whether the tile pauses within its sum to prefetch. */
INLINE bool takes_turns_in_sum(tile_shape t) {
    return t.kind == TN_TILE_OUTER && t.columns > 1;
}

/* Part `part` of each of B's elements, in both parts of its lane. */
INLINE vec load_factor(tile_shape t, const char *from, int part, int tail) {
    if (t.kind == TN_TILE_OUTER || t.single)
        return vec_splat(((const loose_real *)from)[part]);
    const vec x = tn_is_paired(t.kind) ? stored_load(from, tail) : vec_load_some(from, tail);
    return PARTS == 1 ? x : part ? vec_imaginary_parts(x) : vec_real_parts(x);
}

INLINE vec add_product(int part, vec x, vec y, vec sum) {
    (void)part;
#if SPLITS_PRODUCTS
    typedef vec_unsigned_words words;
    return vec_settle(part ? (vec)((words)x * (words)vec_swap_words(y) + (words)sum)
                           : vec_multiply_low(x, y) + sum);
#elif defined(DOTS)
    return vec_dot(x, y, sum);
#else
    return vec_fma(x, y, sum);
#endif
}

/* What one chain has summed, as far as that is one vector. */
INLINE vec straight_sum(tile_shape t, const vec sums[SUMS]) {
    (void)t;
#if SPLITS_PRODUCTS
    if (!t.a_alone)
        return sums[0] + ((sums[1] + (sums[1] >> 32)) << 32);
#endif
    return sums[0];
}

INLINE void add_term(tile_shape t, accumulators sum, const int64_t a[ROWS], const char *a_at,
                     const int64_t b[COLUMNS], const char *b_at, int tail) {
    vec x[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) x[i] =
        t.single ? vec_repeat(a[i] + a_at) : stored_load(a[i] + a_at, tail);
    if (t.a_alone) {
        UNROLL for (int i = 0; i < t.rows; i++) sum[i][0][0] += x[i];
        return;
    }
    UNROLL for (int j = 0; j < t.columns; j++) {
        UNROLL for (int part = 0; part < SUMS; part++) {
            UNROLL for (int i = 0; i < t.rows; i++) {
                const char *factor = b[tn_is_paired(t.kind) ? i : j] + b_at;
                const vec y = load_factor(t, factor, part % PARTS, tail);
                sum[i][j][part] = add_product(part, x[i], y, sum[i][j][part]);
            }
        }
    }
}

#define EACH_ACCUMULATOR(t)                                                                        \
    UNROLL for (int j = 0; j < (t).columns; j++) UNROLL for (int i = 0; i < (t).rows; i++)

/* Where a tile lies in its sweep. The pointers are those of its batch entry. */
typedef struct tile_place {
    const char *a, *b, *c;
    char *d;
    int64_t batch, row, column;
} tile_place;

/* For combining the two halves of a complex tile. */
typedef struct part_signs {
    vec straight, crossed;
} part_signs;

INLINE void sum_tile(tile_shape t, const tn_sweep *w, const part_signs *signs, const tile_place *at,
                     vec result[ROWS][COLUMNS]) {
    const int64_t *b_offset = tn_is_paired(t.kind) ? w->b_row + at->row : w->b_column + at->column;
    const int b_count = tn_is_paired(t.kind) ? t.rows : t.columns, chains = chains_of(t);
    int64_t a[ROWS], b[COLUMNS];
    UNROLL for (int i = 0; i < t.rows; i++) a[i] = w->a_row[at->row + i];
    UNROLL for (int j = 0; j < b_count; j++) b[j] = b_offset[j];
    accumulators sum[CHAINS];
    UNROLL for (int chain = 0; chain < (CLEARS_ALL_CHAINS ? CHAINS : chains); chain++) {
        EACH_ACCUMULATOR(t) {
            sum[chain][i][j][0] = vec_splat(0);
            sum[chain][i][j][SUMS - 1] = vec_splat(0);
        }
    }
    const int64_t a_stride = w->a_stride, b_stride = w->b_stride;
    const char *a_at = at->a, *b_at = at->b;
    for (int64_t entry = 0;;) {
        int64_t left = w->terms;
        for (; chains > 1 && left >= chains; left -= chains) {
            UNROLL for (int chain = 0; chain < chains; chain++) {
                add_term(t, sum[chain], a, a_at, b, b_at, 0);
                a_at += a_stride;
                b_at += b_stride;
            }
        }
        while (!tn_lanes_are_terms(t.kind) || left > 0) {
            int64_t count = takes_turns_in_sum(t) ? tn_min(left, w->terms_per_turn) : left;
            left -= count;
            do {
                add_term(t, sum[0], a, a_at, b, b_at, 0);
                a_at += a_stride;
                b_at += b_stride;
                /* Keeps two pointers; a compiler would advance one for each row and column. */
                __asm__("" : "+r"(a_at), "+r"(b_at));
            } while (--count);
            if (left == 0)
                break;
            tn_fetch_ahead(w->ahead);
        }
        if (tn_lanes_are_terms(t.kind) && LANES > 1 && w->tail)
            add_term(t, sum[chains - 1], a, a_at, b, b_at, w->tail);
        entry += w->stretch_entries;
        if (entry == w->sum_entries)
            break;
        a_at = at->a + w->a_sum[entry];
        b_at = at->b + w->b_sum[entry];
    }

    EACH_ACCUMULATOR(t) {
        vec straight = straight_sum(t, sum[0][i][j]), crossed = sum[0][i][j][SUMS - 1];
        UNROLL for (int chain = 1; chain < chains; chain++) {
            straight += straight_sum(t, sum[chain][i][j]);
            crossed += sum[chain][i][j][SUMS - 1];
        }
        result[i][j] = PARTS == 1  ? straight
                       : t.a_alone ? straight * signs->straight
                                   : vec_fma(vec_swap_parts(crossed), signs->crossed,
                                             straight * signs->straight);
    }
}

#include "kernels/micro/write.inc"

INLINE void run_tile(tile_shape t, const tn_sweep *w, const scales *s, const part_signs *signs,
                     const tile_place *at) {
    tn_fetch_ahead(w->ahead);
    if (t.kind == TN_TILE_OUTER && !t.single && w->prefetch_d) {
        EACH_ACCUMULATOR(t) {
            /* Unaligned vectors of a cache line each touch one line more than their count. */
            const char *d = at->d + w->d_column[at->column + j] + w->d_row[at->row + i];
            if (i < t.rows - 1 || VECTOR_BYTES == TN_CACHE_LINE)
                __builtin_prefetch(d, 1);
            if (i == t.rows - 1)
                __builtin_prefetch(d + VECTOR_BYTES - 1, 1);
        }
    }
    vec result[ROWS][COLUMNS];
    sum_tile(t, w, signs, at, result);
    if (tn_lanes_are_terms(t.kind))
        write_sums(t, w, s, at, result);
    else if (t.single)
        write_singles(t, w, s, at, result);
    else
        write_vectors(t, w, s, at, result);
}

/* Moves to the next tile of the batch entry; false, and back at the first, after the last. */
INLINE bool next_tile(tile_shape t, const tn_sweep *w, tile_place *at) {
    if (w->rows_outer) {
        if ((at->column += t.columns) < w->column_end)
            return true;
        at->column = w->column_begin;
    }
    if ((at->row += t.rows) < w->row_end)
        return true;
    at->row = w->row_begin;
    if (w->rows_outer)
        return false;
    if ((at->column += t.columns) < w->column_end)
        return true;
    at->column = w->column_begin;
    return false;
}

INLINE void sweep_tiles(tile_shape t, const tn_sweep *w) {
    const scales s = scales_of(w->scaling);
    const real a = w->conjugate_a ? -1 : 1, b = w->conjugate_b ? -1 : 1;
    const part_signs signs = {vec_alternate(1, a), vec_alternate(-a * b, b)};
    tile_place at = {.row = w->row_begin, .column = w->column_begin};
    do {
        at.a = w->a + w->a_batch[at.batch];
        at.b = w->b + w->b_batch[at.batch];
        at.c = w->c + w->d_batch[at.batch];
        at.d = w->d + w->d_batch[at.batch];
        do
            run_tile(t, w, &s, &signs, &at);
        while (next_tile(t, w, &at));
    } while (++at.batch < w->batches);
}
