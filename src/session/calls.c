/* The public functions that do arithmetic or plan it: each states its arguments as a request. */
#include "session/run.h"

#include "session/constants.h"
#include "session/dtypes.h"
#include "session/gradients.h"
#include "tensor/sized.h"

tenon_status tenon_axpby(tenon_session *session, tenon_scalar alpha, const tenon_operand *x,
                         tenon_scalar beta, const tenon_operand *y,
                         const tenon_call_options *options) {
    tn_request request = {.kind = TN_REQUEST_AXPBY, .count = 1, .inputs = &x, .output = y};
    tn_call call = {.function = "axpby", .alpha = alpha, .beta = beta, .options = options};
    return tn_finish(call.function, tn_run_request(session, &request, &call));
}

/* Runs a request whose output is one element, as precise as the inputs, and widens it. */
static tenon_status reduce(const char *function, tenon_session *session, const tn_request *request,
                           const tenon_call_options *options, double *re, double *im) {
    if (!re)
        return tn_finish(function, tn_refuse_null("result's pointer"));
    union {
        double wide[2];
        float narrow[2];
    } sum = {{0, 0}};
    tn_call call = {.function = function, .alpha = {1, 0}, .options = options, .result = &sum};
    tenon_status status = tn_run_request(session, request, &call);
    if (status)
        return tn_finish(function, status);
    const tn_dtype dtype = tn_promote_inputs(request);
    const bool narrow = tn_part_dtype(tn_dtypes[dtype].compute) == TN_F32;
    *re = narrow ? sum.narrow[0] : sum.wide[0];
    if (im)
        *im = narrow ? sum.narrow[1] : sum.wide[1];
    return TENON_OK;
}

tenon_status tenon_vdot(tenon_session *session, const tenon_operand *x, const tenon_operand *y,
                        tenon_scalar *result, const tenon_call_options *options) {
    const tenon_operand *inputs[] = {x, y};
    tn_request request = {.kind = TN_REQUEST_VDOT, .count = 2, .inputs = inputs};
    return reduce("vdot", session, &request, options, result ? &result->re : NULL,
                  result ? &result->im : NULL);
}

tenon_status tenon_norm_squared(tenon_session *session, const tenon_operand *x, double *result,
                                const tenon_call_options *options) {
    tn_request request = {.kind = TN_REQUEST_NORM_SQUARED, .count = 1, .inputs = &x};
    return reduce("norm_squared", session, &request, options, result, NULL);
}

/* Closes up `inputs`, which holds a, b and c, where there is no b. */
static tn_request contraction(const tenon_operand *inputs[3], const tenon_operand *d) {
    bool has_b = inputs[1] != NULL, has_c = inputs[2] != NULL;
    if (!has_b)
        inputs[1] = inputs[2];
    return (tn_request){.kind = TN_REQUEST_CONTRACT,
                        .count = 1 + has_b + has_c,
                        .inputs = inputs,
                        .output = d,
                        .has_c = has_c};
}

tenon_status tenon_contract(tenon_session *session, tenon_scalar alpha, const tenon_operand *a,
                            const tenon_operand *b, tenon_scalar beta, const tenon_operand *c,
                            const tenon_operand *d, const tenon_call_options *options) {
    const tenon_operand *inputs[] = {a, b, c};
    tn_request request = contraction(inputs, d);
    tn_call call = {.function = "contract", .alpha = alpha, .beta = beta, .options = options};
    return tn_finish(call.function, tn_run_request(session, &request, &call));
}

static tenon_status check_constants(const tenon_einsum_spec *spec, bool takes_any) {
    if (spec->constant_count && !takes_any)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "only tenon_plan_einsum takes constants");
    if (spec->constant_count < 0 || spec->constant_count >= spec->count)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the count of constants is %d; allowed for %d inputs: 0 to %d",
                       spec->constant_count, spec->count, spec->count - 1);
    if (spec->constant_count && !spec->constants)
        return tn_refuse_null("list of constants");
    for (int i = 0, least = 0; i < spec->constant_count; least = spec->constants[i++] + 1)
        if (spec->constants[i] < least || spec->constants[i] >= spec->count)
            return tn_fail(TENON_ERROR_ARGUMENT, "constant %d names input %d; allowed: %d to %d", i,
                           spec->constants[i], least, spec->count - 1);
    return TENON_OK;
}

static tenon_status read_options(const tenon_einsum_spec *spec, uint32_t known_flags,
                                 tn_order_options *order_options) {
    if (spec->path_steps < 0 || spec->path_steps >= spec->count)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the path has %lld steps; allowed for %d inputs: 0 to %d",
                       (long long)spec->path_steps, spec->count, spec->count - 1);
    if (spec->path_steps && !spec->path)
        return tn_refuse_null("path");
    if (spec->slice_count < 0 || spec->slice_count > TENON_MAX_SLICES)
        return tn_fail(TENON_ERROR_ARGUMENT, "the count of slices is %lld; allowed: 0 to %d",
                       (long long)spec->slice_count, TENON_MAX_SLICES);
    if (spec->slice_count && !spec->slices)
        return tn_refuse_null("list of slices");
    if (spec->effort < 0 || spec->effort > TENON_EFFORT_HIGH)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the effort is %d; allowed: TENON_EFFORT_AUTO, _QUICK, _HIGH", spec->effort);
    if (spec->flags & ~known_flags)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "tenon_einsum_spec has the unknown flags %#x",
                       spec->flags & ~known_flags);
    if (spec->semiring < 0 || spec->semiring > TENON_LOG)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "the semiring is %d; allowed: TENON_ORDINARY, _MAX_PLUS, _MIN_PLUS, _LOG",
                       spec->semiring);
    if (spec->least_parts < 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "least_parts, %lld, is negative",
                       (long long)spec->least_parts);
    *order_options = (tn_order_options){.path = spec->path,
                                        .constants = spec->constants,
                                        .constant_count = spec->constant_count,
                                        .least_parts = spec->least_parts,
                                        .semiring = spec->semiring,
                                        .slices = spec->slices,
                                        .path_steps = (int)spec->path_steps,
                                        .slice_count = (int)spec->slice_count,
                                        .max_elements = spec->max_elements,
                                        .effort = spec->effort,
                                        .order_only = spec->flags & TENON_ORDER_ONLY,
                                        .adjoint = spec->flags & TENON_ADJOINT,
                                        .sums_ellipsis = spec->flags & TENON_SUM_ELLIPSIS,
                                        .strict = spec->flags & TENON_STRICT};
    return TENON_OK;
}

/* The request points to `order_options`, if the spec has any. */
static inline tenon_status read_spec(const tenon_einsum_spec *given, tn_request *request,
                                     tn_order_options *order_options) {
    tenon_einsum_spec copy;
    const tenon_einsum_spec *spec = given && given->size == sizeof copy ? given : &copy;
    tenon_status status =
        spec == given ? TENON_OK : tn_sized_read(given, TN_SIZED_EINSUM_SPEC, &copy);
    if (status)
        return status;
    if (spec->count < 1 || spec->count > TENON_MAX_TENSORS)
        return tn_fail(TENON_ERROR_ARGUMENT, "the count of inputs is %d; allowed: 1 to %d",
                       spec->count, TENON_MAX_TENSORS);
    if (!spec->inputs)
        return tn_refuse_null("list of inputs");
    if (spec->output_layout > TENON_ROW_MAJOR)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "output_layout is %llu; allowed: 0, TENON_COLUMN_MAJOR, TENON_ROW_MAJOR",
                       (unsigned long long)spec->output_layout);
    request->output_layout = (uint32_t)spec->output_layout;
    request->count = spec->count;
    request->inputs = spec->inputs;
    request->subscripts = spec->subscripts;
    if (!(spec->path_steps || spec->slice_count || spec->effort || spec->flags ||
          spec->max_elements || spec->semiring || spec->constant_count || spec->least_parts))
        return TENON_OK;
    request->order_options = order_options;
    const uint32_t own = request->kind == TN_REQUEST_GRADIENTS ? TENON_ADJOINT : TENON_ORDER_ONLY;
    status = check_constants(spec, request->kind == TN_REQUEST_EINSUM && request->planning);
    return status ? status
                  : read_options(spec, own | TENON_SUM_ELLIPSIS | TENON_STRICT, order_options);
}

tenon_status tenon_einsum(tenon_session *session, tenon_scalar alpha, const tenon_einsum_spec *spec,
                          tenon_scalar beta, const tenon_operand *out,
                          const tenon_call_options *options) {
    tn_request request = {.kind = TN_REQUEST_EINSUM, .output = out};
    tn_call call = {.function = "einsum", .alpha = alpha, .beta = beta, .options = options};
    tn_order_options order_options;
    tenon_status status = read_spec(spec, &request, &order_options);
    return tn_finish(call.function, status ? status : tn_run_request(session, &request, &call));
}

static tenon_status plan_request(tenon_session *session, tn_request *request, tenon_plan **plan,
                                 const tenon_call_options *options) {
    if (!plan)
        return tn_refuse_null("pointer for the plan");
    request->planning = true;
    if (request->order_options && request->order_options->constant_count &&
        !request->order_options->order_only)
        return tn_plan_with_constants(session, request, options, plan);
    return tn_plan_get(session, request, tn_plan_expression, options, plan);
}

tenon_status tenon_plan_contract(tenon_session *session, const tenon_operand *a,
                                 const tenon_operand *b, const tenon_operand *c,
                                 const tenon_operand *d, tenon_plan **plan) {
    const tenon_operand *inputs[] = {a, b, c};
    tn_request request = contraction(inputs, d);
    return tn_finish("plan_contract", plan_request(session, &request, plan, NULL));
}

tenon_status tenon_plan_einsum_with(tenon_session *session, const tenon_einsum_spec *spec,
                                    const tenon_operand *out, tenon_plan **plan,
                                    const tenon_call_options *options) {
    tn_request request = {.kind = TN_REQUEST_EINSUM, .output = out, .planning = true};
    tn_order_options order_options;
    tenon_status status = read_spec(spec, &request, &order_options);
    if (!status && options)
        status = tn_read_call_options(options, &(tenon_call_options){0});
    return tn_finish("plan_einsum",
                     status ? status : plan_request(session, &request, plan, options));
}

tenon_status tenon_plan_einsum(tenon_session *session, const tenon_einsum_spec *spec,
                               const tenon_operand *out, tenon_plan **plan) {
    return tenon_plan_einsum_with(session, spec, out, plan, NULL);
}

tenon_status tenon_plan_gradients(tenon_session *session, const tenon_einsum_spec *spec,
                                  const tenon_operand *out, const tenon_operand *const *gradients,
                                  tenon_plan **forward, tenon_plan **backward,
                                  const tenon_call_options *options) {
    tn_lists lists = {.outputs = gradients, .reads_output = !forward};
    tn_request request = {
        .kind = TN_REQUEST_GRADIENTS, .output = out, .lists = &lists, .planning = true};
    tn_order_options order_options;
    tenon_plan *plan = NULL;
    tenon_status status = read_spec(spec, &request, &order_options);
    if (!status && (!gradients || !backward))
        status = tn_refuse_null(gradients ? "pointer for the backward plan" : "list of gradients");
    if (!status && options)
        status = tn_read_call_options(options, &(tenon_call_options){0});
    lists.output_count = request.count;
    status =
        status ? status : tn_plan_get(session, &request, tn_plan_with_gradients, options, &plan);
    if (status)
        return tn_fail_in("plan_gradients", status);
    if (forward) {
        atomic_fetch_add_explicit(&plan->entry.references, 1, memory_order_relaxed);
        *forward = plan;
    }
    *backward = plan->many->backward;
    return TENON_OK;
}

void tenon_plan_destroy(tenon_plan *plan) {
    if (plan)
        tn_plan_release(plan->many && plan->many->forward ? plan->many->forward : plan);
}
