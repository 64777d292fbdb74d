/* Tells whether a dot product of bfloat16 gives the bits and the flags of two multiply-adds. It
 * flushes subnormal numbers, raises no flag, and always rounds to the nearest.
 *
 * So its factors must be 0, or lie from 2^-56 to 2^56. With 8 digits each, every sum is then a
 * multiple of 2^-126, the least normal number, and a tile's is too short to overflow. */

enum { BIAS = 127, ORDINARY_EXPONENT = 56, HALVES = 2 * LANES };

/* The bits of the two bounds, with the sign shifted out. */
enum {
    LEAST_BITS = (BIAS - ORDINARY_EXPONENT) << 8,
    MOST_BITS = (BIAS + ORDINARY_EXPONENT) << 8,
};

/* The greatest such bits, and the greatest of their negatives, which leaves 0 out. */
typedef struct extremes {
    vec_halves plain, negated;
} extremes;

/* Two vectors at once, since a maximum takes two cycles. */
INLINE void take_halves(extremes *e, vec_halves x, vec_halves y) {
    e->plain = halves_max(e->plain, halves_max(x + x, y + y));
    e->negated = halves_max(e->negated, halves_max(-(x + x), -(y + y)));
}

/* Two runs of so many halves. */
INLINE void take_runs(extremes *e, const char *x, const char *y, int64_t count) {
    for (; count >= HALVES; count -= HALVES, x += VECTOR_BYTES, y += VECTOR_BYTES)
        take_halves(e, (vec_halves)vec_load(x), (vec_halves)vec_load(y));
    if (count)
        take_halves(e, halves_load_some(x, count), halves_load_some(y, count));
}

static bool is_ordinary(tn_rows from, int64_t rows, int64_t count, int64_t second) {
    extremes e = {0};
    for (; rows > 0; rows--, from.at += from.pitch) {
        if (from.stride == 4 && second == 2) {
            take_runs(&e, from.at, from.at + 2 * count, count);
            continue;
        }
        const int64_t run = from.stride == 2 ? count : 1;
        for (int64_t i = 0; i < count; i += run)
            take_runs(&e, from.at + i * from.stride, from.at + i * from.stride + second, run);
    }
    return !halves_exceed(e.plain, MOST_BITS) && !halves_exceed(e.negated, (uint16_t)-LEAST_BITS) &&
           rounds_to_nearest();
}
