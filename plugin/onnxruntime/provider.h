/* What the files of the ONNX Runtime execution provider share. */
#ifndef TENON_ORT_PROVIDER_H
#define TENON_ORT_PROVIDER_H

#include <onnxruntime_c_api.h>
#include <tenon.h>

#define PROVIDER_NAME "TenonExecutionProvider"

/* The oldest ONNX Runtime that is served, whichever headers the provider is built with. */
enum { API_VERSION = 24 };

/* Returns a failed status to the caller. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        OrtStatus *failure = (call);                                                               \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

/* Set when the factory is created. */
extern const OrtApi *ort;
extern const OrtEpApi *ort_ep;
extern const tenon_api *tenon;

/* ORT_INVALID_ARGUMENT, which Python does not answer by trying the built-in provider. */
__attribute__((format(printf, 1, 2), returns_nonnull)) OrtStatus *refuse(const char *format, ...);

/* NULL for TENON_OK, and otherwise this thread's last error. */
OrtStatus *status_of(tenon_status status);

/* ---- kernels.c ---- */

typedef enum op_kind { EINSUM, MATMUL, GEMM, TRANSPOSE, OP_KINDS } op_kind;

typedef struct op_type {
    const char *name;
    int first_opset;
    int last_opset; /* a later one may change what the op means, and is left to ONNX Runtime */
} op_type;

extern const op_type op_types[OP_KINDS];

/* By ONNXTensorElementDataType. One that the provider never takes has 0 bits. */
enum { ELEMENT_TYPES = ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 + 1 };
extern const DLDataType dtypes[ELEMENT_TYPES];

/* The state that create_kernel is registered with. */
typedef struct kernel_source {
    op_kind kind;
    tenon_session *session;
} kernel_source;

OrtStatus *create_kernel(void *source, const OrtKernelInfo *info, OrtKernelImpl **result);

/* ---- provider.c ---- */

OrtStatus *create_provider(const OrtSessionOptions *options, const OrtLogger *logger,
                           OrtEp **result);
void release_provider(OrtEp *ep);

#endif
