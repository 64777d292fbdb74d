/* The public function for sums of terms, and the checks of its spec. */
#include "einsum/sum.h"
#include "session/expression.h"
#include "session/run.h"
#include "session/scalars.h"

#include <inttypes.h>
#include <string.h>

/* With no more inputs, a call's lists lie on the stack. */
enum { FEW_INPUTS = 32 };

/* No subscript has a label from this one on. */
enum { FIRST_SPARE_LABEL = 0x110000 };

/* An axis of the output broadcasts if its label is its own. */
static void broadcast_short_axes(tn_arena *arena, tn_expression *term) {
    tn_tensor *output = tn_output_of(term);
    const int rank = output->layout.rank;
    int64_t *labels = tn_arena_copy(arena, output->labels, rank * sizeof *labels);
    for (int axis = 0; axis < rank; axis++) {
        bool is_short = true;
        for (const tn_tensor *x = term->tensors; x < output; x++)
            for (int i = 0; i < x->layout.rank; i++)
                is_short &= x->labels[i] != labels[axis] || x->layout.shape[i] == 1;
        labels[axis] = is_short ? FIRST_SPARE_LABEL + axis : labels[axis];
    }
    output->labels = labels;
}

static tenon_status plan_sum(tn_compiler *compiler, const tn_request *request, tenon_plan *plan) {
    const tenon_sum_spec *spec = request->lists->spec;
    tn_arena *arena = &compiler->kept;
    tn_expression *terms = TN_NEW(arena, tn_expression, spec->count);
    tn_tensor *tensors = TN_NEW(arena, tn_tensor, request->count + 1);
    for (int i = 0, first = 0; i < spec->count; first += terms[i++].factors) {
        const tn_request own = {.kind = TN_REQUEST_EINSUM,
                                .count = (int)spec->factors[i],
                                .inputs = spec->inputs + first,
                                .output = request->output,
                                .subscripts = spec->subscripts ? spec->subscripts[i] : NULL,
                                .order_options = &(tn_order_options){.strict = spec->flags}};
        const tenon_status status = tn_read_expression(arena, &own, &terms[i]);
        if (status)
            return tn_fail_at("term", i, status);
        if (own.subscripts)
            broadcast_short_axes(arena, &terms[i]);
        memcpy(tensors + first, terms[i].tensors, (own.count + 1) * sizeof *tensors);
    }
    for (int i = 0; i < request->count; i++)
        tn_request_name(request, i, tensors[i].name, sizeof tensors[i].name);
    tn_expression *sum = &plan->expression;
    *sum = *terms;
    sum->tensors = tensors;
    sum->factors = request->count;
    sum->terms = terms;
    sum->term_count = spec->count;
    sum->twins = tn_arena_copy(arena, request->lists->words[1].of, sum->factors * sizeof(int64_t));
    return tn_compile_sum(compiler, sum, 0, &plan->usual);
}

/* `inputs` gets their count. */
static tenon_status check_spec(const tenon_sum_spec *spec, int *inputs) {
    const tenon_status status = tn_sized_check(spec, TN_SIZED_SUM_SPEC);
    if (status)
        return status;
    if (spec->count < 1 || spec->count > TENON_MAX_INPUTS)
        return tn_fail(TENON_ERROR_ARGUMENT, "the count of terms is %d; allowed: 1 to %d",
                       spec->count, TENON_MAX_INPUTS);
    if (spec->flags & ~(uint64_t)TENON_STRICT)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "tenon_sum_spec has the unknown flags %#" PRIx64,
                       spec->flags & ~(uint64_t)TENON_STRICT);
    if (!spec->factors || !spec->inputs)
        return tn_refuse_null(spec->inputs ? "list of factor counts" : "list of inputs");
    for (int i = 0; i < spec->count; *inputs += (int)spec->factors[i++]) {
        const char *text = spec->subscripts ? spec->subscripts[i] : "";
        if (spec->factors[i] < 1 || spec->factors[i] > TENON_MAX_INPUTS - *inputs)
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "term %d has %" PRId64
                           " inputs; allowed: at least 1, and %d in all terms",
                           i, spec->factors[i], TENON_MAX_INPUTS);
        const tenon_status read = text ? tn_measure_subscripts(text, &(size_t){0})
                                       : tn_refuse_null("text of the subscripts");
        if (read)
            return tn_fail_at("term", i, read);
    }
    return TENON_OK;
}

/* An operand that will be refused has the address 0. `addresses` is for this function alone. */
static void find_twins(const tn_request *request, uintptr_t *addresses, int64_t *twins) {
    for (int i = 0; i < request->count; i++) {
        const tenon_operand *x = request->inputs[i];
        addresses[i] = tn_operand_check(x, TN_TERM_INPUT)
                           ? 0
                           : (uintptr_t)x->tensor->data + x->tensor->byte_offset;
        for (twins[i] = 0; addresses[twins[i]] != addresses[i];)
            twins[i]++;
    }
}

/* `room` has a scalar and two words for each input. */
static tenon_status run_sum(tenon_session *session, const tenon_sum_spec *spec, int inputs,
                            const tenon_operand *out, tn_call *call, tn_scalar *room) {
    int64_t *twins = (int64_t *)(room + inputs);
    const tn_lists lists = {.words = {{spec->factors, spec->count}, {twins, inputs}},
                            .texts = spec->subscripts,
                            .flags = spec->flags,
                            .spec = spec};
    const tn_request request = {.kind = TN_REQUEST_SUM,
                                .count = inputs,
                                .inputs = spec->inputs,
                                .output = out,
                                .subscripts = spec->subscripts ? "" : NULL,
                                .lists = &lists};
    find_twins(&request, (uintptr_t *)(twins + inputs), twins);
    tenon_plan *plan = NULL;
    tenon_status status = tn_plan_get(session, &request, plan_sum, call->options, &plan);
    if (status)
        return status;
    call->coefficients = room;
    status = tn_read_coefficients(&plan->expression, "term", spec->coefficients, spec->count, room);
    status = status ? status : tn_run_operands(plan, &request, call);
    tn_plan_release(plan);
    return status;
}

tenon_status tenon_einsum_sum(tenon_session *session, const tenon_sum_spec *spec, tenon_scalar beta,
                              const tenon_operand *out, const tenon_call_options *options) {
    tn_call call = {.function = "einsum_sum", .alpha = {1, 0}, .beta = beta, .options = options};
    int inputs = 0;
    tenon_status status = session ? check_spec(spec, &inputs) : tn_refuse_null("session");
    if (status)
        return tn_fail_in(call.function, status);
    tn_scalar few[2 * FEW_INPUTS];
    tn_scalar *room =
        inputs <= FEW_INPUTS ? few : tn_pool_take(session->pool, 2 * (size_t)inputs * sizeof *room);
    status = room ? run_sum(session, spec, inputs, out, &call, room) : TENON_ERROR_MEMORY;
    if (room && room != few)
        tn_pool_give(session->pool, room);
    return tn_finish(call.function, status);
}
