#include "plan/lower/dots.h"

#include "plan/blocking/search.h"

/* To see that a dot product may take two terms. */
static const double SCANNED_WORD_CYCLES = 0.1;

static bool has_dots(const tn_nest *nest, tn_isa isa) {
    for (int input = 0; input < TN_INPUTS; input++) {
        const tn_kernels *narrow = tn_narrow_kernels(isa, nest->of[input].stored, nest->dtype);
        if (!narrow || !narrow->load_two)
            return false;
    }
    return tn_dot_kernels(isa, nest->dtype);
}

/* Whether two neighbours along the axis make a word where they lie, and all strides count words. */
static bool lies_as_words(const tn_nest *nest, int axis, int input) {
    bool whole = nest->of[input].bytes == 2 && nest->of[input].stride[axis] == 1;
    for (int i = 0; i < nest->rank; i++)
        whole &= i == axis || nest->of[input].stride[i] % 2 == 0;
    return whole;
}

/* An even axis that both inputs sum, or -1: that which leaves the fewest inputs to convert, and
 * then the longest. It must be left with an extent above 1. */
static int find_axis(const tn_nest *nest) {
    int best = -1, most_words = -1;
    for (int i = 0; i < nest->rank; i++) {
        if (tn_group_of(nest, i) != TN_K || !nest->of[TN_A].stride[i] ||
            !nest->of[TN_B].stride[i] || nest->extent[i] % 2 || nest->extent[i] == 2)
            continue;
        const int words = lies_as_words(nest, i, TN_A) + lies_as_words(nest, i, TN_B);
        if (words > most_words || (words == most_words && nest->extent[i] > nest->extent[best])) {
            best = i;
            most_words = words;
        }
    }
    return best;
}

static void halve(tn_nest *nest, int axis) {
    nest->extent[axis] /= 2;
    for (int input = 0; input < TN_INPUTS; input++) {
        const bool words = lies_as_words(nest, axis, input);
        nest->of[input].second = tn_stride_bytes(nest, axis, input);
        nest->of[input].stride[axis] *= 2;
        if (!words)
            continue;
        tn_nest_store(nest, input, nest->dtype);
        for (int i = 0; i < nest->rank; i++)
            nest->of[input].stride[i] /= 2;
    }
}

tn_nest *tn_try_dots(tn_arena *arena, tn_nest *nest, const tn_target *target, tn_choice *choice) {
    const int axis = has_dots(nest, target->isa) ? find_axis(nest) : -1;
    if (axis < 0)
        return nest;
    const double cycles = choice->tiling.cycles;
    tn_nest *halved = TN_NEW(arena, tn_nest, 1);
    tn_nest_copy(halved, nest, NULL);
    halve(halved, axis);
    tn_choose_blocking(halved, false, target, choice);
    if (tn_dot_kernels(target->isa, nest->dtype)->is_ordinary)
        choice->tiling.cycles += SCANNED_WORD_CYCLES * ((double)tn_nest_elements(halved, TN_A) +
                                                        (double)tn_nest_elements(halved, TN_B));
    if (choice->tiling.cycles < cycles)
        return halved;
    tn_choose_blocking(nest, false, target, choice);
    return nest;
}
