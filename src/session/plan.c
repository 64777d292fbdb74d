/* Makes a plan: checks a request's descriptors, and states its operation as a problem. */
#include "session/plan.h"

#include "base/arith.h"
#include "einsum/subscripts.h"
#include "plan/problem/output_order.h"
#include "tensor/order.h"
#include "tensor/overlap.h"

#include <inttypes.h>
#include <stdlib.h>

/* A plan while it is made. Its arrays have an entry for each axis of each term in turn. */
typedef struct draft {
    const tn_request *request;
    tenon_plan *plan;
    tn_term *output;
    int64_t *shapes, *strides, *labels, *output_strides;
    int input_axes;
    unsigned rules;
    bool open_layout; /* the output's strides are yet to be chosen */
    tn_problem problem;
} draft;

static void copy_axes(int64_t *to, const int64_t *from, int rank) {
    for (int axis = 0; axis < rank; axis++)
        to[axis] = from[axis];
}

static tenon_status allocate(draft *d, tenon_session *session, const tn_key *key) {
    const tn_request *request = d->request;
    d->input_axes = 0;
    for (int i = 0; i < request->count; i++)
        d->input_axes += request->inputs[i]->tensor->ndim;
    size_t output_axes = request->subscripts ? (size_t)tn_min(d->input_axes, TENON_MAX_RANK)
                         : request->output   ? (size_t)request->output->tensor->ndim
                                             : 0;
    size_t axes = d->input_axes + output_axes;
    size_t head = sizeof(tenon_plan) + (request->count + 1) * sizeof(tn_term);
    size_t bytes =
        head + (key->words + 3 * axes + output_axes) * sizeof(int64_t) + TN_DESCRIPTION_BYTES;
    tenon_plan *plan = d->plan = malloc(bytes);
    if (!plan)
        return tn_fail(TENON_ERROR_MEMORY, "no memory for a plan of %zu bytes", bytes);

    uint64_t *key_words = (uint64_t *)(plan->terms + request->count + 1);
    tn_request_store(request, key, key_words);
    d->output = &plan->terms[request->count];
    d->shapes = (int64_t *)key_words + key->words;
    d->strides = d->shapes + axes;
    d->labels = d->strides + axes;
    d->output_strides = d->labels + axes;
    *plan = (tenon_plan){.key = *key,
                         .key_words = key_words,
                         .references = 1,
                         .bytes = bytes,
                         .session = session,
                         .operation = request->operation,
                         .count = request->count,
                         .output_strides = d->output_strides,
                         .description = (char *)(d->output_strides + output_axes)};
    return TENON_OK;
}

/* Starts term `index`, whose axes begin at `offset` in the arrays. Calls without labels match their
 * operands axis by axis. */
static tn_term *start_term(draft *d, int index, int offset, const tenon_operand *operand) {
    tn_term *term = &d->plan->terms[index];
    tn_request_name(d->request, index, term->name, sizeof term->name);
    term->labels = d->labels + offset;
    term->conjugate = false;
    if (operand && !d->request->subscripts)
        for (int axis = 0; axis < operand->tensor->ndim; axis++)
            d->labels[offset + axis] =
                tn_request_labelled(d->request) ? operand->labels[axis] : axis;
    return term;
}

static tenon_status read_layout(draft *d, tn_term *term, int offset, const DLTensor *tensor) {
    tenon_status status = tn_layout_read(tensor, d->strides + offset, &term->layout);
    if (status)
        return tn_fail_in(term->name, status);
    copy_axes(d->shapes + offset, tensor->shape, tensor->ndim);
    term->layout.shape = d->shapes + offset;
    return TENON_OK;
}

static tenon_status read_inputs(draft *d) {
    for (int i = 0, offset = 0; i < d->request->count; i++) {
        const tenon_operand *operand = d->request->inputs[i];
        tn_term *term = start_term(d, i, offset, operand);
        tenon_status status = read_layout(d, term, offset, operand->tensor);
        if (status)
            return status;
        term->conjugate =
            (operand->flags & TENON_CONJUGATE) && term->layout.type.code == kDLComplex;
        offset += term->layout.rank;
    }
    return TENON_OK;
}

/* The input whose dtype the output must have: in an einsum, the first complex one if there is one.
 */
static const tn_term *leading_term(const tenon_plan *plan) {
    for (int i = 0; plan->operation == TN_OP_EINSUM && i < plan->count; i++)
        if (tn_is_complex(plan->terms[i].layout.dtype))
            return &plan->terms[i];
    return plan->terms;
}

/* Where the host leaves the output's shape open, this gives it extents of 1 for now. */
static tenon_status read_output(draft *d) {
    const tn_request *request = d->request;
    const tenon_operand *operand = request->output;
    tn_term *term = start_term(d, request->count, d->input_axes, operand);
    DLTensor tensor = {.device = {kDLCPU, 0}, .dtype = leading_term(d->plan)->layout.type};
    if (operand)
        tensor = *operand->tensor;
    if (request->subscripts) {
        int rank = 0;
        tenon_status status = tn_subscripts_parse(request->subscripts, request->count,
                                                  d->plan->terms, d->labels, &rank);
        if (status)
            return status;
        if (operand && tensor.ndim != rank)
            return tn_fail(TENON_ERROR_SHAPE, "%s: the rank is %d, but the subscripts give %d",
                           term->name, tensor.ndim, rank);
        tensor.ndim = rank;
    }
    d->open_layout = !operand || (operand->flags & TENON_ANY_LAYOUT);
    if (d->open_layout)
        tensor.strides = NULL;
    if (!tensor.shape) {
        d->rules |= TN_LABELS_OPEN_SHAPE;
        tensor.shape = d->shapes + d->input_axes;
        for (int axis = 0; axis < tensor.ndim; axis++)
            tensor.shape[axis] = 1;
    }
    tenon_status status = read_layout(d, term, d->input_axes, &tensor);
    if (status)
        return status;
    if (tensor.strides)
        copy_axes(d->output_strides, tensor.strides, tensor.ndim);
    else
        tn_order_row_major(&term->layout, d->output_strides);
    return tn_finish(term->name, tn_overlap_check_output(&term->layout));
}

static tenon_status check_copy_types(const tn_term *x, const tn_term *y) {
    const tn_tensor_layout *from = &x->layout, *to = &y->layout;
    bool converts = from->dtype != TN_OPAQUE && to->dtype != TN_OPAQUE &&
                    (tn_is_complex(to->dtype) || !tn_is_complex(from->dtype));
    if (!converts && !tn_type_equal(from->type, to->type))
        return tn_fail(TENON_ERROR_DTYPE, "x has dtype %s, which cannot be converted to y's %s",
                       tn_type_name(from->type).text, tn_type_name(to->type).text);
    if (x->conjugate && from->dtype == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "x: the dtype %s cannot be conjugated",
                       tn_type_name(from->type).text);
    return TENON_OK;
}

static tenon_status check_types(const tenon_plan *plan) {
    const tn_term *first = leading_term(plan), *output = &plan->terms[plan->count];
    if (plan->operation == TN_OP_COPY)
        return check_copy_types(first, output);
    for (const tn_term *term = plan->terms; term <= output; term++) {
        if (term->layout.dtype == TN_OPAQUE)
            return tn_fail(TENON_ERROR_DTYPE,
                           "%s: the dtype %s is not supported; use float32, float64, complex64 or "
                           "complex128",
                           term->name, tn_type_name(term->layout.type).text);
        const bool real_factor = plan->operation == TN_OP_EINSUM && term < output &&
                                 term->layout.dtype == tn_part_dtype(first->layout.dtype);
        if (term->layout.dtype != first->layout.dtype && !real_factor)
            return tn_fail(TENON_ERROR_DTYPE, "%s: the dtype is %s, but that of %s is %s",
                           term->name, tn_type_name(term->layout.type).text, first->name,
                           tn_type_name(first->layout.type).text);
    }
    return TENON_OK;
}

tenon_status tn_plan_check_shapes(const tn_tensor_layout *x, const tn_tensor_layout *y) {
    if (x->rank != y->rank)
        return tn_fail(TENON_ERROR_SHAPE, "y: the rank is %d, but that of x is %d", y->rank,
                       x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        if (x->shape[axis] != y->shape[axis])
            return tn_fail(TENON_ERROR_SHAPE,
                           "y: axis %d has extent %" PRId64 ", but that of x is %" PRId64, axis,
                           y->shape[axis], x->shape[axis]);
    return TENON_OK;
}

/* Gives the output the problem's extents, and the strides that are cheapest to compute. */
static tenon_status choose_layout(draft *d) {
    int best[TN_MAX_AXES];
    int32_t order[TENON_MAX_RANK];
    DLTensor tensor = {.device = {kDLCPU, 0},
                       .ndim = d->output->layout.rank,
                       .dtype = d->output->layout.type,
                       .shape = d->shapes + d->input_axes,
                       .strides = d->output_strides};
    for (int axis = 0; axis < tensor.ndim; axis++)
        tensor.shape[axis] = d->problem.axes[axis].extent;
    /* The planner is shown only a problem of checked size. */
    tenon_status status = tn_order_strides(tensor.ndim, tensor.shape, NULL, tensor.strides);
    status = status ? tn_fail_in(d->output->name, status)
                    : read_layout(d, d->output, d->input_axes, &tensor);
    status = status ? status : tn_labels_finish(&d->output->layout, &d->problem);
    if (status || tensor.ndim < 2)
        return status;
    tn_best_output_order(&d->problem, best);
    for (int i = 0; i < tensor.ndim; i++)
        order[i] = best[i];
    status = tn_order_strides(tensor.ndim, tensor.shape, order, tensor.strides);
    return status ? status : read_layout(d, d->output, d->input_axes, &tensor);
}

/* Sees complex elements as pairs of real ones. */
static void split_parts(tn_problem *problem) {
    for (int i = 0; i < problem->rank; i++) {
        problem->axes[i].stride[TN_A] *= 2;
        problem->axes[i].stride[TN_B] *= 2;
    }
    problem->axes[problem->rank++] =
        (tn_label_axis){.extent = 2, .stride = {[TN_A] = 1, [TN_B] = 1}, .summed = true};
    problem->dtype = problem->source_dtype = tn_part_dtype(problem->dtype);
    problem->conjugate[TN_A] = problem->conjugate[TN_B] = false;
}

/* Whether each element of the operand is read for the element of D at the same offset alone. */
static bool follows_output(const tn_problem *problem, int operand) {
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++)
        if (axis->summed ? operand != TN_C : axis->stride[operand] != axis->stride[TN_D])
            return false;
    return true;
}

static uint64_t usable_memory(const tn_settings *settings) {
    return settings->memory_limit < settings->memory_bytes ? settings->memory_limit
                                                           : settings->memory_bytes;
}

/* Plans all pairs but the last, whose terms then stand in for the inputs. */
static tenon_status plan_network(draft *d) {
    tenon_plan *plan = d->plan;
    const tn_settings *settings = &plan->session->settings;
    const tn_network_spec spec = {.terms = plan->terms,
                                  .count = plan->count,
                                  .rules = d->rules,
                                  .open_layout = d->open_layout,
                                  .output_shape = d->shapes + d->input_axes,
                                  .path = d->request->path,
                                  .path_steps = d->request->path_steps,
                                  .target = &settings->target,
                                  .memory_bytes = usable_memory(settings)};
    tenon_status status = tn_network_create(&spec, &plan->network);
    if (status)
        return status;
    d->rules &= ~(unsigned)TN_LABELS_OPEN_SHAPE;
    plan->bytes += plan->network->bytes;
    plan->last.terms = plan->network->last_terms;
    plan->last.count = TN_INPUTS;
    return TENON_OK;
}

static tenon_status state_problem(draft *d) {
    tn_problem *problem = &d->problem;
    tn_last_step *step = &d->plan->last;
    const tn_term *terms = step->terms;
    tn_operation operation = d->request->operation;
    int factors = step->count - d->request->has_c;
    step->b = factors == 2 ? 1 : operation == TN_OP_NORM_SQUARED ? 0 : -1;
    step->c = d->request->has_c ? factors : -1;
    const tn_term *operands[TN_PROBLEM_OPERANDS] = {[TN_A] = terms,
                                                    [TN_B] = step->b < 0 ? NULL : &terms[step->b],
                                                    [TN_C] = step->c < 0 ? NULL : &terms[step->c],
                                                    [TN_D] = d->output};
    problem->dtype = d->output->layout.dtype;
    problem->source_dtype = terms->layout.dtype;
    problem->copy = operation == TN_OP_COPY;
    problem->cold[TN_A] = problem->cold[TN_B] = false;
    for (int input = 0; input < TN_INPUTS; input++)
        problem->real[input] = operation == TN_OP_EINSUM && input < factors &&
                               terms[input].layout.dtype != problem->dtype;
    problem->opaque_bytes = problem->dtype == TN_OPAQUE ? terms->layout.type.bits / 8 : 0;
    tenon_status status = tn_labels_bind(operands, d->rules, problem);
    if (!status && d->open_layout)
        status = choose_layout(d);
    status = status ? status : tn_labels_finish(&d->output->layout, problem);
    if (status)
        return status;

    if (operation == TN_OP_VDOT && tn_is_complex(problem->dtype))
        problem->conjugate[TN_A] = !problem->conjugate[TN_A];
    if (operation == TN_OP_NORM_SQUARED && tn_is_complex(problem->dtype))
        split_parts(problem);
    if (step->b < 0 && step->c < 0 && problem->source_dtype == problem->dtype &&
        follows_output(problem, TN_A))
        step->in_place |= 1U;
    if (step->c >= 0 && follows_output(problem, TN_C))
        step->in_place |= 1U << step->c;
    return TENON_OK;
}

static tenon_status fill(draft *d) {
    tenon_plan *plan = d->plan;
    tenon_session *session = plan->session;
    tenon_status status = read_inputs(d);
    status = status ? status : read_output(d);
    status = status ? status : check_types(plan);
    if (!status && plan->operation < TN_OP_NORM_SQUARED)
        status = tn_plan_check_shapes(&plan->terms[0].layout, &plan->terms[1].layout);
    status = status ? status : tn_path_check(d->request->path, d->request->path_steps, plan->count);
    plan->last.terms = plan->terms;
    plan->last.count = plan->count;
    if (!status && plan->operation == TN_OP_EINSUM && plan->count > TN_INPUTS)
        status = plan_network(d);
    status = status ? status : state_problem(d);
    status = status
                 ? status
                 : tn_program_create(&d->problem, &session->settings.target, &plan->last.program);
    if (!status && plan->network) {
        plan->network->last_terms[TN_INPUTS] = *d->output;
        status = tn_network_check_fit((double)tn_network_peak(plan->network, plan->last.program, 1),
                                      usable_memory(&session->settings));
    }
    if (status)
        return status;
    plan->bytes += tn_program_bytes(plan->last.program);
    if (!tn_pool_charge(session->pool, plan->bytes) &&
        !(tn_session_reclaim(session) && tn_pool_charge(session->pool, plan->bytes)))
        return TENON_ERROR_MEMORY;
    return TENON_OK;
}

static void free_plan(tenon_plan *plan) {
    if (plan) {
        tn_program_destroy(plan->last.program);
        tn_network_destroy(plan->network);
    }
    free(plan);
}

/* Not inlined, so that a hit in the cache does not pay for this frame. */
__attribute__((noinline)) static tenon_status
create(tenon_session *session, const tn_request *request, const tn_key *key, tenon_plan **plan) {
    draft d;
    d.request = request;
    d.rules = (request->operation == TN_OP_EINSUM ? TN_LABELS_BROADCAST : 0) |
              (request->subscripts ? TN_LABELS_SYMBOLIC : 0);
    tenon_status status = allocate(&d, session, key);
    status = status ? status : fill(&d);
    if (status) {
        free_plan(d.plan);
        return status;
    }
    atomic_fetch_add_explicit(&session->references, 1, memory_order_relaxed);
    tn_cache_insert(&session->cache, request, d.plan);
    *plan = d.plan;
    return TENON_OK;
}

tenon_status tn_plan_get(tenon_session *session, const tn_request *request, tenon_plan **plan) {
    if (!session)
        return tn_refuse_null("session");
    tn_key key;
    tenon_status status = tn_request_key(request, &key);
    if (status)
        return status;
    tenon_plan *found = tn_cache_find(&session->cache, request, &key);
    if (!found)
        return create(session, request, &key, plan);
    *plan = found;
    return TENON_OK;
}

void tn_plan_release(tenon_plan *plan) {
    if (atomic_fetch_sub_explicit(&plan->references, 1, memory_order_acq_rel) != 1)
        return;
    tenon_session *session = plan->session;
    tn_pool_refund(session->pool, plan->bytes);
    free_plan(plan);
    tn_session_release(session);
}
