#include "plan/lower/dots.h"

#include "plan/blocking/search.h"

static bool has_dots(const tn_nest *nest, tn_isa isa) {
    for (int input = 0; input < TN_INPUTS; input++) {
        const tn_kernels *narrow = tn_narrow_kernels(isa, nest->stored[input], nest->dtype);
        if (!narrow || !narrow->load_two || !narrow->plain->dots)
            return false;
    }
    return true;
}

/* The longest even axis that both inputs sum, or NULL. It must be left with an extent above 1. */
static tn_axis *find_axis(tn_nest *nest) {
    tn_axis *best = NULL;
    for (tn_axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++)
        if (axis->stride[TN_A] && axis->stride[TN_B] && !axis->stride[TN_D] &&
            axis->extent % 2 == 0 && axis->extent > (best ? best->extent : 2))
            best = axis;
    return best;
}

void tn_try_dots(tn_nest *nest, const tn_target *target, tn_choice *choice) {
    tn_axis *axis = has_dots(nest, target->isa) ? find_axis(nest) : NULL;
    if (!axis)
        return;
    const tn_axis whole = *axis;
    const double cycles = choice->tiling.cycles;
    axis->extent /= 2;
    for (int input = 0; input < TN_INPUTS; input++) {
        nest->second[input] = whole.stride[input] * nest->bytes[input];
        axis->stride[input] *= 2;
    }
    tn_choose_blocking(nest, false, target, choice);
    if (choice->tiling.cycles < cycles)
        return;
    *axis = whole;
    nest->second[TN_A] = nest->second[TN_B] = 0;
    tn_choose_blocking(nest, false, target, choice);
}
