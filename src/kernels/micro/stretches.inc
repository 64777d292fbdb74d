/* The table-free microkernel of the map engine: stretches of adjacent elements. */

/* A step has parts of two vectors, which lie side by side if they are of one track. */
enum { PART_VECTORS = 2, STEP_PARTS = TN_STEP_VECTORS / PART_VECTORS, PAGE_BYTES = 4096 };

/* Constants in each instance. */
typedef struct stretch_kind {
    tn_scaling_kind how;
    tn_stretch_input a, b;
} stretch_kind;

typedef struct stretch {
    const char *a, *b, *c;
    char *d;
    vec constant; /* the input that is TN_CONSTANT */
    vec cross;    /* signs for the imaginary parts of B */
    const tn_factors *factors;
    int64_t row;
} stretch;

INLINE vec factor_vector(const stretch *r, int factor, int64_t at, int count) {
    const tn_factor *f = &r->factors->of[factor];
    const char *start = f->start + f->rows[r->row];
    return f->lies == TN_ADJACENT ? stored_load(start + at, count) : stored_repeat(start);
}

INLINE vec a_vector(stretch_kind k, const stretch *r, int64_t at, int count) {
    if (k.a != TN_PRODUCT)
        return k.a == TN_ADJACENT ? stored_load(r->a + at, count) : r->constant;
    vec x = factor_vector(r, 0, at, count);
    for (int factor = 1; factor < r->factors->count; factor++)
        x = multiply(TN_COPY, x, factor_vector(r, factor, at, count), r->cross);
    return x;
}

INLINE vec stretch_product(stretch_kind k, const scales *s, const stretch *r, vec a, vec b) {
    if (k.b == TN_ABSENT)
        return conjugate(s, a);
    return multiply(k.how, k.how == TN_COPY ? a : conjugate(s, a), b, r->cross);
}

/* The result for `count` lanes from byte `at` on; 0 stands for all. */
INLINE vec stretch_vector(stretch_kind k, const scales *s, const stretch *r, int64_t at,
                          int count) {
    const vec x = stretch_product(k, s, r, a_vector(k, r, at, count),
                                  k.b == TN_ADJACENT ? stored_load(r->b + at, count) : r->constant);
    return scale(k.how, s, x, reads_c(k.how, s) ? stored_load(r->c + at, count) : x);
}

/* The vectors of a step, and where its parts lie. */
typedef struct step {
    vec y[STEP_PARTS][PART_VECTORS];
    int64_t at[STEP_PARTS];
} step;

#define EACH_OF_STEP                                                                               \
    UNROLL for (int p = 0; p < STEP_PARTS; p++) UNROLL for (int i = 0; i < PART_VECTORS; i++)

/* As a_vector does, but it looks at each factor once for all its vectors. */
INLINE void multiply_factors(const stretch *r, step *t) {
    EACH_OF_STEP t->y[p][i] = factor_vector(r, 0, t->at[p] + i * (int64_t)VECTOR_BYTES, 0);
    for (int factor = 1; factor < r->factors->count; factor++) {
        const tn_factor *f = &r->factors->of[factor];
        const char *start = f->start + f->rows[r->row];
        if (f->lies == TN_ADJACENT) {
            EACH_OF_STEP t->y[p][i] =
                multiply(TN_COPY, t->y[p][i],
                         vec_load(start + t->at[p] + i * (int64_t)VECTOR_BYTES), r->cross);
        } else {
            const vec x = vec_repeat(start);
            EACH_OF_STEP t->y[p][i] = multiply(TN_COPY, t->y[p][i], x, r->cross);
        }
    }
}

INLINE void start_step(stretch_kind k, bool complex_alpha, const scales *s, const stretch *r,
                       step *t) {
    if (k.a == TN_PRODUCT) {
        multiply_factors(r, t);
        EACH_OF_STEP t->y[p][i] = times_alpha(complex_alpha, s, t->y[p][i]);
        return;
    }
    UNROLL for (int p = 0; p < STEP_PARTS; p++) {
        vec a[2] = {r->constant, r->constant}, b[2] = {r->constant, r->constant};
        if (k.a == TN_ADJACENT)
            stored_load_two(r->a + t->at[p], a);
        if (k.b == TN_ADJACENT)
            stored_load_two(r->b + t->at[p], b);
        UNROLL for (int i = 0; i < PART_VECTORS; i++) {
            const vec x = stretch_product(k, s, r, a[i], b[i]);
            t->y[p][i] = k.how == TN_COPY ? x : times_alpha(complex_alpha, s, x);
        }
    }
}

INLINE void add_to_step(bool complex_beta, const scales *s, const stretch *r, step *t) {
    UNROLL for (int p = 0; p < STEP_PARTS; p++) {
        vec c[2];
        stored_load_two(r->c + t->at[p], c);
        UNROLL for (int i = 0; i < PART_VECTORS; i++) t->y[p][i] =
            plus_beta_times(complex_beta, s, t->y[p][i], c[i]);
    }
}

/* As `scale` does, but it looks at the scalars once for all its vectors. */
INLINE void compute_step(stretch_kind k, const scales *s, const stretch *r, step *t) {
    if (is_complex(k.how, &s->complex_alpha))
        start_step(k, true, s, r, t);
    else
        start_step(k, false, s, r, t);
    if (is_complex(k.how, &s->complex_beta))
        add_to_step(true, s, r, t);
    else if (reads_c(k.how, s))
        add_to_step(false, s, r, t);
}

/* Less than a vector's bytes, from `at` to below `end`. */
INLINE void move_part(stretch_kind k, const scales *s, const stretch *r, int64_t at, int64_t end) {
    const int count = (int)((uint64_t)(end - at) / STORED_BYTES);
    if (count <= 0)
        return;
    if (count < LANES)
        stored_store(r->d + at, stretch_vector(k, s, r, at, count), count);
}

INLINE void move_vectors(stretch_kind k, const scales *s, const stretch *r, int64_t at,
                         int64_t bytes) {
    for (; at + STORED_VECTOR_BYTES <= bytes; at += STORED_VECTOR_BYTES)
        stored_store(r->d + at, stretch_vector(k, s, r, at, 0), 0);
    if (at == bytes)
        return;
    const int64_t last = bytes - STORED_VECTOR_BYTES;
    if (last >= 0 && !s->in_place)
        stored_store(r->d + last, stretch_vector(k, s, r, last, 0), 0);
    else
        move_part(k, s, r, at, bytes);
}

/* Returns where the whole steps end. */
INLINE int64_t move_steps(stretch_kind k, bool bypass, const tn_stretches *job, const scales *s,
                          const stretch *r, int64_t at, int64_t bytes) {
    const int64_t part = (int64_t)PART_VECTORS * STORED_VECTOR_BYTES;
    int64_t steps = (bytes - at) / (STEP_PARTS * part);
    /* Tracks under a page long are too short for a prefetcher. */
    const int tracks = bytes / job->tracks < PAGE_BYTES ? 1 : job->tracks;
    const int64_t advance = STEP_PARTS * part / tracks;
    /* Tracks that lie whole pages apart would compete for one set of L1. */
    if (tracks > 1 && (steps * advance + PAGE_BYTES / 8) % PAGE_BYTES < PAGE_BYTES / 4)
        steps -= PAGE_BYTES / 4 / advance;
    const int64_t second = tracks == 4 ? steps * advance : part;
    const int64_t third = tracks == 1 ? 2 * part : steps * 2 * part;
    const int64_t offset[STEP_PARTS] = {0, second, third, third + second};
    for (int64_t first = at; first < at + steps * advance; first += advance) {
        tn_fetch_ahead(job->ahead);
        /* A load would wait for a store just before it that has the same place in its page. */
        step t;
        UNROLL for (int p = 0; p < STEP_PARTS; p++) t.at[p] = first + offset[p];
        compute_step(k, s, r, &t);
        UNROLL for (int p = 0; p < STEP_PARTS; p++)
            stored_store_two(r->d + t.at[p], t.y[p], bypass);
    }
    return at + steps * STEP_PARTS * part;
}

INLINE bool is_long(int64_t bytes) {
    return bytes >= (int64_t)TN_LONG_STRETCH_VECTORS * STORED_VECTOR_BYTES;
}

/* The same, after what comes before the first whole cache line of D. */
INLINE int64_t move_long_stretch(stretch_kind k, const tn_stretches *job, const scales *s,
                                 const stretch *r, int64_t bytes) {
    const int64_t lead = (int64_t)(-(uintptr_t)r->d % TN_CACHE_LINE);
    const bool aligns = lead % STORED_BYTES == 0 && (k.a != TN_PRODUCT || is_long(bytes));
    if (aligns)
        move_vectors(k, s, r, 0, lead);
    return STORED_BYTES > 1 && aligns && job->bypass
               ? move_steps(k, true, job, s, r, lead, bytes)
               : move_steps(k, false, job, s, r, aligns ? lead : 0, bytes);
}

INLINE stretch stretch_at(stretch_kind k, const tn_stretches *job, int64_t row) {
    const int64_t d = job->rows[TN_D].offset[row];
    if (k.a == TN_PRODUCT)
        return (stretch){.c = job->c + d, .d = job->d + d, .factors = job->factors, .row = row};
    const char *a = job->a + job->rows[TN_A].offset[row];
    stretch r = {.a = a,
                 .b = k.b == TN_ABSENT ? a : job->b + job->rows[TN_B].offset[row],
                 .c = job->c + d,
                 .d = job->d + d,
                 .cross = cross_signs(job->conjugate_b)};
    if (k.a == TN_CONSTANT || k.b == TN_CONSTANT)
        r.constant = stored_repeat(r.b);
    return r;
}

/* Each row ends with a whole vector, which may overlap the one before. */
INLINE void move_short_stretches(stretch_kind k, const tn_stretches *job, const scales *s,
                                 int64_t bytes) {
    const int64_t rows = job->rows[TN_D].count, last = bytes - STORED_VECTOR_BYTES;
    const int64_t turn = job->ahead ? tn_rows_per_turn(job->length, LANES) : rows;
    for (int64_t row = 0; row < rows;) {
        tn_fetch_ahead(job->ahead);
        for (const int64_t end = tn_min(row + turn, rows); row < end; row++) {
            const stretch r = stretch_at(k, job, row);
            int64_t at = 0;
            do
                stored_store(r.d + at, stretch_vector(k, s, &r, at, 0), 0);
            while ((at += STORED_VECTOR_BYTES) < last);
            stored_store(r.d + last, stretch_vector(k, s, &r, last, 0), 0);
        }
    }
}

INLINE void move_stretches_of(stretch_kind k, const tn_stretches *stretches) {
    const tn_table rows[TN_OPERANDS] = {stretches->rows[TN_A], stretches->rows[TN_B],
                                        stretches->rows[TN_D]};
    tn_stretches job = *stretches; /* out of reach of the stores */
    job.rows = rows;
    const scales s = scales_of(job.scaling);
    const int64_t bytes = job.length * STORED_BYTES;
    const bool in_steps = k.a == TN_PRODUCT || is_long(bytes);
    if (!in_steps && bytes > STORED_VECTOR_BYTES && !(s.in_place && bytes % STORED_VECTOR_BYTES)) {
        move_short_stretches(k, &job, &s, bytes);
        return;
    }
    for (int64_t row = 0; row < rows[TN_D].count; row++) {
        const stretch r = stretch_at(k, &job, row);
        if (!in_steps)
            tn_fetch_ahead(job.ahead);
        move_vectors(k, &s, &r, in_steps ? move_long_stretch(k, &job, &s, &r, bytes) : 0, bytes);
    }
}

INLINE void move_stretches_as(tn_scaling_kind how, const tn_stretches *stretches) {
    if (stretches->b_lies == TN_ADJACENT)
        move_stretches_of((stretch_kind){how, TN_ADJACENT, TN_ADJACENT}, stretches);
    else if (stretches->b_lies == TN_CONSTANT)
        move_stretches_of((stretch_kind){how, TN_ADJACENT, TN_CONSTANT}, stretches);
    else if (stretches->a_lies == TN_CONSTANT)
        move_stretches_of((stretch_kind){how, TN_CONSTANT, TN_ABSENT}, stretches);
    else
        move_stretches_of((stretch_kind){how, TN_ADJACENT, TN_ABSENT}, stretches);
}

static void move_stretches(const tn_stretches *stretches) {
    /* A narrow element is converted either way, so a copy of it needs no instance of its own. */
    const tn_scaling_kind how = stretches->scaling->kind;
    if (STORED_BYTES > 2 && stretches->a_lies == TN_PRODUCT)
        move_stretches_of((stretch_kind){TN_COMPLEX, TN_PRODUCT, TN_ABSENT}, stretches);
    else if (STORED_BYTES > 2)
        WITH_SCALING(how, move_stretches_as, stretches);
    else if (how == TN_ADD)
        move_stretches_as(TN_ADD, stretches);
    else
        move_stretches_as(TN_SCALE, stretches);
}

static void fence(void) {
    vec_fence();
}
