#include "plan/engines/small.h"

#include "plan/model/prices.h"

/* Up to these times a small product is preferred: if its rows fill so much of their vectors, and if
 * they do not. */
static const double MOST_CYCLES = 100000, LEAST_FILL = 0.6, MOST_UNFILLED_CYCLES = 3000;
static const double START_CYCLES = 80;

/* The nest's axis in each role, or NULL. */
typedef struct roles {
    const tn_axis *rows, *columns, *planes, *terms;
} roles;

static int64_t extent_of(const tn_axis *axis) {
    return axis ? axis->extent : 1;
}

static int64_t bytes_along(const tn_nest *nest, const tn_axis *axis, int operand) {
    return axis ? axis->stride[operand] * nest->bytes[operand] : 0;
}

/* The axis along which D and one input are contiguous, and the other input is constant. */
static const tn_axis *find_rows(const tn_nest *nest) {
    for (const tn_axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++) {
        const int64_t *s = axis->stride;
        if (s[TN_D] == 1 && ((s[TN_A] == 1 && !s[TN_B]) || (s[TN_B] == 1 && !s[TN_A])))
            return axis;
    }
    return NULL;
}

static bool cast_roles(const tn_nest *nest, roles *r) {
    const tn_axis *end = nest->axes + nest->rank;
    for (const tn_axis *axis = nest->axes; axis < end; axis++) {
        const tn_axis **role = !axis->stride[TN_D]   ? &r->terms
                               : !axis->stride[TN_A] ? &r->columns
                                                     : NULL;
        if (role && axis->extent > extent_of(*role))
            *role = axis;
    }
    for (const tn_axis *axis = nest->axes; axis < end; axis++) {
        if (!axis->stride[TN_D] || axis == r->rows || axis == r->columns)
            continue;
        if (r->planes)
            return false;
        r->planes = axis;
    }
    return true;
}

static bool list_products(const tn_nest *nest, const roles *r, tn_small_plan *plan) {
    plan->count = 1;
    plan->offset[0][TN_A] = plan->offset[0][TN_B] = 0;
    for (const tn_axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++) {
        if (axis->stride[TN_D] || axis == r->terms)
            continue;
        if (axis->extent > TN_SMALL_PRODUCTS / plan->count)
            return false;
        for (int i = plan->count; i < plan->count * axis->extent; i++)
            for (int input = 0; input < TN_INPUTS; input++)
                plan->offset[i][input] =
                    plan->offset[i - plan->count][input] + bytes_along(nest, axis, input);
        plan->count *= (int)axis->extent;
    }
    return extent_of(r->terms) <= TN_SMALL_TERMS / plan->count;
}

bool tn_plan_small(tn_nest *nest, const tn_target *target, tn_small_plan *plan) {
    if (tn_nest_converts_any(nest))
        return false;
    tn_nest_normalize(nest);
    roles r = {.rows = find_rows(nest)};
    plan->swapped = r.rows && r.rows->stride[TN_B];
    if (plan->swapped)
        tn_nest_swap_inputs(nest);
    if (!cast_roles(nest, &r) || !list_products(nest, &r, plan))
        return false;
    plan->shape = (tn_small_shape){
        (int32_t)extent_of(r.rows),         (int32_t)extent_of(r.columns),
        (int32_t)extent_of(r.planes),       {nest->conjugate[TN_A], nest->conjugate[TN_B]},
        bytes_along(nest, r.columns, TN_D), bytes_along(nest, r.planes, TN_D)};
    plan->strides =
        (tn_small_strides){extent_of(r.terms),
                           {bytes_along(nest, r.terms, TN_A), bytes_along(nest, r.terms, TN_B)},
                           {bytes_along(nest, r.planes, TN_A), bytes_along(nest, r.planes, TN_B)},
                           bytes_along(nest, r.columns, TN_B)};
    const int lanes = tn_kernels_for(target->isa, nest->dtype)->lanes;
    const int64_t vectors = tn_ceil_div(plan->shape.rows, lanes);
    const bool fills = plan->shape.rows >= LEAST_FILL * (double)(vectors * lanes);
    plan->cycles =
        START_CYCLES + plan->shape.planes * tn_small_cycles(target->prices, nest->dtype, lanes,
                                                            plan->shape.rows, plan->shape.columns,
                                                            plan->count * plan->strides.terms);
    return plan->cycles < (fills ? MOST_CYCLES : MOST_UNFILLED_CYCLES);
}
