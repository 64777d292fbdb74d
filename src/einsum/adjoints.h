/* The backward pass as more steps. A node's adjoint is the gradient with respect to it. A step
 * gives each of its factors an adjoint, as the product of its result's adjoint with the other
 * factor. */
#ifndef TENON_EINSUM_ADJOINTS_H
#define TENON_EINSUM_ADJOINTS_H

#include "einsum/steps.h"

static inline int32_t tn_adjoint(const tn_steps *steps, int32_t node) {
    return steps->output + 1 + node;
}

/* The node of a factor's gradient. That is its adjoint, unless the loops gather that in scratch. */
static inline int32_t tn_gradient(const tn_steps *steps, int32_t factor) {
    const int32_t own = tn_adjoint(steps, tn_adjoint(steps, factor));
    return steps->terms[own].gathers ? own : tn_adjoint(steps, factor);
}

/* Whether a node below the root has an adjoint, since a factor below it has a gradient. */
static inline bool tn_is_wanted(const tn_steps *steps, int32_t node) {
    return node >= 0 && steps->terms[tn_adjoint(steps, node)].factors.x >= 0;
}

static inline int32_t tn_sibling(const tn_steps *steps, int32_t node) {
    const tn_pair pair = steps->terms[steps->terms[node].reader].factors;
    return pair.x == node ? pair.y : pair.x;
}

/* Whether the adjoints follow an optimum, and so need each step's result too. */
static inline bool tn_traces(const tn_steps *steps) {
    return steps->expression->semiring == TENON_MAX_PLUS ||
           steps->expression->semiring == TENON_MIN_PLUS;
}

static inline bool tn_is_read_backward(const tn_steps *steps, int32_t node) {
    return tn_is_wanted(steps, tn_sibling(steps, node)) ||
           (tn_traces(steps) && tn_is_wanted(steps, node));
}

/* For an expression with gradients. An intermediate's adjoint shares its strides. */
void tn_add_adjoints(tn_arena *arena, tn_steps *steps, bool is_sliced);

/* Appends the adjoints that a step gives its factors. Returns how many. */
int tn_list_adjoints(const tn_steps *steps, int32_t node, int32_t *list);

#endif
