/* The table-free microkernel of the map engine: runs of adjacent elements. */

/* Vectors in one pass of the main loop, and bytes from which a run's stores are worth aligning. */
enum { RUN_UNROLL = 4, ALIGNED_RUN_BYTES = 32 * VECTOR_BYTES };

/* Constants in each instance. */
typedef struct run_kind {
    tn_op op;
    tn_run_input a, b;
} run_kind;

typedef struct run {
    const char *a, *b, *c;
    char *d;
    vec constant; /* the input that is TN_CONSTANT */
    vec cross;    /* signs for the imaginary parts of B */
} run;

/* The result for `count` lanes from byte `at` on; 0 stands for all. */
INLINE vec run_vector(run_kind k, const scales *s, const run *r, int64_t at, int count) {
    vec x = conjugate(s, k.a == TN_CONSTANT ? r->constant : vec_load_some(r->a + at, count));
    if (k.b != TN_ABSENT) {
        const vec y = k.b == TN_CONSTANT ? r->constant : vec_load_some(r->b + at, count);
        x = PARTS == 1 ? x * y
                       : vec_fma(vec_swap_parts(x), vec_imaginary_parts(y) * r->cross,
                                 x * vec_real_parts(y));
    }
    return scale(k.op, s, x, reads_c(k.op, s) ? vec_load_some(r->c + at, count) : x);
}

/* Less than a vector's bytes, from `at` to below `end`. */
INLINE void run_part(run_kind k, const scales *s, const run *r, int64_t at, int64_t end) {
    const int count = (int)((uint64_t)(end - at) / ELEMENT_BYTES);
    if (count <= 0)
        return;
    if (count < LANES)
        vec_store_first(r->d + at, run_vector(k, s, r, at, count), count);
}

INLINE void move_run(run_kind k, bool stream, const scales *s, const run *r, int64_t bytes) {
    const int64_t size = VECTOR_BYTES, lead = (int64_t)(-(uintptr_t)r->d % VECTOR_BYTES);
    int64_t at = 0;
    if (bytes >= ALIGNED_RUN_BYTES && lead % ELEMENT_BYTES == 0) {
        run_part(k, s, r, 0, lead);
        for (at = lead; stream && at + size <= bytes; at += size)
            vec_stream(r->d + at, run_vector(k, s, r, at, 0));
    }
    for (; at + RUN_UNROLL * size <= bytes; at += RUN_UNROLL * size) {
        vec y[RUN_UNROLL];
        UNROLL for (int i = 0; i < RUN_UNROLL; i++) y[i] = run_vector(k, s, r, at + i * size, 0);
        UNROLL for (int i = 0; i < RUN_UNROLL; i++) vec_store(r->d + at + i * size, y[i]);
    }
    for (; at + size <= bytes; at += size)
        vec_store(r->d + at, run_vector(k, s, r, at, 0));
    run_part(k, s, r, at, bytes);
}

INLINE void move_runs_of(run_kind k, const tn_runs *runs) {
    static const int64_t same_element[LANES];
    const tn_runs job = *runs;
    const scales s = scales_of(job.scaling);
    const int64_t *a_row = job.rows[TN_A].offset, *d_row = job.rows[TN_D].offset;
    const int64_t *b_row = k.b == TN_ABSENT ? a_row : job.rows[TN_B].offset;
    const int64_t rows = job.rows[TN_D].count, bytes = job.length * ELEMENT_BYTES;
    run r = {.cross = job.conjugate_b ? vec_alternate(1, -1) : vec_alternate(-1, 1)};
    for (int64_t i = 0; i < rows; i++) {
        tn_fetch_ahead(job.ahead);
        r.a = job.a + a_row[i];
        r.b = k.b == TN_ABSENT ? r.a : job.b + b_row[i];
        r.c = job.c + d_row[i];
        r.d = job.d + d_row[i];
        if (k.a == TN_CONSTANT || k.b == TN_CONSTANT)
            r.constant = vec_gather(r.b, same_element, ELEMENT_BYTES);
        move_run(k, job.stream, &s, &r, bytes);
    }
}

INLINE void move_runs_as(tn_op op, const tn_runs *runs) {
    if (runs->b_lies == TN_ADJACENT)
        move_runs_of((run_kind){op, TN_ADJACENT, TN_ADJACENT}, runs);
    else if (runs->b_lies == TN_CONSTANT)
        move_runs_of((run_kind){op, TN_ADJACENT, TN_CONSTANT}, runs);
    else if (runs->a_lies == TN_CONSTANT)
        move_runs_of((run_kind){op, TN_CONSTANT, TN_ABSENT}, runs);
    else
        move_runs_of((run_kind){op, TN_ADJACENT, TN_ABSENT}, runs);
}

static void move_runs(const tn_runs *runs) {
    WITH_OP(runs->scaling->op, move_runs_as, runs);
}

static void fence(void) {
    vec_fence();
}
