#include "takeover/evaluate.h"

#include "core/gil.h"
#include "core/hooks.h"
#include "core/library.h"
#include "core/session.h"

#include <fenv.h>
#include <pthread.h>

enum { LIBRARY_STACK_BYTES = 128 << 10 };

/* A program may give its threads less stack than the library needs, and enough for NumPy. And as
 * the interpreter ends, the package may be gone. */
bool tn_can_take(void) {
    static _Thread_local void *lowest;
    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &(size_t){0});
        pthread_attr_destroy(&attributes);
    }
    return Py_IsInitialized() &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest >= LIBRARY_STACK_BYTES;
}

PyObject *tn_ask_can_take(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyBool_FromLong(tn_can_take());
}

static tenon_call_options light_options = {.size = sizeof light_options};

PyObject *tn_keep_to_one_core(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    light_options.max_threads = 1;
    Py_RETURN_NONE;
}

bool tn_claim(tn_numpy_call *call, PyArrayObject *out) {
    if (!call->is_checked || !out)
        return true;
    call->written = (PyArrayObject *)Py_NewRef(out);
    call->saved = (PyArrayObject *)PyArray_NewCopy(out, NPY_KEEPORDER);
    return call->saved != NULL;
}

/* With these of the loop's axes. */
static const tenon_operand *describe(const tn_loop *loop, tn_loop_operand *x, tn_axes axes,
                                     PyArray_Descr *dtype) {
    const int log_size = __builtin_ctzl((size_t)PyDataType_ELSIZE(x->dtype));
    int rank = 0;
    for (int axis = 0; axis < loop->rank; axis++) {
        if (!(axes >> axis & 1) || loop->extents[axis] == 1)
            continue;
        x->shape[rank] = loop->extents[axis];
        x->steps[rank] = x->strides[axis] >> log_size;
        x->labels[rank++] = axis;
    }
    x->tensor =
        (DLTensor){x->data, {kDLCPU, 0}, rank, tn_library_dtype(x->dtype), x->shape, x->steps, 0};
    x->operand = (tenon_operand){.size = sizeof x->operand,
                                 .tensor = &x->tensor,
                                 .labels = x->labels,
                                 .as_dtype = tn_library_dtype(dtype)};
    return &x->operand;
}

/* An input that is the output becomes beta, for which the library has its quickest kernels. */
static tenon_status add_terms(tenon_session *session, const tn_loop *loop, tn_operation operation,
                              const tenon_operand *const *operands,
                              const tenon_call_options *options) {
    const bool adds = operation <= TN_SUBTRACT;
    const tenon_scalar signs[] = {{1, 0}, {operation == TN_SUBTRACT ? -1 : 1, 0}};
    const bool is_stored = loop->of[2].operand.as_dtype.bits == loop->of[2].tensor.dtype.bits;
    const int old = !adds || !is_stored     ? -1
                    : tn_is_output(loop, 0) ? 0
                    : tn_is_output(loop, 1) ? 1
                                            : -1;
    const tenon_sum_spec spec = {.size = sizeof spec,
                                 .count = adds && old < 0 ? 2 : 1,
                                 .factors = (int64_t[]){adds ? 1 : 2, 1},
                                 .inputs = operands + (old == 0),
                                 .coefficients = signs + (old == 0)};
    loop->of[1].operand.flags = operation == TN_DIVIDE ? TENON_DIVISOR : 0;
    return tn_api->einsum_sum(session, &spec, old < 0 ? (tenon_scalar){0, 0} : signs[old],
                              operands[2], options);
}

bool tn_evaluate_loop(tn_numpy_call *call, tn_loop *loop, tn_operation operation,
                      PyArray_Descr *dtype, bool is_new) {
    tenon_session *session = tn_session_of(Py_None);
    if (!session || !tn_can_take())
        return false;
    const int inputs = loop->inputs;
    const tenon_operand *operands[TN_MOST_INPUTS + 1] = {NULL};
    for (int i = 0; i <= inputs; i++)
        operands[i] = describe(loop, &loop->of[i],
                               operation == TN_CONTRACT ? loop->of[i].axes : ~(tn_axes)0, dtype);
    if (operation == TN_CONTRACT && inputs <= 2)
        call->flops +=
            inputs * tn_volume(loop, ~(tn_axes)0) * (dtype->kind == 'c' ? 2 * inputs : 1);
    const tenon_einsum_spec spec = {.size = sizeof spec, .count = inputs, .inputs = operands};
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil(&gil, is_new, NULL, 0);
    if (operation != TN_CONTRACT || inputs == 1)
        options = &light_options; /* as in NumPy, no signal's handler runs in the middle */
    if (fetestexcept(TN_HEEDED_EXCEPTIONS))
        (void)feclearexcept(TN_HEEDED_EXCEPTIONS);
    const tenon_status status =
        operation == TN_COPY       ? tn_api->copy(session, operands[0], operands[1], options)
        : operation == TN_CONTRACT ? tn_api->einsum(session, (tenon_scalar){1, 0}, &spec,
                                                    (tenon_scalar){0, 0}, operands[inputs], options)
                                   : add_terms(session, loop, operation, operands, options);
    call->has_computed = true;
    call->raised |= fetestexcept(TN_HEEDED_EXCEPTIONS);
    return tn_restore_gil(&gil, TENON_OK) && status == TENON_OK;
}

PyObject *tn_unless_minded(const tn_numpy_call *call, PyObject *result) {
    if (!result || !call->raised)
        return result;
    PyObject *minds = tn_hook("minds", "(N)", tn_exception_names(call->raised));
    if (minds != Py_False)
        Py_CLEAR(result);
    Py_XDECREF(minds);
    return result;
}

PyObject *tn_returned(bool is_done, PyArrayObject *made, PyArrayObject *out) {
    if (is_done)
        return made ? PyArray_Return(made) : Py_NewRef(out);
    Py_XDECREF(made);
    return NULL;
}
