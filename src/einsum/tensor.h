/* A tensor with a label on each axis, as a call names it. */
#ifndef TENON_EINSUM_TENSOR_H
#define TENON_EINSUM_TENSOR_H

#include "tensor/layout.h"

typedef struct tn_tensor {
    tn_tensor_layout layout;
    const int64_t *labels;
    DLDataType counts_as; /* its `as_dtype`, or else the one that it is stored in */
    bool conjugate;
    char name[19];      /* for messages */
    bool divides;       /* in a sum of terms */
    double whole_bytes; /* as in tn_problem, if the expression is `alone` */
} tn_tensor;

/* Rules for labels. */
enum {
    TN_LABELS_BROADCAST = 1, /* an input's extent of 1 yields to another input's */
    TN_LABELS_SYMBOLIC = 2,  /* labels are code points, or negative for the axes of an ellipsis */
    TN_LABELS_OPEN_SHAPE = 4 /* the output's shape is not read: the inputs give its extents */
};

typedef struct tn_label_text {
    char text[24];
} tn_label_text;

/* How a message shows a label under these `rules`. */
tn_label_text tn_label_name(int64_t label, unsigned rules);

/* The index of the first of `count` labels that is `label`, or `count`. */
int tn_labels_find(const int64_t *labels, int count, int64_t label);

#endif
