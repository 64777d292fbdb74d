/* The register tile of every contraction engine: rows x columns vector accumulators, summed over
 * one block. Kind and shape are constants in each instance of `sweep_tiles`. */
#include "kernels/micro/sums.inc"

enum { CHAINS = 4 }; /* independent accumulators that hide the latency of a multiply-add */

/* If it clears only the chains in use, Clang keeps the sums in memory, at half the speed. */
#if defined(__clang__) && !defined(TN_ROLLED_KERNELS)
enum { CLEARS_ALL_CHAINS = true };
#else
enum { CLEARS_ALL_CHAINS = false };
#endif

/* Copies of the accumulators that take a run's terms in turn. */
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
    int64_t first_terms; /* of a run, before its first turn */
    bool is_unbroken;    /* those are the whole sum */
    int64_t entry, left; /* the run at hand, and its terms that are not yet begun */
    int64_t unturned;    /* terms in the short runs since the last turn */
} sweeper;

/* Has the compiler forget what it has read. It would keep that by spilling it anew for each tile,
 * and those stores would take the places in the CPU's queue that let D's cache misses overlap. */
INLINE const tn_sweep *recall(sweeper *p) {
    __asm__ volatile("" : "+m"(*p));
    return p->sweep;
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
                add_next_term(t, sum[chain], a, b, &next, 0);
        }
        if (!tn_lanes_are_terms(t.kind) || count > 0)
            add_terms(t, sum[0], a, b, &next, count, 0);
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
        p->entry += w->run_entries;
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
            straight = add(straight_sum(t, sum[chain][i][j]), straight);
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
    if (t.kind == TN_TILE_OUTER && w->prefetch_d) {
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
    else
        write_vectors(t, w, s, at, result);
}

/* Moves to the next tile of the batch entry; false, and back at the first, after the last. */
INLINE bool next_tile(tile_shape t, const tn_sweep *w, tile_place *at) {
    if ((at->row += t.rows) < w->row_end)
        return true;
    at->row = w->row_begin;
    if ((at->column += t.columns) < w->column_end)
        return true;
    at->column = w->column_begin;
    return false;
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
    p.is_unbroken = !p.left && w->run_entries == w->sum_entries;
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
