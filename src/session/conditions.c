#include "session/conditions.h"

#include "tensor/overlap.h"

#include <math.h>

static bool needs_copy(const tenon_plan *plan, const tn_arguments *arguments, int i) {
    const tn_late_input late = plan->usual.late[i];
    const tn_tensor_layout *input = &plan->expression.tensors[i].layout;
    const tn_tensor_layout *output = &tn_output_of(&plan->expression)->layout;
    const void *address = tn_input_address(arguments, i);
    return tn_spans_meet(input->span, address, output->span, *arguments->outputs) &&
           !tn_is_zero(late.operand == TN_C ? arguments->beta : arguments->alpha) &&
           !(late.in_place && address == *arguments->outputs) &&
           tn_may_overlap(input, address, output, *arguments->outputs);
}

tn_conditions tn_conditions_of(const tenon_plan *plan, const tn_arguments *arguments) {
    const tn_compiled *usual = &plan->usual;
    tn_conditions conditions = 0;
    if (plan->many)
        return tn_is_zero(arguments->alpha) ? TN_ALPHA_IS_ZERO : 0;
    for (int i = 0; i < usual->late_count; i++)
        if (needs_copy(plan, arguments, i))
            conditions |= 1U << usual->late[i].operand;
    const double alpha_size = fabs(arguments->alpha.re) + fabs(arguments->alpha.im);
    if (__builtin_expect(alpha_size == 0, false))
        return conditions | TN_ALPHA_IS_ZERO | (tn_is_zero(arguments->beta) ? TN_BETA_IS_ZERO : 0);
    if (usual->schedule.uses_blas && !tn_openblas_open())
        conditions |= TN_BLAS_IS_UNSAFE;
    /* A sum that may have to be done again must not have added to the output by then. */
    if (plan->expression.terms && usual->schedule.regroups_late && !tn_is_zero(arguments->beta))
        conditions |= 1U << TN_A;
    if (alpha_size > 0x1p64)
        conditions |= TN_ALPHA_IS_HUGE;
    if (usual->scales_c_alone && tn_is_zero(arguments->beta))
        conditions |= TN_BETA_IS_ZERO;
    if (usual->schedule.could_halve && plan->expression.factors == 2 &&
        tn_is_zero(arguments->beta) && arguments->alpha.im == 0 &&
        tn_input_address(arguments, 0) == tn_input_address(arguments, 1))
        conditions |= TN_SAME_FACTORS;
    return conditions;
}
