/* The provider of one inference session: its options, its kernels, and which nodes it takes. */
#include "provider.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct provider {
    OrtEp base;
    const OrtLogger *logger;
    tenon_session *session;
    OrtKernelRegistry *registry;
    kernel_source sources[OP_KINDS];
    unsigned ops; /* a bit for each op_kind that it is to take */
    /* Of the nodes that it has seen: whether it took one or said that it took none, and for each
     * kind of op, how many it left. */
    bool has_spoken;
    size_t left[OP_KINDS];
} provider;

enum { OPTION_BYTES = 128 };

/* An option that is not set is "". */
static OrtStatus *read_option(const OrtSessionOptions *options, const char *name,
                              char value[OPTION_BYTES]) {
    char key[OPTION_BYTES];
    (void)snprintf(key, sizeof key, "ep.tenonexecutionprovider.%s", name);
    int is_set = 0;
    size_t bytes = 0;
    *value = '\0';
    TRY(ort->HasSessionConfigEntry(options, key, &is_set));
    if (!is_set)
        return NULL;
    TRY(ort->GetSessionConfigEntry(options, key, NULL, &bytes));
    if (bytes > OPTION_BYTES)
        return refuse("the option %s is %zu bytes long; allowed: %d", name, bytes - 1,
                      OPTION_BYTES - 1);
    return ort->GetSessionConfigEntry(options, key, value, &bytes);
}

/* Sets a bit for each op_kind. */
static OrtStatus *read_ops(const OrtSessionOptions *options, unsigned *ops) {
    char text[OPTION_BYTES], *rest = NULL;
    TRY(read_option(options, "ops", text));
    *ops = 0;
    for (char *word = strtok_r(text, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        unsigned named = strcasecmp(word, "all") == 0 ? (1U << OP_KINDS) - 1 : 0;
        for (int kind = 0; kind < OP_KINDS; kind++)
            named |= (unsigned)(strcasecmp(word, op_types[kind].name) == 0) << kind;
        if (!named)
            return refuse("the option ops names \"%s\"; allowed: all, or a list of Einsum, MatMul, "
                          "Gemm and Transpose",
                          word);
        *ops |= named;
    }
    if (!*ops)
        *ops = 1U << EINSUM;
    return NULL;
}

static OrtStatus *create_session(const OrtSessionOptions *options, tenon_session **session) {
    char threads[OPTION_BYTES], pool_limit[OPTION_BYTES], *end = NULL;
    TRY(read_option(options, "threads", threads));
    TRY(read_option(options, "pool_limit", pool_limit));
    const long count = strtol(threads, &end, 10);
    if (*threads && (end[strspn(end, " ")] || count < 1 || count > TENON_MAX_THREADS))
        return refuse("the option threads is \"%s\"; allowed: 1 to %d", threads, TENON_MAX_THREADS);
    const tenon_session_options settings = {.size = sizeof settings,
                                            .threads = (int32_t)count,
                                            .pool_limit = *pool_limit ? pool_limit : NULL};
    return status_of(tenon->session_create(&settings, session));
}

/* As the ops' specifications have it, except that Gemm's scalars may be fractions, which Tenon's
 * integers refuse. */
static bool takes(op_kind kind, DLDataType dtype) {
    if (dtype.code == kDLFloat || dtype.code == kDLBfloat || kind == TRANSPOSE)
        return dtype.bits > 0;
    const bool is_integer = dtype.code == kDLInt || dtype.code == kDLUInt;
    return is_integer && kind != GEMM && dtype.bits >= (kind == MATMUL ? 32 : 8);
}

static OrtStatus *define_kernel(OrtKernelDefBuilder *builder, op_kind kind,
                                OrtKernelDef **definition) {
    const op_type *op = &op_types[kind];
    const OrtDataType *types[ELEMENT_TYPES];
    size_t count = 0;
    for (int type = 0; type < ELEMENT_TYPES; type++)
        if (takes(kind, dtypes[type]))
            TRY(ort_ep->GetTensorDataType((ONNXTensorElementDataType)type, &types[count++]));
    TRY(ort_ep->KernelDefBuilder_SetOperatorType(builder, op->name));
    TRY(ort_ep->KernelDefBuilder_SetDomain(builder, ""));
    TRY(ort_ep->KernelDefBuilder_SetSinceVersion(builder, op->first_opset, op->last_opset));
    TRY(ort_ep->KernelDefBuilder_SetExecutionProvider(builder, PROVIDER_NAME));
    TRY(ort_ep->KernelDefBuilder_AddTypeConstraint(builder, "T", types, count));
    return ort_ep->KernelDefBuilder_Build(builder, definition);
}

static OrtStatus *register_kernel(provider *self, op_kind kind) {
    OrtKernelDefBuilder *builder = NULL;
    OrtKernelDef *definition = NULL;
    self->sources[kind] = (kernel_source){kind, self->session};
    TRY(ort_ep->CreateKernelDefBuilder(&builder));
    OrtStatus *status = define_kernel(builder, kind, &definition);
    if (!status) {
        status = ort_ep->KernelRegistry_AddKernel(self->registry, definition, create_kernel,
                                                  &self->sources[kind]);
        ort_ep->ReleaseKernelDef(definition);
    }
    ort_ep->ReleaseKernelDefBuilder(builder);
    return status;
}

/* Whether the node's tensors are within Tenon's limits, as far as the model tells. */
static OrtStatus *check_limits(const OrtNode *node, bool *fits) {
    const OrtValueInfo *inputs[TENON_MAX_INPUTS];
    size_t count = 0;
    TRY(ort->Node_GetNumInputs(node, &count));
    *fits = count <= TENON_MAX_INPUTS;
    if (*fits)
        TRY(ort->Node_GetInputs(node, inputs, count));
    for (size_t i = 0; *fits && i < count; i++) {
        const OrtTypeInfo *type = NULL;
        const OrtTensorTypeAndShapeInfo *tensor = NULL;
        size_t rank = 0;
        if (inputs[i])
            TRY(ort->GetValueInfoTypeInfo(inputs[i], &type));
        if (type)
            TRY(ort->CastTypeInfoToTensorInfo(type, &tensor));
        if (tensor)
            TRY(ort->GetDimensionsCount(tensor, &rank));
        *fits = rank <= TENON_MAX_RANK;
    }
    return NULL;
}

/* The registry has kernels for just the ops that the provider is to take. */
static OrtStatus *consider(provider *self, const OrtNode *node, OrtEpGraphSupportInfo *support) {
    const OrtKernelDef *kernel = NULL;
    const char *name = "";
    bool fits = false;
    TRY(ort_ep->EpGraphSupportInfo_LookUpKernel(support, node, &kernel));
    if (kernel)
        TRY(check_limits(node, &fits));
    TRY(ort->Node_GetOperatorType(node, &name));
    for (int kind = 0; kind < OP_KINDS; kind++)
        self->left[kind] += !fits && strcmp(name, op_types[kind].name) == 0;
    if (!fits)
        return NULL;
    self->has_spoken = true;
    TRY(ort_ep->EpGraphSupportInfo_AddSingleNode(support, node));
    TRY(ort->Node_GetName(node, &name));
    char message[300];
    (void)snprintf(message, sizeof message, PROVIDER_NAME " takes the %s node '%s'",
                   ort_ep->KernelDef_GetOperatorType(kernel), name);
    return ort->Logger_LogMessage(self->logger, ORT_LOGGING_LEVEL_INFO, message, "provider.c",
                                  __LINE__, __func__);
}

/* ONNX Runtime asks about a graph after those within it, and may ask again. */
static OrtStatus *warn_if_idle(provider *self, const OrtGraph *graph) {
    const OrtNode *parent = NULL;
    TRY(ort->Graph_GetParentNode(graph, &parent));
    if (parent || self->has_spoken)
        return NULL;
    self->has_spoken = true;
    char message[800] = PROVIDER_NAME " takes no node of this model.";
    const size_t start = strlen(message);
    size_t length = start;
    for (int kind = 0; kind < OP_KINDS; kind++)
        if (self->left[kind])
            length += (size_t)snprintf(
                message + length, sizeof message - length, " Its %zu %s nodes %s.",
                self->left[kind], op_types[kind].name,
                self->ops >> kind & 1 ? "have a type, an opset or a size that Tenon does not serve"
                                      : "are not among those that the option `ops` names");
    if (length == start)
        (void)snprintf(message + length, sizeof message - length,
                       " It has no Einsum, MatMul, Gemm or Transpose.");
    return ort->Logger_LogMessage(self->logger, ORT_LOGGING_LEVEL_WARNING, message, "provider.c",
                                  __LINE__, __func__);
}

static OrtStatus *get_capability(OrtEp *ep, const OrtGraph *graph, OrtEpGraphSupportInfo *support) {
    size_t count = 0;
    TRY(ort->Graph_GetNumNodes(graph, &count));
    const OrtNode **nodes = calloc(count + 1, sizeof(const OrtNode *));
    if (!nodes)
        return refuse("no memory for a list of %zu nodes", count);
    OrtStatus *status = ort->Graph_GetNodes(graph, nodes, count);
    for (size_t i = 0; !status && i < count; i++)
        status = consider((provider *)ep, nodes[i], support);
    free((void *)nodes);
    return status ? status : warn_if_idle((provider *)ep, graph);
}

static const char *get_name(const OrtEp *ep) {
    (void)ep;
    return PROVIDER_NAME;
}

static OrtStatus *get_registry(OrtEp *ep, const OrtKernelRegistry **registry) {
    *registry = ((provider *)ep)->registry;
    return NULL;
}

static OrtStatus *set_up(provider *self, const OrtSessionOptions *options) {
    TRY(read_ops(options, &self->ops));
    TRY(create_session(options, &self->session));
    TRY(ort_ep->CreateKernelRegistry(&self->registry));
    for (int kind = 0; kind < OP_KINDS; kind++)
        if (self->ops >> kind & 1)
            TRY(register_kernel(self, (op_kind)kind));
    return NULL;
}

OrtStatus *create_provider(const OrtSessionOptions *options, const OrtLogger *logger,
                           OrtEp **result) {
    provider *self = malloc(sizeof *self);
    if (!self)
        return refuse("no memory for the provider");
    *self = (provider){.base = {.ort_version_supported = API_VERSION,
                                .GetName = get_name,
                                .GetCapability = get_capability,
                                .GetKernelRegistry = get_registry},
                       .logger = logger};
    OrtStatus *status = set_up(self, options);
    if (status)
        release_provider(&self->base);
    else
        *result = &self->base;
    return status;
}

void release_provider(OrtEp *ep) {
    provider *self = (provider *)ep;
    if (self->registry)
        ort_ep->ReleaseKernelRegistry(self->registry);
    tenon->session_destroy(self->session);
    free(self);
}
