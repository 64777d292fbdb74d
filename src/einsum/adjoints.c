#include "einsum/adjoints.h"

/* Each iteration of a loop would round a converted gradient anew, so that is gathered in scratch.
 * So is one that is a logarithm until the end. */
static void lay_out_gradient(tn_arena *arena, tn_steps *steps, int32_t factor, bool is_sliced) {
    tn_term *term = &steps->terms[tn_adjoint(steps, factor)];
    tn_term gradient = *term;
    tn_tensor tensor = steps->expression->tensors[factor];
    tensor.layout = steps->expression->gradients->of[factor];
    gradient.stored = tensor.layout.dtype;
    gradient.strides = TN_NEW(arena, int64_t, term->set.count);
    tn_read_strides(steps, &tensor, term->set, gradient.strides);
    if (steps->expression->semiring != TENON_LOG &&
        (!is_sliced || gradient.stored == steps->expression->dtype)) {
        *term = gradient;
        return;
    }
    gradient.factors = (tn_pair){tn_adjoint(steps, factor), -1};
    gradient.conjugate[TN_A] = gradient.conjugate[TN_B] = false;
    gradient.gathers = true;
    steps->terms[tn_adjoint(steps, tn_adjoint(steps, factor))] = gradient;
    term->strides = TN_NEW(arena, int64_t, term->set.count);
    int64_t elements = 1;
    for (int i = term->set.count - 1; i >= 0;
         elements *= steps->whole_extents[term->set.label[i--]])
        term->strides[i] = elements;
}

static void add_adjoint(tn_steps *steps, int32_t node, int32_t root, bool is_wanted) {
    const tn_expression *expression = steps->expression;
    const tn_term *own = &steps->terms[node];
    tn_term *term = &steps->terms[tn_adjoint(steps, node)];
    *term = (tn_term){own->set, own->strides, tn_product_dtype(expression, true),
                      {-1, -1}, .reader = -1, .is_whole = own->is_whole};
    steps->terms[tn_adjoint(steps, tn_adjoint(steps, node))].gathers = false;
    if (!is_wanted)
        return;
    const int32_t reader = own->reader < 0 ? root : own->reader,
                  other = own->reader < 0 ? -1 : tn_sibling(steps, node);
    term->factors = (tn_pair){tn_adjoint(steps, reader), other};
    term->conjugate[TN_A] = reader == root && tn_output_of(expression)->conjugate;
    term->conjugate[TN_B] =
        other >= 0 && tn_is_complex(steps->terms[other].stored) &&
        expression->gradients->adjoint !=
            (tn_is_factor(steps, other) && expression->tensors[other].conjugate);
}

void tn_add_adjoints(tn_arena *arena, tn_steps *steps, bool is_sliced) {
    const int32_t root = steps->output - steps->gathers;
    for (int32_t node = 0; node < root; node++) {
        const tn_pair pair = steps->terms[node].factors;
        const bool is_factor = tn_is_factor(steps, node);
        const bool is_wanted = is_factor
                                   ? steps->expression->gradients->of[node].rank >= 0
                                   : tn_is_wanted(steps, pair.x) || tn_is_wanted(steps, pair.y);
        add_adjoint(steps, node, root, is_wanted);
        if (is_factor && is_wanted)
            lay_out_gradient(arena, steps, node, is_sliced);
    }
    for (int32_t node = root; node <= steps->output; node++)
        steps->terms[tn_adjoint(steps, node)] = steps->terms[steps->output];
    for (int32_t node = root - 1; !tn_is_factor(steps, node); node--)
        steps->terms[node].is_needed =
            tn_is_read_backward(steps, node) || steps->terms[steps->terms[node].reader].is_needed;
}

int tn_list_adjoints(const tn_steps *steps, int32_t node, int32_t *list) {
    const tn_pair pair = steps->terms[node].factors;
    int count = 0;
    if (tn_is_wanted(steps, pair.x))
        list[count++] = tn_adjoint(steps, pair.x);
    if (tn_is_wanted(steps, pair.y))
        list[count++] = tn_adjoint(steps, pair.y);
    return count;
}
