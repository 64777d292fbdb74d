/* A network's labels and extents: all that the order of its steps depends on. */
#ifndef TENON_ORDER_GRAPH_H
#define TENON_ORDER_GRAPH_H

#include "base/arith.h"
#include "order/arithmetic.h"
#include "pool/arena.h"

/* Distinct labels of extent 2 or more, by their numbers in the graph. */
typedef struct tn_label_set {
    int count;
    int32_t *label;
} tn_label_set;

typedef struct tn_graph_label {
    int64_t extent;
    tn_log log;  /* of the extent; a search sets it */
    int holders; /* factors in whose set it is */
    bool in_output;
    int64_t far_stride; /* the least that it has in a far factor, or 0 */
} tn_graph_label;

typedef struct tn_graph {
    int count;            /* factors */
    tn_label_set *inputs; /* each in rising order */
    /* For each factor: the bytes of an element of its products, unless the other's are more. */
    uint8_t *element_bytes;
    bool *is_constant;    /* for each factor */
    double *far_elements; /* likewise: those in its memory, or 0 if they are too few to be far */
    int label_count;
    tn_graph_label *labels;
} tn_graph;

/* A step, by the numbers of its two tensors: the factors come first, then each step's result. */
typedef struct tn_pair {
    int32_t x, y;
} tn_pair;

/* A step's plan depends on which factor comes first, and a path does not say. */
static inline tn_pair tn_sorted_pair(int32_t x, int32_t y) {
    return x < y ? (tn_pair){x, y} : (tn_pair){y, x};
}

/* Writing an element takes as long as so many multiply-adds. An order's cost counts both. */
enum { TN_WRITE_COST = 16 };

/* A factor is far if it is this large and does not stay in memory. Reading an element of it again
 * costs as much as writing one, and it is read by whole pages. */
enum { TN_FAR_ELEMENTS = 1 << 22, TN_PAGE_ELEMENTS = 512 };

/* A step among constants is done once, and counts as if for a thousand runs. */
static inline double tn_share_of_run(bool is_constant) {
    return is_constant ? 0x1p-10 : 1;
}

/* Sizes and costs stop growing here, far beyond any machine, so that none overflows. */
#define TN_HOPELESS 0x1p600

static inline double tn_times(double size, double extent) {
    return size < TN_HOPELESS ? size * extent : size;
}

/* The index of a label in a set, or -1. */
static inline int tn_set_find(tn_label_set set, int32_t label) {
    for (int i = 0; i < set.count; i++)
        if (set.label[i] == label)
            return i;
    return -1;
}

/* Adds a label to a rising set that has room for it, and keeps it rising. */
static inline void tn_set_insert(tn_label_set set, int32_t label) {
    int at = set.count;
    for (; at > 0 && set.label[at - 1] > label; at--)
        set.label[at] = set.label[at - 1];
    set.label[at] = label;
}

/* The product of a set's extents. */
static inline double tn_set_size(const tn_graph *graph, tn_label_set set) {
    double size = 1;
    for (int i = 0; i < set.count; i++)
        size = tn_times(size, (double)graph->labels[set.label[i]].extent);
    return size;
}

#endif
