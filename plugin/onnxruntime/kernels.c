/* The four ops, each as one call to Tenon on ONNX Runtime's own threads. A kernel does not change
 * once it is made, so runs may be concurrent. */
#include "provider.h"

#include <stdlib.h>
#include <string.h>

const op_type op_types[OP_KINDS] = {[EINSUM] = {"Einsum", 12, 28},
                                    [MATMUL] = {"MatMul", 1, 28},
                                    [GEMM] = {"Gemm", 7, 28},
                                    [TRANSPOSE] = {"Transpose", 1, 28}};

typedef struct kernel {
    OrtKernelImpl base;
    kernel_source source;
    char *equation;
    float alpha, beta;
    int64_t transposed[2];
    int64_t permutation[TENON_MAX_RANK];
    size_t permuted; /* axes; 0 to reverse them all */
} kernel;

typedef struct tensor {
    tenon_operand operand;
    DLTensor view; /* row-major */
} tensor;

/* One run of a kernel. */
typedef struct run {
    const kernel *op;
    OrtKernelContext *context;
    size_t count;
    tensor *inputs;
    const tenon_operand **operands;
    tensor output;
    tenon_call_options options;
} run;

static const tenon_scalar one = {1, 0}, zero = {0, 0};

/* ONNX Runtime has run no task if it reports a failure. */
static void run_tasks(void *context, uint64_t count, void (*task)(void *, uint64_t),
                      void *argument) {
    OrtStatus *status = ort->KernelContext_ParallelFor(context, task, count, 0, argument);
    if (!status)
        return;
    ort->ReleaseStatus(status);
    for (uint64_t i = 0; i < count; i++)
        task(argument, i);
}

static OrtStatus *read_tensor(const OrtValue *value, tensor *t) {
    ONNXTensorElementDataType type;
    const int64_t *shape = NULL;
    const void *data = NULL;
    size_t rank = 0;
    TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
    TRY(ort->GetTensorData(value, &data));
    if (rank > TENON_MAX_RANK)
        return refuse("a tensor has %zu axes; allowed: %d", rank, TENON_MAX_RANK);
    t->view =
        (DLTensor){.data = (void *)data,
                   .device = {kDLCPU, 0},
                   .ndim = (int)rank,
                   .dtype = {kDLFloat, type == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE ? 64 : 32, 1},
                   .shape = (int64_t *)shape};
    t->operand = (tenon_operand){.size = sizeof t->operand, .tensor = &t->view};
    return NULL;
}

static OrtStatus *make_output(run *r, const int64_t *shape, int rank) {
    OrtValue *value = NULL;
    TRY(ort->KernelContext_GetOutput(r->context, 0, shape, (size_t)rank, &value));
    return read_tensor(value, &r->output);
}

/* A plan with no output tells the output's shape, and the path need not be searched for twice. */
static OrtStatus *run_einsum(run *r, const char *subscripts) {
    tenon_session *session = r->op->source.session;
    tenon_einsum_spec spec = {.size = sizeof spec,
                              .count = (int32_t)r->count,
                              .inputs = r->operands,
                              .subscripts = subscripts};
    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = sizeof info};
    TRY(status_of(tenon->plan_einsum(session, &spec, NULL, &plan)));
    OrtStatus *status = status_of(tenon->plan_query(plan, &info));
    status = status ? status : make_output(r, info.shape, info.rank);
    spec.path = info.path;
    spec.path_steps = spec.count - 1;
    status =
        status
            ? status
            : status_of(tenon->einsum(session, one, &spec, zero, &r->output.operand, &r->options));
    tenon->plan_destroy(plan);
    return status;
}

static OrtStatus *run_matmul(run *r) {
    static const char *const subscripts[2][2] = {{"k,k", "k,...kj->...j"},
                                                 {"...ik,k->...i", "...ik,...kj->...ij"}};
    const DLTensor *a = &r->inputs[0].view, *b = &r->inputs[1].view;
    if (a->ndim == 0 || b->ndim == 0)
        return refuse("MatMul: an input has no axes");
    const int64_t a_terms = a->shape[a->ndim - 1],
                  b_terms = b->shape[b->ndim > 1 ? b->ndim - 2 : 0];
    if (a_terms != b_terms)
        return refuse("MatMul: A has %lld columns, but B has %lld rows", (long long)a_terms,
                      (long long)b_terms);
    return run_einsum(r, subscripts[a->ndim > 1][b->ndim > 1]);
}

static OrtStatus *run_gemm(run *r) {
    static const int64_t a_labels[2][2] = {{'m', 'k'}, {'k', 'm'}},
                         b_labels[2][2] = {{'k', 'n'}, {'n', 'k'}}, labels[2] = {'m', 'n'};
    const kernel *op = r->op;
    tensor *a = &r->inputs[0], *b = &r->inputs[1], *c = r->count > 2 ? &r->inputs[2] : NULL;
    if (a->view.ndim != 2 || b->view.ndim != 2 || (c && c->view.ndim > 2))
        return refuse("Gemm: A and B must have 2 axes, and C at most 2");
    const bool flip_a = op->transposed[0] != 0, flip_b = op->transposed[1] != 0;
    int64_t shape[2] = {a->view.shape[flip_a], b->view.shape[!flip_b]}, bias_strides[2] = {0, 0};
    a->operand.labels = a_labels[flip_a];
    b->operand.labels = b_labels[flip_b];
    if (c) {
        for (int64_t axis = 1, own = c->view.ndim - 1, stride = 1; own >= 0; axis--, own--) {
            const int64_t extent = c->view.shape[own];
            if (extent != 1 && extent != shape[axis])
                return refuse("Gemm: C has the extent %lld where the result has %lld",
                              (long long)extent, (long long)shape[axis]);
            bias_strides[axis] = extent == 1 ? 0 : stride;
            stride *= extent;
        }
        c->view.ndim = 2;
        c->view.shape = shape;
        c->view.strides = bias_strides;
        c->operand.labels = labels;
    }
    TRY(make_output(r, shape, 2));
    r->output.operand.labels = labels;
    return status_of(tenon->contract(op->source.session, (tenon_scalar){op->alpha, 0}, &a->operand,
                                     &b->operand, (tenon_scalar){c ? op->beta : 0, 0},
                                     c ? &c->operand : NULL, &r->output.operand, &r->options));
}

static OrtStatus *run_transpose(run *r) {
    const kernel *op = r->op;
    DLTensor *x = &r->inputs[0].view;
    int64_t own[TENON_MAX_RANK], shape[TENON_MAX_RANK], strides[TENON_MAX_RANK];
    if (op->permuted && op->permuted != (size_t)x->ndim)
        return refuse("Transpose: perm has %zu entries, but the input has %d axes", op->permuted,
                      x->ndim);
    uint64_t stride = 1,
             seen = 0; /* the first may wrap beside an extent of 0, where it is not read */
    for (int axis = x->ndim - 1; axis >= 0; stride *= (uint64_t)x->shape[axis--])
        own[axis] = (int64_t)stride;
    for (int axis = 0; axis < x->ndim; axis++) {
        const int64_t from = op->permuted ? op->permutation[axis] : x->ndim - 1 - axis;
        if (from < 0 || from >= x->ndim || seen >> from & 1)
            return refuse("Transpose: perm is no permutation, at its entry %lld", (long long)from);
        seen |= (uint64_t)1 << from;
        shape[axis] = x->shape[from];
        strides[axis] = own[from];
    }
    x->shape = shape;
    x->strides = strides;
    TRY(make_output(r, shape, x->ndim));
    return status_of(
        tenon->copy(op->source.session, r->operands[0], &r->output.operand, &r->options));
}

static OrtStatus *run_op(run *r) {
    for (size_t i = 0; i < r->count; i++) {
        const OrtValue *value = NULL;
        TRY(ort->KernelContext_GetInput(r->context, i, &value));
        if (!value) { /* Gemm's C is optional, and last */
            r->count = i;
            break;
        }
        TRY(read_tensor(value, &r->inputs[i]));
        r->operands[i] = &r->inputs[i].operand;
    }
    const op_kind kind = r->op->source.kind;
    if (r->count < (kind == MATMUL || kind == GEMM ? 2 : 1))
        return refuse("%s: an input is missing", op_types[kind].name);
    return kind == EINSUM   ? run_einsum(r, r->op->equation)
           : kind == MATMUL ? run_matmul(r)
           : kind == GEMM   ? run_gemm(r)
                            : run_transpose(r);
}

static OrtStatus *compute(OrtKernelImpl *self, OrtKernelContext *context) {
    const tenon_executor executor = {.size = sizeof executor, .context = context, .run = run_tasks};
    run r = {.op = (const kernel *)self,
             .context = context,
             .options = {.size = sizeof r.options, .executor = &executor}};
    TRY(ort->KernelContext_GetInputCount(context, &r.count));
    tensor *inputs = r.inputs = malloc(r.count * (sizeof(tensor) + sizeof(const tenon_operand *)));
    if (!inputs)
        return refuse("no memory for a list of %zu inputs", r.count);
    r.operands = (const tenon_operand **)(inputs + r.count);
    OrtStatus *status = run_op(&r);
    free(inputs);
    return status;
}

static void release(OrtKernelImpl *self) {
    free(((kernel *)self)->equation);
    free(self);
}

/* Reading an attribute that is absent fails, and leaves the default. */
static bool present(OrtStatus *status) {
    if (status)
        ort->ReleaseStatus(status);
    return !status;
}

static OrtStatus *read_attributes(const OrtKernelInfo *info, kernel *op) {
    size_t size = 0;
    if (op->source.kind == EINSUM) {
        TRY(ort->KernelInfoGetAttribute_string(info, "equation", NULL, &size));
        op->equation = malloc(size);
        return op->equation
                   ? ort->KernelInfoGetAttribute_string(info, "equation", op->equation, &size)
                   : refuse("no memory for an equation");
    }
    if (op->source.kind == GEMM) {
        present(ort->KernelInfoGetAttribute_float(info, "alpha", &op->alpha));
        present(ort->KernelInfoGetAttribute_float(info, "beta", &op->beta));
        present(ort->KernelInfoGetAttribute_int64(info, "transA", &op->transposed[0]));
        present(ort->KernelInfoGetAttribute_int64(info, "transB", &op->transposed[1]));
    }
    if (op->source.kind != TRANSPOSE ||
        !present(ort->KernelInfoGetAttributeArray_int64(info, "perm", NULL, &size)))
        return NULL;
    op->permuted = TENON_MAX_RANK;
    return ort->KernelInfoGetAttributeArray_int64(info, "perm", op->permutation, &op->permuted);
}

OrtStatus *create_kernel(void *source, const OrtKernelInfo *info, OrtKernelImpl **result) {
    kernel *op = malloc(sizeof *op);
    if (!op)
        return refuse("no memory for a kernel");
    *op = (kernel){
        .base = {.ort_version_supported = API_VERSION, .Compute = compute, .Release = release},
        .source = *(const kernel_source *)source,
        .alpha = 1,
        .beta = 1};
    OrtStatus *status = read_attributes(info, op);
    if (status)
        release(&op->base);
    else
        *result = &op->base;
    return status;
}
