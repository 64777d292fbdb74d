/* It runs on XLA's threads, with no GIL. */
#include "xla.h"

#if __has_include(<xla/ffi/api/c_api.h>)

#include "library.h"
#include "session.h"

#include <stdatomic.h>
#include <xla/ffi/api/c_api.h>

/* All that is used here has had one layout since this minor version. */
enum { OLDEST_MINOR = 1 };
enum { PATH, SUBSCRIPTS, ATTRIBUTES }; /* XLA sorts them by name */

static _Atomic(tenon_session *) session;

static XLA_FFI_Error *fail(const XLA_FFI_CallFrame *frame, XLA_FFI_Error_Code code,
                           const char *message) {
    return frame->api->XLA_FFI_Error_Create(
        &(XLA_FFI_Error_Create_Args){XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, message, code});
}

/* Drops the error, if there is one. */
static bool has_failed(const XLA_FFI_CallFrame *frame, XLA_FFI_Error *error) {
    if (error)
        frame->api->XLA_FFI_Error_Destroy(
            &(XLA_FFI_Error_Destroy_Args){XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error});
    return error;
}

static int32_t schedule(void *context, void (*task)(void *), void *argument) {
    const XLA_FFI_CallFrame *frame = context;
    XLA_FFI_ThreadPool_Schedule_Args args = {XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE, NULL,
                                             frame->ctx, task, argument};
    return has_failed(frame, frame->api->XLA_FFI_ThreadPool_Schedule(&args));
}

static int32_t count_threads(const XLA_FFI_CallFrame *frame) {
    int64_t count = 1;
    XLA_FFI_ThreadPool_NumThreads_Args args = {XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, NULL,
                                               frame->ctx, &count};
    const bool has_pool = !has_failed(frame, frame->api->XLA_FFI_ThreadPool_NumThreads(&args));
    return has_pool && count > 1 ? (int32_t)count : 1;
}

typedef struct view {
    tenon_operand operand;
    DLTensor tensor;
} view;

/* The library refuses a dtype of no bits. */
static const tenon_operand *read_buffer(const XLA_FFI_Buffer *buffer, view *v) {
    static const DLDataType dtypes[] = {[XLA_FFI_DataType_F16] = {kDLFloat, 16, 1},
                                        [XLA_FFI_DataType_BF16] = {kDLBfloat, 16, 1},
                                        [XLA_FFI_DataType_F32] = {kDLFloat, 32, 1},
                                        [XLA_FFI_DataType_F64] = {kDLFloat, 64, 1},
                                        [XLA_FFI_DataType_C64] = {kDLComplex, 64, 1},
                                        [XLA_FFI_DataType_C128] = {kDLComplex, 128, 1}};
    v->tensor =
        (DLTensor){.data = buffer->data,
                   .device = {kDLCPU, 0},
                   .ndim = (int32_t)buffer->rank,
                   .dtype = dtypes[buffer->dtype <= XLA_FFI_DataType_C128 ? buffer->dtype : 0],
                   .shape = buffer->dims};
    v->operand = (tenon_operand){.size = sizeof v->operand, .tensor = &v->tensor};
    return &v->operand;
}

static XLA_FFI_Error *execute(XLA_FFI_CallFrame *frame) {
    const XLA_FFI_Array *path = frame->attrs.attrs[PATH];
    const XLA_FFI_ByteSpan *text = frame->attrs.attrs[SUBSCRIPTS];
    const size_t count = (size_t)frame->args.size;
    view out, *views = calloc(1, count * (sizeof *views + sizeof(void *)) + text->len + 1);
    if (!views)
        return fail(frame, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "einsum: out of memory");
    const tenon_operand **inputs = (const tenon_operand **)(views + count);
    for (size_t i = 0; i < count; i++)
        inputs[i] = read_buffer(frame->args.args[i], &views[i]);
    const tenon_einsum_spec spec = {.size = sizeof spec,
                                    .count = (int32_t)count,
                                    .inputs = inputs,
                                    .subscripts = memcpy(inputs + count, text->ptr, text->len),
                                    .path = path->data,
                                    .path_steps = (int64_t)path->size / 2};
    const tenon_executor executor = {sizeof executor, count_threads(frame), frame, NULL, schedule};
    const tenon_call_options call = {
        .size = sizeof call, .executor = &executor, .flags = TENON_FRESH_OUTPUT};
    const tenon_status status =
        tn_api->einsum(session, (tenon_scalar){1, 0}, &spec, (tenon_scalar){0, 0},
                       read_buffer(*frame->rets.rets, &out), &call);
    free(views);
    if (status == TENON_OK)
        return NULL;
    return fail(frame,
                status == TENON_ERROR_MEMORY ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                                             : XLA_FFI_Error_Code_INVALID_ARGUMENT,
                tn_api->last_error());
}

/* XLA refuses a handler that is newer than itself, and one that is over a year older. */
static void tell_version(const XLA_FFI_CallFrame *frame, XLA_FFI_Metadata *metadata) {
    const int theirs = frame->api ? frame->api->api_version.minor_version : OLDEST_MINOR;
    metadata->api_version =
        (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR,
                              theirs < XLA_FFI_API_MINOR ? theirs : XLA_FFI_API_MINOR};
    metadata->traits = 0;
}

static XLA_FFI_Error *handle(XLA_FFI_CallFrame *frame) {
    if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
        tell_version(frame, ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata);
        return NULL;
    }
    if (frame->attrs.size != ATTRIBUTES || frame->rets.size != 1)
        return fail(frame, XLA_FFI_Error_Code_INVALID_ARGUMENT,
                    "einsum: the program was compiled with another version of Tenon");
    return execute(frame);
}

PyObject *tn_xla_handler(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    session = tn_session_of(Py_None);
    return session ? PyCapsule_New((void *)handle, NULL, NULL) : NULL;
}

#else

PyObject *tn_xla_handler(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyErr_SetString(PyExc_NotImplementedError, "jaxlib was missing when Tenon was built");
    return NULL;
}

#endif
