#include "session/compute.h"

#include "schedule/execute.h"
#include "session/conditions.h"
#include "session/gradients.h"
#include "session/range.h"
#include "session/restate.h"
#include "session/scaled.h"
#include "tensor/magnitudes.h"
#include "tensor/overlap.h"
#include "threads/cpu.h"

static const char OUT_OF_RANGE[] = "an intermediate has left the range of its dtype";

typedef struct computation {
    const tenon_plan *plan;
    const tn_arguments *arguments;
    tn_team *team;
    bool cancel_anytime;
} computation;

static tenon_status run_schedule(const computation *c, const tn_schedule *schedule,
                                 tn_range_check *check) {
    tn_pool *pool = c->plan->session->pool;
    tn_scratch scratch;
    const tenon_status status = tn_prepare(schedule, c->team->limit, pool, &scratch);
    return status ? status
                  : tn_execute(schedule, c->arguments, c->team, c->cancel_anytime, check, pool,
                               &scratch);
}

/* Runs a request that stands for a part of the call. */
static tenon_status run_request(const computation *c, tn_request request,
                                const tn_arguments *arguments, bool cancel_anytime) {
    tenon_plan *plan = NULL;
    request.planning = true;
    tn_planner_fn *planner = request.lists ? tn_plan_with_gradients : tn_plan_expression;
    tenon_status status = tn_plan_get(c->plan->session, &request, planner, NULL, &plan);
    if (status)
        return status;
    status = tn_compute(request.lists ? plan->many->backward : plan, arguments, c->team,
                        cancel_anytime, &(const tn_schedule *){NULL});
    tn_plan_release(plan);
    return status;
}

/* The product alone, by the plan's steps. Each term of a sum is a call of its own. */
static tenon_status multiply(const computation *c, void *product) {
    const tn_expression *whole = &c->plan->expression;
    const tn_dtype dtype = whole->dtype;
    tn_restatement *r = tn_restate(c->plan, c->arguments, dtype);
    if (!r)
        return TENON_ERROR_MEMORY;
    tenon_status status = TENON_OK;
    for (int i = 0, first = 0; !status && first < whole->factors; i++) {
        const tn_expression *term = whole->terms ? &whole->terms[i] : whole;
        tn_restated output;
        const tn_request request = {.kind = TN_REQUEST_EINSUM,
                                    .count = term->factors,
                                    .inputs = r->inputs + first,
                                    .output = tn_restate_product(term, dtype, &output),
                                    .order_options = &term->order_options};
        const tn_arguments arguments = {.inputs = r->addresses + first,
                                        .outputs = &product,
                                        .alpha =
                                            whole->terms ? c->arguments->coefficients[i] : TN_ONE,
                                        .beta = i ? TN_ONE : TN_ZERO};
        status = run_request(c, request, &arguments, true);
        first += term->factors;
    }
    tn_pool_give(c->plan->session->pool, r);
    return status;
}

/* output = alpha*product + beta*C */
static tenon_status add_product(const computation *c, const tn_product_apart *product) {
    const tn_dtype dtype = product->dtype;
    const tn_expression *expression = &c->plan->expression;
    const int factors = expression->factors;
    tn_restated a, old, output;
    const tenon_operand *inputs[] = {tn_restate_product(expression, dtype, &a),
                                     tn_restate_tensor(&expression->tensors[factors], dtype, &old)};
    const tn_request request = {.kind = TN_REQUEST_CONTRACT,
                                .count = 1 + expression->has_c,
                                .inputs = inputs,
                                .output =
                                    tn_restate_tensor(tn_output_of(expression), dtype, &output),
                                .has_c = expression->has_c};
    const void *addresses[] = {product->data,
                               expression->has_c ? tn_input_address(c->arguments, factors) : NULL};
    const tn_arguments arguments = {.inputs = addresses,
                                    .outputs = c->arguments->outputs,
                                    .alpha = product->alpha,
                                    .beta = c->arguments->beta};
    c->team->progress = NULL;
    return run_request(c, request, &arguments, c->cancel_anytime);
}

/* Computes the product beside the output, and then adds it. Only one that `scales` has the same
 * parts for sure. */
__attribute__((noinline)) static tenon_status compute_apart(const computation *c, bool scales) {
    const tn_expression *expression = &c->plan->expression;
    tn_pool *pool = c->plan->session->pool;
    tn_product_apart product = {NULL, expression->dtype, c->arguments->alpha};
    tenon_status status;
    if (scales || c->arguments->part_count) {
        status = tn_multiply_scaled(c->plan, c->arguments, c->team, &product);
    } else {
        product.data = tn_pool_take(pool, (size_t)tn_output_of(expression)->layout.count *
                                              (size_t)tn_dtype_bytes(product.dtype));
        status = product.data ? multiply(c, product.data) : TENON_ERROR_MEMORY;
    }
    status = status ? status : add_product(c, &product);
    tn_pool_give(pool, product.data);
    return status;
}

/* Whether all that a run reads is still there afterwards. */
static bool can_repeat(const computation *c) {
    const tn_expression *expression = &c->plan->expression;
    const tn_tensor_layout *output = &tn_output_of(expression)->layout;
    const void *written = *c->arguments->outputs;
    for (int i = 0; i < expression->factors; i++) {
        const tn_tensor_layout *input = &expression->tensors[i].layout;
        const void *read = tn_input_address(c->arguments, i);
        if (tn_spans_meet(input->span, read, output->span, written) &&
            tn_may_overlap(input, read, output, written))
            return false;
    }
    return tn_is_zero(c->arguments->beta);
}

/* A product that can be repeated is judged by its result, and the terms of a sum judge themselves.
 * Any other run stops before it writes, or, if the exceptions may come too late for that, writes
 * elsewhere. */
static tenon_status run_product(const computation *c, const tn_schedule *schedule) {
    const bool is_sum = c->plan->expression.terms;
    tn_range_check check = {.stops = !can_repeat(c)};
    if (check.stops && schedule->regroups_late)
        return !is_sum && tn_surely_stays_in_range(c->plan, c->arguments)
                   ? run_schedule(c, schedule, NULL)
                   : compute_apart(c, false);
    const tenon_status status = run_schedule(c, schedule, &check);
    const bool is_judged = !check.stops && !is_sum;
    if (is_judged && c->plan->expression.factors > 2) /* the last step's terms may cancel */
        check.raised |= tn_exceptions() & TN_OVERFLOW;
    if (status || !check.raised ||
        (is_judged && !tn_is_spoilt(c->plan, c->arguments, check.raised)))
        return status;
    tn_swap_exceptions(0);
    c->team->progress = check.stops && !is_sum ? c->team->progress : NULL;
    return tn_finish(OUT_OF_RANGE, compute_apart(c, is_judged));
}

/* Those of single precision are all done again in double. The others are einsums of their own. */
static tenon_status redo_gradients(const computation *c) {
    const tn_expression *expression = &c->plan->expression;
    const int count = expression->factors;
    const tn_dtype dtype = tn_in_double(expression->dtype);
    tn_restatement *r = tn_restate(c->plan, c->arguments, dtype);
    if (!r)
        return TENON_ERROR_MEMORY;
    tn_arguments arguments = {
        .inputs = r->addresses, .outputs = c->arguments->outputs, .alpha = TN_ONE};
    tenon_status status = TENON_OK;
    if (dtype != expression->dtype) {
        tn_order_options order_options = expression->order_options;
        order_options.adjoint = expression->gradients->adjoint;
        const tn_lists lists = {r->gradients, count, .reads_output = true};
        const tn_request request = {TN_REQUEST_GRADIENTS,
                                    count,
                                    r->inputs,
                                    r->inputs[count],
                                    .order_options = &order_options,
                                    .lists = &lists};
        status = run_request(c, request, &arguments, c->cancel_anytime);
    }
    for (int i = 0; dtype == expression->dtype && !status && i < count; i++) {
        if (!r->gradients[i] || !expression->tensors[i].layout.count)
            continue;
        const tn_request request = {TN_REQUEST_EINSUM, count + 1, r->inputs,
                                    tn_restate_gradient(c->plan, c->arguments, i, r),
                                    .order_options =
                                        &(tn_order_options){.effort = TENON_EFFORT_QUICK}};
        arguments.outputs = c->arguments->outputs + i;
        status = run_request(c, request, &arguments, c->cancel_anytime);
    }
    tn_pool_give(c->plan->session->pool, r);
    return status;
}

/* Either pass. The tape carries the exceptions of the intermediates in it, in its last word. */
static tenon_status run_with_gradients(const computation *c, const tn_schedule *schedule) {
    const tn_many *many = c->plan->many;
    const bool is_forward = c->plan == many->forward;
    const tenon_status status = run_schedule(c, schedule, NULL);
    unsigned raised = tn_exceptions() & TN_OUT_OF_RANGE;
    if (many->tape_bytes && is_forward)
        ((unsigned *)((char *)c->arguments->outputs[1] + many->tape_bytes))[-1] = raised;
    else if (many->tape_bytes)
        raised |=
            ((const unsigned *)((const char *)c->arguments->inputs[many->inputs.blocks.count - 1] +
                                many->tape_bytes))[-1];
    if (status || !raised || !tn_is_spoilt(c->plan, c->arguments, raised))
        return status;
    tn_swap_exceptions(0);
    c->team->progress = NULL;
    return tn_finish(OUT_OF_RANGE, is_forward ? compute_apart(c, true) : redo_gradients(c));
}

/* Marginals are sums of logarithms, so the negative part of a cotangent takes a second run. */
static tenon_status run_in_semiring(const computation *c, const tn_schedule *schedule) {
    const tn_expression *expression = &c->plan->expression;
    const tenon_status status = run_schedule(c, schedule, NULL);
    if (status || expression->semiring != TENON_LOG || !tn_is_backward(c->plan) ||
        !tn_magnitudes_of(&tn_output_of(expression)->layout,
                          tn_input_address(c->arguments, expression->factors))
             .has_negative)
        return status;
    tn_arguments negative = *c->arguments;
    negative.alpha.re = -1;
    negative.beta = TN_ONE;
    c->team->progress = NULL;
    return run_schedule(&(computation){c->plan, &negative, c->team, c->cancel_anytime}, schedule,
                        NULL);
}

/* For a run that looks at the floating-point exceptions. */
__attribute__((noinline)) static tenon_status run_checked(const computation *c,
                                                          const tn_schedule *schedule) {
    const unsigned earlier = tn_swap_exceptions(0);
    const tenon_status status = c->plan->expression.semiring ? run_in_semiring(c, schedule)
                                : c->arguments->exponent     ? compute_apart(c, true)
                                : c->plan->many              ? run_with_gradients(c, schedule)
                                                             : run_product(c, schedule);
    tn_swap_exceptions(earlier | (c->plan->expression.semiring ? 0 : tn_exceptions()));
    return status;
}

tenon_status tn_compute(const tenon_plan *plan, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, const tn_schedule **used) {
    const computation c = {plan, arguments, team, cancel_anytime};
    const tn_schedule *schedule = &plan->usual.schedule;
    const tn_conditions conditions = tn_conditions_of(plan, arguments);
    if (conditions == TN_ALPHA_IS_ZERO && !plan->expression.has_c && tn_is_one(arguments->beta))
        return TENON_OK; /* the output stays as it is, bit for bit */
    tenon_status status = conditions ? tn_plan_alternative(plan, conditions, &schedule) : TENON_OK;
    *used = schedule;
    status = status ? status : tn_check_parts(schedule, arguments);
    if (status)
        return status;
    const tn_expression *expression = &plan->expression;
    const bool regroups = schedule->regroups || (expression->gradients && expression->factors > 2);
    const bool may_stray = regroups && !expression->is_exact && plan->kind <= TN_REQUEST_GRADIENTS;
    return may_stray || expression->semiring || arguments->exponent
               ? run_checked(&c, schedule)
               : run_schedule(&c, schedule, NULL);
}
