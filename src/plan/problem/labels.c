/* Matches the labels of a call's operands. */
#include "plan/problem/labels.h"

#include "base/arith.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

/* What is known of the label of one of the problem's axes. */
typedef struct binding {
    int64_t label;
    int operand, axis; /* where its extent is from; the operand is TN_D until an input has it */
} binding;

typedef struct binder {
    const tn_term *const *terms;
    unsigned rules;
    tn_problem *problem;
    binding bindings[TN_MAX_AXES];
} binder;

tn_label_text tn_label_name(int64_t label, unsigned rules) {
    tn_label_text name = {"'...'"};
    if (!(rules & TN_LABELS_SYMBOLIC))
        (void)snprintf(name.text, sizeof name.text, "%" PRId64, label);
    else if (label > '~')
        (void)snprintf(name.text, sizeof name.text, "U+%04" PRIX64, (uint64_t)label);
    else if (label >= 0)
        (void)snprintf(name.text, sizeof name.text, "'%c'", (int)label);
    return name;
}

int tn_labels_find(const int64_t *labels, int count, int64_t label) {
    int i = 0;
    while (i < count && labels[i] != label)
        i++;
    return i;
}

static int find_axis(const binder *b, int64_t label) {
    int i = 0;
    while (i < b->problem->rank && b->bindings[i].label != label)
        i++;
    return i;
}

static void add_axis(binder *b, int64_t label, bool summed) {
    int i = b->problem->rank++;
    b->bindings[i] = (binding){.label = label, .operand = TN_D, .axis = i};
    b->problem->axes[i] = (tn_label_axis){.summed = summed};
}

tenon_status tn_labels_refuse_extents(const tn_term *term, int axis, const tn_term *other,
                                      int other_axis, unsigned rules) {
    return tn_fail(TENON_ERROR_SHAPE,
                   "%s: axis %d has extent %" PRId64 ", but its label %s has extent %" PRId64
                   " at axis %d of %s",
                   term->name, axis, term->layout.shape[axis],
                   tn_label_name(term->labels[axis], rules).text, other->layout.shape[other_axis],
                   other_axis, other->name);
}

tenon_status tn_labels_refuse_unknown(const tn_term *output, int axis, unsigned rules) {
    return tn_fail(TENON_ERROR_ARGUMENT,
                   "%s: the shape is NULL, but the label %s of axis %d is in no input",
                   output->name, tn_label_name(output->labels[axis], rules).text, axis);
}

static tenon_status bind_input(binder *b, int operand) {
    const tn_term *term = b->terms[operand];
    for (int axis = 0; term && axis < term->layout.rank; axis++) {
        int64_t label = term->labels[axis], extent = term->layout.shape[axis];
        int first = tn_labels_find(term->labels, axis, label), i = find_axis(b, label);
        if (term->layout.shape[first] != extent)
            return tn_labels_refuse_extents(term, axis, term, first, b->rules);
        if (i == b->problem->rank)
            add_axis(b, label, true);

        binding *known = &b->bindings[i];
        tn_label_axis *bound = &b->problem->axes[i];
        bool broadcast = b->rules & TN_LABELS_BROADCAST;
        if (known->operand == TN_D || (broadcast && bound->extent == 1)) {
            *known = (binding){.label = label, .operand = operand, .axis = axis};
            bound->extent = extent;
        } else if (extent != bound->extent && !(broadcast && extent == 1)) {
            return tn_labels_refuse_extents(term, axis, b->terms[known->operand], known->axis,
                                            b->rules);
        }
        bound->stride[operand] += term->layout.strides[axis];
    }
    return TENON_OK;
}

/* D's labels must differ, and C may have no others. */
static tenon_status check_output_labels(const binder *b) {
    const tn_term *d = b->terms[TN_D], *c = b->terms[TN_C];
    for (int axis = 0; axis < d->layout.rank; axis++) {
        int first = tn_labels_find(d->labels, axis, d->labels[axis]);
        if (first < axis)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: the label %s is repeated, at axes %d and %d",
                           d->name, tn_label_name(d->labels[axis], b->rules).text, first, axis);
    }
    for (int axis = 0; c && axis < c->layout.rank; axis++)
        if (tn_labels_find(d->labels, d->layout.rank, c->labels[axis]) == d->layout.rank)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: axis %d has the label %s, which %s lacks",
                           c->name, axis, tn_label_name(c->labels[axis], b->rules).text, d->name);
    return TENON_OK;
}

static tenon_status bind_output_axis(binder *b, int axis) {
    const tn_term *d = b->terms[TN_D];
    const binding *known = &b->bindings[axis];
    int64_t *extent = &b->problem->axes[axis].extent;
    if (b->rules & TN_LABELS_OPEN_SHAPE)
        return known->operand == TN_D ? tn_labels_refuse_unknown(d, axis, b->rules) : TENON_OK;
    if (known->operand != TN_D && d->layout.shape[axis] != *extent)
        return tn_labels_refuse_extents(d, axis, b->terms[known->operand], known->axis, b->rules);
    *extent = d->layout.shape[axis];
    return TENON_OK;
}

tenon_status tn_labels_bind(const tn_term *const terms[TN_PROBLEM_OPERANDS], unsigned rules,
                            tn_problem *problem) {
    binder b;
    b.terms = terms;
    b.rules = rules;
    b.problem = problem;
    problem->rank = 0;
    problem->has_b = terms[TN_B] != NULL;
    problem->has_c = terms[TN_C] != NULL;
    for (int operand = 0; operand < TN_PROBLEM_OPERANDS; operand++)
        problem->conjugate[operand] = terms[operand] && terms[operand]->conjugate;

    const tn_term *d = terms[TN_D];
    for (int axis = 0; axis < d->layout.rank; axis++)
        add_axis(&b, d->labels[axis], false);
    tenon_status status = check_output_labels(&b);
    status = status ? status : bind_input(&b, TN_A);
    status = status ? status : bind_input(&b, TN_B);
    status = status ? status : bind_input(&b, TN_C);
    for (int axis = 0; !status && axis < d->layout.rank; axis++)
        status = bind_output_axis(&b, axis);
    return status;
}

tenon_status tn_labels_finish(const tn_tensor_layout *d, tn_problem *problem) {
    bool empty = false;
    for (int i = 0; i < problem->rank; i++) {
        problem->axes[i].stride[TN_D] = i < d->rank ? d->strides[i] : 0;
        empty |= problem->axes[i].extent == 0;
    }
    int64_t product = 1;
    for (int i = 0; i < problem->rank; i++) {
        tn_label_axis *axis = &problem->axes[i];
        /* Beside an extent of 0 the others may be anything: keep their products from the planner.
         */
        if (empty && (axis->summed || d->count == 0))
            axis->extent = tn_min(axis->extent, 1);
        if (__builtin_mul_overflow(product, axis->extent, &product) || product >= TN_VOLUME_LIMIT)
            return tn_fail(
                TENON_ERROR_SHAPE,
                "the product of all extents overflows the limit of 2^56, at an extent of %" PRId64,
                axis->extent);
    }
    return TENON_OK;
}
