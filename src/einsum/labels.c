#include "einsum/labels.h"

#include "base/arith.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

int32_t tn_label_number(const tn_labels *labels, int64_t name) {
    int low = 0;
    for (int high = labels->graph.label_count - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (labels->names[middle] < name)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_labels(tn_arena *arena, const tn_expression *expression, tn_labels *labels) {
    const tn_tensor *end = tn_output_of(expression) + 1;
    int axes = 0, count = 0;
    for (const tn_tensor *tensor = expression->tensors; tensor < end; tensor++)
        axes += tensor->layout.rank;
    int64_t *names = labels->names = TN_NEW(arena, int64_t, axes), *next = names;
    for (const tn_tensor *tensor = expression->tensors; tensor < end; tensor++)
        for (int axis = 0; axis < tensor->layout.rank; axis++)
            *next++ = tensor->labels[axis];
    qsort(names, (size_t)axes, sizeof *names, tn_compare_int64);
    for (int i = 0; i < axes; i++)
        if (i == 0 || names[i] != names[count - 1])
            names[count++] = names[i];
    labels->graph.label_count = count;
    labels->graph.labels = TN_NEW(arena, tn_graph_label, count);
    labels->sources = TN_NEW(arena, tn_label_source, count);
    for (int i = 0; i < count; i++) {
        labels->graph.labels[i] = (tn_graph_label){.extent = 1};
        labels->sources[i] = (tn_label_source){-1, 0};
    }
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
                         tn_labels *labels, int32_t number) {
    const int64_t extent = expression->tensors[index].layout.shape[axis];
    tn_graph_label *label = &labels->graph.labels[number];
    tn_label_source *source = &labels->sources[number];
    if (source->tensor < 0 || (broadcasts && label->extent == 1)) {
        label->extent = extent;
        *source = (tn_label_source){index, axis};
    } else if (extent != label->extent && !(broadcasts && extent == 1)) {
        return refuse_extent(expression, index, axis, source->tensor, source->axis);
    }
    return TENON_OK;
}

/* Marks the output's labels. */
static tenon_status check_output_labels(const tn_expression *expression, tn_labels *labels) {
    tn_graph *graph = &labels->graph;
    const tn_tensor *output = tn_output_of(expression), *c = output - expression->has_c;
    for (int axis = 0; axis < output->layout.rank; axis++) {
        const int64_t name = output->labels[axis];
        tn_graph_label *label = &graph->labels[tn_label_number(labels, name)];
        if (label->in_output)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: the label %s is repeated, at axes %d and %d",
                           output->name, tn_label_name(name, expression->rules).text,
                           tn_labels_find(output->labels, axis, name), axis);
        label->in_output = true;
    }
    for (int axis = 0; expression->has_c && axis < c->layout.rank; axis++)
        if (!graph->labels[tn_label_number(labels, c->labels[axis])].in_output)
            return tn_fail(TENON_ERROR_ARGUMENT, "%s: axis %d has the label %s, which %s lacks",
                           c->name, axis, tn_label_name(c->labels[axis], expression->rules).text,
                           output->name);
    return TENON_OK;
}

static tenon_status add_input(tn_arena *arena, const tn_expression *expression, int index,
                              tn_labels *labels) {
    tn_graph *graph = &labels->graph;
    const tn_tensor *tensor = &expression->tensors[index];
    int32_t *set = TN_NEW(arena, int32_t, tensor->layout.rank);
    int count = 0;
    for (int axis = 0; axis < tensor->layout.rank; axis++) {
        const int64_t extent = tensor->layout.shape[axis];
        const int first = tn_labels_find(tensor->labels, axis, tensor->labels[axis]);
        const int number = tn_label_number(labels, tensor->labels[axis]);
        const tenon_status status =
            tensor->layout.shape[first] != extent
                ? refuse_extent(expression, index, axis, index, first)
                : bind(expression, index, axis, expression->rules & TN_LABELS_BROADCAST, labels,
                       number);
        if (status)
            return status;
        if (first < axis || extent < 2 || index == graph->count)
            continue;
        graph->labels[number].holders++;
        tn_set_insert((tn_label_set){count++, set}, number);
    }
    if (index < graph->count)
        graph->inputs[index] = (tn_label_set){count, set};
    return TENON_OK;
}

static tenon_status add_output_axis(const tn_expression *expression, int axis, tn_labels *labels) {
    const tn_tensor *output = tn_output_of(expression);
    const int32_t number = tn_label_number(labels, output->labels[axis]);
    if (!(expression->rules & TN_LABELS_OPEN_SHAPE))
        return bind(expression, tn_input_count(expression), axis, false, labels, number);
    if (labels->sources[number].tensor < 0)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "%s: the shape is NULL, but the label %s of axis %d is in no input",
                       output->name, tn_label_name(output->labels[axis], expression->rules).text,
                       axis);
    return TENON_OK;
}

tenon_status tn_labels_read(tn_arena *arena, const tn_expression *expression, tn_labels *labels) {
    const int count = expression->factors;
    tn_graph *graph = &labels->graph;
    *labels = (tn_labels){.graph = {.count = count,
                                    .inputs = TN_NEW(arena, tn_label_set, count),
                                    .element_bytes = TN_NEW(arena, uint8_t, count),
                                    .far_elements = tn_arena_zeros(arena, count * sizeof(double)),
                                    .is_constant = tn_arena_zeros(arena, (size_t)count)}};
    for (int i = 0; i < expression->order_options.constant_count; i++)
        graph->is_constant[expression->order_options.constants[i]] = true;
    list_labels(arena, expression, labels);
    tenon_status status = check_output_labels(expression, labels);
    for (int i = 0; !status && i < tn_input_count(expression); i++)
        status = add_input(arena, expression, i, labels);
    for (int axis = 0; !status && axis < tn_output_of(expression)->layout.rank; axis++)
        status = add_output_axis(expression, axis, labels);
    for (int i = 0; i < graph->label_count; i++)
        labels->empty |= graph->labels[i].extent == 0;
    for (int i = 0; count > 1 && i < count; i++)
        graph->element_bytes[i] = (uint8_t)tn_dtype_bytes(
            tn_product_dtype(expression, tn_is_complex(expression->tensors[i].layout.dtype)));
    return status;
}

void tn_mark_far_factors(const tn_expression *expression, double memory, tn_labels *labels) {
    for (int i = 0; i < expression->factors; i++) {
        const tn_tensor *x = &expression->tensors[i];
        const int64_t bytes = tn_min(x->layout.bytes, x->layout.span.end - x->layout.span.begin);
        if (x->layout.count < TN_FAR_ELEMENTS || 2 * (double)bytes <= memory)
            continue;
        labels->graph.far_elements[i] = (double)bytes * 8 / x->layout.type.bits;
        for (int axis = 0; axis < x->layout.rank; axis++) {
            tn_graph_label *label = &labels->graph.labels[tn_label_number(labels, x->labels[axis])];
            const int64_t stride = tn_abs(x->layout.strides[axis]);
            if (stride && (!label->far_stride || stride < label->far_stride))
                label->far_stride = stride;
        }
    }
}
