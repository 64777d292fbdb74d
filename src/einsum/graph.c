#include "einsum/graph.h"

#include "base/arith.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

int tn_graph_find(const tn_graph *graph, int64_t name) {
    int low = 0;
    for (int high = graph->label_count - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (graph->labels[middle].name < name)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_labels(tn_arena *arena, const tn_expression *expression, tn_graph *graph) {
    const tn_tensor *end = tn_output_of(expression) + 1;
    int axes = 0;
    for (const tn_tensor *tensor = expression->tensors; tensor < end; tensor++)
        axes += tensor->layout.rank;
    int64_t *names = TN_NEW(arena, int64_t, axes), *next = names;
    for (const tn_tensor *tensor = expression->tensors; tensor < end; tensor++)
        for (int axis = 0; axis < tensor->layout.rank; axis++)
            *next++ = tensor->labels[axis];
    qsort(names, (size_t)axes, sizeof *names, tn_compare_int64);
    for (int i = 0; i < axes; i++)
        if (i == 0 || names[i] != names[graph->label_count - 1])
            names[graph->label_count++] = names[i];
    graph->labels = TN_NEW(arena, tn_graph_label, graph->label_count);
    for (int i = 0; i < graph->label_count; i++)
        graph->labels[i] = (tn_graph_label){.name = names[i], .extent = 1, .tensor = -1};
}

/* Refuses an axis whose extent differs from that of another axis with its label. */
static tenon_status refuse_extent(const tn_expression *expression, int index, int axis,
                                  int other_index, int other_axis) {
    const tn_tensor *tensor = &expression->tensors[index],
                    *other = &expression->tensors[other_index];
    return tn_fail(TENON_ERROR_SHAPE,
                   "%s: axis %d has extent %" PRId64 ", but its label %s has extent %" PRId64
                   " at axis %d of %s",
                   tensor->name, axis, tensor->layout.shape[axis],
                   tn_label_name(tensor->labels[axis], expression->rules).text,
                   other->layout.shape[other_axis], other_axis, other->name);
}

/* Gives the label the axis's extent, or checks that it has it. */
static tenon_status bind(const tn_expression *expression, int index, int axis, bool broadcasts,
                         tn_graph_label *label) {
    const int64_t extent = expression->tensors[index].layout.shape[axis];
    if (label->tensor < 0 || (broadcasts && label->extent == 1)) {
        label->extent = extent;
        label->tensor = index;
        label->axis = axis;
    } else if (extent != label->extent && !(broadcasts && extent == 1)) {
        return refuse_extent(expression, index, axis, label->tensor, label->axis);
    }
    return TENON_OK;
}

/* Marks the output's labels. */
static tenon_status check_output_labels(const tn_expression *expression, tn_graph *graph) {
    const tn_tensor *output = tn_output_of(expression), *c = output - expression->has_c;
    for (int axis = 0; axis < output->layout.rank; axis++) {
        const int64_t name = output->labels[axis];
        tn_graph_label *label = &graph->labels[tn_graph_find(graph, name)];
        if (label->in_output)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: the label %s is repeated, at axes %d and %d",
                           output->name, tn_label_name(name, expression->rules).text,
                           tn_labels_find(output->labels, axis, name), axis);
        label->in_output = true;
    }
    for (int axis = 0; expression->has_c && axis < c->layout.rank; axis++)
        if (!graph->labels[tn_graph_find(graph, c->labels[axis])].in_output)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: axis %d has the label %s, which %s lacks",
                           c->name, axis, tn_label_name(c->labels[axis], expression->rules).text,
                           output->name);
    return TENON_OK;
}

static tenon_status add_input(tn_arena *arena, const tn_expression *expression, int index,
                              tn_graph *graph) {
    const tn_tensor *tensor = &expression->tensors[index];
    int32_t *set = TN_NEW(arena, int32_t, tensor->layout.rank);
    int count = 0;
    for (int axis = 0; axis < tensor->layout.rank; axis++) {
        const int64_t extent = tensor->layout.shape[axis];
        const int first = tn_labels_find(tensor->labels, axis, tensor->labels[axis]);
        const int number = tn_graph_find(graph, tensor->labels[axis]);
        const tenon_status status =
            tensor->layout.shape[first] != extent
                ? refuse_extent(expression, index, axis, index, first)
                : bind(expression, index, axis, expression->rules & TN_LABELS_BROADCAST,
                       &graph->labels[number]);
        if (status)
            return status;
        if (first < axis || extent < 2 || index == graph->count)
            continue;
        graph->labels[number].holders++;
        int at = count++;
        for (; at > 0 && set[at - 1] > number; at--)
            set[at] = set[at - 1];
        set[at] = number;
    }
    if (index < graph->count)
        graph->inputs[index] = (tn_label_set){count, set};
    return TENON_OK;
}

static tenon_status add_output_axis(const tn_expression *expression, int axis, tn_graph *graph) {
    const tn_tensor *output = tn_output_of(expression);
    tn_graph_label *label = &graph->labels[tn_graph_find(graph, output->labels[axis])];
    if (!(expression->rules & TN_LABELS_OPEN_SHAPE))
        return bind(expression, tn_input_count(expression), axis, false, label);
    if (label->tensor < 0)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "%s: the shape is NULL, but the label %s of axis %d is in no input",
                       output->name, tn_label_name(label->name, expression->rules).text, axis);
    return TENON_OK;
}

tenon_status tn_graph_make(tn_arena *arena, const tn_expression *expression, tn_graph *graph) {
    *graph = (tn_graph){.count = expression->factors,
                        .inputs = TN_NEW(arena, tn_label_set, expression->factors)};
    list_labels(arena, expression, graph);
    tenon_status status = check_output_labels(expression, graph);
    for (int i = 0; !status && i < tn_input_count(expression); i++)
        status = add_input(arena, expression, i, graph);
    for (int axis = 0; !status && axis < tn_output_of(expression)->layout.rank; axis++)
        status = add_output_axis(expression, axis, graph);
    for (int i = 0; i < graph->label_count; i++)
        graph->empty |= graph->labels[i].extent == 0;
    return status;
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
