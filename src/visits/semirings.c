#include "visits/semirings.h"

#include "threads/cpu.h"

#include <math.h>
#include <string.h>

enum { NEGLIGIBLE = -60 /* a logarithm */, SCANNED = 64 };

static bool is_single(const tn_visit_call *call) {
    return call->visit->stored[TN_D] == TN_F32;
}

static double load(const tn_visit_call *call, const tn_terms *t, int operand, int64_t term) {
    const char *at = t->at[operand] + term * t->stride[operand];
    return is_single(call) ? *(const float *)at : *(const double *)at;
}

static void store(const tn_visit_call *call, const tn_terms *t, int operand, int64_t term,
                  double x) {
    char *at = t->at[operand] + term * t->stride[operand];
    if (is_single(call))
        *(float *)at = (float)x;
    else
        *(double *)at = x;
}

static double zero_of(const tn_visit_call *call) {
    return call->visit->semiring == TENON_MIN_PLUS ? INFINITY : -INFINITY;
}

/* Rounded as the kernels round it. */
static double product_of(const tn_visit_call *call, const tn_terms *t, int64_t term) {
    const double a = load(call, t, TN_A, term), b = load(call, t, TN_B, term);
    if (isinf(a) && a == -b)
        return zero_of(call);
    return is_single(call) ? (float)(a + b) : a + b;
}

static bool mend_output(const tn_visit_call *call, const tn_terms *t) {
    const tenon_semiring semiring = call->visit->semiring;
    const double old = t->are_first && !call->adds ? zero_of(call) : load(call, t, TN_D, 0);
    double products[TN_MOST_TERMS], best = old;
    for (int64_t i = 0; i < t->count; i++) {
        const double x = products[i] = product_of(call, t, i);
        best = isnan(x) || (semiring == TENON_MIN_PLUS ? x < best : x > best) ? x : best;
    }
    if (semiring == TENON_LOG && isfinite(best)) {
        double sum = exp(old - best);
        for (int64_t i = 0; i < t->count; i++)
            sum += products[i] - best > NEGLIGIBLE ? exp(products[i] - best) : 0;
        best += log(sum);
    }
    store(call, t, TN_D, 0, best);
    return !isnan(best);
}

static int64_t skip_numbers(tn_dtype dtype, const char *at, int64_t count) {
    int64_t i = 0;
    while (i < count && !isnan(dtype == TN_F32 ? ((const float *)at)[i] : ((const double *)at)[i]))
        i++;
    return i;
}

bool tn_mend(const tn_visit_call *call) {
    const tn_visitor mender = {
        mend_output, call->visit->semiring == TENON_LOG ? skip_numbers : NULL, TN_D, false};
    const bool is_done = !(tn_exceptions() & TN_INVALID) || tn_visit_terms(call, &mender);
    tn_swap_exceptions(0);
    return is_done;
}

static bool trace_output(const tn_visit_call *call, const tn_terms *t) {
    const double optimum = load(call, t, TN_D, 0), weight = load(call, t, TN_ADJOINTS + TN_D, 0);
    for (int64_t i = 0; i < t->count; i++) {
        const double x = product_of(call, t, i);
        if (x != optimum && !isnan(x))
            continue;
        for (int input = TN_ADJOINTS; input < TN_ADJOINTS + TN_INPUTS; input++)
            if (t->at[input])
                store(call, t, input, i, load(call, t, input, i) + weight);
        store(call, t, TN_ADJOINTS + TN_D, 0, 0);
        return false;
    }
    return true;
}

static int64_t skip_zeros(tn_dtype dtype, const char *at, int64_t count) {
    static const char zeros[SCANNED * sizeof(double)];
    const int64_t bytes = tn_dtype_bytes(dtype);
    int64_t i = 0;
    while (i + SCANNED <= count && !memcmp(at + i * bytes, zeros, (size_t)(SCANNED * bytes)))
        i += SCANNED;
    while (i < count && (dtype == TN_F32 ? ((const float *)at)[i] : ((const double *)at)[i]) == 0)
        i++;
    return i;
}

bool tn_trace_optimum(const tn_visit_call *call) {
    return tn_visit_terms(call, &(tn_visitor){trace_output, skip_zeros, TN_ADJOINTS + TN_D, true});
}

/* An impossible output has no marginals, and an infinite one has NaN. */
static bool start_marginal(const tn_visit_call *call, const tn_terms *t) {
    const double weight = call->alpha * load(call, t, TN_A, 0), value = load(call, t, TN_B, 0);
    const bool counts = !(weight <= 0) && value != -INFINITY;
    store(call, t, TN_D, 0, !counts ? -INFINITY : value == INFINITY ? NAN : log(weight) - value);
    return false;
}

bool tn_start_marginals(const tn_visit_call *call) {
    return tn_visit_terms(call, &(tn_visitor){.work = start_marginal});
}

static bool add_marginal(const tn_visit_call *call, const tn_terms *t) {
    store(call, t, TN_D, 0, load(call, t, TN_D, 0) + call->alpha * exp(product_of(call, t, 0)));
    return false;
}

bool tn_add_marginals(const tn_visit_call *call) {
    return tn_visit_terms(call, &(tn_visitor){.work = add_marginal});
}
