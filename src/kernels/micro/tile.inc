/* The register tile of every contraction engine: rows x columns vector accumulators, summed over
 * one box. Kind and shape are constants in each instance of `sweep_tiles`.
 *
 * A complex tile is a real one with twice the columns: A's vectors times the real parts of B, and
 * times the imaginary parts. The two are combined, and conjugation applied, once per tile. */

enum {
    ROWS = TN_MAX_TILE_ROWS,
    COLUMNS = TN_MAX_TILE_COLUMNS,
    CHAINS = 4,         /* independent accumulators that hide the latency of a multiply-add */
    PREFETCH_STEPS = 32 /* a sum this long leaves time to fetch the tile's lines of D */
};

typedef vec accumulators[ROWS][COLUMNS][PARTS];

typedef struct tile_shape {
    tn_tile_kind kind;
    int rows, columns;
} tile_shape;

INLINE bool lanes_are_terms(tile_shape t) {
    return t.kind == TN_TILE_SUM || t.kind == TN_TILE_PAIRED_SUM;
}

INLINE bool is_paired(tile_shape t) {
    return t.kind == TN_TILE_PAIRED || t.kind == TN_TILE_PAIRED_SUM;
}

/* Copies of the accumulators that take a run's terms in turn. */
INLINE int chains_of(tile_shape t) {
    const int own = t.rows * t.columns * PARTS;
    return lanes_are_terms(t) && own < CHAINS ? CHAINS / own : 1;
}

INLINE vec load_terms(const char *from, int tail) {
    return tail ? vec_load_first(from, tail) : vec_load(from);
}

/* Part `part` of each of B's elements, in both parts of its lane. */
INLINE vec load_factor(tile_shape t, const char *from, int part, int tail) {
    if (t.kind == TN_TILE_OUTER)
        return vec_splat(((const loose_real *)from)[part]);
    const vec x = load_terms(from, tail);
    return PARTS == 1 ? x : part ? vec_imaginary_parts(x) : vec_real_parts(x);
}

INLINE void add_term(tile_shape t, accumulators sum, const char *const a[ROWS], int64_t a_at,
                     const char *const b[COLUMNS], int64_t b_at, int tail) {
    vec x[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) x[i] = load_terms(a[i] + a_at, tail);
    UNROLL for (int j = 0; j < t.columns; j++) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            UNROLL for (int i = 0; i < t.rows; i++) {
                const vec y = load_factor(t, b[is_paired(t) ? i : j] + b_at, part, tail);
                sum[i][j][part] = vec_fma(x[i], y, sum[i][j][part]);
            }
        }
    }
}

#define EACH_ACCUMULATOR(t)                                                                        \
    UNROLL for (int j = 0; j < (t).columns; j++) UNROLL for (int i = 0; i < (t).rows; i++)

INLINE void sum_tile(tile_shape t, const tn_sweep *w, const char *const a[ROWS],
                     const char *const b[COLUMNS], vec result[ROWS][COLUMNS]) {
    const int chains = chains_of(t);
    accumulators sum[CHAINS];
    UNROLL for (int chain = 0; chain < chains; chain++) {
        EACH_ACCUMULATOR(t) {
            sum[chain][i][j][0] = vec_splat(0);
            sum[chain][i][j][PARTS - 1] = vec_splat(0);
        }
    }
    const int64_t a_step = w->a_step, b_step = w->b_step;
    int64_t entry = 0, runs = w->runs;
    do {
        int64_t a_at = w->a_sum[entry], b_at = w->b_sum[entry], left = w->steps;
        for (; chains > 1 && left >= chains; left -= chains) {
            UNROLL for (int chain = 0; chain < chains; chain++) {
                add_term(t, sum[chain], a, a_at, b, b_at, 0);
                a_at += a_step;
                b_at += b_step;
            }
        }
        if (!lanes_are_terms(t) || left > 0) {
            do {
                add_term(t, sum[0], a, a_at, b, b_at, 0);
                a_at += a_step;
                b_at += b_step;
                /* Keeps the offsets as two registers, where a compiler would step each pointer. */
                __asm__("" : "+r"(a_at), "+r"(b_at));
            } while (--left);
        }
        if (lanes_are_terms(t) && LANES > 1 && w->tail)
            add_term(t, sum[chains - 1], a, a_at, b, b_at, w->tail);
        entry += w->run_entries;
    } while (--runs);

    const real sign_a = w->conjugate_a ? -1 : 1, sign_b = w->conjugate_b ? -1 : 1;
    EACH_ACCUMULATOR(t) {
        vec straight = sum[0][i][j][0], crossed = sum[0][i][j][PARTS - 1];
        UNROLL for (int chain = 1; chain < chains; chain++) {
            straight += sum[chain][i][j][0];
            crossed += sum[chain][i][j][PARTS - 1];
        }
        result[i][j] =
            PARTS == 1 ? straight
                       : vec_fma(vec_swap_parts(crossed), vec_alternate(-sign_a * sign_b, sign_b),
                                 straight * vec_alternate(1, sign_a));
    }
}

/* Where a tile lies in its sweep. */
typedef struct tile_place {
    int64_t batch, row, column;
} tile_place;

INLINE const tn_form *row_form(tn_tile_kind kind, const tn_sweep *w, tile_place at, int row) {
    return &w->d_form[kind == TN_TILE_BATCH ? at.batch : at.row + row];
}

INLINE void write_spilled_as(tn_op op, tile_shape t, const tn_sweep *w, const scales *s,
                             tile_place at, vec spilled[ROWS][COLUMNS]) {
    const scales held = *s;
    for (int i = 0; i < t.rows; i++) {
        const int64_t row = w->d_batch[at.batch] + w->d_row[at.row + i];
        const strip p = {.from = (const char *)spilled[i],
                         .c = w->c + row,
                         .to = w->d + row,
                         .from_row = staged_row,
                         .to_row = w->d_column + at.column,
                         .to_form = row_form(t.kind, w, at, i),
                         .rows = t.columns};
        write_strip(op, &held, &p);
    }
}

static __attribute__((noinline)) void write_spilled(tile_shape t, const tn_sweep *w,
                                                    const scales *s, const tile_place *at,
                                                    vec spilled[ROWS][COLUMNS]) {
    WITH_OP(w->scaling->op, write_spilled_as, t, w, s, *at, spilled);
}

INLINE void write_whole(tn_op op, tile_shape t, const tn_sweep *w, const scales *s, tile_place at,
                        vec result[ROWS][COLUMNS]) {
    const char *c = w->c + w->d_batch[at.batch];
    char *d = w->d + w->d_batch[at.batch];
    const int64_t *d_column = w->d_column + at.column;
    const scales held = *s;
    int64_t rows[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) rows[i] = w->d_row[at.row + i];
    UNROLL for (int j = 0; j < t.columns; j++) {
        const int64_t column = d_column[j];
        UNROLL for (int i = 0; i < t.rows; i++) {
            const vec x = result[i][j];
            vec_store(d + column + rows[i],
                      scale(op, &held, x, op == TN_ADD ? vec_load(c + column + rows[i]) : x));
        }
    }
}

INLINE void write_vectors(tile_shape t, const tn_sweep *w, const scales *s, tile_place at,
                          vec result[ROWS][COLUMNS]) {
    const tn_op op = w->scaling->op;
    bool whole = PARTS == 1 || op != TN_COMPLEX;
    UNROLL for (int i = 0; i < t.rows; i++) whole &= stores_whole(row_form(t.kind, w, at, i), s);
    if (whole && op == TN_ADD) {
        write_whole(TN_ADD, t, w, s, at, result);
    } else if (whole) {
        write_whole(TN_SCALE, t, w, s, at, result);
    } else {
        vec spilled[ROWS][COLUMNS];
        const tile_place place = at;
        EACH_ACCUMULATOR(t) spilled[i][j] = result[i][j];
        write_spilled(t, w, s, &place, spilled);
    }
}

/* The sums go through `scale` as the first lane of a vector. */
INLINE void write_sums_as(tn_op op, tile_shape t, const tn_sweep *w, const scales *s, tile_place at,
                          quad sums[ROWS][COLUMNS]) {
    const scales held = *s;
    const char *c = w->c + w->d_batch[at.batch];
    char *d = w->d + w->d_batch[at.batch];
    const int64_t *d_row = w->d_row + at.row, *d_column = w->d_column + at.column;
    for (int j = 0; j < t.columns; j++) {
        UNROLL for (int i = 0; i < t.rows; i++) {
            const int64_t offset = d_row[i] + d_column[j];
            quad quads[QUADS] = {sums[i][j]};
            const vec x = vec_join(quads);
            if (reads_c(op, &held))
                quads[0] = quad_load_element(c + offset);
            vec_split(scale(op, &held, x, vec_join(quads)), quads);
            memcpy(d + offset, &quads[0], ELEMENT_BYTES);
        }
    }
}

INLINE void write_sums(tile_shape t, const tn_sweep *w, const scales *s, tile_place at,
                       vec result[ROWS][COLUMNS]) {
    quad sums[ROWS][COLUMNS];
    EACH_ACCUMULATOR(t) sums[i][j] = vec_sum(result[i][j]);
    if (w->scaling->op == TN_COPY)
        write_sums_as(TN_COPY, t, w, s, at, sums);
    else
        write_sums_as(TN_COMPLEX, t, w, s, at, sums);
}

/* Hides how a pointer came about, so that the sum's loop does not compute it anew. */
INLINE const char *in_register(const char *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

INLINE void run_tile(tile_shape t, const tn_sweep *w, const scales *s, tile_place at) {
    tn_fetch_ahead(w->ahead);
    const char *a[ROWS], *b[COLUMNS];
    const char *a_base = w->a + w->a_batch[at.batch], *b_base = w->b + w->b_batch[at.batch];
    const int64_t *b_offset = is_paired(t) ? w->b_row + at.row : w->b_column + at.column;
    const int b_count = is_paired(t) ? t.rows : t.columns;
    UNROLL for (int i = 0; i < t.rows; i++) a[i] = in_register(a_base + w->a_row[at.row + i]);
    UNROLL for (int j = 0; j < b_count; j++) b[j] = in_register(b_base + b_offset[j]);
    if (t.kind == TN_TILE_OUTER && w->steps * w->runs >= PREFETCH_STEPS) {
        const char *d = w->d + w->d_batch[at.batch];
        EACH_ACCUMULATOR(t) {
            const int64_t last = i == t.rows - 1 ? VECTOR_BYTES - 1 : 0;
            __builtin_prefetch(d + w->d_column[at.column + j] + w->d_row[at.row + i] + last, 1);
        }
    }
    vec result[ROWS][COLUMNS];
    sum_tile(t, w, a, b, result);
    if (lanes_are_terms(t))
        write_sums(t, w, s, at, result);
    else
        write_vectors(t, w, s, at, result);
}

INLINE void sweep_tiles(tile_shape t, const tn_sweep *w) {
    const scales s = scales_of(w->scaling);
    tile_place at = {0, w->row_begin, w->column_begin};
    for (;;) {
        run_tile(t, w, &s, at);
        if (w->rows_outer) {
            if ((at.column += t.columns) < w->column_end)
                continue;
            at.column = w->column_begin;
            if ((at.row += t.rows) < w->row_end)
                continue;
            at.row = w->row_begin;
        } else {
            if ((at.row += t.rows) < w->row_end)
                continue;
            at.row = w->row_begin;
            if ((at.column += t.columns) < w->column_end)
                continue;
            at.column = w->column_begin;
        }
        if (++at.batch == w->batches)
            return;
    }
}
