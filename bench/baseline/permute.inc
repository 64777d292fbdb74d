/* One tile of a permutation. The includer defines NAME, REAL and PARTS (2 for complex). */

static inline void NAME(update)(const REAL *restrict x, REAL *restrict y, const REAL *alpha,
                                const REAL *beta, bool reads_y) {
    REAL re = alpha[0] * x[0], im = 0;
    if (PARTS == 2) {
        re -= alpha[1] * x[PARTS - 1];
        im = alpha[0] * x[PARTS - 1] + alpha[1] * x[0];
    }
    if (reads_y)
        re += beta[0] * y[0];
    if (reads_y && PARTS == 2) {
        re -= beta[1] * y[PARTS - 1];
        im += beta[0] * y[PARTS - 1] + beta[1] * y[0];
    }
    y[0] = re;
    if (PARTS == 2)
        y[PARTS - 1] = im;
}

/* A row of y, which is contiguous, from contiguous values. */
static inline void NAME(row)(const permutation *p, const REAL *restrict x, REAL *restrict y,
                             int64_t count) {
    const REAL alpha[2] = {(REAL)p->alpha.re, (REAL)p->alpha.im};
    const REAL beta[2] = {(REAL)p->beta.re, (REAL)p->beta.im};
    if (is_zero(p->beta))
        for (int64_t i = 0; i < count; i++)
            NAME(update)(x + PARTS * i, y + PARTS * i, alpha, beta, false);
    else
        for (int64_t i = 0; i < count; i++)
            NAME(update)(x + PARTS * i, y + PARTS * i, alpha, beta, true);
}

static void NAME(tile)(const permutation *p, int64_t x_offset, int64_t y_offset, int64_t width,
                       int64_t height) {
    const REAL *x = (const REAL *)p->x + PARTS * x_offset;
    REAL *y = (REAL *)p->y + PARTS * y_offset;
    if (p->rows_contiguous) {
        for (int64_t j = 0; j < height; j++)
            NAME(row)(p, x + PARTS * p->down.x[j], y + PARTS * p->down.y[j], width);
        return;
    }
    /* Going through a buffer finishes each cache line at once, whatever set it falls in. */
    REAL buffer[MAX_SIDE][PARTS * (MAX_SIDE + 1)];
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j < height; j++)
            memcpy(&buffer[j][PARTS * i], x + PARTS * (p->across.x[i] + p->down.x[j]),
                   PARTS * sizeof(REAL));
    for (int64_t j = 0; j < height; j++)
        NAME(row)(p, buffer[j], y + PARTS * p->down.y[j], width);
}

#undef NAME
#undef REAL
#undef PARTS
