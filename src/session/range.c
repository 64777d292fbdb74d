#include "session/range.h"

#include "tensor/magnitudes.h"
#include "threads/cpu.h"

#include <float.h>
#include <math.h>

enum { SPARE_SHARE = 8 }; /* a larger part of the memory is not spent on speed */

/* Sizes here are logarithms to base 2, since their products would leave the range too. */

typedef struct bounds {
    double least, most;
} bounds;

/* The factor of the only gradient that is wanted is not. */
static bool is_read(const tenon_plan *plan, int input) {
    const int factors = plan->expression.factors;
    bool read = !tn_is_backward(plan) || input == factors;
    for (int i = 0; !read && i < factors; i++)
        read = i != input && plan->expression.gradients->of[i].rank >= 0;
    return read;
}

/* Of the product of any of the inputs' elements that are not zero. */
static bounds bounds_of(const tenon_plan *plan, const tn_arguments *arguments) {
    bounds b = {0, 0};
    for (int i = 0; i < plan->expression.factors + tn_is_backward(plan); i++) {
        if (!is_read(plan, i))
            continue;
        const tn_magnitudes own =
            tn_magnitudes_of(&plan->expression.tensors[i].layout, tn_input_address(arguments, i));
        b.least += fmin(0, log2(own.least));
        b.most += own.most > 1 ? log2(own.most) : 0;
    }
    return b;
}

static bool is_single(const tenon_plan *plan) {
    return tn_part_dtype(plan->expression.dtype) == TN_F32;
}

/* The least normal number. The largest is about its reciprocal. */
static double normal_of(const tenon_plan *plan) {
    return (is_single(plan) ? FLT_MIN_EXP : DBL_MIN_EXP) - 1;
}

static bool flushes_subnormals(void) {
    volatile double tiny = DBL_MIN;
    tiny /= 2;
    return tiny == 0;
}

/* `gain` is the most that the inputs and their sums can enlarge an error by. */
static bool has_lost_digits(const tenon_plan *plan, double gain, tn_magnitudes result) {
    const double normal = normal_of(plan), digits = is_single(plan) ? FLT_MANT_DIG : DBL_MANT_DIG;
    const double error = (flushes_subnormals() ? normal : normal - digits) + gain;
    /* An error below every normal number leaves zeros right. Doing a double again is slow, so there
     * the largest element sets the scale, as it does for rounding. */
    if (error > normal && result.has_zero)
        return true;
    const bool by_largest = error <= normal && !is_single(plan) && result.most > 0;
    return log2(by_largest ? result.most : result.least) < error + digits;
}

bool tn_is_spoilt(const tenon_plan *plan, const tn_arguments *arguments, unsigned exceptions) {
    const unsigned raised = tn_exceptions();
    const tn_expression *expression = &plan->expression;
    const double gain = exceptions & TN_UNDERFLOW ? bounds_of(plan, arguments).most : 0;
    const double terms = exceptions & TN_UNDERFLOW ? plan->order.log_terms : 0;
    /* With no gain, no order would have lost less, but a long chain of sums is a gain too. */
    const bool may_have_lost = gain > 0 || terms > (is_single(plan) ? FLT_MANT_DIG : DBL_MANT_DIG);
    const double alpha = log2(hypot(arguments->alpha.re, arguments->alpha.im));
    bool spoilt = false;
    for (int i = 0; !spoilt && i < (tn_is_backward(plan) ? expression->factors : 1); i++) {
        const tn_tensor_layout *output = tn_is_backward(plan) ? &expression->gradients->of[i]
                                                              : &tn_output_of(expression)->layout;
        if (!output->count || (!may_have_lost && !(exceptions & TN_OVERFLOW)))
            continue;
        const tn_magnitudes result = tn_magnitudes_of(output, arguments->outputs[i]);
        spoilt = (exceptions & TN_OVERFLOW && !isfinite(result.most)) ||
                 (may_have_lost && has_lost_digits(plan, gain + alpha + terms, result));
    }
    tn_swap_exceptions(raised);
    return spoilt;
}

bool tn_surely_stays_in_range(const tenon_plan *plan, const tn_arguments *arguments) {
    const tn_expression *expression = &plan->expression;
    double elements = 0, terms = 0;
    for (int i = 0; i < expression->factors; i++) {
        elements += (double)expression->tensors[i].layout.count;
        terms += log2(2 * (double)expression->tensors[i].layout.count); /* 2 for complex parts */
    }
    const tn_tensor_layout *output = &tn_output_of(expression)->layout;
    const tn_settings *settings = &plan->session->settings;
    const double memory = fmin((double)settings->memory_limit, (double)settings->memory_bytes);
    if (elements > (double)output->count && (double)output->bytes * SPARE_SHARE < memory)
        return false;
    const bounds b = bounds_of(plan, arguments);
    return b.least > normal_of(plan) && b.most + terms < -normal_of(plan);
}
