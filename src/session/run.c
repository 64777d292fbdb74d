/* What every run does before it computes: it checks the addresses and scalars. */
#include "session/run.h"

#include "pool/pages.h"
#include "session/compute.h"
#include "session/constants.h"
#include "session/describe.h"
#include "session/scalars.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FEW_INPUTS = 4 };

__attribute__((cold)) static void report(const tenon_plan *plan, const tn_schedule *schedule,
                                         const char *function, struct timespec start, int threads,
                                         tenon_status status) {
    struct timespec end;
    (void)clock_gettime(CLOCK_MONOTONIC, &end);
    const double microseconds =
        (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    char *description = tn_describe_run(plan, schedule);
    (void)fprintf(stderr, "tenon: %s %s; engine=%s threads=%d time=%.1fus%s\n", function,
                  description ? description : "", tn_plan_engine(plan), threads, microseconds,
                  status ? " failed" : "");
    free(description);
}

/* Reads what only some calls take of the options, which have been checked and may be NULL. */
__attribute__((noinline)) static tenon_status
read_rare(const tenon_plan *plan, const tenon_call_options *options, tn_arguments *arguments) {
    const tn_expression *expression = &plan->expression;
    const tenon_call_options none = {0},
                             *own = options && options->size >= sizeof none ? options : &none;
    const bool is_product = plan->kind == TN_REQUEST_CONTRACT || plan->kind == TN_REQUEST_EINSUM;
    const int64_t parts = is_product ? tn_max(plan->order.parts, 1) : 1;
    if (own->exponent && (!is_product || expression->semiring))
        return tn_fail(TENON_ERROR_UNSUPPORTED,
                       "only an ordinary einsum or contraction gives an exponent");
    if (own->exponent && expression->is_exact)
        return tn_fail(TENON_ERROR_DTYPE, "a result of %s has no exponent",
                       tn_type_name(tn_output_of(expression)->counts_as).text);
    if ((own->exponent || expression->semiring) &&
        !(tn_is_one(arguments->alpha) && tn_is_zero(arguments->beta)))
        return tn_fail(TENON_ERROR_UNSUPPORTED, "a call %s takes only alpha 1 and beta 0",
                       own->exponent ? "with an exponent" : "in this semiring");
    if (own->first_part < 0 || own->part_count < (own->first_part > 0) ||
        own->part_count > parts - own->first_part)
        return tn_fail(TENON_ERROR_INDEX,
                       "%lld parts from part %lld on are asked for, but there are %lld",
                       (long long)own->part_count, (long long)own->first_part, (long long)parts);
    if (own->flags & TENON_FRESH_OUTPUT && !plan->many) {
        const tn_span span = tn_output_of(expression)->layout.span;
        if (span.end > span.begin)
            tn_pages_prefer_huge((char *)*arguments->outputs + span.begin,
                                 (size_t)(span.end - span.begin));
    }
    arguments->exponent = own->exponent;
    arguments->first_part = own->first_part;
    arguments->part_count = own->part_count < parts ? own->part_count : 0;
    return TENON_OK;
}

/* For addresses that have been checked. */
static tenon_status run_plan(const tenon_plan *plan, const tn_call *call, tn_arguments *arguments) {
    tenon_session *session = plan->session;
    tn_team team;
    bool cancel_anytime;
    tenon_status status =
        tn_read_scalar(&plan->expression, "alpha", call->alpha, &arguments->alpha);
    status =
        status ? status : tn_read_scalar(&plan->expression, "beta", call->beta, &arguments->beta);
    status = status ? status : tn_session_team(session, call->options, &team, &cancel_anytime);
    if (!status && (call->options || plan->expression.semiring))
        status = read_rare(plan, call->options, arguments);
    if (status)
        return status;
    if (plan->expression.order_options.order_only)
        return tn_fail(TENON_ERROR_ARGUMENT, "TENON_ORDER_ONLY makes a plan that cannot run");
    if (!cancel_anytime && plan->kind < TN_REQUEST_CONTRACT)
        team.cancel = NULL;
    struct timespec start = {0, 0};
    if (session->settings.verbose)
        (void)clock_gettime(CLOCK_MONOTONIC, &start);
    const tn_schedule *used = &plan->usual.schedule;
    status = tn_compute(plan, arguments, &team, cancel_anytime, &used);
    if (session->settings.verbose)
        report(plan, used, call->function, start, team.used, status);
    return status;
}

/* Checks the operands' addresses, and enters them. Those of a few inputs go to `inputs`. */
static tenon_status check_operands(const tenon_plan *plan, const tn_request *request,
                                   const void *inputs[FEW_INPUTS], void **output,
                                   tn_arguments *arguments) {
    const tn_tensor *tensor = plan->expression.tensors;
    for (int i = 0; i < request->count; i++, tensor++) {
        void *address;
        const tenon_status status =
            tn_operand_address(request->inputs[i], &tensor->layout, &address);
        if (status)
            return tn_fail_in(tensor->name, status);
        inputs[i % FEW_INPUTS] = address;
    }
    arguments->inputs = request->count <= FEW_INPUTS ? inputs : NULL;
    arguments->operands = request->inputs;
    if (!request->output)
        return TENON_OK;
    return tn_finish(tensor->name, tn_operand_address(request->output, &tensor->layout, output));
}

tenon_status tn_run_operands(const tenon_plan *plan, const tn_request *request,
                             const tn_call *call) {
    void *output = call->result;
    tn_arguments arguments = {.outputs = &output, .coefficients = call->coefficients};
    const void *inputs[FEW_INPUTS];
    const tenon_status status = check_operands(plan, request, inputs, &output, &arguments);
    return status ? status : run_plan(plan, call, &arguments);
}

tenon_status tn_run_request(tenon_session *session, const tn_request *request,
                            const tn_call *call) {
    tenon_plan *plan = NULL;
    tenon_status status = tn_plan_get(session, request, tn_plan_expression, call->options, &plan);
    if (status)
        return status;
    status = tn_run_operands(plan, request, call);
    tn_plan_release(plan);
    return status;
}

static tenon_status check_addresses(const tenon_plan *plan, const void *const *inputs,
                                    const void *output) {
    if (!plan || !inputs)
        return tn_refuse_null(plan ? "list of inputs" : "plan");
    if (plan->many)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the plan has a list of outputs; use tenon_plan_run_all");
    const int count = tn_input_count(&plan->expression);
    for (int i = 0; i <= count; i++) {
        const tn_tensor *tensor = &plan->expression.tensors[i];
        tenon_status status = tn_address_check(&tensor->layout, i < count ? inputs[i] : output);
        if (status)
            return tn_fail_in(tensor->name, status);
    }
    return TENON_OK;
}

tenon_status tenon_plan_run(const tenon_plan *plan, tenon_scalar alpha, const void *const *inputs,
                            tenon_scalar beta, void *output, const tenon_call_options *options) {
    if (!plan)
        return tn_fail_in("plan_run", tn_refuse_null("plan"));
    if (plan->folded)
        return tn_run_folded(plan, alpha, inputs, beta, output, options);
    const tn_call call = {.function = "plan_run", .alpha = alpha, .beta = beta, .options = options};
    tn_arguments arguments = {.inputs = inputs, .outputs = &output};
    const tenon_status status = check_addresses(plan, inputs, output);
    return tn_finish(call.function, status ? status : run_plan(plan, &call, &arguments));
}

tenon_status tn_run_all(const tenon_plan *plan, const tn_call *call, const void *const *inputs,
                        void *const *outputs) {
    tn_arguments arguments = {.inputs = inputs, .outputs = outputs};
    const tn_many *many = plan ? plan->many : NULL;
    if (many && many->backward &&
        (call->alpha.re != 1 || call->alpha.im != 0 || call->beta.re != 0 || call->beta.im != 0))
        return tn_fail(TENON_ERROR_UNSUPPORTED,
                       "a plan of gradients takes only alpha 1 and beta 0");
    const tenon_status status = many ? tn_check_addresses(&many->inputs, inputs, &many->outputs,
                                                          outputs, plan->session->pool)
                                : outputs ? check_addresses(plan, inputs, *outputs)
                                          : tn_refuse_null("list of outputs");
    return status ? status : run_plan(plan, call, &arguments);
}

tenon_status tenon_plan_run_all(const tenon_plan *plan, tenon_scalar alpha,
                                const void *const *inputs, tenon_scalar beta, void *const *outputs,
                                const tenon_call_options *options) {
    if (plan && plan->folded && outputs)
        return tn_run_folded(plan, alpha, inputs, beta, *outputs, options);
    const tn_call call = {
        .function = "plan_run_all", .alpha = alpha, .beta = beta, .options = options};
    return tn_finish(call.function, tn_run_all(plan, &call, inputs, outputs));
}
