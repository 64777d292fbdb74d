#include "einsum/layouts.h"

#include "plan/lower/lower.h"
#include "plan/problem/output_order.h"

#include <string.h>

enum {
    /* An intermediate with fewer elements is cheap to read in any layout. */
    LARGE_INTERMEDIATE = 8192,
    /* A leading run of this many elements serves the step that writes it. */
    LEADING_RUN = 32,
    /* The writer's choice; then three of the reader's, with and without that run. */
    CANDIDATES = 7,
};

static void set_layout(const tn_steps *steps, int32_t node, const int *order) {
    const tn_term *term = &steps->terms[node];
    int64_t stride = 1;
    for (int i = 0; i < term->set.count; i++) {
        term->strides[order[i]] = stride;
        stride *= tn_term_extent(steps, node, term->set.label[order[i]]);
    }
}

/* Moves a label that the set may have to the end of the order, or to its start. */
static void move_label(tn_label_set set, int32_t label, bool first, int *order) {
    const int index = tn_set_find(set, label);
    if (index < 0)
        return;
    int at = 0;
    while (order[at] != index)
        at++;
    for (const int step = first ? -1 : 1; at != (first ? 0 : set.count - 1); at += step)
        order[at] = order[at + step];
    order[at] = index;
}

/* In a result that has all blocks of a sliced label, those that one iteration writes lie together.
 */
static void put_sliced_last(const tn_steps *steps, tn_label_set set, int *order) {
    int32_t sliced[TENON_MAX_RANK];
    int count = 0;
    for (int i = 0; i < set.count; i++)
        if (steps->extents[set.label[order[i]]] != steps->whole_extents[set.label[order[i]]])
            sliced[count++] = set.label[order[i]];
    for (int i = 0; i < count; i++)
        move_label(set, sliced[i], false, order);
}

/* The same for a region's labels, unless the result is local and has its vectors along one. */
static void place_fused_labels(const tn_steps *steps, int32_t node, int *order) {
    const tn_term *term = &steps->terms[node];
    const tn_label_set labels = term->region->labels;
    if (!steps->terms[node].is_local)
        for (int i = labels.count - 1; i >= 0; i--)
            move_label(term->set, labels.label[i], false, order);
    else if (term->region->label_first)
        move_label(term->set, labels.label[labels.count - 1], true, order);
}

/* Gives a step's result the layout that is the cheapest to write, unless it is an output with
 * strides of its own. `order` gets that layout's labels, fastest first, by their index in the set.
 */
static void lay_out_for_writer(tn_steps *steps, int32_t node, int *order) {
    if (node == steps->output && !steps->expression->open_layout)
        return;
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    tn_best_output_order(&problem, order);
    if (steps->terms[node].region)
        place_fused_labels(steps, node, order);
    if (steps->terms[node].is_whole)
        put_sliced_last(steps, steps->terms[node].set, order);
    set_layout(steps, node, order);
}

void tn_lay_out_for_writer(tn_steps *steps, int32_t node) {
    lay_out_for_writer(steps, node, (int[TENON_MAX_RANK]){0});
}

/* Keeps the first `kept` of the axes, and sorts the others by their group in the step that reads
 * the node, with the group `first` before the other two. */
static void group_axes(const tn_steps *steps, const tn_term *node, const int *axes, int kept,
                       int first, int *order) {
    static const int sequence[] = {TN_M, TN_K, TN_G};
    const tn_term *reader = &steps->terms[node->reader];
    const tn_term *x = &steps->terms[reader->factors.x],
                  *other = x == node ? &steps->terms[reader->factors.y] : x;
    memcpy(order, axes, (size_t)kept * sizeof *order);
    for (int turn = -1, count = kept; turn < 3; turn++) {
        for (int i = kept; i < node->set.count; i++) {
            const int32_t label = node->set.label[axes[i]];
            const int group = tn_set_find(reader->set, label) < 0  ? TN_K
                              : tn_set_find(other->set, label) < 0 ? TN_M
                                                                   : TN_G;
            if (turn < 0 ? group == first : group != first && group == sequence[turn])
                order[count++] = axes[i];
        }
    }
}

/* Adds the reader's candidates to the writer's, which is the first. Returns how many differ. */
static int list_candidates(const tn_steps *steps, const tn_term *node,
                           int orders[CANDIDATES][TENON_MAX_RANK]) {
    static const int firsts[] = {TN_M, TN_K, TN_G};
    int leading = 0, count = 1;
    while (leading < node->set.count && node->strides[orders[0][leading]] < LEADING_RUN)
        leading++;
    for (int trial = 1; trial < CANDIDATES; trial++) {
        group_axes(steps, node, orders[0], trial % 2 * leading, firsts[(trial - 1) / 2],
                   orders[count]);
        bool fresh = true;
        for (int i = 0; i < count; i++)
            fresh &= memcmp(orders[i], orders[count], (size_t)node->set.count * sizeof(int)) != 0;
        count += fresh;
    }
    return count;
}

double tn_step_cycles(const tn_steps *steps, int32_t node, const tn_target *target,
                      tn_arena *arena) {
    tn_problem problem;
    tn_step_problem(steps, node, &problem);
    return tn_problem_cycles(arena, &problem, target) *
           tn_region_iterations(steps, steps->terms[node].region);
}

/* With an eye to the step that reads it, too. */
static void lay_out_for_both(tn_steps *steps, int32_t node, const tn_target *target,
                             tn_arena *arena) {
    tn_term *own = &steps->terms[node];
    int orders[CANDIDATES][TENON_MAX_RANK] = {0}, readers_order[TENON_MAX_RANK], best = 0;
    lay_out_for_writer(steps, node, orders[0]);
    const bool matters =
        steps->terms[node].is_local
            ? !own->region->label_first
            : tn_term_size(steps, node) >= LARGE_INTERMEDIATE && !steps->terms[node].is_whole;
    const int count = matters ? list_candidates(steps, own, orders) : 1;
    double least = 0;
    for (int i = 0; count > 1 && i < count; i++) {
        set_layout(steps, node, orders[i]);
        lay_out_for_writer(steps, own->reader, readers_order);
        const double cycles = tn_step_cycles(steps, own->reader, target, arena) +
                              tn_step_cycles(steps, node, target, arena);
        if (i == 0 || cycles < least) {
            best = i;
            least = cycles;
        }
    }
    set_layout(steps, node, orders[best]);
}

/* A constant is copied once, so it may lie as its reader likes. Its tensor gets those strides. */
static void lay_out_constant(tn_steps *steps, int32_t node, const tn_target *target,
                             tn_arena *arena) {
    const tn_term *own = &steps->terms[node];
    const tn_tensor *tensor = &steps->expression->tensors[node];
    int orders[CANDIDATES][TENON_MAX_RANK] = {0}, best = 0;
    for (int i = 0; i < own->set.count; i++)
        orders[0][i] = own->set.count - 1 - i;
    set_layout(steps, node, orders[0]);
    double least = 0;
    for (int i = 0, count = list_candidates(steps, own, orders); count > 1 && i < count; i++) {
        set_layout(steps, node, orders[i]);
        tn_lay_out_for_writer(steps, own->reader);
        const double cycles = tn_step_cycles(steps, own->reader, target, arena);
        best = i == 0 || cycles < least ? i : best;
        least = best == i ? cycles : least;
    }
    set_layout(steps, node, orders[best]);
    for (int axis = 0; axis < tensor->layout.rank; axis++)
        ((int64_t *)tensor->layout.strides)[axis] = own->strides[tn_set_find(
            own->set, tn_label_number(steps->labels, tensor->labels[axis]))];
}

void tn_lay_out_steps(tn_steps *steps, const tn_sequence *sequence, const tn_target *target,
                      tn_arena *arena, int *output_order) {
    for (int32_t node = 0; !steps->labels->empty && tn_is_factor(steps, node); node++)
        if (steps->labels->graph.is_constant[node])
            lay_out_constant(steps, node, target, arena);
    for (int i = 0; sequence && i < sequence->event_count; i++)
        if (sequence->events[i].kind == TN_STEP && sequence->events[i].node != steps->output)
            lay_out_for_both(steps, sequence->events[i].node, target, arena);
    lay_out_for_writer(steps, steps->output, output_order);
}
