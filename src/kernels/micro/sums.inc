/* The accumulators of a register tile, and how one term is added to them.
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
};

typedef vec accumulators[ROWS][COLUMNS][SUMS];

typedef struct tile_shape {
    tn_tile_kind kind;
    int rows, columns;
    bool a_alone; /* the terms are added, with no B */
} tile_shape;

/* The accumulators for one result. */
INLINE int parts_of(tile_shape t) {
    return t.a_alone ? 1 : SUMS;
}

INLINE vec load_row(tile_shape t, const char *from, int tail) {
    /* With more uses than two, GCC keeps it in a register unasked. */
    const bool holds = t.columns * parts_of(t) == 2 && !tail && (int)STORED_BYTES == ELEMENT_BYTES;
    if (IN_SEMIRING && tail)
        return vec_splice(stored_load(from, tail), vec_splat(ZERO), tail);
    return holds ? vec_load_once(from) : stored_load(from, tail);
}

/* Part `part` of each of B's elements, in both parts of its lane. If the tile repeats one element,
 * `from` is that part's own address. */
INLINE vec load_factor(tile_shape t, const char *from, int part, int tail) {
    if (t.kind == TN_TILE_OUTER)
        return vec_splat(*(const loose_real *)from);
    const vec x = tn_is_paired(t.kind) ? stored_load(from, tail) : vec_load_some(from, tail);
    const vec y = PARTS == 2 && tn_is_paired(t.kind) ? vec_hold(x) : x; /* one load for both */
    return PARTS == 1 ? y : part ? vec_imaginary_parts(y) : vec_real_parts(y);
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
    return IN_SEMIRING ? add(x + y, sum) : vec_fma(x, y, sum);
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
    UNROLL for (int i = 0; i < t.rows; i++) x[i] = load_row(t, a[i] + a_at, tail);
    if (t.a_alone) {
        UNROLL for (int i = 0; i < t.rows; i++) sum[i][0][0] = add(x[i], sum[i][0][0]);
        return;
    }
    const char *part_at[2] = {b_at, b_at};
    if (PARTS == 2 && t.kind == TN_TILE_OUTER) {
        part_at[1] += REAL_BYTES;
        SETTLE(part_at[1]);
    }
    UNROLL for (int j = 0; j < t.columns; j++) {
        UNROLL for (int part = 0; part < SUMS; part++) {
            UNROLL for (int i = 0; i < t.rows; i++) {
                const char *factor = b[tn_is_paired(t.kind) ? i : j] + part_at[part];
                const vec y = load_factor(t, factor, part % PARTS, tail);
                sum[i][j][part] = add_product(part, x[i], y, sum[i][j][part]);
            }
        }
    }
}

/* Where the next term lies in A and in B, and how far on the one after it does. */
typedef struct term_place {
    const char *a, *b;
    int64_t a_stride, b_stride;
} term_place;

INLINE void add_next_term(tile_shape t, accumulators sum, const int64_t a[ROWS],
                          const int64_t b[COLUMNS], term_place *next, int tail) {
    add_term(t, sum, a, next->a, b, next->b, tail);
    next->a += next->a_stride;
    next->b += next->b_stride;
}

/* `count` is at least 1. */
INLINE void add_terms(tile_shape t, accumulators sum, const int64_t a[ROWS],
                      const int64_t b[COLUMNS], term_place *next, int64_t count, int tail) {
    do {
        add_next_term(t, sum, a, b, next, tail);
        /* Keeps two pointers; a compiler would advance one for each row and column. */
        __asm__("" : "+r"(next->a), "+r"(next->b));
    } while (--count);
}

#define EACH_ACCUMULATOR(t)                                                                        \
    UNROLL for (int j = 0; j < (t).columns; j++) UNROLL for (int i = 0; i < (t).rows; i++)

INLINE void clear(tile_shape t, accumulators sum) {
    EACH_ACCUMULATOR(t) {
        sum[i][j][0] = vec_splat(ZERO);
        sum[i][j][SUMS - 1] = vec_splat(ZERO);
    }
}

/* For combining the two halves of a complex tile. */
typedef struct part_signs {
    vec straight, crossed;
} part_signs;

INLINE part_signs signs_of(bool conjugate_a, bool conjugate_b) {
    const real a = conjugate_a ? -1 : 1, b = conjugate_b ? -1 : 1;
    return (part_signs){vec_alternate(1, a), vec_alternate(-a * b, b)};
}

INLINE vec combine(tile_shape t, const part_signs *signs, vec straight, vec crossed) {
    return PARTS == 1 ? straight
           : t.a_alone
               ? straight * signs->straight
               : vec_fma(vec_swap_parts(crossed), signs->crossed, straight * signs->straight);
}
