#include "visits/scaling.h"

#include "base/arith.h"
#include "threads/cpu.h"

#include <float.h>
#include <math.h>

enum { PROBED = 8 /* elements at first */ };

/* Such a tensor is left as it is, unless the run measures. */
static bool is_near_one(const tn_visit_call *call, double size) {
    const double slack = tn_part_dtype(call->visit->stored[TN_D]) == TN_F32 ? 0x1p24 : 0x1p256;
    return !call->scales->measures && size < slack && size > 1 / slack;
}

/* Without their signs, the bits of numbers rise as they do. Comparing bits raises no exception. */
#define DEFINE_LOOPS(real, bits, most_bits, most_exponent)                                         \
    static double largest_##real(const void *data, int64_t count) {                                \
        typedef __attribute__((may_alias)) bits word;                                              \
        union {                                                                                    \
            real number;                                                                           \
            bits size;                                                                             \
        } infinity = {INFINITY}, largest = {0};                                                    \
        for (const word *x = data; x < (const word *)data + count; x++) {                          \
            const bits size = (*x & (most_bits)) < infinity.size ? *x & (most_bits) : 0;           \
            largest.size = size > largest.size ? size : largest.size;                              \
        }                                                                                          \
        return largest.number;                                                                     \
    }                                                                                              \
    static void scale_##real(void *data, int64_t count, int64_t exponent) {                        \
        const int64_t most = (most_exponent)-2;                                                    \
        for (int turn = 0; exponent && turn < 3; turn++) {                                         \
            const int64_t own = tn_max(-most, tn_min(most, exponent));                             \
            const real factor = (real)scalbln(1, own);                                             \
            for (int64_t i = 0; i < count; i++)                                                    \
                ((real *)data)[i] *= factor;                                                       \
            exponent -= own;                                                                       \
        }                                                                                          \
    }                                                                                              \
    static double strip_##real(void *data, int64_t count, int parts) {                             \
        double largest = 0;                                                                        \
        for (const real *x = data; x < (const real *)data + count; x += parts) {                   \
            const double square = (double)*x * *x + (parts == 2 ? (double)x[1] * x[1] : 0);        \
            largest = isfinite(square) && square > largest ? square : largest;                     \
        }                                                                                          \
        largest = sqrt(largest);                                                                   \
        for (int64_t i = 0; largest > 0 && i < count; i++)                                         \
            ((real *)data)[i] = (real)(((real *)data)[i] / largest);                               \
        return largest;                                                                            \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
DEFINE_LOOPS(float, int32_t, INT32_MAX, FLT_MAX_EXP)
DEFINE_LOOPS(double, int64_t, INT64_MAX, DBL_MAX_EXP)
// NOLINTEND(bugprone-macro-parentheses)

double tn_largest_part(tn_dtype dtype, const void *data, int64_t count) {
    const int64_t reals = count * (1 + tn_is_complex(dtype));
    return tn_part_dtype(dtype) == TN_F32 ? largest_float(data, reals)
                                          : largest_double(data, reals);
}

void tn_scale_by_power(tn_dtype dtype, void *data, int64_t count, int64_t exponent) {
    (tn_part_dtype(dtype) == TN_F32 ? scale_float : scale_double)(
        data, count * (1 + tn_is_complex(dtype)), exponent);
}

double tn_strip_exponent(tn_dtype dtype, void *data, int64_t count) {
    const int parts = 1 + tn_is_complex(dtype);
    int exponent;
    (void)frexp(tn_largest_part(dtype, data, count), &exponent);
    tn_scale_by_power(dtype, data, count, -exponent);
    const double largest =
        (tn_part_dtype(dtype) == TN_F32 ? strip_float : strip_double)(data, count * parts, parts);
    return largest > 0 ? log10(largest) + exponent * log10(2) : -INFINITY;
}

/* D's largest part; or unless it `measures`, any that is near 1 and met early. */
static double probe(const tn_visit_call *call) {
    const tn_visit *visit = call->visit;
    const tn_dtype dtype = visit->stored[TN_D];
    const int64_t run = tn_visit_run(visit, TN_D);
    double largest = 0;
    for (int64_t done = 0, count; done < visit->outputs; done += count) {
        char *at[TN_VISIT_OPERANDS];
        tn_visit_locate(call, done, at);
        count = tn_min(run - done % run, PROBED + done);
        const double own = tn_largest_part(dtype, at[TN_D], count);
        largest = own > largest ? own : largest;
        if (is_near_one(call, largest))
            break;
    }
    return largest;
}

static void give_exponent(const tn_visit_call *call, tn_scale *d, int64_t exponent) {
    const tn_visit *visit = call->visit;
    const int64_t run = tn_visit_run(visit, TN_D);
    for (int64_t done = 0; exponent != d->exponent && done < visit->outputs; done += run) {
        char *at[TN_VISIT_OPERANDS];
        tn_visit_locate(call, done, at);
        tn_scale_by_power(visit->stored[TN_D], at[TN_D], run, d->exponent - exponent);
    }
    d->lost = scalbln(d->lost, d->exponent - exponent);
    d->exponent = exponent;
}

/* In a run that measures, no part of a factor is above 1. */
static tn_scale product_of(const tn_visit_call *call) {
    tn_scale product = {0, 0, false};
    for (const int32_t *node = call->visit->node; node < call->visit->node + TN_INPUTS; node++) {
        const tn_scale factor = *node < 0 ? (tn_scale){0, 0, false} : call->scales->of[*node];
        product.exponent += factor.exponent;
        product.lost += 2 * (double)call->visit->terms * factor.lost;
        product.is_zero |= factor.is_zero;
    }
    return product.is_zero ? (tn_scale){0, 0, true} : product;
}

bool tn_align(const tn_visit_call *call) {
    tn_scales *scales = call->scales;
    const int32_t node = call->visit->node[TN_D];
    const tn_scale term = product_of(call);
    tn_scale *d = &scales->of[node];
    scales->factor = TN_ONE;
    if (d->is_zero || (!call->adds && node != scales->root)) {
        *d = term;
    } else if (!term.is_zero) {
        give_exponent(call, d, tn_max(d->exponent, term.exponent));
        scales->factor.re = scalbln(1, term.exponent - d->exponent);
        d->lost += term.lost * scales->factor.re;
    }
    return true;
}

/* An operation that underflows loses less than the least normal number. */
static void count_loss(tn_scales *scales, tn_scale *d, double operations) {
    const unsigned raised = tn_exceptions();
    if (raised & TN_OUT_OF_RANGE)
        tn_swap_exceptions(raised & ~(unsigned)TN_OUT_OF_RANGE);
    if (raised & TN_UNDERFLOW)
        *d = (tn_scale){d->exponent, d->lost + operations, false};
    scales->is_spoilt |= raised & (scales->measures ? TN_OVERFLOW : TN_OUT_OF_RANGE) ||
                         d->lost > DBL_EPSILON / DBL_MIN;
}

bool tn_rescale(const tn_visit_call *call) {
    const tn_visit *visit = call->visit;
    tn_scales *scales = call->scales;
    tn_scale *d = &scales->of[visit->node[TN_D]];
    if (visit->node[TN_A] != visit->node[TN_D])
        *d = product_of(call);
    count_loss(scales, d, 8 * (double)visit->terms);
    if (scales->is_spoilt || visit->node[TN_D] == scales->root)
        return !scales->is_spoilt;
    const double largest = probe(call);
    d->is_zero = largest == 0 && d->lost == 0;
    if (largest > 0 && !is_near_one(call, largest)) {
        give_exponent(call, d, d->exponent + ilogb(largest) + 1);
        count_loss(scales, d, 1);
    }
    return !scales->is_spoilt;
}
