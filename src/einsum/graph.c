#include "einsum/graph.h"

#include "base/arith.h"
#include "base/error.h"

#include <stdlib.h>

int tn_graph_find(const tn_graph *graph, int64_t name) {
    const tn_graph_label key = {.name = name};
    const tn_graph_label *found =
        bsearch(&key, graph->labels, (size_t)graph->label_count, sizeof key, tn_compare_int64);
    return found ? (int)(found - graph->labels) : -1;
}

static void list_labels(tn_arena *arena, const tn_term *terms, tn_graph *graph) {
    int axes = 0;
    for (int i = 0; i < graph->count; i++)
        axes += terms[i].layout.rank;
    tn_graph_label *labels = graph->labels = TN_NEW(arena, tn_graph_label, axes);
    for (int i = 0, at = 0; i < graph->count; i++)
        for (int axis = 0; axis < terms[i].layout.rank; axis++)
            labels[at++] = (tn_graph_label){.name = terms[i].labels[axis], .extent = 1, .term = -1};
    qsort(labels, (size_t)axes, sizeof *labels, tn_compare_int64);
    for (int i = 0; i < axes; i++)
        if (i == 0 || labels[i].name != labels[i - 1].name)
            labels[graph->label_count++] = labels[i];
}

static tenon_status add_input(tn_arena *arena, const tn_term *terms, int index, unsigned rules,
                              tn_graph *graph) {
    const tn_term *term = &terms[index];
    int32_t *set = TN_NEW(arena, int32_t, term->layout.rank);
    int count = 0;
    for (int axis = 0; axis < term->layout.rank; axis++) {
        const int64_t extent = term->layout.shape[axis];
        const int first = tn_labels_find(term->labels, axis, term->labels[axis]);
        if (term->layout.shape[first] != extent)
            return tn_labels_refuse_extents(term, axis, term, first, rules);
        const int number = tn_graph_find(graph, term->labels[axis]);
        tn_graph_label *label = &graph->labels[number];
        if (label->extent == 1) {
            label->extent = extent;
            label->term = index;
            label->axis = axis;
        } else if (extent != 1 && extent != label->extent) {
            return tn_labels_refuse_extents(term, axis, &terms[label->term], label->axis, rules);
        }
        graph->empty |= extent == 0;
        if (first < axis || extent < 2)
            continue;
        label->holders++;
        int at = count++;
        for (; at > 0 && set[at - 1] > number; at--)
            set[at] = set[at - 1];
        set[at] = number;
    }
    graph->inputs[index] = (tn_label_set){count, set};
    return TENON_OK;
}

tenon_status tn_graph_make(tn_arena *arena, const tn_term *terms, int count, unsigned rules,
                           tn_graph *graph) {
    *graph = (tn_graph){.count = count, .inputs = TN_NEW(arena, tn_label_set, count)};
    list_labels(arena, terms, graph);
    for (int i = 0; i < count; i++) {
        const tenon_status status = add_input(arena, terms, i, rules, graph);
        if (status)
            return status;
    }
    const tn_term *output = &terms[count];
    for (int axis = 0; axis < output->layout.rank; axis++) {
        const int number = tn_graph_find(graph, output->labels[axis]);
        if (number < 0 && (rules & TN_LABELS_OPEN_SHAPE))
            return tn_labels_refuse_unknown(output, axis, rules);
        if (number < 0)
            continue;
        tn_graph_label *label = &graph->labels[number];
        label->in_output = true;
        if (!(rules & TN_LABELS_OPEN_SHAPE) && output->layout.shape[axis] != label->extent)
            return tn_labels_refuse_extents(output, axis, &terms[label->term], label->axis, rules);
    }
    return TENON_OK;
}

double tn_set_size(const tn_graph *graph, tn_label_set set) {
    double size = 1;
    for (int i = 0; i < set.count; i++)
        size *= (double)graph->labels[set.label[i]].extent;
    return size;
}

tn_label_set tn_set_product(const tn_graph *graph, const int *holders, tn_label_set x,
                            tn_label_set y, int32_t *kept, double *volume) {
    int count = 0;
    *volume = 1;
    for (int i = 0, j = 0; i < x.count || j < y.count;) {
        const bool in_x = j == y.count || (i < x.count && x.label[i] <= y.label[j]);
        const bool in_y = i == x.count || (j < y.count && y.label[j] <= x.label[i]);
        const int32_t label = in_x ? x.label[i] : y.label[j];
        *volume *= (double)graph->labels[label].extent;
        if (graph->labels[label].in_output || holders[label] > in_x + in_y)
            kept[count++] = label;
        i += in_x;
        j += in_y;
    }
    return (tn_label_set){count, kept};
}

void tn_set_replace(int *holders, tn_label_set x, tn_label_set y, tn_label_set product) {
    for (int i = 0; i < x.count; i++)
        holders[x.label[i]]--;
    for (int i = 0; i < y.count; i++)
        holders[y.label[i]]--;
    for (int i = 0; i < product.count; i++)
        holders[product.label[i]]++;
}

int *tn_graph_holders(tn_arena *arena, const tn_graph *graph) {
    int *holders = TN_NEW(arena, int, graph->label_count);
    for (int i = 0; i < graph->label_count; i++)
        holders[i] = graph->labels[i].holders;
    return holders;
}
