/* The larger part of a finite element is from 1 to below 2. The exponents of 0, and of what is not
 * finite, are such that the first is lost in any sum and the second never. */
#include "visits/wide.h"

#include "base/arith.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const int64_t OF_ZERO = INT64_MIN / 8, OF_INFINITY = INT64_MAX / 4;

enum { BIAS = DBL_MAX_EXP - 1, FRACTION = DBL_MANT_DIG - 1 };

/* For an exponent of at most BIAS; 0 below the normal numbers. */
static double power_of_two(int64_t exponent) {
    const int64_t bits = tn_max(0, exponent + BIAS) << FRACTION;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static inline tn_wide normalized(double re, double im, int64_t exponent) {
    int64_t bits[2];
    memcpy(bits, (double[]){re, im}, sizeof bits);
    const int64_t size = tn_max(bits[0] & INT64_MAX, bits[1] & INT64_MAX);
    int64_t own = (size >> FRACTION) - BIAS;
    if (!size || own > BIAS)
        return (tn_wide){re, im, size ? OF_INFINITY : OF_ZERO};
    if (tn_abs(own) < BIAS)
        return (tn_wide){re * power_of_two(-own), im * power_of_two(-own), exponent + own};
    own = ilogb(fmax(fabs(re), fabs(im)));
    return (tn_wide){scalbln(re, -own), scalbln(im, -own), exponent + own};
}

static void load(const tn_visit *visit, const tn_terms *t, int input, tn_wide *to) {
    const tn_dtype stored = visit->stored[input], part = tn_part_dtype(stored);
    if (stored == TN_WIDE) {
        for (int64_t i = 0; i < t->count; i++)
            to[i] = *(const tn_wide *)(t->at[input] + i * t->stride[input]);
        return;
    }
    const bool is_complex = tn_is_complex(stored);
    tn_dtypes[part].load[TN_F64](
        &(tn_conversion){{t->at[input], t->stride[input], tn_dtype_bytes(part)},
                         {(char *)to, sizeof *to, sizeof to->re},
                         1 + is_complex,
                         t->count});
    for (int64_t i = 0; i < t->count; i++)
        to[i] = normalized(to[i].re,
                           !is_complex               ? 0
                           : visit->conjugate[input] ? -to[i].im
                                                     : to[i].im,
                           0);
}

/* An imaginary part of 0 is not multiplied, which would turn a real Inf into NaN. */
static bool add_terms(const tn_visit_call *call, const tn_terms *t) {
    tn_wide a[TN_MOST_TERMS], b[TN_MOST_TERMS], *d = (tn_wide *)t->at[TN_D];
    load(call->visit, t, TN_A, a);
    load(call->visit, t, TN_B, b);
    tn_wide sum = t->are_first && !call->adds ? (tn_wide){0, 0, OF_ZERO} : *d;
    int64_t top = sum.exponent;
    for (int64_t i = 0; i < t->count; i++)
        top = tn_max(top, a[i].exponent + b[i].exponent);
    sum.re *= power_of_two(sum.exponent - top);
    sum.im *= power_of_two(sum.exponent - top);
    for (int64_t i = 0; i < t->count; i++) {
        const tn_scalar x =
            tn_scalar_product((tn_scalar){a[i].re, a[i].im, 0}, (tn_scalar){b[i].re, b[i].im, 0});
        const double scale = power_of_two(a[i].exponent + b[i].exponent - top);
        sum.re += isfinite(x.re) ? x.re * scale : x.re;
        sum.im += isfinite(x.im) ? x.im * scale : x.im;
    }
    *d = normalized(sum.re, sum.im, top);
    return true;
}

bool tn_multiply_wide(const tn_visit_call *call) {
    return tn_visit_terms(call, &(tn_visitor){.work = add_terms});
}

int64_t tn_largest_exponent(const tn_wide *elements, int64_t count) {
    int64_t top = OF_ZERO;
    for (const tn_wide *x = elements; x < elements + count; x++)
        top = x->exponent == OF_INFINITY ? top : tn_max(top, x->exponent);
    return top == OF_ZERO ? 0 : top;
}

void tn_narrow(tn_wide *elements, int64_t count, tn_dtype dtype, int64_t exponent) {
    const size_t bytes = (size_t)tn_dtype_bytes(dtype);
    for (int64_t i = 0; i < count; i++) {
        const tn_wide x = elements[i];
        memcpy(
            (char *)elements + (size_t)i * bytes,
            (double[]){scalbln(x.re, x.exponent + exponent), scalbln(x.im, x.exponent + exponent)},
            bytes);
    }
}
