/* The checks that every run repeats, and the detour for inputs that overlap the output. */
#include "session/run.h"

#include "tensor/order.h"
#include "tensor/overlap.h"

#include <stdio.h>
#include <time.h>

/* One run of a plan. */
typedef struct run {
    const tenon_plan *plan;
    const tn_call *call;
    const void *const *inputs;
    void *output;
    tn_team team;
} run;

static inline tenon_status run_step(const tenon_plan *plan, const void *const *inputs, void *output,
                                    run *r) {
    const tn_step *step = &plan->last;
    tenon_session *session = plan->session;
    tn_arguments arguments = {.a = inputs[step->a],
                              .b = step->b < 0 ? NULL : inputs[step->b],
                              .c = step->c < 0 ? NULL : inputs[step->c],
                              .d = output,
                              .alpha = r->call->alpha,
                              .beta = r->call->beta};
    tenon_status status = tn_program_run(step->program, &arguments, &r->team, session->pool);
    if (status && tn_session_reclaim(session))
        status = tn_program_run(step->program, &arguments, &r->team, session->pool);
    return status;
}

static tenon_status run_unchecked(const tn_request *request, const void *const *inputs,
                                  void *output, run *r) {
    tenon_plan *plan = NULL;
    tenon_status status = tn_plan_get(r->plan->session, request, &plan);
    if (status)
        return status;
    status = run_step(plan, inputs, output, r);
    tn_plan_release(plan);
    return status;
}

/* A term as an operand again, without its axes of extent 1: so nothing is left to broadcast. */
typedef struct restated {
    tenon_operand operand;
    DLTensor tensor;
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], labels[TENON_MAX_RANK];
} restated;

static void restate(const tn_term *term, restated *to) {
    int rank = 0;
    for (int axis = 0; axis < term->layout.rank; axis++)
        if (term->layout.shape[axis] != 1) {
            to->shape[rank] = term->layout.shape[axis];
            to->strides[rank] = term->layout.strides[axis];
            to->labels[rank++] = term->labels[axis];
        }
    to->tensor = (DLTensor){.device = {kDLCPU, 0},
                            .ndim = rank,
                            .dtype = term->layout.type,
                            .shape = to->shape,
                            .strides = to->strides};
    to->operand = (tenon_operand){.size = sizeof to->operand,
                                  .flags = term->conjugate ? TENON_CONJUGATE : 0,
                                  .tensor = &to->tensor,
                                  .labels = to->labels};
}

/* Copies an input into a new block, and gives it the block's strides. Its axes keep their order, so
 * the copy is quick, and one of stride 0 stays that way. */
static tenon_status materialize(restated *input, const void *data, void **block, run *r) {
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], count = 1;
    int32_t order[TENON_MAX_RANK];
    DLTensor from = input->tensor, to = input->tensor;
    from.shape = to.shape = shape;
    to.strides = strides;
    tn_order_by_stride(&(tn_tensor_layout){.rank = from.ndim, .strides = from.strides}, order);
    for (int i = 0; i < from.ndim; i++) {
        int axis = order[i];
        shape[axis] = from.strides[axis] ? input->shape[axis] : 1;
        strides[axis] = from.strides[axis] ? count : 0;
        count *= shape[axis];
    }
    *block = tn_session_take(r->plan->session, count * (from.dtype.bits / 8));
    if (!*block)
        return TENON_ERROR_MEMORY;

    tenon_operand x = {.size = sizeof x, .tensor = &from}, y = {.size = sizeof y, .tensor = &to};
    const tenon_operand *inputs[] = {&x};
    tn_request copy = {.operation = TN_OP_COPY, .count = 1, .inputs = inputs, .output = &y};
    tenon_status status = run_unchecked(&copy, &data, *block, r);
    if (status)
        return status;
    for (int axis = 0; axis < from.ndim; axis++)
        input->strides[axis] = strides[axis];
    tn_pool_count_materializations(r->plan->session->pool, 1);
    return TENON_OK;
}

/* Materializes the inputs whose bits are set in `overlapping`, and runs the plan for the copies. */
__attribute__((noinline)) static tenon_status run_on_copies(run *r, unsigned overlapping) {
    const tenon_plan *plan = r->plan;
    restated terms[TN_MAX_INPUTS], output;
    const tenon_operand *operands[TN_MAX_INPUTS];
    const void *inputs[TN_MAX_INPUTS];
    void *blocks[TN_MAX_INPUTS] = {NULL};
    tenon_status status = TENON_OK;
    for (int i = 0; !status && i < plan->count; i++) {
        restate(&plan->terms[i], &terms[i]);
        if (overlapping >> i & 1)
            status = materialize(&terms[i], r->inputs[i], &blocks[i], r);
        operands[i] = &terms[i].operand;
        inputs[i] = blocks[i] ? blocks[i] : r->inputs[i];
    }
    restate(&plan->terms[plan->count], &output);
    tn_request request = {.operation = plan->operation == TN_OP_COPY ? TN_OP_COPY : TN_OP_CONTRACT,
                          .count = plan->count,
                          .inputs = operands,
                          .output = &output.operand,
                          .has_c = plan->last.c >= 0};
    status = status ? status : run_unchecked(&request, inputs, r->output, r);
    for (int i = 0; i < TN_MAX_INPUTS; i++)
        tn_pool_give(plan->session->pool, blocks[i]);
    return status;
}

/* For an input whose span meets the output's. */
static bool needs_copy(const run *r, int i) {
    const tenon_plan *plan = r->plan;
    tenon_scalar factor = i == plan->last.c ? r->call->beta : r->call->alpha;
    if ((factor.re == 0 && factor.im == 0) ||
        (r->inputs[i] == r->output && (plan->last.in_place >> i & 1)))
        return false;
    return tn_may_overlap(&plan->terms[i].layout, r->inputs[i], &plan->terms[plan->count].layout,
                          r->output);
}

static inline tenon_status compute(run *r) {
    const tenon_plan *plan = r->plan;
    tn_span span = plan->terms[plan->count].layout.span;
    unsigned overlapping = 0;
    for (int i = 0; i < plan->count; i++)
        if (tn_spans_meet(plan->terms[i].layout.span, r->inputs[i], span, r->output) &&
            needs_copy(r, i))
            overlapping |= 1U << i;
    return overlapping ? run_on_copies(r, overlapping) : run_step(plan, r->inputs, r->output, r);
}

__attribute__((cold)) static tenon_status compute_verbosely(run *r) {
    struct timespec start, end;
    (void)clock_gettime(CLOCK_MONOTONIC, &start);
    tenon_status status = compute(r);
    (void)clock_gettime(CLOCK_MONOTONIC, &end);
    double microseconds =
        (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    (void)fprintf(stderr, "tenon: %s %s; engine=%s threads=%d time=%.1fus%s\n", r->call->function,
                  tn_plan_describe(r->plan),
                  tn_engine_name(tn_program_engine(r->plan->last.program)),
                  r->team.used > 1 ? r->team.used : 1, microseconds, status ? " failed" : "");
    return status;
}

__attribute__((cold)) static tenon_status refuse_scalar(const tenon_plan *plan,
                                                        const tn_call *call) {
    bool alpha = call->alpha.im != 0;
    return tn_fail(TENON_ERROR_ARGUMENT, "%s has the imaginary part %g, but the dtype is %s",
                   alpha ? "alpha" : "beta", alpha ? call->alpha.im : call->beta.im,
                   tn_type_name(plan->terms->layout.type).text);
}

/* For addresses that have been checked. */
static tenon_status run_plan(const tenon_plan *plan, const tn_call *call, const void *const *inputs,
                             void *output) {
    const tenon_call_options *options = call->options;
    run r = {.plan = plan, .call = call, .inputs = inputs, .output = output};
    if ((call->alpha.im != 0 || call->beta.im != 0) && !tn_is_complex(plan->terms->layout.dtype))
        return refuse_scalar(plan, call);
    tenon_status status = tn_session_team(plan->session, options, &r.team);
    if (status)
        return status;
    if (options && options->cancel && plan->operation >= TN_OP_CONTRACT &&
        options->cancel(options->cancel_context))
        return tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
    return plan->session->settings.verbose ? compute_verbosely(&r) : compute(&r);
}

static tenon_status run_operands(const tenon_plan *plan, const tn_request *request,
                                 const tn_call *call) {
    const void *inputs[TN_MAX_INPUTS];
    void *address = NULL;
    for (int i = 0; i < plan->count; i++) {
        tenon_status status =
            tn_operand_address(request->inputs[i], &plan->terms[i].layout, &address);
        if (status)
            return tn_fail_in(plan->terms[i].name, status);
        inputs[i] = address;
    }
    address = call->result;
    if (request->output) {
        const tn_term *output = &plan->terms[plan->count];
        tenon_status status = tn_operand_address(request->output, &output->layout, &address);
        if (status)
            return tn_fail_in(output->name, status);
    }
    return run_plan(plan, call, inputs, address);
}

tenon_status tn_run_request(tenon_session *session, const tn_request *request,
                            const tn_call *call) {
    tenon_plan *plan = NULL;
    tenon_status status = tn_plan_get(session, request, &plan);
    if (status)
        return status;
    status = run_operands(plan, request, call);
    tn_plan_release(plan);
    return status;
}

static tenon_status check_addresses(const tenon_plan *plan, const void *const *inputs,
                                    const void *output) {
    if (!plan || !inputs)
        return tn_refuse_null(plan ? "list of inputs" : "plan");
    for (int i = 0; i <= plan->count; i++) {
        const tn_term *term = &plan->terms[i];
        tenon_status status = tn_address_check(&term->layout, i < plan->count ? inputs[i] : output);
        if (status)
            return tn_fail_in(term->name, status);
    }
    return TENON_OK;
}

tenon_status tenon_plan_run(const tenon_plan *plan, tenon_scalar alpha, const void *const *inputs,
                            tenon_scalar beta, void *output, const tenon_call_options *options) {
    tn_call call = {.function = "plan_run", .alpha = alpha, .beta = beta, .options = options};
    tenon_status status = check_addresses(plan, inputs, output);
    return tn_finish(call.function, status ? status : run_plan(plan, &call, inputs, output));
}
