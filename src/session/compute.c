#include "session/compute.h"

#include "tensor/order.h"
#include "tensor/overlap.h"

#include <string.h>

static inline tenon_status run_program(const tn_program *program, const tn_arguments *arguments,
                                       tn_run *r) {
    tenon_session *session = r->plan->session;
    tenon_status status = tn_program_run(program, arguments, &r->team, session->pool);
    if (status && tn_session_reclaim(session))
        status = tn_program_run(program, arguments, &r->team, session->pool);
    return status;
}

static inline tenon_status run_step(const tenon_plan *plan, const void *const *inputs, void *output,
                                    tn_run *r) {
    const tn_last_step *step = &plan->last;
    tn_arguments arguments = {.a = inputs[0],
                              .b = step->b < 0 ? NULL : inputs[step->b],
                              .c = step->c < 0 ? NULL : inputs[step->c],
                              .d = output,
                              .alpha = r->call->alpha,
                              .beta = r->call->beta};
    return run_program(step->program, &arguments, r);
}

static tenon_status run_unchecked(const tn_request *request, const void *const *inputs,
                                  void *output, tn_run *r) {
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
static tenon_status materialize(restated *input, const void *data, void **block, tn_run *r) {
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
__attribute__((noinline)) static tenon_status run_on_copies(tn_run *r, const void *const *data,
                                                            unsigned overlapping) {
    const tenon_plan *plan = r->plan;
    restated terms[TN_MAX_INPUTS], output;
    const tenon_operand *operands[TN_MAX_INPUTS];
    const void *inputs[TN_MAX_INPUTS];
    void *blocks[TN_MAX_INPUTS] = {NULL};
    tenon_status status = TENON_OK;
    for (int i = 0; !status && i < plan->last.count; i++) {
        restate(&plan->last.terms[i], &terms[i]);
        if (overlapping >> i & 1)
            status = materialize(&terms[i], data[i], &blocks[i], r);
        operands[i] = &terms[i].operand;
        inputs[i] = blocks[i] ? blocks[i] : data[i];
    }
    restate(&plan->last.terms[plan->last.count], &output);
    tn_request request = {.operation =
                              plan->operation == TN_OP_COPY || plan->operation == TN_OP_EINSUM
                                  ? plan->operation
                                  : TN_OP_CONTRACT,
                          .count = plan->last.count,
                          .inputs = operands,
                          .output = &output.operand,
                          .has_c = plan->last.c >= 0};
    status = status ? status : run_unchecked(&request, inputs, r->output, r);
    for (int i = 0; i < TN_MAX_INPUTS; i++)
        tn_pool_give(plan->session->pool, blocks[i]);
    return status;
}

/* For an input whose span meets the output's. */
static bool needs_copy(const tn_run *r, const void *const *data, int i) {
    const tenon_plan *plan = r->plan;
    tenon_scalar factor = i == plan->last.c ? r->call->beta : r->call->alpha;
    if ((factor.re == 0 && factor.im == 0) ||
        (data[i] == r->output && (plan->last.in_place >> i & 1)))
        return false;
    return tn_may_overlap(&plan->last.terms[i].layout, data[i],
                          &plan->last.terms[plan->last.count].layout, r->output);
}

tenon_status tn_compute_last(tn_run *r, const void *const *data) {
    const tenon_plan *plan = r->plan;
    tn_span span = plan->last.terms[plan->last.count].layout.span;
    unsigned overlapping = 0;
    for (int i = 0; i < TN_MAX_INPUTS && i < plan->last.count; i++)
        if (tn_spans_meet(plan->last.terms[i].layout.span, data[i], span, r->output) &&
            needs_copy(r, data, i))
            overlapping |= 1U << i;
    return overlapping ? run_on_copies(r, data, overlapping) : run_step(plan, data, r->output, r);
}

static void release(const tn_run *r, const void **tensors, int32_t tensor) {
    if (tensor >= r->plan->count) {
        tn_pool_give(r->plan->session->pool, (void *)tensors[tensor]);
        tensors[tensor] = NULL;
    }
}

static tenon_status run_pair(const tn_network_step *step, const void **tensors, tn_run *r) {
    void *result = tn_session_take(r->plan->session, (int64_t)step->bytes);
    if (!result)
        return TENON_ERROR_MEMORY;
    tensors[step->result] = result;
    const tn_arguments arguments = {
        .a = tensors[step->inputs.x], .b = tensors[step->inputs.y], .d = result, .alpha = {1, 0}};
    tenon_status status = run_program(step->program, &arguments, r);
    release(r, tensors, step->inputs.x);
    release(r, tensors, step->inputs.y);
    return status ? status : tn_ask_cancel(r->call->options);
}

tenon_status tn_compute_network(tn_run *r) {
    const tn_network *network = r->plan->network;
    const void *last[TN_MAX_INPUTS] = {NULL};
    if (network->last.x < 0 || (r->call->alpha.re == 0 && r->call->alpha.im == 0))
        return run_step(r->plan, last, r->output, r);

    const size_t bytes = (size_t)network->count * sizeof *r->inputs;
    const void **tensors = tn_session_take(r->plan->session, 2 * (int64_t)bytes);
    if (!tensors)
        return TENON_ERROR_MEMORY;
    memcpy((void *)tensors, r->inputs, bytes);
    memset((void *)(tensors + network->count), 0, bytes);
    tenon_status status = TENON_OK;
    for (int i = 0; !status && i < network->step_count; i++)
        status = run_pair(&network->steps[i], tensors, r);
    last[TN_A] = tensors[network->last.x];
    last[TN_B] = tensors[network->last.y];
    status = status ? status : tn_compute_last(r, last);
    for (int32_t tensor = network->count; tensor < 2 * network->count; tensor++)
        release(r, tensors, tensor);
    tn_pool_give(r->plan->session->pool, (void *)tensors);
    return status;
}
