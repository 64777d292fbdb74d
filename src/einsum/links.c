#include "einsum/links.h"

#include <string.h>

/* In a shorter stretch, finding each factor's place costs more than a pass through L1. */
enum { LEAST_STRETCH_BYTES = 512 };

static int64_t stride_in(const tn_term *term, int32_t label) {
    const int i = tn_set_find(term->set, label);
    return i < 0 ? 0 : term->strides[i];
}

/* Whether a step multiplies two tensors as they are stored, and sums nothing. */
static bool is_elementwise(const tn_steps *steps, int32_t node) {
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    bool plain = problem.rank == steps->terms[node].set.count && !problem.has_c &&
                 !problem.conjugate[TN_A] && !problem.conjugate[TN_B];
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        plain &= problem.stored[operand] == problem.dtype;
    return plain;
}

/* Whether a step can leave its work to the next. Its factors are then read later than it runs, so
 * none may be local, but for the one that it is `fed`. */
static bool can_feed(const tn_steps *steps, int32_t node, int32_t fed, int32_t next) {
    const tn_term *term = &steps->terms[node];
    const tn_pair pair = term->factors;
    return term->reader == next && term->set.count == steps->terms[next].set.count &&
           (pair.x == fed || !tn_is_local(steps, pair.x)) &&
           (pair.y == fed || !tn_is_local(steps, pair.y));
}

/* Ends the stretches where a tensor no longer lies side by side, or is no longer constant. */
static void fit_stretches(tn_links *links, const tn_term *term, bool may_be_constant) {
    int64_t stride = !may_be_constant || stride_in(term, links->labels[0]);
    int depth = 0;
    while (depth < links->depth && stride_in(term, links->labels[depth]) == stride)
        stride *= links->extents[depth++];
    links->depth = depth;
}

static int64_t stretch_of(const tn_links *links) {
    int64_t elements = 1;
    for (int i = 0; i < links->depth; i++)
        elements *= links->extents[i];
    return elements;
}

/* False if these steps share no stretches that are long enough. */
static bool find_stretches(const tn_steps *steps, tn_links *links) {
    const int32_t *nodes = links->nodes;
    const tn_term *last = &steps->terms[nodes[links->count - 1]];
    links->rank = 0;
    for (int i = 0; i < last->set.count; i++) {
        const int64_t extent = tn_term_extent(steps, nodes[0], last->set.label[i]);
        if (extent == 1)
            continue;
        int at = links->rank++;
        for (; at > 0 && tn_abs(stride_in(last, links->labels[at - 1])) > tn_abs(last->strides[i]);
             at--) {
            links->labels[at] = links->labels[at - 1];
            links->extents[at] = links->extents[at - 1];
        }
        links->labels[at] = last->set.label[i];
        links->extents[at] = extent;
    }
    links->depth = links->rank;
    fit_stretches(links, last, false);
    for (int i = 0; links->depth && i < 2 * links->count; i++) {
        const tn_pair pair = steps->terms[nodes[i / 2]].factors;
        const int32_t factor = i % 2 ? pair.y : pair.x;
        if (i < 2 || factor != nodes[i / 2 - 1])
            fit_stretches(links, &steps->terms[factor], true);
    }
    return stretch_of(links) * tn_dtype_bytes(last->stored) >= LEAST_STRETCH_BYTES;
}

void tn_find_links(const tn_steps *steps, const int32_t *nodes, int count, tn_links *links) {
    int found = 1;
    while (found < count &&
           can_feed(steps, nodes[found - 1], found > 1 ? nodes[found - 2] : -1, nodes[found]) &&
           (found > 1 || is_elementwise(steps, *nodes)) && is_elementwise(steps, nodes[found]))
        found++;
    links->nodes = nodes;
    for (links->count = found; links->count > 1 && !find_stretches(steps, links);)
        links->count--;
}

void tn_link_problem(const tn_steps *steps, const tn_links *links, int number,
                     tn_problem *problem) {
    if (links->count == 1)
        return;
    const tn_term *term = &steps->terms[links->nodes[number]];
    tn_label_axis own[TENON_MAX_RANK];
    memcpy(own, problem->axes, (size_t)problem->rank * sizeof *own);
    problem->axes[0] = own[tn_set_find(term->set, links->labels[0])];
    problem->axes[0].extent = stretch_of(links);
    problem->rank = 1;
    for (int i = links->depth; i < links->rank; i++)
        problem->axes[problem->rank++] = own[tn_set_find(term->set, links->labels[i])];
    problem->linked[TN_A] = number > 0 && term->factors.x == links->nodes[number - 1];
    problem->linked[TN_B] = number > 0 && term->factors.y == links->nodes[number - 1];
    problem->linked[TN_D] = number < links->count - 1;
}
