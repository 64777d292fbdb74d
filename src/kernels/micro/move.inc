/* The microkernel that moves vectors between any two layouts. It packs panels, and permutes and
 * multiplies tensors for the map engine. It cuts a box into strips. */

/* The fewest evenly spaced vectors that are worth stepping through, and ending a strip for. */
enum { LEAST_EVEN = 4, LEAST_EVEN_PART = 32 };

typedef void strip_fn(const scales *s, const strip *p);

static void stage_strip(bool times, const scales *s, const strip *whole);

INLINE void move_any_strip(move_kind k, const scales *scalars, const strip *p) {
    const scales s = *scalars; /* out of reach of the stores */
    if (k.even || tn_stores_whole(p->to_form->kind, s.in_place))
        read_strip(k, &s, p);
    else if (p->from_form->kind <= TN_OVERLAP)
        write_strip(k, &s, p);
    else if (p->from_form->kind == TN_PARTIAL && p->to_form->kind == TN_PARTIAL)
        move_strip(k, TN_PARTIAL, TN_PARTIAL, &s, *p);
    else
        stage_strip(k.times, scalars, p);
}

#define DEFINE_STRIP(name, ...)                                                                    \
    static __attribute__((noinline)) void name(const scales *s, const strip *p) {                  \
        move_any_strip((move_kind){__VA_ARGS__}, s, p);                                            \
    }
DEFINE_STRIP(copy_any, .how = TN_COPY)
DEFINE_STRIP(copy_even, .how = TN_COPY, .even = true)
DEFINE_STRIP(scale_any, .how = TN_SCALE)
DEFINE_STRIP(scale_even, .how = TN_SCALE, .even = true)
DEFINE_STRIP(add_any, .how = TN_ADD)
DEFINE_STRIP(add_even, .how = TN_ADD, .even = true)
DEFINE_STRIP(complex_any, .how = TN_COMPLEX)
DEFINE_STRIP(product_any, .how = TN_COPY, .times = true)
DEFINE_STRIP(product_even, .how = TN_COPY, .times = true, .even = true)
DEFINE_STRIP(product_near, .how = TN_COPY, .times = true, .even = true, .near = true)
/* One instance serves all scalars, which saves code for a rare case. */
DEFINE_STRIP(scaled_product_any, .how = TN_COMPLEX, .times = true)

/* The second is only for evenly spaced vectors that are stored whole. */
typedef struct strip_fns {
    strip_fn *any, *even;
} strip_fns;

INLINE strip_fns strips_for(tn_scaling_kind how, bool times) {
    if (times)
        return how == TN_COPY ? (strip_fns){product_any, product_even}
                              : (strip_fns){scaled_product_any, scaled_product_any};
    return how == TN_COPY                ? (strip_fns){copy_any, copy_even}
           : how == TN_SCALE             ? (strip_fns){scale_any, scale_even}
           : how == TN_ADD || PARTS == 1 ? (strip_fns){add_any, add_even}
                                         : (strip_fns){complex_any, complex_any};
}

static const tn_form staged = {.kind = TN_WHOLE};
static const scales unchanged;

/* For a strip whose vectors are whole on neither side. */
static void stage_strip(bool times, const scales *s, const strip *whole) {
    const scales unscaled = {.alpha = vec_splat(1)};
    const entries vectors = whole->by_rows ? whole->inner : whole->outer;
    const entries rows = whole->by_rows ? whole->outer : whole->inner;
    vec buffer[STAGED_ROWS];
    strip in = *whole, out = *whole;
    in.to = (char *)buffer;
    out.from = (const char *)buffer;
    in.to_form = out.from_form = &staged;
    in.by_rows = out.by_rows = false;
    out.ahead = NULL;
    /* A product of kind TN_COPY would ignore `cross`. */
    strip_fn *read = strips_for(times && PARTS == 2 ? TN_SCALE : TN_COPY, times).any;
    for (int64_t v = 0; v < vectors.count; v++) {
        in.outer = (entries){vectors.from + v, staged_row, vectors.by + v, 1};
        out.outer = (entries){staged_row, vectors.to + v, NULL, 1};
        in.from_form = whole->from_form + (whole->by_rows ? 0 : v);
        out.to_form = whole->to_form + (whole->by_rows ? 0 : v);
        in.stretch_left = whole->stretch_left;
        for (int64_t row = 0; row < rows.count; row += STAGED_ROWS) {
            const int64_t count = tn_min(STAGED_ROWS, rows.count - row);
            in.inner = (entries){rows.from + row, staged_row, rows.by + row, count};
            out.inner = (entries){staged_row, rows.to + row, NULL, count};
            read(&unscaled, &in);
            strips_for(s->kind, false).any(s, &out);
            for (in.stretch_left -= STAGED_ROWS; in.stretch_left <= 0;)
                in.stretch_left += in.stretch;
        }
    }
}

/* For a factor whose vectors are not whole. */
static __attribute__((noinline)) void stage_factor(strip_fn *multiply_strip, const scales *s,
                                                   const strip *whole) {
    vec buffer[STAGED_ROWS];
    strip in = {.from = whole->by, .to = (char *)buffer, .to_form = &staged}, out = *whole;
    out.by = (const char *)buffer;
    in.stretch = out.stretch = out.stretch_left = 1;
    const entries *outer = &whole->outer, *inner = &whole->inner;
    for (int64_t i = 0; i < outer->count; i++) {
        const int64_t form = whole->by_rows ? 0 : i;
        in.from_form = whole->by_form + form;
        out.from_form = whole->from_form + form;
        out.to_form = whole->to_form + form;
        in.outer = (entries){outer->by + i, staged_row, NULL, 1};
        out.outer = (entries){outer->from + i, outer->to + i, staged_row, 1};
        for (int64_t j = 0; j < inner->count; j += STAGED_ROWS) {
            const int64_t count = tn_min(STAGED_ROWS, inner->count - j);
            in.inner = (entries){inner->by + j, staged_row, NULL, count};
            out.inner = (entries){inner->from + j, inner->to + j, staged_row, count};
            out.ahead = j ? NULL : whole->ahead;
            copy_any(&unchanged, &in);
            multiply_strip(s, &out);
        }
    }
}

/* Moves one block of rows, which the strip already has. */
INLINE void move_rows(const tn_move *job, const tn_table *factor, strip_fns fns, const scales *s,
                      strip *p) {
    const tn_table *source = job->source.vectors, *target = job->target.vectors;
    entries *vectors = p->by_rows ? &p->inner : &p->outer;
    for (int64_t v = 0, count; v < source->count; v += count) {
        const tn_form *from = p->from_form = &source->form[v], *to = p->to_form = &target->form[v];
        const tn_form *by = p->by_form = &factor->form[v];
        bool even = false;
        if (p->by_rows) {
            const int64_t part = tn_min(tn_min(from->even, to->even), by->even);
            count = tn_min(tn_min(from->alike, to->alike), by->alike);
            count = p->outer.count > 1 || job->ahead ? tn_min(count, job->vector_block) : count;
            even = part >= tn_min(tn_max(count, LEAST_EVEN), LEAST_EVEN_PART) &&
                   tn_stores_whole(to->kind, s->in_place);
            count = even ? tn_min(count, part) : count;
        } else {
            /* A vector that overlaps is read as a whole one is, but not written so in place. */
            const bool splices = s->in_place && to->kind <= TN_OVERLAP;
            count = tn_min(tn_min(from->akin, splices ? to->alike : to->akin), by->akin);
        }
        *vectors = (entries){source->offset + v, target->offset + v, factor->offset + v, count};
        if (!job->by || by->kind <= TN_OVERLAP)
            (even ? fns.even : fns.any)(s, p);
        else if (even && s->kind == TN_COPY && tn_lies_near(by, LANES))
            product_near(s, p);
        else
            stage_factor(fns.any, s, p);
    }
}

static void move(const tn_move *job) {
    const scales s = scales_of(job->scaling);
    const strip_fns fns = strips_for(s.kind, job->by);
    const tn_side *source = &job->source, *target = &job->target;
    const tn_side *factor = job->by ? &job->factor : target;
    strip p; /* clearing it would take a small move much of its time */
    p.by = job->by;
    p.by_rows = job->vector_block > 0;
    p.stretch = source->rows->stretch;
    p.ahead = job->ahead;
    /* conj(x)*y is conj(x*conj(y)). */
    p.cross = cross_signs(job->conjugate_factor != job->scaling->conjugate);
    for (int64_t plane = 0; plane < source->planes->count; plane++) {
        p.from = job->from + source->planes->offset[plane];
        p.c = job->c + target->planes->offset[plane];
        p.to = job->to + target->planes->offset[plane];
        for (int64_t row = 0; row < source->rows->count; row += job->row_block) {
            *(p.by_rows ? &p.outer : &p.inner) = (entries){
                source->rows->offset + row, target->rows->offset + row, factor->rows->offset + row,
                tn_min(job->row_block, source->rows->count - row)};
            p.stretch_left = row < p.stretch  ? p.stretch - row
                             : p.stretch == 1 ? 1
                                              : p.stretch - row % p.stretch;
            move_rows(job, factor->vectors, fns, &s, &p);
        }
    }
}
