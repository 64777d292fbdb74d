#include "session/gradients.h"

#include "session/expression.h"

#include <inttypes.h>

enum { TAPE_ALIGNMENT = 16 };

static tenon_status check_gradient(const tn_expression *expression, int factor,
                                   const tn_tensor_layout *layout) {
    const tn_tensor_layout *input = &expression->tensors[factor].layout;
    const DLDataType common = tn_output_of(expression)->counts_as;
    if (layout->rank != input->rank)
        return tn_fail(TENON_ERROR_SHAPE, "the rank is %d, but that of its input is %d",
                       layout->rank, input->rank);
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->shape[axis] != input->shape[axis])
            return tn_fail(TENON_ERROR_SHAPE,
                           "axis %d has extent %" PRId64 ", but that of its input is %" PRId64,
                           axis, layout->shape[axis], input->shape[axis]);
    if (expression->is_exact || expression->semiring ? tn_type_equal(layout->type, common)
                                                     : tn_is_floating(layout->dtype))
        return TENON_OK;
    return tn_fail(TENON_ERROR_DTYPE, "the dtype %s cannot hold a gradient in a call of %s",
                   tn_type_name(layout->type).text, tn_type_name(common).text);
}

/* One that is not wanted is an empty block. */
static tenon_status read_gradients(tn_arena *arena, const tn_request *request,
                                   tn_expression *expression, tn_block *blocks) {
    tn_gradients *gradients = TN_NEW(arena, tn_gradients, 1);
    *gradients = (tn_gradients){TN_NEW(arena, tn_tensor_layout, request->count),
                                expression->order_options.adjoint, !request->lists->reads_output};
    expression->gradients = gradients;
    if (expression->semiring &&
        (!gradients->has_forward || tn_output_of(expression)->layout.dtype != expression->dtype))
        return tn_fail(TENON_ERROR_UNSUPPORTED, "gradients in this semiring need a forward plan, "
                                                "whose output is stored in the call's dtype");
    for (int i = 0; i < request->count; i++) {
        const tenon_operand *operand = request->lists->outputs[i];
        tenon_status status = TENON_OK;
        blocks[i] = (tn_block){.layout = {.rank = -1, .alignment = 1}};
        if (operand)
            status = tn_read_block(arena, operand, (tn_site){TN_IN_OUTPUT, i, 0}, &blocks[i]);
        if (operand && !status)
            status = check_gradient(expression, i, &blocks[i].layout);
        if (status)
            return tn_fail_at("gradient", i, status);
        gradients->of[i] = blocks[i].layout;
    }
    return TENON_OK;
}

/* The factors, the output and the tape, in the order in which both plans take them. */
static tn_block *list_tensors(tn_arena *arena, const tn_expression *expression,
                              const int64_t *tape_bytes) {
    static const int64_t unit_stride = 1;
    tn_block *blocks = TN_NEW(arena, tn_block, expression->factors + 2);
    for (int i = 0; i <= expression->factors; i++)
        blocks[i] = (tn_block){.layout = expression->tensors[i].layout};
    blocks[expression->factors + 1] = (tn_block){.layout = {.span = {0, *tape_bytes},
                                                            .alignment = TAPE_ALIGNMENT,
                                                            .rank = 1,
                                                            .shape = tape_bytes,
                                                            .strides = &unit_stride,
                                                            .type = tn_dtypes[TN_U8].type}};
    return blocks;
}

/* OpenBLAS is left out, since whether it is safe is known only to each run. */
tenon_status tn_plan_with_gradients(tn_compiler *compiler, const tn_request *request,
                                    tenon_plan *plan) {
    tn_arena *arena = &compiler->kept;
    tn_expression *expression = &plan->expression;
    const int count = request->count;
    tn_block *gradients = TN_NEW(arena, tn_block, count);
    tenon_status status = tn_read_expression(arena, request, expression);
    status = status ? status : read_gradients(arena, request, expression, gradients);
    status = status
                 ? status
                 : tn_compile(compiler, expression, TN_BLAS_IS_UNSAFE, &plan->usual, &plan->order);
    if (status)
        return status;
    const tn_backward *compiled = plan->usual.backward;
    tn_block *tensors = list_tensors(arena, expression, &compiled->tape_bytes);
    tenon_plan *backward = TN_NEW(arena, tenon_plan, 1);
    tn_many *many = TN_NEW(arena, tn_many, 2);
    many[0] = many[1] =
        (tn_many){.forward = plan, .backward = backward, .tape_bytes = compiled->tape_bytes};
    many[0].inputs = tn_list_operands(arena, (tn_blocks){tensors, count});
    many[0].outputs = tn_list_operands(arena, (tn_blocks){tensors + count, 2});
    many[1].inputs = tn_list_operands(arena, (tn_blocks){tensors, count + 2});
    many[1].outputs = tn_list_operands(arena, (tn_blocks){gradients, count});
    plan->many = many;
    *backward = (tenon_plan){.session = plan->session,
                             .kind = plan->kind,
                             .expression = *expression,
                             .order = plan->order,
                             .usual.schedule = compiled->schedule,
                             .many = many + 1};
    return TENON_OK;
}
