/* The table-free microkernel of the map engine: runs of adjacent elements. */

/* Bytes of a run done in one pass of the main loop. */
enum { RUN_STEP = 4 * VECTOR_BYTES };

/* A run's pointers. With `broadcast`, `from` is not read and `value` stands for it. */
typedef struct run_ends {
    const char *from, *c;
    char *to;
    vec value;
} run_ends;

INLINE vec run_vector(tn_op op, bool broadcast, const scales *s, const run_ends *r, int64_t at) {
    const vec x = conjugate(s, broadcast ? r->value : vec_load(r->from + at));
    return scale(op, s, x, reads_c(op, s) ? vec_load(r->c + at) : x);
}

/* Less than a vector's bytes, from `at` to below `end`. */
INLINE void run_part(tn_op op, bool broadcast, const scales *s, const run_ends *r, int64_t at,
                     int64_t end) {
    const int count = (int)((uint64_t)(end - at) / ELEMENT_BYTES);
    if (LANES == 1 || count == 0)
        return;
    const vec x = conjugate(s, broadcast ? r->value : vec_load_first(r->from + at, count));
    const vec y = scale(op, s, x, reads_c(op, s) ? vec_load_first(r->c + at, count) : x);
    vec_store_first(r->to + at, y, count);
}

INLINE void move_run(tn_op op, bool broadcast, bool stream, const scales *s, const run_ends *r,
                     int64_t bytes) {
    /* Aligned stores repay the extra part only in a long run, and need whole elements before. */
    const int64_t lead = (int64_t)(-(uintptr_t)r->to % VECTOR_BYTES);
    int64_t at = 0;
    if (bytes >= 4 * RUN_STEP && lead % ELEMENT_BYTES == 0) {
        run_part(op, broadcast, s, r, 0, lead);
        at = lead;
        for (; stream && at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            vec_stream(r->to + at, run_vector(op, broadcast, s, r, at));
    }
    for (; at + RUN_STEP <= bytes; at += RUN_STEP) {
        vec y[RUN_STEP / VECTOR_BYTES];
        UNROLL for (int64_t i = 0; i < RUN_STEP / VECTOR_BYTES; i++) y[i] =
            run_vector(op, broadcast, s, r, at + i * VECTOR_BYTES);
        UNROLL for (int64_t i = 0; i < RUN_STEP / VECTOR_BYTES; i++)
            vec_store(r->to + at + i * VECTOR_BYTES, y[i]);
    }
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
        vec_store(r->to + at, run_vector(op, broadcast, s, r, at));
    run_part(op, broadcast, s, r, at, bytes);
}

INLINE void move_runs_as(tn_op op, const tn_runs *runs) {
    static const int64_t same_element[LANES];
    const tn_runs job = *runs;
    const scales s = scales_of(job.scaling);
    const int64_t *from_row = job.source_rows->offset, *to_row = job.target_rows->offset;
    const int64_t rows = job.source_rows->count, bytes = job.length * ELEMENT_BYTES;
    for (int64_t i = 0; i < rows; i++) {
        tn_fetch_ahead(job.ahead);
        run_ends r = {job.from + from_row[i], job.c + to_row[i], job.to + to_row[i], {0}};
        if (job.broadcast) {
            r.value = vec_gather(r.from, same_element, ELEMENT_BYTES);
            move_run(op, true, job.stream, &s, &r, bytes);
        } else {
            move_run(op, false, job.stream, &s, &r, bytes);
        }
    }
}

static void move_runs(const tn_runs *runs) {
    WITH_OP(runs->scaling->op, move_runs_as, runs);
}

static void fence(void) {
    vec_fence();
}
