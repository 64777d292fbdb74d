#include "session/restate.h"

const tenon_operand *tn_restate_tensor(const tn_tensor *t, tn_dtype dtype, tn_restated *r) {
    const tn_tensor_layout *layout = &t->layout;
    const tn_dtype counts_as = t->counts_as.code == kDLComplex ? dtype : tn_part_dtype(dtype);
    r->tensor = (DLTensor){.device = {kDLCPU, 0},
                           .ndim = layout->rank,
                           .dtype = layout->type,
                           .shape = (int64_t *)layout->shape,
                           .strides = (int64_t *)layout->strides};
    r->operand = (tenon_operand){.size = sizeof r->operand,
                                 .flags = t->conjugate ? TENON_CONJUGATE : 0,
                                 .tensor = &r->tensor,
                                 .labels = t->labels,
                                 .as_dtype = tn_dtypes[counts_as].type};
    return &r->operand;
}

const tenon_operand *tn_restate_product(const tn_expression *expression, tn_dtype dtype,
                                        tn_restated *r) {
    tn_restate_tensor(tn_output_of(expression), dtype, r);
    r->tensor.dtype = r->operand.as_dtype = tn_dtypes[dtype].type;
    r->tensor.strides = NULL;
    r->operand.flags = 0;
    return &r->operand;
}

static void restate_inputs(const tenon_plan *plan, const tn_arguments *arguments,
                           tn_restatement *r) {
    for (int i = 0; i < plan->expression.factors + tn_is_backward(plan); i++) {
        r->inputs[i] = tn_restate_tensor(&plan->expression.tensors[i], r->dtype, &r->of[i]);
        r->addresses[i] = tn_input_address(arguments, i);
    }
}

tn_restatement *tn_restate(const tenon_plan *plan, const tn_arguments *arguments, tn_dtype dtype) {
    const int factors = plan->expression.factors;
    const size_t room = (size_t)factors + 2; /* as in a backward plan's list of inputs */
    tn_restatement *r = tn_pool_take(
        plan->session->pool, sizeof *r + room * (2 * sizeof(tn_restated) + 3 * sizeof(void *)));
    if (!r)
        return NULL;
    r->dtype = dtype;
    r->inputs = (const tenon_operand **)(r->of + 2 * room);
    r->gradients = r->inputs + room;
    r->addresses = (const void **)(r->gradients + room);
    restate_inputs(plan, arguments, r);
    for (int i = 0; tn_is_backward(plan) && i < factors; i++) {
        const tn_tensor gradient = {.layout = plan->expression.gradients->of[i]};
        tn_restated *own = &r->of[room + i];
        r->gradients[i] =
            gradient.layout.rank < 0 ? NULL : tn_restate_tensor(&gradient, dtype, own);
        own->operand.as_dtype = (DLDataType){0};
    }
    return r;
}

const tenon_operand *tn_restate_gradient(const tenon_plan *plan, const tn_arguments *arguments,
                                         int factor, tn_restatement *r) {
    static const double one = 1;
    static const int64_t no_strides[TENON_MAX_RANK];
    const tn_expression *expression = &plan->expression;
    restate_inputs(plan, arguments, r);
    for (int i = 0; expression->gradients->adjoint && i < expression->factors; i++)
        r->of[i].operand.flags ^= TENON_CONJUGATE;
    r->of[factor].tensor.dtype = tn_dtypes[TN_F64].type;
    r->of[factor].tensor.strides = (int64_t *)no_strides;
    r->addresses[factor] = &one;

    const tn_tensor_layout *whole = &expression->gradients->of[factor];
    tn_tensor diagonal = {*whole, r->labels, .counts_as = tn_dtypes[r->dtype].type};
    diagonal.layout.shape = r->shape;
    diagonal.layout.strides = r->strides;
    int rank = 0;
    for (int axis = 0; axis < whole->rank; axis++) {
        const int64_t label = expression->tensors[factor].labels[axis];
        if (whole->shape[axis] == 1)
            continue;
        const int at = tn_labels_find(r->labels, rank, label);
        r->strides[at] = whole->strides[axis] + (at < rank ? r->strides[at] : 0);
        r->shape[at] = whole->shape[axis];
        r->labels[at] = label;
        rank += at == rank;
    }
    diagonal.layout.rank = rank;
    return tn_restate_tensor(&diagonal, r->dtype, &r->diagonal);
}
