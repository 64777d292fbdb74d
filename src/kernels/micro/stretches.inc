/* The table-free microkernel of the map engine: stretches of adjacent elements. */

/* Vectors in one pass of the main loop, and the shortest stretch whose stores are aligned. */
enum { STRETCH_UNROLL = 4, ALIGNED_STRETCH_BYTES = 32 * VECTOR_BYTES };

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
} stretch;

/* The result for `count` lanes from byte `at` on; 0 stands for all. */
INLINE vec stretch_vector(stretch_kind k, const scales *s, const stretch *r, int64_t at,
                          int count) {
    vec x = conjugate(s, k.a == TN_CONSTANT ? r->constant : vec_load_some(r->a + at, count));
    if (k.b != TN_ABSENT)
        x = multiply(x, k.b == TN_CONSTANT ? r->constant : vec_load_some(r->b + at, count),
                     r->cross);
    return scale(k.how, s, x, reads_c(k.how, s) ? vec_load_some(r->c + at, count) : x);
}

/* Less than a vector's bytes, from `at` to below `end`. */
INLINE void move_part(stretch_kind k, const scales *s, const stretch *r, int64_t at, int64_t end) {
    const int count = (int)((uint64_t)(end - at) / ELEMENT_BYTES);
    if (count <= 0)
        return;
    if (count < LANES)
        vec_store_first(r->d + at, stretch_vector(k, s, r, at, count), count);
}

INLINE void move_stretch(stretch_kind k, bool bypass, const scales *s, const stretch *r,
                         int64_t bytes) {
    const int64_t size = VECTOR_BYTES, lead = (int64_t)(-(uintptr_t)r->d % VECTOR_BYTES);
    int64_t at = 0;
    if (bytes >= ALIGNED_STRETCH_BYTES && lead % ELEMENT_BYTES == 0) {
        move_part(k, s, r, 0, lead);
        for (at = lead; bypass && at + size <= bytes; at += size)
            vec_store_bypassing(r->d + at, stretch_vector(k, s, r, at, 0));
    }
    for (; at + STRETCH_UNROLL * size <= bytes; at += STRETCH_UNROLL * size) {
        vec y[STRETCH_UNROLL];
        UNROLL for (int i = 0; i < STRETCH_UNROLL; i++) y[i] =
            stretch_vector(k, s, r, at + i * size, 0);
        UNROLL for (int i = 0; i < STRETCH_UNROLL; i++) vec_store(r->d + at + i * size, y[i]);
    }
    for (; at + size <= bytes; at += size)
        vec_store(r->d + at, stretch_vector(k, s, r, at, 0));
    move_part(k, s, r, at, bytes);
}

INLINE void move_stretches_of(stretch_kind k, const tn_stretches *stretches) {
    const tn_stretches job = *stretches;
    const scales s = scales_of(job.scaling);
    const int64_t *a_row = job.rows[TN_A].offset, *d_row = job.rows[TN_D].offset;
    const int64_t *b_row = k.b == TN_ABSENT ? a_row : job.rows[TN_B].offset;
    const int64_t rows = job.rows[TN_D].count, bytes = job.length * ELEMENT_BYTES;
    stretch r = {.cross = cross_signs(job.conjugate_b)};
    for (int64_t i = 0; i < rows; i++) {
        tn_fetch_ahead(job.ahead);
        r.a = job.a + a_row[i];
        r.b = k.b == TN_ABSENT ? r.a : job.b + b_row[i];
        r.c = job.c + d_row[i];
        r.d = job.d + d_row[i];
        if (k.a == TN_CONSTANT || k.b == TN_CONSTANT)
            r.constant = vec_repeat(r.b);
        move_stretch(k, job.bypass, &s, &r, bytes);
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
    WITH_SCALING(stretches->scaling->kind, move_stretches_as, stretches);
}

static void fence(void) {
    vec_fence();
}
