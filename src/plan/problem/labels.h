/* From tensors with a label on each axis to a problem with an axis for each label. */
#ifndef TENON_PLAN_PROBLEM_LABELS_H
#define TENON_PLAN_PROBLEM_LABELS_H

#include "plan/problem/problem.h"
#include "tensor/layout.h"

/* A tensor in an expression. */
typedef struct tn_term {
    tn_tensor_layout layout;
    const int64_t *labels;
    bool conjugate;
    char name[15]; /* for messages */
} tn_term;

enum {
    TN_LABELS_BROADCAST = 1, /* an input's extent of 1 yields to the other input's */
    TN_LABELS_SYMBOLIC = 2,  /* labels are code points, or negative for the axes of an ellipsis */
    TN_LABELS_OPEN_SHAPE = 4 /* D's shape is not read: the inputs give its labels their extents */
};

typedef struct tn_label_text {
    char text[24];
} tn_label_text;

/* How a message shows a label under these `rules`. */
tn_label_text tn_label_name(int64_t label, unsigned rules);

/* The index of the first of `count` labels that is `label`, or `count`. */
int tn_labels_find(const int64_t *labels, int count, int64_t label);

/* Refuse two axes whose extents differ, and an open output's axis whose label no input has. */
tenon_status tn_labels_refuse_extents(const tn_term *term, int axis, const tn_term *other,
                                      int other_axis, unsigned rules);
tenon_status tn_labels_refuse_unknown(const tn_term *output, int axis, unsigned rules);

/* Makes the problem's axes, and checks that the terms agree on their extents. B and C may be NULL.
 * Axis i of the problem is axis i of D, whose strides are left for tn_labels_finish to read. */
tenon_status tn_labels_bind(const tn_term *const terms[TN_PROBLEM_OPERANDS], unsigned rules,
                            tn_problem *problem);

/* Enters D's strides, and checks the size of the whole problem. */
tenon_status tn_labels_finish(const tn_tensor_layout *d, tn_problem *problem);

#endif
