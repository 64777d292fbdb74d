#include "einsum/chains.h"

/* Whether a step sums nothing, and mixes no real factor with a complex one. */
static bool is_elementwise(const tn_steps *steps, int32_t node) {
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    return problem.rank == steps->terms[node].set.count && !problem.has_c &&
           tn_is_complex(problem.stored[TN_A]) == tn_is_complex(problem.dtype) &&
           tn_is_complex(problem.stored[TN_B]) == tn_is_complex(problem.dtype);
}

/* The next step has the same labels, so nothing is computed twice. */
static bool can_feed(const tn_steps *steps, int32_t node, int32_t next) {
    const tn_term *term = &steps->terms[node];
    return term->reader == next && term->set.count == steps->terms[next].set.count;
}

int tn_chain_length(const tn_steps *steps, const int32_t *nodes, int count) {
    int found = 1;
    while (found < count && can_feed(steps, nodes[found - 1], nodes[found]) &&
           (found > 1 || is_elementwise(steps, *nodes)) && is_elementwise(steps, nodes[found]))
        found++;
    return found;
}

/* `axes` has the nest's axis for each of the problem's, or -1. */
static void add_operand(const tn_problem *problem, int operand, const int *axes, tn_nest *nest,
                        int place) {
    tn_strided *to = tn_nest_start_operand(nest, place, problem->stored[operand]);
    to->conjugate = problem->conjugate[operand];
    to->whole_bytes = problem->whole_bytes[operand];
    for (int i = 0; i < problem->rank; i++)
        if (axes[i] >= 0)
            to->stride[axes[i]] = problem->axes[i].stride[operand];
}

tn_product_chain *tn_make_product_chain(tn_arena *arena, const tn_steps *steps,
                                        const int32_t *nodes, int count) {
    const tn_label_set labels = steps->terms[nodes[count - 1]].set;
    tn_problem problem;
    tn_step_problem(steps, nodes[count - 1], &problem);
    tn_product_chain *chain = TN_NEW(arena, tn_product_chain, 1);
    tn_nest *nest = &chain->nest;
    *nest = (tn_nest){.dtype = problem.dtype,
                      .alone = problem.alone,
                      .loop_bytes = problem.loop_bytes,
                      .inputs = count + 1,
                      .of = TN_NEW(arena, tn_strided, count + 2)};
    int last_axes[TENON_MAX_RANK] = {0}, axes[TENON_MAX_RANK];
    for (int i = 0; i < problem.rank; i++)
        last_axes[i] =
            problem.axes[i].extent > 1 ? tn_nest_add_axis(nest, problem.axes[i].extent, 0) : -1;
    add_operand(&problem, TN_D, last_axes, nest, nest->inputs);
    for (int step = 0, inputs = 0; step < count; step++) {
        const tn_term *term = &steps->terms[nodes[step]];
        const int32_t factors[TN_INPUTS] = {term->factors.x, term->factors.y};
        tn_step_problem(steps, nodes[step], &problem);
        for (int i = 0; i < problem.rank; i++)
            axes[i] = last_axes[tn_set_find(labels, term->set.label[i])];
        for (int input = 0; input < TN_INPUTS; input++) {
            if (step && factors[input] == nodes[step - 1])
                continue;
            chain->factors[inputs] = factors[input];
            add_operand(&problem, input, axes, nest, inputs++);
        }
    }
    tn_nest_normalize(nest);
    return chain;
}
