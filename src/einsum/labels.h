/* An expression's labels, checked and numbered. */
#ifndef TENON_EINSUM_LABELS_H
#define TENON_EINSUM_LABELS_H

#include "einsum/expression.h"
#include "order/graph.h"

typedef struct tn_label_source {
    int tensor, axis;
} tn_label_source;

typedef struct tn_labels {
    tn_graph graph;
    int64_t *names;           /* for each label of the graph; they rise */
    tn_label_source *sources; /* where each has its extent from */
    bool empty;               /* some extent is 0 */
} tn_labels;

/* Checks that the tensors agree on their labels' extents, that the output's labels differ, and that
 * C has no others. */
tenon_status tn_labels_read(tn_arena *arena, const tn_expression *expression, tn_labels *labels);

/* Tells the graph which factors do not stay in so many bytes of `memory` beside the work. */
void tn_mark_far_factors(const tn_expression *expression, double memory, tn_labels *labels);

/* The number of the label with this name, which some tensor has. */
int32_t tn_label_number(const tn_labels *labels, int64_t name);

#endif
