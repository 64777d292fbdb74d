/* An expression's labels and extents: all that the order of its pairs depends on. */
#ifndef TENON_EINSUM_GRAPH_H
#define TENON_EINSUM_GRAPH_H

#include "base/arith.h"
#include "einsum/expression.h"
#include "pool/arena.h"

/* Distinct labels of extent 2 or more, by their numbers in the graph, in rising order. */
typedef struct tn_label_set {
    int count;
    const int32_t *label;
} tn_label_set;

typedef struct tn_graph_label {
    int64_t name, extent;
    int holders; /* factors in whose set it is */
    bool in_output;
    int tensor, axis; /* where its extent is from */
} tn_graph_label;

typedef struct tn_graph {
    int count; /* factors */
    tn_label_set *inputs;
    int label_count;
    tn_graph_label *labels; /* by rising name */
    bool empty;             /* some extent is 0 */
} tn_graph;

/* Checks that the tensors agree on their labels' extents, that the output's labels differ, and that
 * C has no others. */
tenon_status tn_graph_make(tn_arena *arena, const tn_expression *expression, tn_graph *graph);

/* The number of the label with this name, which some tensor has. */
int tn_graph_find(const tn_graph *graph, int64_t name);

/* The product of a set's extents. */
double tn_set_size(const tn_graph *graph, tn_label_set set);

/* Writes to `kept`, which has room for both sets, the labels that the product of two tensors keeps,
 * if `holders` tensors are left with each label. Sets `volume` to its multiply-adds. */
tn_label_set tn_set_product(const tn_graph *graph, const int *holders, tn_label_set x,
                            tn_label_set y, int32_t *kept, double *volume);

/* Updates `holders` for that product. */
void tn_set_replace(int *holders, tn_label_set x, tn_label_set y, tn_label_set product);

/* Each label's holders before the first product. */
int *tn_graph_holders(tn_arena *arena, const tn_graph *graph);

#endif
