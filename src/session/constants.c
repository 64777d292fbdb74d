#include "session/constants.h"

#include "einsum/path.h"
#include "session/compute.h"
#include "tensor/order.h"
#include "tensor/sized.h"
#include "threads/cpu.h"

#include <stdlib.h>

enum { FEW_INPUTS = 16 };

typedef struct folder {
    const tn_request *request;
    const tenon_call_options *options;
    tenon_plan *plan;
    tn_folded *folded;
    const tn_expression *expression;
    tn_compiler *compiler;
    tn_labels labels;
    tn_network_order order;
    int32_t *number; /* of each node, in the einsum that is being stated */
    bool *is_done;   /* the nodes whose steps the rest lacks */
    int32_t *kept;   /* the node of each of the rest's inputs */
} folder;

static const tn_node *node_of(const folder *f, int32_t node) {
    return &f->order.tree.nodes[node];
}

static int compare_nodes(const void *x, const void *y) {
    return *(const int32_t *)x - *(const int32_t *)y;
}

/* Lists a node and all below it, in rising order. Returns how many. */
static int list_below(const folder *f, int32_t top, int32_t *nodes) {
    int count = 0;
    nodes[count++] = top;
    for (int i = 0; i < count; i++) {
        const tn_pair factors = node_of(f, nodes[i])->factors;
        if (factors.x >= 0) {
            nodes[count++] = factors.x;
            nodes[count++] = factors.y;
        }
    }
    qsort(nodes, (size_t)count, sizeof *nodes, compare_nodes);
    return count;
}

/* The path of an einsum whose inputs, and then steps, are these nodes. */
static const int32_t *path_of(const folder *f, tn_arena *arena, const int32_t *nodes, int inputs) {
    tn_pair *pairs = TN_NEW(&f->compiler->trial, tn_pair, inputs);
    int32_t *path = TN_NEW(arena, int32_t, 2 * inputs);
    for (int i = 0; i < 2 * inputs - 1; i++) {
        const tn_pair factors = node_of(f, nodes[i])->factors;
        f->number[nodes[i]] = i;
        if (i >= inputs)
            pairs[i - inputs] = tn_sorted_pair(f->number[factors.x], f->number[factors.y]);
    }
    tn_path_write(&f->compiler->trial, pairs, inputs, path);
    return path;
}

static tenon_status compute(const folder *f, const tn_request *request, const void *const *inputs,
                            void *output) {
    tenon_plan *plan;
    tenon_status status =
        tn_plan_get(f->plan->session, request, tn_plan_expression, f->options, &plan);
    if (status)
        return status;
    const tn_arguments arguments = {.inputs = inputs, .outputs = &output, .alpha = TN_ONE};
    status = tn_compute(plan, &arguments, f->compiler->team, true, &(const tn_schedule *){NULL});
    tn_plan_release(plan);
    return status;
}

/* That in which the product of these factors is kept. A narrow factor alone stays narrow. */
static tn_dtype dtype_of(const folder *f, const int32_t *nodes, int inputs, tn_label_set set) {
    const tn_expression *expression = f->expression;
    bool any_complex = false;
    for (int i = 0; i < inputs; i++)
        any_complex |= tn_is_complex(expression->tensors[nodes[i]].layout.dtype);
    const tn_dtype own = expression->tensors[*nodes].layout.dtype;
    const tn_dtype dtype = expression->is_exact ? tn_dtype_of(tn_output_of(expression)->counts_as)
                                                : tn_product_dtype(expression, any_complex);
    const bool is_copy = inputs == 1 && set.count == f->labels.graph.inputs[*nodes].count;
    return is_copy && !expression->semiring &&
                   tn_dtype_bytes(own) < tn_dtype_bytes(tn_part_dtype(dtype))
               ? own
               : dtype;
}

/* Describes a row-major tensor with these labels, and takes its memory. */
static tenon_status start_kept(const folder *f, tn_label_set set, tn_dtype dtype, tn_restated *r) {
    int64_t *shape = TN_NEW(&f->compiler->kept, int64_t, 2 * set.count),
            *labels = shape + set.count;
    for (int i = 0; i < set.count; i++) {
        shape[i] = f->labels.graph.labels[set.label[i]].extent;
        labels[i] = f->labels.names[set.label[i]];
    }
    r->tensor = (DLTensor){NULL, {kDLCPU, 0}, set.count, tn_dtypes[dtype].type, .shape = shape};
    r->operand = (tenon_operand){sizeof r->operand, .tensor = &r->tensor, .labels = labels};
    const double bytes = tn_set_size(&f->labels.graph, set) * tn_dtype_bytes(dtype);
    r->tensor.data =
        tn_pool_take(f->plan->session->pool, bytes < 0x1p62 ? (size_t)bytes : SIZE_MAX / 2);
    return r->tensor.data ? TENON_OK : TENON_ERROR_MEMORY;
}

/* Makes the product of a constant node, with these labels, the rest's next input. `nodes` are those
 * below it. Where that `must_fit` and has left the range of its dtype, it adds no input. */
static tenon_status keep(folder *f, const int32_t *nodes, int count, tn_label_set set,
                         bool must_fit) {
    tn_arena *trial = &f->compiler->trial;
    const int inputs = (count + 1) / 2;
    const tn_dtype dtype = dtype_of(f, nodes, inputs, set);
    tn_restated *restated = TN_NEW(trial, tn_restated, inputs);
    const tenon_operand **operands = TN_NEW(trial, const tenon_operand *, inputs);
    const void **addresses = TN_NEW(trial, const void *, inputs);
    for (int i = 0; i < inputs; i++) {
        const tn_tensor *tensor = &f->expression->tensors[nodes[i]];
        operands[i] = tn_restate_tensor(tensor, dtype, &restated[i]);
        const tenon_status status = tn_operand_address(f->request->inputs[nodes[i]],
                                                       &tensor->layout, (void **)&addresses[i]);
        if (status)
            return tn_fail_in(tensor->name, status);
    }
    const tn_order_options order = {.path = path_of(f, trial, nodes, inputs),
                                    .path_steps = inputs - 1,
                                    .semiring = f->expression->semiring};
    tn_restated *kept = &f->folded->inputs[f->folded->spec.count];
    tenon_status status = start_kept(f, set, dtype, kept);
    const tn_request request = {TN_REQUEST_EINSUM,       inputs,          operands, &kept->operand,
                                .order_options = &order, .planning = true};
    tn_swap_exceptions(0);
    status = status ? status : compute(f, &request, addresses, kept->tensor.data);
    tn_arena_clear(trial);
    if (status || (must_fit && tn_exceptions() & TN_OUT_OF_RANGE)) {
        tn_pool_give(f->plan->session->pool, kept->tensor.data);
        return status;
    }
    kept->operand.as_dtype = tn_output_of(f->expression)->counts_as;
    f->kept[f->folded->spec.count++] = nodes[count - 1];
    for (int i = 0; i < count; i++)
        f->is_done[nodes[i]] = true;
    return TENON_OK;
}

/* A product that is out of range is left to each run, whose result may be in range again. */
static tenon_status fold_node(folder *f, int32_t node, int32_t *nodes) {
    const int count = list_below(f, node, nodes);
    tenon_status status = keep(f, nodes, count, node_of(f, node)->set, true);
    for (int i = 0, left = f->is_done[node] ? 0 : (count + 1) / 2; !status && i < left; i++)
        status = keep(f, &nodes[i], 1, f->labels.graph.inputs[nodes[i]], false);
    return status;
}

static void add_variables(folder *f) {
    tn_folded *folded = f->folded;
    for (int32_t i = 0; i < f->expression->factors; i++) {
        if (node_of(f, i)->is_constant)
            continue;
        tn_restated *own = &folded->inputs[folded->variables];
        tn_restate_tensor(&f->expression->tensors[i], f->expression->dtype, own);
        own->operand.as_dtype = f->expression->tensors[i].counts_as;
        f->kept[folded->variables] = folded->variable[folded->variables] = i;
        folded->spec.count = ++folded->variables;
    }
}

/* The first axis of the rest's inputs that has all of a label. False if there is none. */
static bool find_label(const tn_folded *folded, int64_t label, tenon_slice *slice) {
    for (slice->input = 0; slice->input < folded->spec.count; slice->input++) {
        const tn_restated *own = &folded->inputs[slice->input];
        slice->axis = tn_labels_find(own->operand.labels, own->tensor.ndim, label);
        if (slice->axis < own->tensor.ndim && own->tensor.shape[slice->axis] > 1)
            return true;
    }
    return false;
}

/* Its kept inputs count as constants, so it chooses their strides. */
static tenon_status plan_rest(folder *f) {
    tn_arena *arena = &f->compiler->kept;
    tn_folded *folded = f->folded;
    tenon_einsum_spec *spec = &folded->spec;
    int32_t *constants = TN_NEW(arena, int32_t, spec->count), count = spec->count;
    const tenon_operand **inputs = TN_NEW(arena, const tenon_operand *, spec->count);
    for (int i = 0; i < spec->count; i++)
        inputs[constants[i] = i] = &folded->inputs[i].operand;
    for (int32_t node = f->expression->factors; node < f->order.tree.count; node++)
        if (!f->is_done[node])
            f->kept[count++] = node;
    tn_order_options order = *f->request->order_options;
    order.strict = false;
    order.path = path_of(f, arena, f->kept, spec->count);
    order.path_steps = spec->count - 1;
    order.constants = constants + folded->variables;
    order.constant_count = spec->count - folded->variables;
    order.slices = folded->slices;
    order.slice_count = 0;
    for (int i = 0; i < f->request->order_options->slice_count; i++) {
        tenon_slice slice = f->request->order_options->slices[i];
        if (find_label(folded, f->expression->tensors[slice.input].labels[slice.axis], &slice))
            folded->slices[order.slice_count++] = slice;
    }
    tn_restated output;
    tn_restate_tensor(tn_output_of(f->expression), f->expression->dtype, &output);
    output.operand.as_dtype = tn_output_of(f->expression)->counts_as;
    output.operand.flags = f->request->output ? f->request->output->flags : TENON_ANY_LAYOUT;
    const tn_request request = {TN_REQUEST_EINSUM,
                                spec->count,
                                inputs,
                                &output.operand,
                                .order_options = &order,
                                .output_layout = f->request->output_layout,
                                .planning = true};
    spec->inputs = inputs;
    return tn_plan_get(f->plan->session, &request, tn_plan_expression, f->options, &folded->rest);
}

static tenon_status lay_out(folder *f, tn_restated *kept, const tn_tensor_layout *wanted) {
    tn_restated moved = *kept, old = *kept;
    int32_t order[TENON_MAX_RANK];
    moved.operand.tensor = &moved.tensor;
    old.operand.tensor = &old.tensor;
    moved.operand.as_dtype = old.operand.as_dtype = (DLDataType){0};
    kept->tensor.strides = moved.tensor.strides = (int64_t *)wanted->strides;
    if (tn_order_classify(wanted, order) & TENON_ROW_MAJOR)
        return TENON_OK;
    tn_pool *pool = f->plan->session->pool;
    kept->tensor.data = tn_pool_take(pool, (size_t)wanted->bytes);
    const tenon_operand *input = &old.operand;
    const tn_request copy = {TN_REQUEST_COPY, 1, &input, &moved.operand, .planning = true};
    const tenon_status status =
        kept->tensor.data ? compute(f, &copy, (const void *[]){old.tensor.data}, kept->tensor.data)
                          : TENON_ERROR_MEMORY;
    tn_pool_give(pool, old.tensor.data);
    return status;
}

static void report_order(const folder *f) {
    tn_folded *folded = f->folded;
    const tn_expression *rest = &folded->rest->expression;
    folded->spec.path = rest->order_options.path;
    folded->spec.path_steps = rest->order_options.path_steps;
    folded->spec.slices = rest->order_options.slices;
    folded->spec.slice_count = rest->order_options.slice_count;
    for (int i = 0; i < folded->spec.slice_count; i++) {
        const tenon_slice own = folded->spec.slices[i];
        const tn_label_source source =
            f->labels
                .sources[tn_label_number(&f->labels, rest->tensors[own.input].labels[own.axis])];
        folded->slices[i] = (tenon_slice){source.tensor, source.axis, own.block};
    }
}

static tenon_status fold(tn_compiler *compiler, void *context) {
    folder *f = context;
    tn_folded *folded = f->folded;
    tn_expression expression = folded->order->expression;
    const int count = expression.factors;
    expression.order_options.constants = f->request->order_options->constants;
    expression.order_options.constant_count = f->request->order_options->constant_count;
    f->expression = &folded->order->expression;
    f->compiler = compiler;
    tenon_status status = tn_labels_read(&compiler->work, &expression, &f->labels);
    status = status ? status
                    : tn_find_order(&compiler->work, &compiler->trial, compiler->team, &expression,
                                    &f->labels, &f->order);
    if (status)
        return status;
    folded->variable = TN_NEW(&compiler->kept, int32_t, count);
    f->number = TN_NEW(&compiler->work, int32_t, 6 * count);
    f->kept = f->number + 2 * (ptrdiff_t)count;
    f->is_done = tn_arena_zeros(&compiler->work, 2 * (size_t)count);
    add_variables(f);
    for (int32_t node = count; !status && node < f->order.tree.count; node++) {
        const int32_t factors[] = {node_of(f, node)->factors.x, node_of(f, node)->factors.y};
        for (int i = 0; !status && i < TN_INPUTS && !node_of(f, node)->is_constant; i++)
            if (node_of(f, factors[i])->is_constant)
                status = fold_node(f, factors[i], f->kept + 2 * (ptrdiff_t)count);
    }
    status = status ? status : plan_rest(f);
    for (int i = folded->variables; !status && i < folded->spec.count; i++)
        status = lay_out(f, &folded->inputs[i], &folded->rest->expression.tensors[i].layout);
    if (!status)
        report_order(f);
    return status;
}

/* A plan with constants, in one block from malloc. */
typedef struct holder {
    tenon_plan plan;
    tn_folded folded;
    tn_restated inputs[];
} holder;

static void destroy(tn_cache_entry *entry) {
    holder *own = (holder *)entry;
    tn_folded *folded = &own->folded;
    for (int i = folded->variables; i < folded->spec.count; i++)
        tn_pool_give(own->plan.session->pool, folded->inputs[i].tensor.data);
    tn_arena_clear(&own->plan.arena);
    tenon_plan_destroy(folded->rest);
    tenon_plan_destroy(folded->order);
    free(own);
}

tenon_status tn_plan_with_constants(tenon_session *session, const tn_request *request,
                                    const tenon_call_options *options, tenon_plan **plan) {
    holder *own = calloc(1, sizeof *own + (size_t)request->count * sizeof *own->inputs);
    if (!own)
        return tn_fail(TENON_ERROR_MEMORY, "there is no memory for the plan");
    own->plan = (tenon_plan){.entry = {.references = 1, .destroy = destroy},
                             .session = session,
                             .kind = request->kind,
                             .folded = &own->folded};
    own->folded.inputs = own->inputs;
    own->folded.spec = (tenon_einsum_spec){.size = sizeof(tenon_einsum_spec),
                                           .semiring = request->order_options->semiring};
    tn_order_options order = *request->order_options;
    tn_request ordering = *request;
    order.order_only = true;
    ordering.order_options = &order;
    tn_team team;
    tenon_status status =
        tn_plan_get(session, &ordering, tn_plan_expression, options, &own->folded.order);
    status = status ? status : tn_session_team(session, options, &team, &(bool){false});
    if (!status) {
        folder f = {request, options, &own->plan, .folded = &own->folded};
        status = tn_with_compiler(session, &team, fold, &f, &own->plan.arena);
    }
    if (status)
        destroy(&own->plan.entry);
    else
        *plan = &own->plan;
    return status;
}

tenon_status tn_run_folded(const tenon_plan *plan, tenon_scalar alpha, const void *const *inputs,
                           tenon_scalar beta, void *output, const tenon_call_options *options) {
    const tn_folded *folded = plan->folded;
    if (!inputs)
        return tn_finish("plan_run", tn_refuse_null("list of inputs"));
    const int count = folded->spec.count;
    const void *few[FEW_INPUTS] = {NULL}, **all = few;
    if (count > FEW_INPUTS &&
        !(all = tn_pool_take(plan->session->pool, (size_t)count * sizeof *all)))
        return tn_finish("plan_run", TENON_ERROR_MEMORY);
    for (int i = 0; i < count; i++)
        all[i] =
            i < folded->variables ? inputs[folded->variable[i]] : folded->inputs[i].tensor.data;
    const tenon_status status = tenon_plan_run(folded->rest, alpha, all, beta, output, options);
    if (all != few)
        tn_pool_give(plan->session->pool, (void *)all);
    return status;
}
