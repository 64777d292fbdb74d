#include "plan/engines/small.h"

#include "plan/model/prices.h"

/* Up to these times a small product is preferred: if its rows fill so much of their vectors, and if
 * they do not. */
static const double MOST_CYCLES = 100000, LEAST_FILL = 0.6, MOST_UNFILLED_CYCLES = 3000;
static const double START_CYCLES = 80;

/* The nest's axis in each role. One that it lacks is `rank`, which has one index. */
typedef struct roles {
    int rows, columns, planes, terms;
} roles;

/* The axis along which D and one input are contiguous, and the other input is constant. */
static int find_rows(const tn_nest *nest) {
    for (int axis = 0; axis < nest->rank; axis++) {
        const int64_t a = nest->of[TN_A].stride[axis], b = nest->of[TN_B].stride[axis];
        if (nest->of[TN_D].stride[axis] == 1 && ((a == 1 && !b) || (b == 1 && !a)))
            return axis;
    }
    return nest->rank;
}

static bool cast_roles(const tn_nest *nest, roles *r) {
    const int64_t *a = nest->of[TN_A].stride, *d = nest->of[TN_D].stride;
    for (int axis = 0; axis < nest->rank; axis++) {
        int *role = !d[axis] ? &r->terms : !a[axis] ? &r->columns : NULL;
        if (role && nest->extent[axis] > nest->extent[*role])
            *role = axis;
    }
    for (int axis = 0; axis < nest->rank; axis++) {
        if (!d[axis] || axis == r->rows || axis == r->columns)
            continue;
        if (r->planes < nest->rank)
            return false;
        r->planes = axis;
    }
    return true;
}

static bool list_products(const tn_nest *nest, const roles *r, tn_small_plan *plan) {
    plan->count = 1;
    plan->offset[0][TN_A] = plan->offset[0][TN_B] = 0;
    for (int axis = 0; axis < nest->rank; axis++) {
        if (nest->of[TN_D].stride[axis] || axis == r->terms)
            continue;
        if (nest->extent[axis] > TN_SMALL_PRODUCTS / plan->count)
            return false;
        for (int i = plan->count; i < plan->count * nest->extent[axis]; i++)
            for (int input = 0; input < TN_INPUTS; input++)
                plan->offset[i][input] =
                    plan->offset[i - plan->count][input] + tn_stride_bytes(nest, axis, input);
        plan->count *= (int)nest->extent[axis];
    }
    return nest->extent[r->terms] <= TN_SMALL_TERMS / plan->count;
}

bool tn_plan_small(tn_nest *nest, const tn_target *target, tn_small_plan *plan) {
    if (tn_nest_converts_any(nest))
        return false;
    tn_nest_normalize(nest);
    const int none = nest->rank;
    roles r = {find_rows(nest), none, none, none};
    plan->swapped = r.rows != none && nest->of[TN_B].stride[r.rows];
    if (plan->swapped)
        tn_nest_swap_inputs(nest);
    nest->rank = tn_nest_add_axis(nest, 1, 0);
    if (!cast_roles(nest, &r) || !list_products(nest, &r, plan))
        return false;
    plan->shape = (tn_small_shape){(int32_t)nest->extent[r.rows],
                                   (int32_t)nest->extent[r.columns],
                                   (int32_t)nest->extent[r.planes],
                                   {nest->of[TN_A].conjugate, nest->of[TN_B].conjugate},
                                   tn_stride_bytes(nest, r.columns, TN_D),
                                   tn_stride_bytes(nest, r.planes, TN_D)};
    plan->strides = (tn_small_strides){
        nest->extent[r.terms],
        {tn_stride_bytes(nest, r.terms, TN_A), tn_stride_bytes(nest, r.terms, TN_B)},
        {tn_stride_bytes(nest, r.planes, TN_A), tn_stride_bytes(nest, r.planes, TN_B)},
        tn_stride_bytes(nest, r.columns, TN_B)};
    const int lanes = tn_kernels_for(target->isa, nest->dtype)->lanes;
    const int64_t vectors = tn_ceil_div(plan->shape.rows, lanes);
    const bool fills = plan->shape.rows >= LEAST_FILL * (double)(vectors * lanes);
    plan->cycles =
        START_CYCLES + plan->shape.planes * tn_small_cycles(target->prices, nest->dtype, lanes,
                                                            plan->shape.rows, plan->shape.columns,
                                                            plan->count * plan->strides.terms);
    return plan->cycles < (fills ? MOST_CYCLES : MOST_UNFILLED_CYCLES);
}
