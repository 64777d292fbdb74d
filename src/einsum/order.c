#include "einsum/order.h"

#include "base/error.h"
#include "einsum/path.h"
#include "order/parts.h"
#include "order/search.h"

#include <inttypes.h>
#include <math.h>

static tenon_status check_slice(const tn_expression *expression, int index) {
    const tenon_slice slice = expression->order_options.slices[index];
    if (slice.input < 0 || slice.input >= expression->factors)
        return tn_fail(TENON_ERROR_ARGUMENT, "slice %d names input %d, but there are %d", index,
                       slice.input, expression->factors);
    const int rank = expression->tensors[slice.input].layout.rank;
    if (slice.axis < 0 || slice.axis >= rank)
        return tn_fail(TENON_ERROR_ARGUMENT, "slice %d names axis %d of input %d, of rank %d",
                       index, slice.axis, slice.input, rank);
    if (slice.block < 1)
        return tn_fail(TENON_ERROR_ARGUMENT, "slice %d has the block %" PRId64 "; the least is 1",
                       index, slice.block);
    return TENON_OK;
}

/* A slice is left out where it could save nothing: in a pair, for a block that has the whole
 * extent, and for a label that is summed in its one factor. */
static tenon_status read_slices(const tn_expression *expression, const tn_labels *labels,
                                tn_slicing *slicing) {
    int uneven = 0;
    for (int i = 0; i < expression->order_options.slice_count; i++) {
        const tenon_status status = check_slice(expression, i);
        if (status)
            return status;
        const tenon_slice slice = expression->order_options.slices[i];
        const int64_t name = expression->tensors[slice.input].labels[slice.axis];
        const int32_t number = tn_label_number(labels, name);
        const tn_graph_label *label = &labels->graph.labels[number];
        if (expression->factors < 3 || slice.block >= label->extent ||
            label->holders + label->in_output < 2)
            continue;
        for (int j = 0; j < slicing->count; j++)
            if (slicing->of[j].label == number)
                return tn_fail(TENON_ERROR_ARGUMENT, "the label %s is sliced twice",
                               tn_label_name(name, expression->rules).text);
        slicing->of[slicing->count++] = (tn_slice){number, slice.block};
        uneven += label->extent % slice.block != 0;
    }
    if (uneven > TN_MOST_UNEVEN)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "%d slices have a block that does not divide the extent; allowed: %d",
                       uneven, TN_MOST_UNEVEN);
    return TENON_OK;
}

static tenon_status arrange(tn_network_order *order, bool searched) {
    const tn_searcher *searcher = &order->searcher;
    if (!searched)
        return tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
    tn_arena_rewind(searcher->arena, &order->mark);
    tn_tree_make(searcher->arena, searcher->graph, order->pairs, searcher->graph->count - 1,
                 &order->tree);
    tn_sequence_start(searcher->arena, &order->tree, &order->sequence);
    tn_sequence_arrange(&order->sequence, &order->slicing);
    return TENON_OK;
}

tenon_status tn_find_order(tn_arena *arena, tn_arena *trial, tn_team *team,
                           const tn_expression *expression, tn_labels *labels,
                           tn_network_order *order) {
    const tn_order_options *order_options = &expression->order_options;
    const int count = labels->graph.count;
    order->slicing.count = 0;
    const tenon_status status = read_slices(expression, labels, &order->slicing);
    if (status || count == 1)
        return status;
    /* An order that will run is sliced to fit, which often costs less than avoiding large tensors.
     */
    const bool avoids = order_options->order_only && order_options->max_elements;
    order->searcher =
        (tn_searcher){.arena = arena,
                      .trial = trial,
                      .team = team,
                      .graph = &labels->graph,
                      .given = order_options->path_steps,
                      .most_elements = avoids ? (double)order_options->max_elements : TN_HOPELESS,
                      .effort = order_options->effort};
    order->pairs = TN_NEW(arena, tn_pair, count - 1);
    order->mark = *arena;
    tn_path_read(arena, order_options->path, order_options->path_steps, count, order->pairs);
    return arrange(order, tn_search(&order->searcher, order->pairs));
}

tenon_status tn_fit_order(tn_network_order *order, tn_room room, bool keep_steps) {
    tn_searcher searcher = order->searcher;
    if (keep_steps)
        searcher.given = searcher.graph->count - 1;
    return arrange(order, tn_fit(&searcher, room, order->pairs, &order->slicing));
}

tenon_status tn_narrow_order(tn_network_order *order, double *elements) {
    const double most_cost = fmax(256 * order->sequence.cost, 1e8);
    for (bool first = true; order->sequence.largest > *elements; first = false) {
        *elements *= first ? 1 : 2;
        const tenon_status status =
            tn_fit_order(order, (tn_room){TN_HOPELESS, *elements, most_cost, false}, !first);
        if (status)
            return status;
        if (tn_is_endless(&order->sequence))
            break;
    }
    return TENON_OK;
}

tenon_status tn_thin_order(tn_network_order *order) {
    const double modest_bytes = 600e6;
    tn_room room = {TN_HOPELESS, TN_HOPELESS, 1.05 * order->sequence.cost, false};
    tenon_status status = TENON_OK;
    while (!status && order->sequence.peak_bytes > modest_bytes &&
           tn_fits(&order->sequence, room)) {
        room.bytes = 0.8 * order->sequence.peak_bytes;
        status = tn_fit_order(order, room, true);
    }
    return status;
}

tenon_status tn_divide_order(tn_network_order *order, int64_t parts) {
    return arrange(order,
                   tn_slice_into_parts(&order->searcher, parts, &order->sequence, &order->slicing));
}

void tn_settle_order(tn_arena *arena, const tn_network_order *order, const tn_labels *labels,
                     tn_expression *expression, tn_order_report *report) {
    const int count = labels->graph.count;
    const tn_sequence *sequence = &order->sequence;
    expression->is_settled = true;
    expression->order_options = (tn_order_options){
        .order_only = expression->order_options.order_only, .semiring = expression->semiring};
    if (count == 1)
        return;
    int32_t *path = TN_NEW(arena, int32_t, 2 * (count - 1));
    tenon_step *steps = TN_NEW(arena, tenon_step, count - 1);
    tenon_slice *slices = TN_NEW(arena, tenon_slice, order->slicing.count);
    tn_path_write(order->searcher.arena, order->pairs, count, path);
    for (int i = 0; i < count - 1; i++)
        steps[i] = (tenon_step){sequence->steps[count + i].cost, sequence->steps[count + i].size};
    for (int i = 0; i < order->slicing.count; i++) {
        const tn_label_source source = labels->sources[order->slicing.of[i].label];
        slices[i] = (tenon_slice){source.tensor, source.axis, order->slicing.of[i].block};
    }
    expression->order_options.path = path;
    expression->order_options.path_steps = count - 1;
    expression->order_options.slices = slices;
    expression->order_options.slice_count = order->slicing.count;
    *report = (tn_order_report){sequence->cost,
                                sequence->multiply_adds,
                                sequence->peak_bytes,
                                steps,
                                tn_find_parts(sequence, &order->slicing, 1).count,
                                0};
    for (int i = 0; i < labels->graph.label_count; i++)
        if (!labels->graph.labels[i].in_output && !labels->empty)
            report->log_terms += log2((double)labels->graph.labels[i].extent);
}
