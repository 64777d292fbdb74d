/* The microkernel that moves vectors between any two layouts. It packs panels, permutes tensors
 * for the map engine, and writes out the tiles that do not lie whole in their output. */

/* Some vectors with one form on each side, in each of some rows. */
typedef struct strip {
    const char *from, *c;
    char *to;
    const int64_t *from_vector, *to_vector, *from_row, *to_row;
    const tn_form *from_form, *to_form;
    int64_t vectors, rows;
    /* Adjacent source rows: in a whole stretch, and from the first row on. */
    int64_t stretch, stretch_left;
    tn_ahead *ahead;
} strip;

/* One of those vectors. */
typedef struct ends {
    const char *from, *c;
    char *to;
} ends;

INLINE ends start_vector(const strip *p, int64_t v) {
    tn_fetch_ahead(p->ahead);
    return (ends){p->from + p->from_vector[v], p->c + p->to_vector[v], p->to + p->to_vector[v]};
}

/* Rows that pass through a buffer at once, when neither side of a move is whole. */
enum { STAGED_ROWS = 16 };
#define STAGED(i) ((i) * (int64_t)VECTOR_BYTES)
static const int64_t staged_row[STAGED_ROWS] = {
    STAGED(0), STAGED(1), STAGED(2),  STAGED(3),  STAGED(4),  STAGED(5),  STAGED(6),  STAGED(7),
    STAGED(8), STAGED(9), STAGED(10), STAGED(11), STAGED(12), STAGED(13), STAGED(14), STAGED(15)};

/* A form, copied out of reach of the stores so that it can stay in registers. */
typedef struct held_form {
    int64_t lanes[LANES];
    int skip, count;
} held_form;

INLINE int piece_bytes(tn_form_kind kind) {
    const int piece = kind == TN_PIECES_16 ? 16 : kind == TN_PIECES_8 ? 8 : 4;
    return piece < ELEMENT_BYTES ? ELEMENT_BYTES : piece;
}

INLINE held_form hold_form(tn_form_kind kind, const tn_form *form) {
    held_form held = {{0}, 0, LANES};
    if (kind != TN_WHOLE) {
        held.skip = form->skip;
        held.count = form->count;
    }
    if (kind >= TN_PIECES_16) {
        UNROLL for (int i = 0; i < LANES; i++) held.lanes[i] = form->lanes[i];
    }
    return held;
}

INLINE vec read_form(tn_form_kind kind, const held_form *form, const char *from) {
    if (kind <= TN_OVERLAP)
        return vec_load(from);
    if (kind == TN_PARTIAL)
        return vec_load_first(from, form->count);
    return vec_gather(from, form->lanes, piece_bytes(kind));
}

/* Lanes before `skip` may already hold their result, which is then put back. */
INLINE void write_form(tn_form_kind kind, const held_form *form, char *to, vec x) {
    if (kind != TN_WHOLE && kind != TN_PARTIAL && form->skip)
        x = vec_splice(read_form(kind, form, to), x, form->skip);
    if (kind <= TN_OVERLAP) {
        vec_store(to, x);
    } else if (kind == TN_PARTIAL) {
        vec_store_first(to, x, form->count);
    } else {
        vec_scatter(to, x, form->lanes, piece_bytes(kind));
    }
}

INLINE void put_row(tn_scaling_kind how, tn_form_kind kind, const held_form *form, const scales *s,
                    ends e, int64_t row, vec x) {
    x = conjugate(s, x);
    write_form(kind, form, e.to + row,
               scale(how, s, x, reads_c(how, s) ? read_form(kind, form, e.c + row) : x));
}

INLINE void move_strip(tn_scaling_kind how, tn_form_kind from_kind, tn_form_kind to_kind,
                       const scales *s, const strip *p) {
    const held_form from = hold_form(from_kind, p->from_form), to = hold_form(to_kind, p->to_form);
    for (int64_t v = 0; v < p->vectors; v++) {
        const ends e = start_vector(p, v);
        for (int64_t row = 0; row < p->rows; row++)
            put_row(how, to_kind, &to, s, e, p->to_row[row],
                    read_form(from_kind, &from, e.from + p->from_row[row]));
    }
}

/* For lanes that lie apart, in rows that lie side by side. */
INLINE void transpose_strip(tn_scaling_kind how, const scales *s, const strip *p) {
    const held_form from = hold_form(TN_PIECES_4, p->from_form), to = hold_form(TN_WHOLE, NULL);
    for (int64_t v = 0; v < p->vectors; v++) {
        const ends e = start_vector(p, v);
        for (int64_t row = 0, end = p->stretch_left; row < p->rows; end += p->stretch) {
            const int64_t stop = tn_min(end, p->rows);
            for (; row + QUAD_LANES <= stop; row += QUAD_LANES) {
                vec x[QUAD_LANES];
                vec_gather_rows(e.from + p->from_row[row], from.lanes, x);
                UNROLL for (int i = 0; i < QUAD_LANES; i++)
                    put_row(how, TN_WHOLE, &to, s, e, p->to_row[row + i], x[i]);
            }
            for (; row < stop; row++)
                put_row(how, TN_WHOLE, &to, s, e, p->to_row[row],
                        vec_gather(e.from + p->from_row[row], from.lanes, ELEMENT_BYTES));
        }
    }
}

INLINE void shuffle_strip(tn_scaling_kind how, int count, const scales *s, const strip *p) {
    const tn_windows *windows = p->from_form->windows;
    const held_form to = hold_form(TN_WHOLE, NULL);
    const vec_words word = (vec_words)vec_load((const char *)windows->word);
    const vec_words window = (vec_words)vec_load((const char *)windows->window);
    int64_t at[TN_MAX_WINDOWS];
    UNROLL for (int i = 0; i < count; i++) at[i] = windows->at[i];
    for (int64_t v = 0; v < p->vectors; v++) {
        const ends e = start_vector(p, v);
        for (int64_t row = 0; row < p->rows; row++) {
            vec_words x = {0};
            UNROLL for (int i = 0; i < count; i++) {
                const vec loaded = vec_load(e.from + p->from_row[row] + at[i]);
                const vec_words y = vec_permute((vec_words)loaded, word);
                x |= count == 1 ? y : y & (window == i);
            }
            put_row(how, TN_WHOLE, &to, s, e, p->to_row[row], (vec)x);
        }
    }
}

/* Into whole vectors. */
INLINE void read_strip(tn_scaling_kind how, const scales *s, const strip *p) {
    const tn_form_kind kind = p->from_form->kind;
    const int64_t windows =
        kind >= TN_PIECES_16 && p->from_form->windows ? p->from_form->windows->count : 0;
    if (kind <= TN_OVERLAP)
        move_strip(how, TN_WHOLE, TN_WHOLE, s, p);
    else if (tn_windows_pay(1, LANES) && windows == 1)
        shuffle_strip(how, 1, s, p);
    else if (tn_windows_pay(2, LANES) && windows == 2)
        shuffle_strip(how, 2, s, p);
    else if (tn_windows_pay(3, LANES) && windows == 3)
        shuffle_strip(how, 3, s, p);
    else if (tn_windows_pay(4, LANES) && windows == 4)
        shuffle_strip(how, 4, s, p);
    else if (kind == TN_PARTIAL)
        move_strip(how, TN_PARTIAL, TN_WHOLE, s, p);
    else if (QUAD_LANES > 1 && piece_bytes(kind) == ELEMENT_BYTES && p->stretch >= QUAD_LANES)
        transpose_strip(how, s, p);
    else if (kind == TN_PIECES_16 || ELEMENT_BYTES == 16)
        move_strip(how, TN_PIECES_16, TN_WHOLE, s, p);
    else if (kind == TN_PIECES_8 || ELEMENT_BYTES == 8)
        move_strip(how, TN_PIECES_8, TN_WHOLE, s, p);
    else
        move_strip(how, TN_PIECES_4, TN_WHOLE, s, p);
}

/* Out of whole vectors. */
INLINE void write_strip(tn_scaling_kind how, const scales *s, const strip *p) {
    const tn_form_kind kind = p->to_form->kind;
    if (tn_stores_whole(kind, s->in_place))
        move_strip(how, TN_WHOLE, TN_WHOLE, s, p);
    else if (kind == TN_OVERLAP)
        move_strip(how, TN_WHOLE, TN_OVERLAP, s, p);
    else if (kind == TN_PARTIAL)
        move_strip(how, TN_WHOLE, TN_PARTIAL, s, p);
    else if (kind == TN_PIECES_16 || ELEMENT_BYTES == 16)
        move_strip(how, TN_WHOLE, TN_PIECES_16, s, p);
    else if (kind == TN_PIECES_8 || ELEMENT_BYTES == 8)
        move_strip(how, TN_WHOLE, TN_PIECES_8, s, p);
    else
        move_strip(how, TN_WHOLE, TN_PIECES_4, s, p);
}

static __attribute__((noinline)) void stage_strip(tn_scaling_kind how, const scales *s,
                                                  const strip *whole) {
    static const scales unchanged;
    vec buffer[STAGED_ROWS];
    strip in = *whole, out = *whole;
    in.to = (char *)buffer;
    out.from = (const char *)buffer;
    in.to_vector = in.to_row = out.from_vector = out.from_row = staged_row;
    in.vectors = out.vectors = 1;
    out.ahead = NULL;
    for (int64_t v = 0; v < whole->vectors; v++, in.from_vector++, out.to_vector++) {
        in.stretch_left = whole->stretch_left;
        for (int64_t row = 0; row < whole->rows; row += STAGED_ROWS) {
            in.rows = out.rows = tn_min(STAGED_ROWS, whole->rows - row);
            in.from_row = whole->from_row + row;
            out.to_row = whole->to_row + row;
            read_strip(TN_COPY, &unchanged, &in);
            WITH_SCALING(how, write_strip, s, &out);
            for (in.stretch_left -= STAGED_ROWS; in.stretch_left <= 0;)
                in.stretch_left += in.stretch;
        }
    }
}

INLINE void move_any_strip(tn_scaling_kind how, const scales *s, const strip *p) {
    if (tn_stores_whole(p->to_form->kind, s->in_place)) {
        read_strip(how, s, p);
    } else if (p->from_form->kind <= TN_OVERLAP) {
        write_strip(how, s, p);
    } else if (p->from_form->kind == TN_PARTIAL && p->to_form->kind == TN_PARTIAL) {
        move_strip(how, TN_PARTIAL, TN_PARTIAL, s, p);
    } else {
        const strip strip_copy = *p; /* so that the originals can stay in registers */
        const scales scales_copy = *s;
        stage_strip(how, &scales_copy, &strip_copy);
    }
}

INLINE void move_as(tn_scaling_kind how, const tn_move *move) {
    const tn_move job = *move;
    const scales s = scales_of(job.scaling);
    const tn_table source = *job.source.vectors, target = *job.target.vectors;
    const int64_t rows = job.source.rows->count, planes = job.source.planes->count;
    strip p = {.stretch = job.source.rows->stretch, .ahead = job.ahead};
    for (int64_t plane = 0; plane < planes; plane++) {
        p.from = job.from + job.source.planes->offset[plane];
        p.c = job.c + job.target.planes->offset[plane];
        p.to = job.to + job.target.planes->offset[plane];
        for (int64_t row = 0; row < rows; row += job.row_block) {
            p.rows = tn_min(job.row_block, rows - row);
            p.stretch_left = row < p.stretch  ? p.stretch - row
                             : p.stretch == 1 ? 1
                                              : p.stretch - row % p.stretch;
            p.from_row = job.source.rows->offset + row;
            p.to_row = job.target.rows->offset + row;
            for (int64_t v = 0; v < source.count; v += p.vectors) {
                p.from_vector = source.offset + v;
                p.to_vector = target.offset + v;
                p.from_form = &source.form[v];
                p.to_form = &target.form[v];
                p.vectors = tn_min(p.from_form->alike, p.to_form->alike);
                move_any_strip(how, &s, &p);
            }
        }
    }
}

static void move(const tn_move *job) {
    WITH_SCALING(job->scaling->kind, move_as, job);
}
