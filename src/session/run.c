/* The checks that every run repeats. */
#include "session/run.h"

#include "session/compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static tenon_status compute(tn_run *r) {
    return r->plan->network ? tn_compute_network(r) : tn_compute_last(r, r->inputs);
}

__attribute__((cold)) static tenon_status compute_verbosely(tn_run *r) {
    struct timespec start, end;
    (void)clock_gettime(CLOCK_MONOTONIC, &start);
    tenon_status status = compute(r);
    (void)clock_gettime(CLOCK_MONOTONIC, &end);
    double microseconds =
        (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    (void)fprintf(stderr, "tenon: %s %s; engine=%s threads=%d time=%.1fus%s\n", r->call->function,
                  tn_plan_describe(r->plan), tn_plan_engine(r->plan),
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
    tn_run r = {.plan = plan, .call = call, .inputs = inputs, .output = output};
    if ((call->alpha.im != 0 || call->beta.im != 0) &&
        !tn_is_complex(plan->terms[plan->count].layout.dtype))
        return refuse_scalar(plan, call);
    tenon_status status = tn_session_team(plan->session, options, &r.team);
    if (!status && plan->operation >= TN_OP_CONTRACT)
        status = tn_ask_cancel(options);
    if (status)
        return status;
    return plan->session->settings.verbose ? compute_verbosely(&r) : compute(&r);
}

/* `inputs` has room for the address of each. */
static inline tenon_status run_operands(const tenon_plan *plan, const tn_request *request,
                                        const tn_call *call, const void **inputs) {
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
    const void *few[TN_MAX_INPUTS], **inputs = few;
    if (plan->count > TN_MAX_INPUTS)
        inputs = malloc((size_t)plan->count * sizeof *inputs);
    status = inputs ? run_operands(plan, request, call, inputs)
                    : tn_fail(TENON_ERROR_MEMORY, "no memory for the list of inputs");
    if (inputs != few)
        free((void *)inputs);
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
