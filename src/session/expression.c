#include "session/expression.h"

#include "base/arith.h"
#include "einsum/path.h"
#include "einsum/subscripts.h"
#include "session/dtypes.h"
#include "tensor/order.h"
#include "tensor/overlap.h"

#include <inttypes.h>
#include <stdlib.h>

/* The arrays have an entry for each axis of each tensor in turn. */
typedef struct reader {
    const tn_request *request;
    tn_expression *expression;
    int64_t *shapes, *strides, *labels;
    int32_t *ranks; /* of each tensor */
    int input_axes;
} reader;

static void copy_axes(int64_t *to, const int64_t *from, int rank) {
    for (int axis = 0; axis < rank; axis++)
        to[axis] = from[axis];
}

static void allocate(tn_arena *arena, reader *r) {
    const tn_request *request = r->request;
    r->ranks = TN_NEW(arena, int32_t, request->count + 1);
    for (int i = 0; i < request->count; i++)
        r->input_axes += r->ranks[i] = request->inputs[i]->tensor->ndim;
    const int output_axes = request->subscripts ? (int)tn_min(r->input_axes, TENON_MAX_RANK)
                            : request->output   ? request->output->tensor->ndim
                                                : 0;
    const int axes = r->input_axes + output_axes;
    r->expression->tensors = TN_NEW(arena, tn_tensor, request->count + 1);
    r->shapes = TN_NEW(arena, int64_t, 3 * axes + output_axes);
    r->strides = r->shapes + axes;
    r->labels = r->strides + axes;
    r->expression->output_shape = r->shapes + r->input_axes;
    r->expression->layout_strides = r->strides + r->input_axes;
    r->expression->output_strides = r->labels + axes;
}

/* Starts tensor `index`, whose axes begin at `offset` in the arrays. Calls without labels match
 * their operands axis by axis. */
static tn_tensor *start_tensor(reader *r, int index, int offset, const tenon_operand *operand) {
    tn_tensor *tensor = &r->expression->tensors[index];
    tn_request_name(r->request, index, tensor->name, sizeof tensor->name);
    tensor->labels = r->labels + offset;
    tensor->conjugate =
        operand && (operand->flags & TENON_CONJUGATE) && operand->tensor->dtype.code == kDLComplex;
    tensor->divides = operand && operand->flags & TENON_DIVISOR;
    tensor->whole_bytes = 0;
    if (operand)
        tensor->counts_as = tn_operand_counts_as(operand);
    if (operand && !r->request->subscripts)
        for (int axis = 0; axis < operand->tensor->ndim; axis++)
            r->labels[offset + axis] =
                tn_request_labelled(r->request) ? operand->labels[axis] : axis;
    return tensor;
}

static tenon_status read_layout(reader *r, tn_tensor *tensor, int offset, const DLTensor *given) {
    tenon_status status = tn_layout_read(given, r->strides + offset, &tensor->layout);
    if (status)
        return tn_fail_in(tensor->name, status);
    copy_axes(r->shapes + offset, given->shape, given->ndim);
    tensor->layout.shape = r->shapes + offset;
    return TENON_OK;
}

static tenon_status read_inputs(reader *r) {
    tenon_status status = TENON_OK;
    for (int i = 0, offset = 0; !status && i < r->request->count; i++) {
        const tenon_operand *operand = r->request->inputs[i];
        status = read_layout(r, start_tensor(r, i, offset, operand), offset, operand->tensor);
        offset += operand->tensor->ndim;
    }
    return status;
}

/* Where the host leaves the output's shape open, this gives it extents of 1 for now. */
static tenon_status read_output(reader *r) {
    const tn_request *request = r->request;
    const tenon_operand *operand = request->output;
    tn_expression *expression = r->expression;
    tn_tensor *output = start_tensor(r, request->count, r->input_axes, operand);
    DLTensor given = {.device = {kDLCPU, 0}};
    if (operand)
        given = *operand->tensor;
    else
        tn_imply_output_dtype(request, &given.dtype, &output->counts_as);
    if (request->subscripts) {
        tenon_status status =
            tn_subscripts_parse(request->subscripts, request->count,
                                expression->order_options.sums_ellipsis, r->ranks, r->labels);
        if (status)
            return status;
        const int rank = r->ranks[request->count];
        if (operand && given.ndim != rank)
            return tn_fail(TENON_ERROR_SHAPE, "%s: the rank is %d, but the subscripts give %d",
                           output->name, given.ndim, rank);
        given.ndim = rank;
    }
    expression->open_layout = !operand || (operand->flags & TENON_ANY_LAYOUT);
    if (expression->open_layout)
        given.strides = NULL;
    if (!given.shape) {
        expression->rules |= TN_LABELS_OPEN_SHAPE;
        given.shape = expression->output_shape;
        for (int axis = 0; axis < given.ndim; axis++)
            given.shape[axis] = 1;
    }
    tenon_status status = read_layout(r, output, r->input_axes, &given);
    if (status)
        return status;
    if (given.strides)
        copy_axes(expression->output_strides, given.strides, given.ndim);
    else
        tn_order_row_major(&output->layout, expression->output_strides);
    if (request->lists && request->lists->reads_output)
        return TENON_OK;
    return tn_finish(output->name, tn_overlap_check_output(&output->layout));
}

/* Refuses the first axis whose label no other has, unless it belongs to an ellipsis. */
static tenon_status check_strictly(tn_arena *arena, const reader *r) {
    const tn_expression *expression = r->expression;
    const tn_tensor *output = tn_output_of(expression);
    const size_t axes = (size_t)r->input_axes + (size_t)output->layout.rank;
    int64_t *sorted = tn_arena_copy(arena, r->labels, axes * sizeof *sorted);
    qsort(sorted, axes, sizeof *sorted, tn_compare_int64);
    for (const tn_tensor *x = expression->tensors; x <= output; x++)
        for (const int64_t *label = x->labels; label < x->labels + x->layout.rank; label++) {
            const int64_t *at = bsearch(label, sorted, axes, sizeof *sorted, tn_compare_int64);
            if ((at > sorted && at[-1] == *at) || (at + 1 < sorted + axes && at[1] == *at) ||
                (r->request->subscripts && *label < 0))
                continue;
            return tn_fail(TENON_ERROR_ARGUMENT,
                           "%s: the label %s of axis %d is in no other tensor; only a call that "
                           "is not strict %s it",
                           x->name, tn_label_name(*label, expression->rules).text,
                           (int)(label - x->labels), x == output ? "broadcasts" : "sums");
        }
    return TENON_OK;
}

tenon_status tn_check_same_shape(const tn_tensor_layout *x, const tn_tensor_layout *y) {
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

tenon_status tn_read_expression(tn_arena *arena, const tn_request *request,
                                tn_expression *expression) {
    *expression = (tn_expression){
        .factors = request->count - request->has_c,
        .has_c = request->has_c,
        .squares = request->kind == TN_REQUEST_NORM_SQUARED,
        .rules = (request->kind >= TN_REQUEST_EINSUM ? TN_LABELS_BROADCAST : 0) |
                 (request->subscripts ? TN_LABELS_SYMBOLIC : 0),
        .order_options = request->order_options ? *request->order_options : (tn_order_options){0},
        .output_layout = request->output_layout,
    };
    expression->semiring = expression->order_options.semiring;
    reader r = {.request = request, .expression = expression};
    allocate(arena, &r);
    tn_tensor *tensors = expression->tensors;
    tenon_status status = read_inputs(&r);
    status = status ? status : read_output(&r);
    if (!status && expression->order_options.strict)
        status = check_strictly(arena, &r);
    expression->order_options.strict =
        false; /* calls that are made of this one have other labels */
    status = status ? status : tn_choose_compute_type(request, expression);
    const DLDataType dtype = tn_output_of(expression)->counts_as;
    if (!status && expression->semiring && tn_dtype_of(dtype) > TN_F64)
        return tn_fail(TENON_ERROR_DTYPE,
                       "the dtype is %s, but the semiring takes float32 or float64",
                       tn_type_name(dtype).text);
    if (!status && request->kind < TN_REQUEST_NORM_SQUARED)
        status = tn_check_same_shape(&tensors[0].layout, &tensors[1].layout);
    if (!status && request->kind == TN_REQUEST_VDOT && tn_is_complex(tensors->layout.dtype))
        tensors->conjugate = !tensors->conjugate;
    const tn_order_options *order_options = &expression->order_options;
    return status ? status
                  : tn_path_check(order_options->path, order_options->path_steps, request->count);
}
