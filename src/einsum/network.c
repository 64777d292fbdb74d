#include "einsum/network.h"

#include "base/error.h"
#include "einsum/tree.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct builder {
    const tn_network_spec *spec;
    tn_arena work, kept; /* the latter becomes the network's */
    tn_network *network;
    tn_tree tree;
} builder;

tenon_status tn_network_check_fit(double bytes, uint64_t available) {
    if (bytes <= (double)available)
        return TENON_OK;
    return tn_fail(TENON_ERROR_MEMORY,
                   "in this order of pairs the network needs %.4g bytes at once, but only %.4g may "
                   "be used",
                   bytes, (double)available);
}

/* The pooled bytes of a tensor: none for an input, or for the output. */
static double pooled_bytes(const tn_tree *tree, int32_t tensor) {
    const tn_node *node = &tree->nodes[tensor];
    if (tensor < tree->graph->count || tensor == tree->root)
        return 0;
    const double bytes = node->size * tn_dtype_bytes(node->dtype);
    return bytes < 0x1p59 ? (double)tn_pool_block_bytes((size_t)bytes) : bytes;
}

/* Of each pair, the tensor whose making needs more memory beyond its own is made first. Lists the
 * products in that order, and returns the peak. */
static double order_steps(builder *b, int32_t *order) {
    const tn_tree *tree = &b->tree;
    const int count = tree->graph->count;
    double *peak = TN_NEW(&b->work, double, tree->root + 1);
    tn_pair *in_turn = TN_NEW(&b->work, tn_pair, tree->root + 1);
    memset(peak, 0, (size_t)count * sizeof *peak);
    for (int32_t tensor = count; tensor <= tree->root; tensor++) {
        tn_pair pair = tree->nodes[tensor].factors;
        if (peak[pair.y] - pooled_bytes(tree, pair.y) > peak[pair.x] - pooled_bytes(tree, pair.x))
            pair = (tn_pair){pair.y, pair.x};
        in_turn[tensor] = pair;
        const double both = pooled_bytes(tree, pair.y) + pooled_bytes(tree, tensor);
        peak[tensor] = fmax(peak[pair.x], pooled_bytes(tree, pair.x) + fmax(peak[pair.y], both));
    }
    /* The list is filled from its end, so a product goes in before its factors. */
    int32_t *stack = TN_NEW(&b->work, int32_t, count);
    int depth = 0, at = count - 1;
    for (stack[depth++] = tree->root; depth > 0;) {
        const int32_t tensor = stack[--depth];
        if (tensor < count)
            continue;
        order[--at] = tensor;
        stack[depth++] = in_turn[tensor].x;
        stack[depth++] = in_turn[tensor].y;
    }
    return peak[tree->root];
}

/* A factor of the last pair. */
static tn_term term_of(builder *b, int32_t tensor) {
    if (tensor < b->spec->count)
        return b->spec->terms[tensor];
    const tn_node *node = &b->tree.nodes[tensor];
    const int rank = node->set.count, bytes = tn_dtype_bytes(node->dtype);
    int64_t *shape = TN_NEW(&b->kept, int64_t, 3 * rank), *strides = shape + rank,
            *labels = strides + rank;
    for (int axis = 0; axis < rank; axis++) {
        const tn_graph_label *label = &b->tree.graph->labels[node->set.label[axis]];
        shape[axis] = label->extent;
        strides[axis] = node->strides[axis];
        labels[axis] = label->name;
    }
    const int64_t count = (int64_t)node->size;
    const DLDataType type = {tn_is_complex(node->dtype) ? kDLComplex : kDLFloat,
                             (uint8_t)(8 * bytes), 1};
    return (tn_term){.layout = {.span = {0, count * bytes},
                                .alignment = 1,
                                .rank = rank,
                                .shape = shape,
                                .strides = strides,
                                .count = count,
                                .bytes = count * bytes,
                                .type = type,
                                .dtype = node->dtype},
                     .labels = labels,
                     .name = "intermediate"};
}

/* Where an extent is 0, the last pair is two empty vectors that are summed over. */
static void plan_no_terms(builder *b) {
    static const int64_t zero = 0;
    const tn_term *output = &b->spec->terms[b->spec->count];
    int64_t *label = TN_NEW(&b->kept, int64_t, 1);
    for (*label = 0;
         tn_labels_find(output->labels, output->layout.rank, *label) < output->layout.rank;)
        ++*label;
    const tn_term empty = {.layout = {.alignment = 1,
                                      .rank = 1,
                                      .shape = &zero,
                                      .strides = &zero,
                                      .type = output->layout.type,
                                      .dtype = output->layout.dtype},
                           .labels = label};
    b->network->last = (tn_pair){-1, -1};
    b->network->last_terms[TN_A] = b->network->last_terms[TN_B] = empty;
}

static tenon_status plan_steps(builder *b, const int32_t *order) {
    tn_network *network = b->network;
    tn_tree *tree = &b->tree;
    size_t held = 0;
    tn_tree_start_layouts(tree);
    for (int i = 0; order[i] != tree->root; i++) {
        tn_network_step *step = &network->steps[i];
        *step = (tn_network_step){NULL, tree->nodes[order[i]].factors, order[i],
                                  (size_t)pooled_bytes(tree, order[i])};
        const tenon_status status = tn_tree_plan(tree, order[i], &step->program);
        if (status)
            return status;
        network->step_count++;
        network->flops += tn_program_flops(step->program);
        network->bytes += tn_program_bytes(step->program);
        network->held[i] = held += step->bytes;
        held -=
            (size_t)pooled_bytes(tree, step->inputs.x) + (size_t)pooled_bytes(tree, step->inputs.y);
    }
    network->held[network->step_count] = held;
    network->last = tree->nodes[tree->root].factors;
    network->last_terms[TN_A] = term_of(b, network->last.x);
    network->last_terms[TN_B] = term_of(b, network->last.y);
    return TENON_OK;
}

static tenon_status build(builder *b) {
    const tn_network_spec *spec = b->spec;
    const int count = spec->count;
    tn_graph *graph = TN_NEW(&b->work, tn_graph, 1);
    tenon_status status = tn_graph_make(&b->work, spec->terms, count, spec->rules, graph);
    if (status)
        return status;
    const tn_term *output = &spec->terms[count];
    for (int axis = 0; (spec->rules & TN_LABELS_OPEN_SHAPE) && axis < output->layout.rank; axis++)
        spec->output_shape[axis] = graph->labels[tn_graph_find(graph, output->labels[axis])].extent;

    tn_network *network = TN_NEW(&b->kept, tn_network, 1);
    *network = (tn_network){.count = count};
    b->network = network;
    network->steps = TN_NEW(&b->kept, tn_network_step, count - 2);
    network->path = TN_NEW(&b->kept, int32_t, 2 * (count - 1));
    network->held = TN_NEW(&b->kept, size_t, count - 1);
    network->held[0] = 0;
    const tn_pair *pairs = tn_path_complete(&b->work, graph, spec->path, spec->path_steps);
    tn_path_write(&b->work, pairs, count, network->path);
    if (graph->empty) {
        plan_no_terms(b);
        return TENON_OK;
    }
    tn_tree_make(&b->work, spec, graph, pairs, &b->tree);
    int32_t *order = TN_NEW(&b->work, int32_t, count - 1);
    status = tn_network_check_fit(order_steps(b, order), spec->memory_bytes);
    for (int32_t tensor = count; !status && tensor <= b->tree.root; tensor++)
        if (b->tree.nodes[tensor].volume >= (double)TN_VOLUME_LIMIT)
            status =
                tn_fail(TENON_ERROR_SHAPE, "step %d of the path takes %.4g multiply-adds: too many",
                        tensor - count, b->tree.nodes[tensor].volume);
    return status ? status : plan_steps(b, order);
}

/* A function of its own, so that nothing that the jump could spoil is local to it. */
static __attribute__((noinline)) tenon_status try_building(builder *b, jmp_buf *out_of_memory) {
    if (setjmp(*out_of_memory))
        return tn_fail(TENON_ERROR_MEMORY, "out of memory for the plan");
    return build(b);
}

static void destroy_programs(const tn_network *network) {
    for (int i = 0; network && i < network->step_count; i++)
        tn_program_destroy(network->steps[i].program);
}

tenon_status tn_network_create(const tn_network_spec *spec, tn_network **network) {
    jmp_buf out_of_memory;
    builder b = {
        .spec = spec, .work.out_of_memory = &out_of_memory, .kept.out_of_memory = &out_of_memory};
    const tenon_status status = try_building(&b, &out_of_memory);
    tn_arena_free(b.work);
    if (status) {
        destroy_programs(b.network);
        tn_arena_free(b.kept);
        return status;
    }
    b.kept.out_of_memory = NULL;
    b.network->arena = b.kept;
    b.network->bytes += b.kept.bytes;
    *network = b.network;
    return TENON_OK;
}

void tn_network_destroy(tn_network *network) {
    destroy_programs(network);
    if (network)
        tn_arena_free(network->arena);
}

size_t tn_network_peak(const tn_network *network, const tn_program *last, int threads) {
    size_t peak = 0;
    for (int i = 0; i <= network->step_count; i++) {
        const tn_program *program = i < network->step_count ? network->steps[i].program : last;
        const size_t bytes = network->held[i] + tn_program_scratch(program, threads);
        peak = bytes > peak ? bytes : peak;
    }
    /* A run also lists its tensors' addresses. */
    return peak + tn_pool_block_bytes(2 * (size_t)network->count * sizeof(void *));
}

const tn_program *tn_network_main_program(const tn_network *network, const tn_program *last) {
    for (int i = 0; i < network->step_count; i++)
        if (tn_program_flops(network->steps[i].program) > tn_program_flops(last))
            last = network->steps[i].program;
    return last;
}
