#include "session/scaled.h"

#include "schedule/execute.h"
#include "tensor/magnitudes.h"
#include "threads/cpu.h"
#include "visits/scaling.h"
#include "visits/wide.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct attempt {
    const tenon_plan *plan;
    const tn_arguments *arguments;
    tn_scaling_way way;
    int64_t count;
    tn_product_apart product;
    tn_scales *scales;
} attempt;

static tenon_status run(attempt *a, tn_conditions conditions, tn_team *team) {
    tn_pool *pool = a->plan->session->pool;
    const tn_schedule *schedule;
    tenon_status status = tn_plan_alternative(a->plan, conditions, &schedule);
    status = status ? status : tn_check_parts(schedule, a->arguments);
    if (status)
        return status;
    const int factors = a->plan->expression.factors;
    const size_t scales = sizeof *a->scales + 2 * (size_t)factors * sizeof *a->scales->of;
    const size_t bytes = (size_t)tn_round_up(
        a->count * tn_dtype_bytes(a->way == TN_EACH_ELEMENT ? TN_WIDE : a->product.dtype),
        TN_CACHE_LINE);
    a->product.data = tn_pool_take(pool, bytes + scales);
    if (!a->product.data)
        return TENON_ERROR_MEMORY;
    a->scales = memset((char *)a->product.data + bytes, 0, scales);
    a->scales->measures = a->way == TN_MEASURED;
    a->scales->root = factors > 1 ? 2 * factors - 2 : 1;
    a->scales->of[a->scales->root].is_zero = true;
    if (schedule->first_writer && tn_is_loop(schedule->first_writer))
        memset(a->product.data, 0, bytes);
    tn_arguments own = *a->arguments;
    own.outputs = &a->product.data;
    own.alpha = TN_ONE;
    own.beta = TN_ZERO;
    own.scales = a->scales;
    own.coefficients = &a->scales->factor;
    tn_scratch scratch;
    tn_swap_exceptions(0);
    status = tn_prepare(schedule, team->limit, pool, &scratch);
    return status ? status : tn_execute(schedule, &own, team, true, NULL, pool, &scratch);
}

static tn_magnitudes magnitudes_of(const attempt *a) {
    const int64_t stride = 1;
    const tn_tensor_layout layout = {.rank = 1,
                                     .shape = &a->count,
                                     .strides = &stride,
                                     .count = a->count,
                                     .dtype = a->product.dtype};
    return tn_magnitudes_of(&layout, a->product.data);
}

/* What underflow has lost must be below the last digit of each element. A mantissa's largest
 * element stands for all. */
static bool is_accurate(const attempt *a, int64_t exponent) {
    const double lost = a->scales->of[a->scales->root].lost, error = log2(lost) + DBL_MIN_EXP - 1;
    if (lost == 0)
        return true;
    const tn_magnitudes own = magnitudes_of(a);
    if (a->arguments->exponent)
        return error + DBL_MANT_DIG < log2(own.most);
    return error + (double)exponent < DBL_MIN_EXP - DBL_MANT_DIG ||
           (!own.has_zero && error + DBL_MANT_DIG < log2(own.least));
}

/* False if the attempt has failed. Otherwise its exponent goes to the product, or to the caller. */
static bool finish(attempt *a) {
    tn_product_apart *product = &a->product;
    const tn_scalar alpha = a->arguments->alpha;
    const double size = fmax(fabs(alpha.re), fabs(alpha.im));
    const int of_alpha = isfinite(size) ? ilogb(size) : 0;
    product->alpha = (tn_scalar){scalbn(alpha.re, -of_alpha), scalbn(alpha.im, -of_alpha), 0};
    int64_t exponent = a->scales->of[a->scales->root].exponent + of_alpha;
    if (a->scales->is_spoilt || !is_accurate(a, exponent))
        return false;
    tn_swap_exceptions(tn_exceptions() & ~(unsigned)TN_OUT_OF_RANGE);
    if (a->way == TN_EACH_ELEMENT) {
        exponent = a->arguments->exponent ? tn_largest_exponent(product->data, a->count) : 0;
        tn_narrow(product->data, a->count, product->dtype, of_alpha - exponent);
    }
    if (!a->arguments->exponent) {
        tn_scale_by_power(product->dtype, product->data, a->count, exponent);
        return true;
    }
    const double own = tn_strip_exponent(product->dtype, product->data, a->count);
    const bool has_no_number = own == -INFINITY && magnitudes_of(a).most != 0;
    *a->arguments->exponent = has_no_number ? 0 : own + (double)exponent * log10(2);
    return true;
}

/* A product that is done again has failed in its own dtype. */
tenon_status tn_multiply_scaled(const tenon_plan *plan, const tn_arguments *arguments,
                                tn_team *team, tn_product_apart *product) {
    const tn_dtype own = plan->expression.dtype;
    attempt a = {plan, arguments, TN_PROBED,
                 .count = tn_output_of(&plan->expression)->layout.count};
    a.product.dtype = arguments->exponent ? own : tn_in_double(own);
    for (;;) {
        const tn_conditions conditions =
            a.way * TN_SCALED | (a.product.dtype != own ? TN_IN_DOUBLE : 0) | TN_BLAS_IS_UNSAFE;
        a.product.data = NULL;
        const tenon_status status = run(&a, conditions, team);
        if (!status && finish(&a)) {
            *product = a.product;
            return TENON_OK;
        }
        tn_pool_give(plan->session->pool, a.product.data);
        if (status)
            return status;
        team->progress = NULL;
        a.way += a.product.dtype == tn_in_double(own);
        a.product.dtype = tn_in_double(own);
    }
}
