/* How a tile's results reach the output. Part of tile.inc. */

INLINE void write_whole(tn_scaling_kind how, tile_shape t, const tn_sweep *w, const scales *s,
                        const tile_place *at, vec result[ROWS][COLUMNS]) {
    const int64_t *d_column = w->d_column + at->column;
    const scales held = *s;
    int64_t rows[ROWS];
    UNROLL for (int i = 0; i < t.rows; i++) rows[i] = w->d_row[at->row + i];
    UNROLL for (int j = 0; j < t.columns; j++) {
        const char *c = at->c + d_column[j];
        char *d = at->d + d_column[j];
        SETTLE(d);
        UNROLL for (int i = 0; i < t.rows; i++) {
            const vec x = result[i][j];
            const vec old = !reads_c(how, &held) ? x
                            : t.single           ? vec_repeat(c + rows[i])
                                                 : vec_load(c + rows[i]);
            const vec y = scale(how, &held, x, old);
            if (t.single)
                vec_store_element(d + rows[i], y);
            else
                vec_store(d + rows[i], y);
        }
    }
}

INLINE void write_singles(tile_shape t, const tn_sweep *w, const scales *s, const tile_place *at,
                          vec result[ROWS][COLUMNS]) {
    if (w->scaling->kind == TN_COPY)
        write_whole(TN_COPY, t, w, s, at, result);
    else
        write_whole(TN_COMPLEX, t, w, s, at, result);
}

/* A tile that lies in memory, on its way to rows that are not whole. */
typedef struct spill {
    vec result[ROWS][COLUMNS];
    const char *c;
    char *d;
    const int64_t *d_row, *d_column;
    const tn_form *form;
    int64_t form_stride; /* from row to row */
} spill;

INLINE bool lie_side_by_side(int count, const int64_t *column) {
    bool adjacent = true;
    UNROLL for (int j = 1; j < count; j++) adjacent &= column[j] - column[j - 1] == ELEMENT_BYTES;
    return adjacent;
}

/* Vector `i` of the first lanes of `count` vectors, then their second lanes, and so on. */
INLINE vec interleave(int count, const vec *from, int i) {
    enum { WORDS = VECTOR_BYTES / 4, ELEMENT_WORDS = ELEMENT_BYTES / 4 };
    vec_words x = {0};
    UNROLL for (int j = 0; j < count; j++) {
        vec_words word = {0}, wanted = {0};
        UNROLL for (int at = 0; at < WORDS; at++) {
            const int element = i * LANES + at / ELEMENT_WORDS;
            word[at] = element / count * ELEMENT_WORDS + at % ELEMENT_WORDS;
            wanted[at] = -(element % count == j);
        }
        x |= vec_permute((vec_words)from[j], word) & wanted;
    }
    return (vec)x;
}

INLINE bool write_interleaved_as(tn_scaling_kind how, int count, const spill *tile, const scales *s,
                                 int rows, int columns) {
    bool fits = columns % count == 0;
    for (int j = 0; fits && j < columns; j += count)
        fits = lie_side_by_side(count, tile->d_column + j);
    for (int i = 0; fits && i < rows; i++) {
        const tn_form *form = tile->form + i * tile->form_stride;
        fits = form->pitch == count && !(form->skip && s->in_place);
    }
    for (int j = 0; fits && j < columns; j += count) {
        const char *c = tile->c + tile->d_column[j];
        char *d = tile->d + tile->d_column[j];
        for (int i = 0; i < rows; i++) {
            const int64_t row = tile->d_row[i];
            UNROLL for (int v = 0; v < count; v++) {
                const vec x = interleave(count, &tile->result[i][j], v);
                const int64_t at = row + (int64_t)v * VECTOR_BYTES;
                vec_store(d + at, scale(how, s, x, reads_c(how, s) ? vec_load(c + at) : x));
            }
        }
    }
    return fits;
}

/* Where two or three columns at a time fill the gaps between the lanes, they make whole vectors.
 * False, with nothing written, unless that holds for the whole tile. */
INLINE bool write_interleaved(tn_scaling_kind how, const spill *tile, const scales *s, int rows,
                              int columns) {
    if (!tn_interleaves(tile->form->pitch, LANES))
        return false;
    return tile->form->pitch == 2 ? write_interleaved_as(how, 2, tile, s, rows, columns)
                                  : write_interleaved_as(how, 3, tile, s, rows, columns);
}

INLINE void write_spill_as(tn_scaling_kind how, const spill *tile, const scales *s, int rows,
                           int columns) {
    const scales held = *s;
    if (write_interleaved(how, tile, &held, rows, columns))
        return;
    for (int i = 0; i < rows; i++) {
        const strip p = {.from = (const char *)tile->result[i],
                         .c = tile->c,
                         .to = tile->d,
                         .outer = {staged_row, tile->d_row + i, NULL, 1},
                         .inner = {staged_row, tile->d_column, NULL, columns},
                         .from_form = tile->form,
                         .to_form = tile->form + i * tile->form_stride};
        write_strip((move_kind){.how = how}, &held, &p);
    }
}

static __attribute__((noinline)) void write_spill(const spill *tile, const scales *s,
                                                  tn_scaling_kind how, int rows, int columns) {
    WITH_SCALING(how, write_spill_as, tile, s, rows, columns);
}

/* The last piece goes first, as in vec_scatter. Columns that lie side by side go together. */
INLINE void copy_pieces(int piece, const vec *from, char *to, const int64_t *column, int columns,
                        const int64_t *lane) {
    const int piece_lanes = piece / ELEMENT_BYTES;
    int64_t lanes[LANES];
    UNROLL for (int i = 0; i < LANES; i += piece_lanes) lanes[i] = lane[i];
    for (const vec *end = from + columns; from < end; from++, column++) {
        char *at = to + *column;
        SETTLE(at);
        if (QUAD_LANES > 1 && piece_lanes == 1 && end - from >= QUAD_LANES &&
            lie_side_by_side(QUAD_LANES, column)) {
            vec x[QUAD_LANES];
            UNROLL for (int j = 0; j < QUAD_LANES; j++) x[j] = from[j];
            vec_scatter_rows(at, lanes, x);
            from += QUAD_LANES - 1;
            column += QUAD_LANES - 1;
            continue;
        }
        UNROLL for (int i = LANES - piece_lanes; i >= 0; i -= piece_lanes)
            memcpy(at + lanes[i], (const char *)from + (size_t)i * ELEMENT_BYTES, (size_t)piece);
    }
}

/* write_spill for TN_COPY, which needs no shuffle to get at a piece. */
static __attribute__((noinline)) void copy_spill(const spill *tile, const scales *s, int rows,
                                                 int columns) {
    if (write_interleaved(TN_COPY, tile, s, rows, columns))
        return;
    const int64_t *column = tile->d_column;
    const tn_form *form = tile->form;
    for (int i = 0; i < rows; i++, form += tile->form_stride) {
        const vec *from = tile->result[i];
        char *to = tile->d + tile->d_row[i];
        if (form->kind == TN_PIECES_4 && ELEMENT_BYTES == 4) {
            copy_pieces(piece_bytes(TN_PIECES_4), from, to, column, columns, form->lanes);
        } else if (form->kind == TN_PIECES_8 && ELEMENT_BYTES <= 8) {
            copy_pieces(piece_bytes(TN_PIECES_8), from, to, column, columns, form->lanes);
        } else if (form->kind == TN_PIECES_16) {
            copy_pieces(16, from, to, column, columns, form->lanes);
        } else if (form->kind == TN_PARTIAL) {
            for (int j = 0, count = form->count; j < columns; j++)
                vec_store_first(to + column[j], from[j], count);
        } else {
            for (int j = 0; j < columns; j++)
                vec_store(to + column[j], from[j]);
        }
    }
}

INLINE void write_vectors(tile_shape t, const tn_sweep *w, const scales *s, const tile_place *at,
                          vec result[ROWS][COLUMNS]) {
    const bool by_batch = t.kind == TN_TILE_BATCH;
    const tn_form *form = w->d_form + (by_batch ? at->batch : at->row);
    tn_scaling_kind how = w->plain_scaling;
    if (how == TN_COMPLEX && tn_stores_whole(form->kind, s->in_place) &&
        (by_batch || form->alike >= t.rows))
        how = w->scaling->kind;
    if (how == TN_COPY) {
        write_whole(TN_COPY, t, w, s, at, result);
    } else if (how == TN_ADD) {
        write_whole(TN_ADD, t, w, s, at, result);
    } else if (how == TN_SCALE) {
        write_whole(TN_SCALE, t, w, s, at, result);
    } else {
        spill tile;
        EACH_ACCUMULATOR(t) tile.result[i][j] = result[i][j];
        tile.c = at->c;
        tile.d = at->d;
        tile.d_row = w->d_row + at->row;
        tile.d_column = w->d_column + at->column;
        tile.form = form;
        tile.form_stride = !by_batch;
        if (w->scaling->kind == TN_COPY)
            copy_spill(&tile, s, t.rows, t.columns);
        else
            write_spill(&tile, s, w->scaling->kind, t.rows, t.columns);
    }
}

/* The sums go through `scale` as the first lane of a vector. */
INLINE void write_sums_as(tn_scaling_kind how, tile_shape t, const tn_sweep *w, const scales *s,
                          const tile_place *at, quad sums[ROWS][COLUMNS]) {
    const scales held = *s;
    const int64_t *d_row = w->d_row + at->row, *d_column = w->d_column + at->column;
    for (int j = 0; j < t.columns; j++) {
        UNROLL for (int i = 0; i < t.rows; i++) {
            const int64_t offset = d_row[i] + d_column[j];
            quad quads[QUADS] = {sums[i][j]};
            if (how != TN_COPY) {
                const vec x = vec_join(quads);
                if (reads_c(how, &held))
                    quads[0] = quad_load_element(at->c + offset);
                vec_split(scale(how, &held, x, vec_join(quads)), quads);
            }
            memcpy(at->d + offset, &quads[0], ELEMENT_BYTES);
        }
    }
}

INLINE void write_sums(tile_shape t, const tn_sweep *w, const scales *s, const tile_place *at,
                       vec result[ROWS][COLUMNS]) {
    quad sums[ROWS][COLUMNS];
    EACH_ACCUMULATOR(t) sums[i][j] = vec_sum(result[i][j]);
    if (w->scaling->kind == TN_COPY)
        write_sums_as(TN_COPY, t, w, s, at, sums);
    else
        write_sums_as(TN_COMPLEX, t, w, s, at, sums);
}
