/* The four ops, each as one call to Tenon on ONNX Runtime's own threads. A kernel does not change
 * once it is made, so runs may be concurrent. */
#include "provider.h"

#include <stdlib.h>
#include <string.h>

const op_type op_types[OP_KINDS] = {[EINSUM] = {"Einsum", 12, 29},
                                    [MATMUL] = {"MatMul", 1, 29},
                                    [GEMM] = {"Gemm", 7, 29},
                                    [TRANSPOSE] = {"Transpose", 1, 29}};

#define ROW(name, code, bits) [ONNX_TENSOR_ELEMENT_DATA_TYPE_##name] = {code, bits, 1}
enum { DLPACK_BOOL = 6 }; /* DLPack 0.6 has no name for it */

const DLDataType dtypes[ELEMENT_TYPES] = {
    ROW(FLOAT, kDLFloat, 32),     ROW(DOUBLE, kDLFloat, 64), ROW(FLOAT16, kDLFloat, 16),
    ROW(BFLOAT16, kDLBfloat, 16), ROW(INT8, kDLInt, 8),      ROW(INT16, kDLInt, 16),
    ROW(INT32, kDLInt, 32),       ROW(INT64, kDLInt, 64),    ROW(UINT8, kDLUInt, 8),
    ROW(UINT16, kDLUInt, 16),     ROW(UINT32, kDLUInt, 32),  ROW(UINT64, kDLUInt, 64),
    ROW(BOOL, DLPACK_BOOL, 8)};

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
    t->view = (DLTensor){.data = (void *)data,
                         .device = {kDLCPU, 0},
                         .ndim = (int)rank,
                         .dtype = dtypes[(unsigned)type < ELEMENT_TYPES ? type : 0],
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

/* Stretches C over the result's shape, with strides of 0. */
static OrtStatus *broadcast(tensor *c, int rank, int64_t *shape, int64_t *strides) {
    if (c->view.ndim > rank)
        return refuse("Gemm: C has %d axes, but the result has %d", c->view.ndim, rank);
    uint64_t stride = 1; /* may wrap beside an extent of 0, where it is not read */
    for (int axis = rank - 1, own = c->view.ndim - 1; axis >= 0; axis--, own--) {
        const int64_t extent = own >= 0 ? c->view.shape[own] : 1;
        if (extent != 1 && extent != shape[axis])
            return refuse("Gemm: C has the extent %lld where the result has %lld",
                          (long long)extent, (long long)shape[axis]);
        strides[axis] = extent == 1 ? 0 : (int64_t)stride;
        stride *= (uint64_t)extent;
    }
    c->view.ndim = rank;
    c->view.shape = shape;
    c->view.strides = strides;
    return NULL;
}

/* From opset 29 on, A may have any rank. Each of the result's axes is labelled by its number. */
static OrtStatus *run_gemm(run *r) {
    enum { SUMMED = -1 };
    const kernel *op = r->op;
    tensor *a = &r->inputs[0], *b = &r->inputs[1], *c = r->count > 2 ? &r->inputs[2] : NULL;
    const int rank = a->view.ndim;
    if (rank < 1 || b->view.ndim != 2)
        return refuse("Gemm: A has %d axes and B has %d; allowed: 1 or more, and 2", rank,
                      b->view.ndim);
    const int summed = rank - (op->transposed[0] && rank > 1 ? 2 : 1), column = !op->transposed[1];
    int64_t shape[TENON_MAX_RANK], bias_strides[TENON_MAX_RANK];
    int64_t labels[TENON_MAX_RANK], a_labels[TENON_MAX_RANK], b_labels[2] = {SUMMED, SUMMED};
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] =
            axis == rank - 1 ? b->view.shape[column] : a->view.shape[axis + (axis >= summed)];
        labels[axis] = axis;
        a_labels[axis] = axis == summed ? SUMMED : axis - (axis > summed);
    }
    b_labels[column] = rank - 1;
    a->operand.labels = a_labels;
    b->operand.labels = b_labels;
    if (c) {
        TRY(broadcast(c, rank, shape, bias_strides));
        c->operand.labels = labels;
    }
    TRY(make_output(r, shape, rank));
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
    tensor *inputs = r.inputs = calloc(r.count, sizeof(tensor) + sizeof(const tenon_operand *));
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

/* ONNX Runtime drops every space, even one within an arrow or an ellipsis. */
static OrtStatus *read_equation(const OrtKernelInfo *info, kernel *op) {
    size_t size = 0;
    TRY(ort->KernelInfoGetAttribute_string(info, "equation", NULL, &size));
    char *end = op->equation = malloc(size);
    if (!end)
        return refuse("no memory for an equation");
    TRY(ort->KernelInfoGetAttribute_string(info, "equation", op->equation, &size));
    for (const char *next = op->equation; next < op->equation + size; next++)
        if (*next != ' ')
            *end++ = *next;
    return NULL;
}

static OrtStatus *read_attributes(const OrtKernelInfo *info, kernel *op) {
    size_t size = 0;
    if (op->source.kind == EINSUM)
        return read_equation(info, op);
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
