/* Even tiles: those of one column and the most rows, whose vectors lie side by side in every
 * operand, with equal steps from tile to tile. They need no tables, which would be most of the work
 * of a short sum. They add up in the same order as the others. */

INLINE void write_even_tile(tn_scaling_kind how, const scales *s, const vec result[ROWS],
                            const char *c, char *d) {
    UNROLL for (int i = 0; i < ROWS; i++) {
        const vec old = reads_c(how, s) ? vec_load(c + STAGED(i)) : result[i];
        vec_store(d + STAGED(i), scale(how, s, result[i], old));
    }
}

/* Of as many sums as a vector has lanes, which lie one after another, the same term of each. */
INLINE vec deinterleave(int terms, const char *from, int term) {
    enum { WORDS = VECTOR_BYTES / 4, ELEMENT_WORDS = ELEMENT_BYTES / 4 };
    vec_words x = {0};
    UNROLL for (int j = 0; j < terms; j++) {
        vec_words word = {0}, wanted = {0};
        UNROLL for (int at = 0; at < WORDS; at++) {
            const int element = at / ELEMENT_WORDS * terms + term;
            word[at] = element % LANES * ELEMENT_WORDS + at % ELEMENT_WORDS;
            wanted[at] = -(element / LANES == j);
        }
        x |= vec_permute((vec_words)vec_load(from + STAGED(j)), word) & wanted;
    }
    return (vec)x;
}

typedef vec tile_panel[TN_MOST_FLAT_TERMS][ROWS];

INLINE void pack_tile_of(int terms, const char *from, tile_panel panel) {
    for (int i = 0; i < ROWS; i++, from += STAGED(terms)) {
        vec x[TN_MOST_FLAT_TERMS];
        UNROLL for (int term = 0; term < terms; term++) x[term] = deinterleave(terms, from, term);
        UNROLL for (int term = 0; term < terms; term++) panel[term][i] = x[term];
    }
}

/* If a whole box of a flat input were packed first, reading it would not overlap writing D. */
INLINE const char *pack_tile(int64_t terms, const char *from, tile_panel panel) {
    if (terms == 2)
        pack_tile_of(2, from, panel);
    else if (terms == 3)
        pack_tile_of(3, from, panel);
    else
        pack_tile_of(4, from, panel);
    return (const char *)panel;
}

INLINE void sweep_even_tiles(tile_shape t, const tn_sweep *sweep) {
    const tn_sweep w = *sweep; /* out of reach of the stores */
    const scales s = scales_of(w.scaling);
    const part_signs signs = signs_of(w.conjugate_a, w.conjugate_b);
    const int64_t a_step = w.tile_step[TN_A], d_step = w.tile_step[TN_D];
    const int64_t b_step = tn_is_paired(t.kind) ? w.tile_step[TN_B] : 0;
    for (int64_t batch = 0; batch < w.batches; batch++) {
        const char *a = w.a + w.a_batch[batch], *b = w.b + w.b_batch[batch];
        int64_t d = w.d_batch[batch];
        for (int64_t row = 0; row < w.row_end; row += ROWS, a += a_step, b += b_step, d += d_step) {
            tn_fetch_ahead(w.ahead);
            accumulators sum;
            clear(t, sum);
            term_place next = {a, b, w.a_stride, w.b_stride};
            tile_panel a_panel, b_panel;
            if (w.flat >> TN_A & 1)
                next.a = pack_tile(w.terms, a, a_panel);
            if (tn_is_paired(t.kind) && w.flat >> TN_B)
                next.b = pack_tile(w.terms, b, b_panel);
            add_terms(t, sum, staged_row, staged_row, &next, w.terms);
            vec result[ROWS];
            EACH_ACCUMULATOR(t)
            result[i] = combine(t, &signs, straight_sum(t, sum[i][j]), sum[i][j][SUMS - 1]);
            if (s.kind == TN_COPY)
                write_even_tile(TN_COPY, &s, result, NULL, w.d + d);
            else if (s.kind == TN_ADD)
                write_even_tile(TN_ADD, &s, result, w.c + d, w.d + d);
            else
                write_even_tile(TN_COMPLEX, &s, result, w.c + d, w.d + d);
        }
    }
}

#define DEFINE_EVEN_TILE(name, which, ...)                                                         \
    static void name(const tn_sweep *sweep) {                                                      \
        sweep_even_tiles((tile_shape){.kind = which, .rows = ROWS, .columns = 1, __VA_ARGS__},     \
                         sweep);                                                                   \
    }
DEFINE_EVEN_TILE(even_outer_tile, TN_TILE_OUTER, .a_alone = false)
DEFINE_EVEN_TILE(even_paired_tile, TN_TILE_PAIRED, .a_alone = false)
DEFINE_EVEN_TILE(even_sum_tile, TN_TILE_OUTER, .a_alone = true)
