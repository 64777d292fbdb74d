/* exp and log on vectors, for sums of exponentials. Their polynomials give the same bits on every
 * machine with the ISA, as libm's would not.
 *
 * An exponential is scaled by 2^HEADROOM, and is 0 or at least 2^-FLOOR. So a product of two is
 * never subnormal, and a sum of those is 0 only if it should be. What the floor adds to a sum does
 * not count from 2^TRUSTED on. */

#if REAL_BYTES == 4
enum { FRACTION = 23, BIAS = 127, FLOOR = 62, TRUSTED = 31, DEGREE = 7 };
#else
enum { FRACTION = 52, BIAS = 1023, FLOOR = 510, TRUSTED = 53, DEGREE = 13 };
#endif
enum { HEADROOM = TN_HEADROOM(REAL_BYTES) };

/* The first part of log(2) has so few digits that its multiples are exact. */
#define LOG_2_HIGH vec_splat((real)(REAL_BYTES == 4 ? 0x1.62e4p-1 : 0x1.62e42feep-1))
#define LOG_2_LOW vec_splat((real)(REAL_BYTES == 4 ? 0x1.7f7d1cf7ap-20 : 0x1.a39ef35793c76p-33))
/* Added to this, a small whole number lies in the last bits. */
#define ROUNDER vec_splat((real)(1.5 * (double)((int64_t)1 << FRACTION)))

typedef __typeof__(_Generic((real)0, float : (uint32_t)0, default : (uint64_t)0)) unsigned_real;
typedef unsigned_real vec_unsigned __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec power_of_two(vec_unsigned exponent) {
    return (vec)((exponent + BIAS) << FRACTION);
}

/* exp(x) * 2^headroom for x <= 0, but at least 2^-FLOOR. */
INLINE vec exponential(vec x, int headroom) {
    x = vec_max(vec_splat((real)(-(FLOOR + headroom) * M_LN2)), x);
    const vec rounded = vec_fma(x, vec_splat((real)M_LOG2E), ROUNDER), whole = rounded - ROUNDER;
    const vec rest = vec_fma(-whole, LOG_2_LOW, vec_fma(-whole, LOG_2_HIGH, x));
    double factorial = 1;
    UNROLL for (int k = 2; k <= DEGREE; k++) factorial *= k;
    vec sum = vec_splat((real)(1 / factorial));
    UNROLL for (int k = DEGREE; k > 0; k--) sum =
        vec_fma(sum, rest, vec_splat((real)(1 / (factorial /= k))));
    return sum * power_of_two((vec_unsigned)rounded + (unsigned_real)headroom);
}

/* log(x / 2^headroom) for a normal x, by the series of 2 atanh((m - 1) / (m + 1)). */
INLINE vec logarithm(vec x, int headroom) {
    const vec_unsigned one = (vec_unsigned)vec_splat(1);
    const vec_unsigned biased =
        ((vec_unsigned)x + (one - (vec_unsigned)vec_splat((real)M_SQRT1_2))) >> FRACTION;
    const vec m = (vec)((vec_unsigned)x - (biased << FRACTION) + one);
    const vec whole = (vec)((vec_unsigned)ROUNDER + biased) - (ROUNDER + (real)(BIAS + headroom));
    const vec s = (m - 1) / (m + 1), square = s * s;
    vec sum = vec_splat(0);
    UNROLL for (int k = (3 * DEGREE / 2) | 1; k > 0; k -= 2) sum =
        vec_fma(sum, square, vec_splat((real)(2.0 / k)));
    return vec_fma(whole, LOG_2_HIGH, vec_fma(whole, LOG_2_LOW, sum * s));
}

/* These are called, since the interpreter has them in many places. A NaN stays one. */
#define CALLED static __attribute__((noinline, unused))

CALLED vec add_logarithms(vec x, vec y) {
    const vec most = vec_max(x, y), gap = select_lanes(x == y, vec_splat(0), vec_min(y, x) - most);
    const vec small = exponential(gap, 0);
    /* NOLINTNEXTLINE(misc-redundant-expression): the lanes that are no NaN */
    return most + select_lanes(small == small, logarithm(1 + small, 0), small);
}

/* What TN_EXPONENTIATE and TN_TAKE_LOGARITHM do to so many vectors. */
CALLED void exponentiate(vec *x, const vec *largest, int count) {
    for (int i = 0; i < count; i++)
        x[i] = select_lanes(x[i] == ZERO, vec_splat(0), exponential(x[i] - largest[i], HEADROOM));
}

/* A sum that cannot be trusted gives NaN, with the invalid exception. */
CALLED void take_logarithms(vec *x, int count) {
    const vec infinity = vec_splat((real)INFINITY),
              least = power_of_two((vec_unsigned){0} + TRUSTED);
    for (int i = 0; i < count; i++) {
        const vec_bits is_zero = x[i] == 0, is_trusted = (x[i] >= least) & (x[i] < infinity);
        x[i] = select_lanes(is_trusted, logarithm(x[i], 2 * HEADROOM), infinity) -
               select_lanes(is_trusted | is_zero, vec_splat(0), infinity);
        x[i] = select_lanes(is_zero, -infinity, x[i]);
    }
}
