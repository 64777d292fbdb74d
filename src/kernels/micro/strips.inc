/* The loops that move vectors of one form: for a move, and for the tiles that do not lie whole in
 * their output. */

/* Constants in each instance. */
typedef struct move_kind {
    tn_scaling_kind how;
    bool times; /* there is a factor */
    bool near;  /* whose vectors are not whole, but lie near */
    /* The inner entries are vectors, and evenly spaced. Stepping through them is up to 1.6 times as
     * fast as looking each up, since the CPU then has room for more loads that miss. */
    bool even;
} move_kind;

/* The offsets of some vectors, or of some rows. */
typedef struct entries {
    const int64_t *from, *to, *by;
    int64_t count;
} entries;

/* Some vectors in each of some rows. On each side they are alike if `by_rows`, and else akin. */
typedef struct strip {
    const char *from, *c, *by;
    char *to;
    entries outer, inner; /* the vectors and the rows; the other way round if `by_rows` */
    bool by_rows;
    const tn_form *from_form, *to_form, *by_form;
    /* Adjacent source rows: in a whole stretch, and from the first row on. */
    int64_t stretch, stretch_left;
    vec cross; /* for the factor */
    tn_ahead *ahead;
} strip;

/* One operand in one entry of a strip's outer loop. */
typedef struct track {
    const char *start;
    const int64_t *offset;
    int64_t step;
} track;

INLINE track start_track(move_kind k, const char *start, const int64_t *offset) {
    start += k.even ? offset[0] : 0;
    SETTLE(start);
    return (track){start, offset, k.even ? offset[1] - offset[0] : 0};
}

INLINE const char *along(move_kind k, track t, int64_t i) {
    return t.start + (k.even ? i * t.step : t.offset[i]);
}

/* All that an inner loop needs. */
typedef struct ends {
    track from, c, to, by;
    int64_t count;
    vec cross;
    /* A factor that lies near. */
    bool repeats;
    int64_t lanes[LANES < 2 ? 2 : LANES];
    int64_t second; /* from its first window, or 0 */
    vec_words word, in_second;
} ends;

INLINE ends ends_at(move_kind k, const strip *p, int64_t i) {
    ends e = {.from = start_track(k, p->from + p->outer.from[i], p->inner.from),
              .to = start_track(k, p->to + p->outer.to[i], p->inner.to),
              .count = p->inner.count};
    if (k.how >= TN_ADD)
        e.c = start_track(k, p->c + p->outer.to[i], p->inner.to);
    int64_t window = 0;
    e.repeats = k.near && p->by_form->repeats;
    if (k.near && LANES == 2) {
        e.lanes[1] = p->by_form->lanes[1];
    } else if (k.near && !e.repeats) {
        const tn_windows *windows = p->by_form->windows;
        window = windows->at[0];
        e.second = windows->at[windows->count - 1] - window;
        e.word = (vec_words)vec_load((const char *)windows->word);
        e.in_second = -(vec_words)vec_load((const char *)windows->window);
    }
    if (k.times) {
        e.by = start_track(k, p->by + p->outer.by[i] + window, p->inner.by);
        e.cross = p->cross;
    }
    return e;
}

INLINE ends start_outer(move_kind k, const strip *p, int64_t i) {
    tn_fetch_ahead(p->ahead);
    return ends_at(k, p, i);
}

INLINE const tn_form *form_at(move_kind k, const strip *p, const tn_form *first, int64_t outer) {
    return k.even || p->by_rows ? first : first + outer;
}

/* The source of entry `i` of the inner loop, for several loads. */
INLINE const char *source_of(move_kind k, const ends *e, int64_t i) {
    const char *from = along(k, e->from, i);
    SETTLE(from);
    return from;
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
        UNROLL for (int i = 1; i < LANES; i++) held.lanes[i] = form->lanes[i];
    }
    return held;
}

INLINE vec read_form(tn_form_kind kind, const held_form *form, const char *from) {
    if (kind <= TN_OVERLAP)
        return vec_load_once(from);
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

INLINE vec read_factor(move_kind k, const ends *e, int64_t i) {
    const char *by = along(k, e->by, i);
    if (!k.near)
        return vec_load_once(by);
    if (LANES == 2)
        return vec_gather(by, e->lanes, ELEMENT_BYTES);
    if (e->repeats)
        return vec_repeat(by);
    vec_words x = (vec_words)vec_load_once(by);
    if (e->second)
        x ^= (x ^ (vec_words)vec_load_once(by + e->second)) & e->in_second;
    return (vec)vec_permute(x, e->word);
}

/* Writes the vector at entry `i` of the inner loop. */
INLINE void put_vector(move_kind k, tn_form_kind kind, const held_form *form, const scales *s,
                       const ends *e, int64_t i, vec x) {
    char *to = (char *)along(k, e->to, i);
    if (k.times)
        x = multiply(k.how, x, read_factor(k, e, i), e->cross);
    if (!k.times || k.how != TN_COPY)
        x = conjugate(s, x);
    const vec c = reads_c(k.how, s) ? read_form(kind, form, along(k, e->c, i)) : x;
    write_form(kind, form, to, scale(k.how, s, x, c));
}

INLINE void put_whole(move_kind k, const scales *s, const ends *e, int64_t i, vec x) {
    const held_form whole = hold_form(TN_WHOLE, NULL);
    put_vector(k, TN_WHOLE, &whole, s, e, i, x);
}

/* These take the strip by value, so that their stores cannot change it. */

INLINE void move_strip(move_kind k, tn_form_kind from_kind, tn_form_kind to_kind, const scales *s,
                       strip p) {
    for (int64_t outer = 0; outer < p.outer.count; outer++) {
        const ends e = start_outer(k, &p, outer);
        const held_form from = hold_form(from_kind, form_at(k, &p, p.from_form, outer));
        const held_form to = hold_form(to_kind, form_at(k, &p, p.to_form, outer));
        for (int64_t i = 0; i < e.count; i++) {
            const char *at = from_kind >= TN_PIECES_16 ? source_of(k, &e, i) : along(k, e.from, i);
            put_vector(k, to_kind, &to, s, &e, i, read_form(from_kind, &from, at));
        }
    }
}

INLINE void repeat_strip(move_kind k, const scales *s, strip p) {
    for (int64_t outer = 0; outer < p.outer.count; outer++) {
        const ends e = start_outer(k, &p, outer);
        for (int64_t i = 0; i < e.count; i++)
            put_whole(k, s, &e, i, vec_repeat(along(k, e.from, i)));
    }
}

/* For lanes that lie apart, in rows that lie side by side. */
INLINE void transpose_strip(move_kind k, const scales *s, strip p) {
    for (int64_t v = 0; v < p.outer.count; v++) {
        const ends e = start_outer(k, &p, v);
        const held_form from = hold_form(TN_PIECES_4, p.from_form + v);
        for (int64_t row = 0, end = p.stretch_left; row < e.count; end += p.stretch) {
            const int64_t stop = tn_min(end, e.count);
            for (; row + QUAD_LANES <= stop; row += QUAD_LANES) {
                vec x[QUAD_LANES];
                vec_gather_rows(source_of(k, &e, row), from.lanes, x);
                UNROLL for (int i = 0; i < QUAD_LANES; i++) put_whole(k, s, &e, row + i, x[i]);
            }
            for (; row < stop; row++)
                put_whole(k, s, &e, row,
                          vec_gather(source_of(k, &e, row), from.lanes, ELEMENT_BYTES));
        }
    }
}

/* The same with the rows in the outer loop. */
INLINE void transpose_by_rows(move_kind k, const scales *s, strip p) {
    const held_form from = hold_form(TN_PIECES_4, p.from_form);
    const int64_t rows = p.outer.count;
    for (int64_t row = 0, end = p.stretch_left; row < rows; end += p.stretch) {
        const int64_t stop = tn_min(end, rows);
        for (; row + QUAD_LANES <= stop; row += QUAD_LANES) {
            ends e[QUAD_LANES];
            UNROLL for (int i = 0; i < QUAD_LANES; i++) tn_fetch_ahead(p.ahead);
            UNROLL for (int i = 0; i < QUAD_LANES; i++) e[i] = ends_at(k, &p, row + i);
            for (int64_t v = 0; v < e->count; v++) {
                vec x[QUAD_LANES];
                vec_gather_rows(source_of(k, e, v), from.lanes, x);
                UNROLL for (int i = 0; i < QUAD_LANES; i++) put_whole(k, s, &e[i], v, x[i]);
            }
        }
        for (; row < stop; row++) {
            const ends e = start_outer(k, &p, row);
            for (int64_t v = 0; v < e.count; v++)
                put_whole(k, s, &e, v, vec_gather(source_of(k, &e, v), from.lanes, ELEMENT_BYTES));
        }
    }
}

INLINE void shuffle_strip(move_kind k, int count, const scales *s, strip p) {
    for (int64_t outer = 0; outer < p.outer.count; outer++) {
        const ends e = start_outer(k, &p, outer);
        const tn_windows *windows = form_at(k, &p, p.from_form, outer)->windows;
        const vec_words word = (vec_words)vec_load((const char *)windows->word);
        const vec_words window = (vec_words)vec_load((const char *)windows->window);
        int64_t at[TN_MAX_WINDOWS];
        UNROLL for (int i = 0; i < count; i++) at[i] = windows->at[i];
        for (int64_t inner = 0; inner < e.count; inner++) {
            const char *from = source_of(k, &e, inner);
            vec_words x = {0};
            UNROLL for (int i = 0; i < count; i++) {
                const vec_words y = (vec_words)vec_load_once(from + at[i]);
                x |= count == 1 ? y : y & (window == i);
            }
            put_whole(k, s, &e, inner, (vec)vec_permute(x, word));
        }
    }
}

/* Into whole vectors. */
INLINE void read_strip(move_kind k, const scales *s, const strip *p) {
    const tn_form_kind kind = p->from_form->kind;
    const int64_t windows =
        kind >= TN_PIECES_16 && p->from_form->windows ? p->from_form->windows->count : 0;
    const bool transposes =
        QUAD_LANES > 1 && piece_bytes(kind) == ELEMENT_BYTES && p->stretch >= QUAD_LANES;
    if (kind <= TN_OVERLAP)
        move_strip(k, TN_WHOLE, TN_WHOLE, s, *p);
    else if (p->from_form->repeats)
        repeat_strip(k, s, *p);
    else if (tn_windows_pay(1, LANES) && windows == 1)
        shuffle_strip(k, 1, s, *p);
    else if (tn_windows_pay(2, LANES) && windows == 2)
        shuffle_strip(k, 2, s, *p);
    else if (tn_windows_pay(3, LANES) && windows == 3)
        shuffle_strip(k, 3, s, *p);
    else if (tn_windows_pay(4, LANES) && windows == 4)
        shuffle_strip(k, 4, s, *p);
    else if (tn_windows_pay(5, LANES) && windows == 5)
        shuffle_strip(k, 5, s, *p);
    else if (kind == TN_PARTIAL)
        move_strip(k, TN_PARTIAL, TN_WHOLE, s, *p);
    else if (transposes && (k.even || p->by_rows))
        transpose_by_rows(k, s, *p);
    else if (transposes)
        transpose_strip(k, s, *p);
    else if (kind == TN_PIECES_16 || ELEMENT_BYTES == 16)
        move_strip(k, TN_PIECES_16, TN_WHOLE, s, *p);
    else if (kind == TN_PIECES_8 || ELEMENT_BYTES == 8)
        move_strip(k, TN_PIECES_8, TN_WHOLE, s, *p);
    else
        move_strip(k, TN_PIECES_4, TN_WHOLE, s, *p);
}

/* Out of whole vectors. */
INLINE void write_strip(move_kind k, const scales *s, const strip *p) {
    const tn_form_kind kind = p->to_form->kind;
    if (tn_stores_whole(kind, s->in_place))
        move_strip(k, TN_WHOLE, TN_WHOLE, s, *p);
    else if (kind == TN_OVERLAP)
        move_strip(k, TN_WHOLE, TN_OVERLAP, s, *p);
    else if (kind == TN_PARTIAL)
        move_strip(k, TN_WHOLE, TN_PARTIAL, s, *p);
    else if (kind == TN_PIECES_16 || ELEMENT_BYTES == 16)
        move_strip(k, TN_WHOLE, TN_PIECES_16, s, *p);
    else if (kind == TN_PIECES_8 || ELEMENT_BYTES == 8)
        move_strip(k, TN_WHOLE, TN_PIECES_8, s, *p);
    else
        move_strip(k, TN_WHOLE, TN_PIECES_4, s, *p);
}
