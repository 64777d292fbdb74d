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
            vec_store(d + rows[i],
                      scale(how, &held, x, reads_c(how, &held) ? vec_load(c + rows[i]) : x));
        }
    }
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

INLINE void write_spill_as(tn_scaling_kind how, const spill *tile, const scales *s, int rows,
                           int columns) {
    const scales held = *s;
    for (int i = 0; i < rows; i++)
        write_results(how, &held, tile->form + i * tile->form_stride,
                      (results){(const char *)tile->result[i], tile->c + tile->d_row[i],
                                tile->d + tile->d_row[i], tile->d_column, columns, VECTOR_BYTES});
}

static __attribute__((noinline)) void write_spill(const spill *tile, const scales *s,
                                                  tn_scaling_kind how, int rows, int columns) {
    WITH_SCALING(how, write_spill_as, tile, s, rows, columns);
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
    } else if (how == TN_SCALE && !IN_SEMIRING) {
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
        write_spill(&tile, s, w->scaling->kind, t.rows, t.columns);
    }
}

/* The sums go through `scale` as the first lane of a vector. */
INLINE void write_sums_as(tn_scaling_kind how, tile_shape t, const tn_sweep *w, const scales *s,
                          const tile_place *at, lane128 sums[ROWS][COLUMNS]) {
    const scales held = *s;
    const int64_t *d_row = w->d_row + at->row, *d_column = w->d_column + at->column;
    for (int j = 0; j < t.columns; j++) {
        UNROLL for (int i = 0; i < t.rows; i++) {
            const int64_t offset = d_row[i] + d_column[j];
            lane128 lanes128[LANES128] = {sums[i][j]};
            if (how != TN_COPY) {
                const vec x = vec_join(lanes128);
                if (reads_c(how, &held))
                    lanes128[0] = lane128_load_element(at->c + offset);
                vec_split(scale(how, &held, x, vec_join(lanes128)), lanes128);
            }
            memcpy(at->d + offset, &lanes128[0], ELEMENT_BYTES);
        }
    }
}

INLINE void write_sums(tile_shape t, const tn_sweep *w, const scales *s, const tile_place *at,
                       vec result[ROWS][COLUMNS]) {
    lane128 sums[ROWS][COLUMNS];
    EACH_ACCUMULATOR(t) sums[i][j] = add_lanes(result[i][j]);
    if (w->scaling->kind == TN_COPY)
        write_sums_as(TN_COPY, t, w, s, at, sums);
    else
        write_sums_as(TN_COMPLEX, t, w, s, at, sums);
}
