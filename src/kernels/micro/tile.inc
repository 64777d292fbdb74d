/* The register tile of every contraction engine: rows x columns vector accumulators, summed over
 * one box. Kind and shape are constants in each instance of `sweep_tiles`. */
#include "kernels/micro/sums.inc"

enum { CHAINS = 4 }; /* independent accumulators that hide the latency of a multiply-add */

/* If it clears only the chains in use, Clang keeps the sums in memory, at half the speed. */
#if defined(__clang__) && !defined(TN_ROLLED_KERNELS)
enum { CLEARS_ALL_CHAINS = true };
#else
enum { CLEARS_ALL_CHAINS = false };
#endif

/* Copies of the accumulators that take a stretch's terms in turn. */
INLINE int chains_of(tile_shape t) {
    const int own = t.rows * t.columns * parts_of(t);
    return tn_lanes_are_terms(t.kind) && own < CHAINS ? CHAINS / own : 1;
}

/* Whether the tile pauses within its sum to prefetch. */
INLINE bool takes_turns_in_sum(tile_shape t) {
    return t.kind == TN_TILE_OUTER && t.columns > 1;
}

/* Where a tile lies in its sweep. The pointers are those of its batch entry. */
typedef struct tile_place {
    const char *a, *b, *c;
    char *d;
    int64_t batch, row, column;
} tile_place;

/* What lasts from one tile to the next. A tile's sum needs nearly every register, so this stays in
 * memory, and is read where it is needed. */
typedef struct sweeper {
    const tn_sweep *sweep;
    tile_place at;
    scales scales;
    part_signs signs;
    int64_t first_terms; /* of a stretch, before its first turn */
    bool is_unbroken;    /* those are the whole sum */
    int64_t entry, left; /* the stretch at hand, and its terms that are not yet begun */
    int64_t unturned;    /* terms in the short stretches since the last turn */
} sweeper;

/* Has the compiler forget what it has read. It would keep that by spilling it anew for each tile,
 * and those stores would take the places in the CPU's queue that let D's cache misses overlap. */
INLINE const tn_sweep *recall(sweeper *p) {
    __asm__ volatile("" : "+m"(*p));
    return p->sweep;
}

/* Adds all but the last one or two terms, in two chains. Returns how many are left. */
INLINE int64_t add_pairs_of_terms(tile_shape t, accumulators sum, const int64_t a[ROWS],
                                  const int64_t b[COLUMNS], term_place *next, int64_t count) {
    accumulators odd;
    clear(t, odd);
    for (; count > 2; count -= 2) {
        add_terms(t, sum, a, b, next, 1);
        add_terms(t, odd, a, b, next, 1);
    }
    EACH_ACCUMULATOR(t) sum[i][j][0] += odd[i][j][0];
    return count;
}

INLINE void sum_tile(tile_shape t, sweeper *p, vec result[ROWS][COLUMNS]) {
    const tn_sweep *w = recall(p);
    const tile_place *at = &p->at;
    const int64_t *b_offset = tn_is_paired(t.kind) ? w->b_row + at->row : w->b_column + at->column;
    const int b_count = tn_is_paired(t.kind) ? t.rows : t.columns, chains = chains_of(t);
    int64_t a[ROWS], b[COLUMNS];
    UNROLL for (int i = 0; i < t.rows; i++) a[i] = w->a_row[at->row + i];
    UNROLL for (int j = 0; j < b_count; j++) b[j] = b_offset[j];
    accumulators sum[CHAINS];
    UNROLL for (int chain = 0; chain < (CLEARS_ALL_CHAINS ? CHAINS : chains); chain++)
        clear(t, sum[chain]);
    term_place next = {at->a, at->b, w->a_stride, w->b_stride};
    for (int64_t count = p->first_terms;;) {
        for (; chains > 1 && count >= chains; count -= chains) {
            UNROLL for (int chain = 0; chain < chains; chain++)
                add_next_term(t, sum[chain], a, b, &next);
        }
        if (t.single && t.columns * parts_of(t) == 1 && count >= TN_TWO_CHAIN_TERMS)
            count = add_pairs_of_terms(t, sum[0], a, b, &next, count);
        if (!tn_lanes_are_terms(t.kind) || count > 0)
            add_terms(t, sum[0], a, b, &next, count);
        w = recall(p);
        if (tn_lanes_are_terms(t.kind) && LANES > 1 && w->tail)
            add_term(t, sum[chains - 1], a, next.a, b, next.b, w->tail);
        if (__builtin_expect(p->is_unbroken, true))
            break;
        if (takes_turns_in_sum(t) && p->left) {
            count = tn_min(p->left, p->first_terms);
            p->left -= count;
            tn_fetch_ahead(w->ahead);
            continue;
        }
        count = p->first_terms;
        if (takes_turns_in_sum(t))
            p->left = w->terms - count;
        p->entry += w->stretch_entries;
        if (p->entry == w->sum_entries) {
            p->entry = 0;
            break;
        }
        if (takes_turns_in_sum(t) && !p->left && (p->unturned += count) >= w->terms_per_turn) {
            p->unturned = 0;
            tn_fetch_ahead(w->ahead);
        }
        next.a = at->a + w->a_sum[p->entry];
        next.b = at->b + w->b_sum[p->entry];
    }

    recall(p);
    EACH_ACCUMULATOR(t) {
        vec straight = straight_sum(t, sum[0][i][j]), crossed = sum[0][i][j][SUMS - 1];
        UNROLL for (int chain = 1; chain < chains; chain++) {
            straight += straight_sum(t, sum[chain][i][j]);
            crossed += sum[chain][i][j][SUMS - 1];
        }
        result[i][j] = combine(t, &p->signs, straight, crossed);
    }
}

#include "kernels/micro/write.inc"

INLINE void run_tile(tile_shape t, sweeper *p) {
    const tn_sweep *w = p->sweep;
    const tile_place *at = &p->at;
    const scales *s = &p->scales;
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
    sum_tile(t, p, result);
    w = p->sweep;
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

/* For a batch of products that are one tile of single elements each, such as 3x3 matrices. Their
 * offsets are the same throughout, and looking them up would take longer than the sums. */
INLINE void sweep_lone_tiles(tile_shape t, const tn_sweep *w, const part_signs *signs) {
    int64_t a[ROWS], b[COLUMNS], d_row[ROWS], d_column[COLUMNS];
    UNROLL for (int i = 0; i < t.rows; i++) {
        a[i] = w->a_row[w->row_begin + i];
        d_row[i] = w->d_row[w->row_begin + i];
    }
    UNROLL for (int j = 0; j < t.columns; j++) {
        b[j] = w->b_column[w->column_begin + j];
        d_column[j] = w->d_column[w->column_begin + j];
    }
    for (int64_t batch = 0; batch < w->batches; batch++) {
        tn_fetch_ahead(w->ahead);
        term_place next = {w->a + w->a_batch[batch], w->b + w->b_batch[batch], w->a_stride,
                           w->b_stride};
        accumulators sum;
        clear(t, sum);
        add_terms(t, sum, a, b, &next, w->terms);
        char *d = w->d + w->d_batch[batch];
        UNROLL for (int j = 0; j < t.columns; j++) {
            char *column = d + d_column[j];
            SETTLE(column);
            UNROLL for (int i = 0; i < t.rows; i++)
                vec_store_element(column + d_row[i], combine(t, signs, straight_sum(t, sum[i][j]),
                                                             sum[i][j][SUMS - 1]));
        }
    }
}

INLINE void sweep_tiles(tile_shape t, const tn_sweep *w) {
    sweeper p;
    tile_place *at = &p.at;
    p.sweep = w;
    p.scales = scales_of(w->scaling);
    if (PARTS == 2)
        p.signs = signs_of(w->conjugate_a, w->conjugate_b);
    p.first_terms = takes_turns_in_sum(t) ? tn_min(w->terms, w->terms_per_turn) : w->terms;
    p.left = w->terms - p.first_terms;
    p.is_unbroken = !p.left && w->stretch_entries == w->sum_entries;
    if (t.single && t.kind == TN_TILE_OUTER && t.columns > 1 && p.is_unbroken &&
        p.scales.kind == TN_COPY && w->row_end - w->row_begin == t.rows &&
        w->column_end - w->column_begin == t.columns) {
        sweep_lone_tiles(t, w, &p.signs);
        return;
    }
    p.entry = p.unturned = at->batch = 0;
    at->row = w->row_begin;
    at->column = w->column_begin;
    do {
        at->a = w->a + w->a_batch[at->batch];
        at->b = w->b + w->b_batch[at->batch];
        at->c = w->c + w->d_batch[at->batch];
        at->d = w->d + w->d_batch[at->batch];
        do {
            run_tile(t, &p);
            w = recall(&p);
        } while (next_tile(t, w, at));
    } while (++at->batch < w->batches);
}
