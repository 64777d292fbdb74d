/* The microkernel for a pass whose operands are contiguous or constant along rows. It needs no
 * table along them. A strip loads all before it stores, so its vectors may overlap in place. */

enum {
    STRIP_BYTES = WIDTH * STORED_VECTOR_BYTES,
    /* In a row this long, the stores are aligned. */
    LONG_ROW_BYTES = 32 * STORED_VECTOR_BYTES,
    PAGE_BYTES = 4096
};

/* The starts of a row. */
typedef struct row {
    const char **start;
    const char *c;
    char *d;
    bool nontemporal;
} row;

INLINE void run_in_row(strip k, const machine *m, row r) {
    vec sum[WIDTH];
    k.in_row = true;
    k.start = r.start;
    k.extras = in_register(k.extras);
    evaluate(k, m, sum);
    scale_strip(k, &m->scalars, r.c, sum);
    EACH_OF(k.width) sum[i] = vec_settle(sum[i]); /* memory is fastest if it is read in order */
    if (!k.in_pairs)
        EACH_OF(k.width) stored_store(r.d + k.offset[i], sum[i], k.count);
    else if (STORED_BYTES > 1 && __builtin_expect(r.nontemporal, false))
        EACH_OF(WIDTH / 2)
    stored_store_two(r.d + k.offset[2 * (ptrdiff_t)i], sum + 2 * (ptrdiff_t)i, true);
    else EACH_OF(WIDTH / 2)
        stored_store_two(r.d + k.offset[2 * (ptrdiff_t)i], sum + 2 * (ptrdiff_t)i, false);
}

/* Nothing, or at least a vector, two at a time. The last two overlap, or are the same. */
INLINE void run_part(strip k, const machine *m, row r, int64_t begin, int64_t end) {
    k.width = 2;
    for (int64_t stop; begin < end; begin = stop) {
        stop = end - begin <= 2 * STORED_VECTOR_BYTES
                   ? end
                   : tn_min(begin + 2 * STORED_VECTOR_BYTES, end - STORED_VECTOR_BYTES);
        k.offset = (int64_t[]){begin, stop - STORED_VECTOR_BYTES};
        run_in_row(k, m, r);
    }
}

/* At least a vector, one at a time: that suits prefetchers which follow a single instruction. */
INLINE void run_short_row(strip k, const machine *m, row r, tn_ahead *ahead, int64_t bytes) {
    int64_t at[] = {0, bytes - STORED_VECTOR_BYTES};
    for (int64_t turns = ahead ? bytes / STRIP_BYTES : 0; turns; turns--)
        tn_fetch_ahead(ahead);
    k.offset = at;
    for (k.width = 1; at[0] + STORED_VECTOR_BYTES < at[1]; at[0] += STORED_VECTOR_BYTES)
        run_in_row(k, m, r);
    k.width = 2;
    run_in_row(k, m, r);
}

/* Whole strips, which take turns among so many streams. Returns where they end, which is `end` or
 * at least a vector before it. */
INLINE int64_t run_streams(strip k, const machine *m, row r, tn_ahead *ahead, int streams,
                           int64_t first, int64_t end) {
    const uint64_t room = (uint64_t)(end - first);
    int64_t span =
        (int64_t)((room - (room % STRIP_BYTES ? STORED_VECTOR_BYTES : 0)) / STRIP_BYTES >>
                  streams / 2) *
        STRIP_BYTES;
    /* Streams that lie whole pages apart would compete for one set of L1. */
    if (streams > 1 && (span + PAGE_BYTES / 8) % PAGE_BYTES < PAGE_BYTES / 4)
        span -= PAGE_BYTES / 4;
    const int64_t stop = first + span * streams;
    k.in_pairs = true;
    for (const int64_t last = first + span; first < last; first += STRIP_BYTES) {
        int64_t own = first;
        do {
            int64_t at[WIDTH];
            EACH_OF(WIDTH) at[i] = own + i * (int64_t)STORED_VECTOR_BYTES;
            k.offset = at;
            tn_fetch_ahead(ahead);
            run_in_row(k, m, r);
        } while (__builtin_expect((own += span) < stop, false));
    }
    return stop;
}

/* A part, whole strips, and another part. In a long row, the strips start at a cache line of D. */
INLINE void run_row(strip k, const machine *m, row r, const tn_program_call *call, int64_t bytes) {
    int64_t done = bytes < STRIP_BYTES ? bytes : 0;
    if (__builtin_expect(bytes >= LONG_ROW_BYTES, false) && (uintptr_t)r.d % STORED_BYTES == 0) {
        done = (int64_t)(-(uintptr_t)r.d % TN_CACHE_LINE);
        done += done && done < STORED_VECTOR_BYTES ? TN_CACHE_LINE : 0;
        r.nontemporal = call->nontemporal;
    }
    for (int64_t begin = 0, end = done;; begin = done, end = bytes) {
        run_part(k, m, r, begin, end);
        if (__builtin_expect(end == bytes, true))
            return;
        /* Streams under a page long are too short for a prefetcher. */
        for (int streams = bytes < (int64_t)PAGE_BYTES * call->streams ? 1 : call->streams; streams;
             streams = streams > 1)
            done = run_streams(k, m, r, call->ahead, streams, done, bytes);
    }
}

/* What each row needs of the call is copied out of reach of the stores. */
INLINE void run_rows_of(int factors, int extras, const tn_program_call *call) {
    real coefficients[2 * TN_PASS_INPUTS];
    const machine m = start_machine(factors, call, coefficients);
    const strip k = {factors, .width = WIDTH, .extras = extras < 0 ? m.extras : (unsigned)extras};
    const int inputs = factors ? factors : call->program->inputs;
    const int64_t bytes = call->length * STORED_BYTES, rows = call->rows, *to = call->row[inputs];
    const char *origin[TN_PASS_INPUTS], *start[TN_PASS_INPUTS], *c = call->start[inputs];
    const int64_t *from[TN_PASS_INPUTS];
    tn_ahead *ahead = call->ahead;
    char *d = call->d;
    for (int i = 0; i < inputs; i++) {
        origin[i] = call->start[i];
        from[i] = call->row[i];
    }
    for (int64_t number = 0; number < rows; number++) {
        for (int i = 0; i < inputs; i++)
            start[i] = origin[i] + from[i][number];
        const row r = {start, c + to[number], d + to[number], false};
        if (ahead && bytes % STRIP_BYTES)
            tn_fetch_ahead(ahead);
        if (extras >= 0 &&
            __builtin_expect(bytes >= STORED_VECTOR_BYTES && bytes < LONG_ROW_BYTES, true))
            run_short_row(k, &m, r, ahead, bytes);
        else if (bytes >= STORED_VECTOR_BYTES)
            run_row(k, &m, r, call, bytes);
        else
            run_in_row((strip){factors, .width = 1, .count = (int)(bytes / STORED_BYTES),
                               .extras = k.extras, .offset = (int64_t[]){0}},
                       &m, r);
    }
}

/* The commonest programs have instances that know their extras. */
#define DEFINE_ROWS(name, factors, extras)                                                         \
    static __attribute__((noinline)) void name(const tn_program_call *call) {                      \
        run_rows_of(factors, extras, call);                                                        \
    }
DEFINE_ROWS(interpret_rows, 0, -1)
#if IN_SEMIRING
#define run_rows interpret_rows
#else
DEFINE_ROWS(copy_rows, 1, 0)
DEFINE_ROWS(add_rows, 1, SCALES | ADDS)
DEFINE_ROWS(run_rows_of_a, 1, -1)
DEFINE_ROWS(multiply_rows, 2, 0)
DEFINE_ROWS(scale_rows, 2, CONSTANT << TN_B)
DEFINE_ROWS(run_rows_of_ab, 2, -1)

static void run_rows(const tn_program_call *call) {
    const int factors = call->program->factors;
    const unsigned extras = extras_of(factors, call);
    if (factors == 1)
        (!extras ? copy_rows : extras == (SCALES | ADDS) ? add_rows : run_rows_of_a)(call);
    else if (factors == 2)
        (!extras ? multiply_rows : extras == CONSTANT << TN_B ? scale_rows : run_rows_of_ab)(call);
    else
        interpret_rows(call);
}
#endif
