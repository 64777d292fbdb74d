/* Reading and writing one vector by its form, for packing, tiles and passes. */

/* A form, copied out of reach of the stores so that it can stay in registers. Those do not suffice
 * for many pieces. */
enum { HELD_PIECES = 4 };

typedef struct held_form {
    int64_t few[HELD_PIECES];
    const int64_t *many;
    int skip, count;
} held_form;

INLINE int piece_bytes(tn_form_kind kind) {
    const int piece = kind == TN_PIECES_16 ? 16 : kind == TN_PIECES_8 ? 8 : 4;
    return piece < ELEMENT_BYTES ? ELEMENT_BYTES : piece;
}

INLINE bool has_few_pieces(tn_form_kind kind) {
    return VECTOR_BYTES <= HELD_PIECES * piece_bytes(kind);
}

INLINE held_form hold_form(tn_form_kind kind, const tn_form *form) {
    held_form held = {{0}, form->lanes, form->skip, form->count};
    if (kind >= TN_PIECES_16 && has_few_pieces(kind)) {
        UNROLL for (int i = 1; i < VECTOR_BYTES / piece_bytes(kind); i++) held.few[i] =
            form->lanes[i * piece_bytes(kind) / ELEMENT_BYTES];
    }
    return held;
}

/* The places of the pieces, by lane. */
INLINE const int64_t *lanes_of(tn_form_kind kind, const held_form *form, int64_t own[LANES]) {
    UNROLL for (int i = 0; i < LANES; i++) own[i] =
        form->few[i * ELEMENT_BYTES / piece_bytes(kind) % HELD_PIECES];
    return has_few_pieces(kind) ? own : form->many;
}

INLINE vec read_form(tn_form_kind kind, const held_form *form, const char *from) {
    if (kind <= TN_OVERLAP)
        return vec_load_once(from);
    if (kind == TN_PARTIAL)
        return vec_load_first(from, form->count);
    SETTLE(from);
    return vec_gather(from, lanes_of(kind, form, (int64_t[LANES]){0}), piece_bytes(kind));
}

/* Lanes before `skip` may already hold their result, which is then put back. */
INLINE void write_form(tn_form_kind kind, const held_form *form, char *to, vec x) {
    if (kind != TN_WHOLE && kind != TN_PARTIAL && form->skip)
        x = vec_splice(read_form(kind, form, to), x, form->skip);
    if (kind <= TN_OVERLAP)
        vec_store(to, x);
    else if (kind == TN_PARTIAL)
        vec_store_first(to, x, form->count);
    else
        vec_scatter(to, x, lanes_of(kind, form, (int64_t[LANES]){0}), piece_bytes(kind));
}

/* Results that lie in memory, on their way to places of one form in D. */
typedef struct results {
    const char *from, *c;
    char *d;
    const int64_t *offset; /* of each, in C and D */
    int64_t count, stride; /* the latter at `from` */
} results;

/* Results that lie side by side in D give 16 bytes for each lane. Returns how many it took. */
INLINE int64_t write_transposed(const tn_form *form, results r) {
    for (int64_t i = 0;; i += ELEMENTS_IN_128) {
        UNROLL for (int j = 0; j < ELEMENTS_IN_128; j++) {
            if (i + j == r.count || r.offset[i + j] != r.offset[i] + j * (int64_t)ELEMENT_BYTES)
                return i;
        }
        char *to = r.d + r.offset[i];
        UNROLL for (int lane = LANES - 1; lane >= 0; lane--) {
            lane128 x;
            UNROLL for (int j = 0; j < 16 / REAL_BYTES; j++) x[j] =
                ((const real *)(r.from + (i + j / PARTS) * r.stride))[lane * PARTS + j % PARTS];
            memcpy(to + form->lanes[lane], &x, sizeof x);
        }
    }
}

INLINE void write_as(tn_scaling_kind how, tn_form_kind kind, const scales *s, const tn_form *form,
                     results r) {
    const held_form held = hold_form(kind, form);
    const bool transposes = how == TN_COPY && kind > TN_PIECES_16 && LANES > 1 &&
                            piece_bytes(kind) == ELEMENT_BYTES && form->count == LANES;
    for (int64_t i = transposes ? write_transposed(form, r) : 0; i < r.count; i++) {
        const vec x = vec_load(r.from + i * r.stride);
        const vec c = reads_c(how, s) ? read_form(kind, &held, r.c + r.offset[i]) : x;
        write_form(kind, &held, r.d + r.offset[i], scale(how, s, x, c));
    }
}

INLINE void write_results(tn_scaling_kind how, const scales *s, const tn_form *form, results r) {
    if (tn_stores_whole(form->kind, s->in_place))
        write_as(how, TN_WHOLE, s, form, r);
    else if (form->kind == TN_OVERLAP)
        write_as(how, TN_OVERLAP, s, form, r);
    else if (form->kind == TN_PARTIAL)
        write_as(how, TN_PARTIAL, s, form, r);
    else if (form->kind == TN_PIECES_16 || ELEMENT_BYTES == 16)
        write_as(how, TN_PIECES_16, s, form, r);
    else if (form->kind == TN_PIECES_8 || ELEMENT_BYTES == 8)
        write_as(how, TN_PIECES_8, s, form, r);
    else
        write_as(how, TN_PIECES_4, s, form, r);
}
