/* einsum on arrays that need no conversion. */
#include "core.h"

#include <time.h>

/* Inputs that are viewed on the stack. */
enum { FEW_INPUTS = 4 };

/* A network takes the GIL back to look for signals at most this often. */
static const double SIGNAL_SECONDS = 0.02;

typedef struct einsum_call {
    tenon_session *session;
    tenon_scalar alpha, beta;
    tenon_einsum_spec spec;
    tn_array *inputs;
    const tn_array *widest; /* the input that has the result's dtype */
    PyObject *out;          /* or NULL */
    tn_array output;
    tn_array few[FEW_INPUTS];
    const tenon_operand *few_operands[FEW_INPUTS];
    const void *few_data[FEW_INPUTS];
    const void **data;
} einsum_call;

static void end_call(einsum_call *call) {
    if (call->inputs != call->few)
        PyMem_Free(call->inputs);
}

/* 1, or 0 if an argument must be converted first, or -1 with an exception set. Whatever the result,
 * end_call must follow. */
static int start_call(einsum_call *call, PyObject *text, PyObject *const *objects, Py_ssize_t count,
                      PyObject *out) {
    const tenon_operand **operands = call->few_operands;
    call->inputs = call->few;
    call->data = call->few_data;
    if (!PyUnicode_Check(text) || count < 1 || count > TENON_MAX_INPUTS)
        return 0;
    if (count > FEW_INPUTS) {
        call->inputs = PyMem_Malloc((size_t)count * (sizeof(tn_array) + 2 * sizeof(void *)));
        if (!call->inputs) {
            PyErr_NoMemory();
            return -1;
        }
        operands = (const tenon_operand **)(call->inputs + count);
        call->data = (const void **)(operands + count);
    }
    call->widest = call->inputs;
    for (Py_ssize_t i = 0; i < count; i++) {
        tn_array *input = &call->inputs[i];
        if (!tn_array_view(objects[i], input) || input->part_bits != call->inputs->part_bits)
            return 0;
        if (input->tensor.dtype.code == kDLComplex)
            call->widest = input;
        operands[i] = &input->operand;
        call->data[i] = input->tensor.data;
    }
    call->out = out;
    if (out && !(tn_array_view(out, &call->output) && call->output.type == call->widest->type))
        return 0;

    Py_ssize_t length;
    const char *subscripts = PyUnicode_AsUTF8AndSize(text, &length);
    call->spec = (tenon_einsum_spec){.size = sizeof(tenon_einsum_spec),
                                     .count = (int32_t)count,
                                     .inputs = operands,
                                     .subscripts = subscripts};
    if (subscripts && strlen(subscripts) == (size_t)length)
        return 1;
    if (subscripts)
        PyErr_SetString(PyExc_ValueError, "einsum: the subscripts contain a NUL character");
    return -1;
}

typedef struct signal_watch {
    PyThreadState *state;
    double last;
} signal_watch;

static int32_t interrupted(void *context) {
    signal_watch *watch = context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    const double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
    if (watch->last == 0)
        watch->last = now;
    if (now - watch->last < SIGNAL_SECONDS)
        return 0;
    watch->last = now;
    PyEval_RestoreThread(watch->state);
    const int raised = PyErr_CheckSignals();
    watch->state = PyEval_SaveThread();
    return raised;
}

static tenon_status make_plan(const einsum_call *call, tenon_plan **plan, tenon_plan_info *info) {
    PyThreadState *state = call->spec.count > FEW_INPUTS ? PyEval_SaveThread() : NULL;
    tenon_status status = tn_api->plan_einsum(call->session, &call->spec,
                                              call->out ? &call->output.operand : NULL, plan);
    tn_restore_gil(state);
    *info = (tenon_plan_info){.size = sizeof *info};
    return status == TENON_OK ? tn_api->plan_query(*plan, info) : status;
}

static PyObject *run_plan(const einsum_call *call, const tenon_plan *plan,
                          const tenon_plan_info *info) {
    PyObject *result = call->out ? Py_NewRef(call->out)
                                 : tn_array_new(call->session, call->widest->type, info->rank,
                                                info->shape, info->strides);
    if (!result)
        return NULL;
    PyArrayObject *array = (PyArrayObject *)result;
    double elements = (double)PyArray_SIZE(array);
    for (int i = 0; i < call->spec.count; i++)
        elements += call->inputs[i].count;
    signal_watch watch = {tn_release_gil_if_long(elements, info->flops / 2), 0};
    const tenon_call_options options = {
        .size = sizeof options, .cancel = interrupted, .cancel_context = &watch};
    tenon_status status =
        tn_api->plan_run(plan, call->alpha, call->data, call->beta, PyArray_DATA(array),
                         watch.state && call->spec.count > 2 ? &options : NULL);
    tn_restore_gil(watch.state);
    if (status == TENON_OK)
        return call->out ? result : PyArray_Return(array);
    Py_DECREF(result);
    return status == TENON_ERROR_CANCELLED ? NULL : tn_raise(status);
}

static PyObject *describe_plan(const einsum_call *call, const tenon_plan *plan,
                               const tenon_plan_info *info) {
    (void)plan;
    return Py_BuildValue(
        "NNdKss", PyArray_IntTupleFromIntp(info->rank, info->shape),
        PyBytes_FromStringAndSize((const char *)info->path,
                                  (call->spec.count - 1) * 2 * (Py_ssize_t)sizeof *info->path),
        info->flops, (unsigned long long)info->scratch_bytes, info->engine, info->description);
}

typedef PyObject *plan_use(const einsum_call *, const tenon_plan *, const tenon_plan_info *);

static PyObject *with_plan(const einsum_call *call, plan_use *use) {
    tenon_plan *plan = NULL;
    tenon_plan_info info;
    tenon_status status = make_plan(call, &plan, &info);
    PyObject *result = status == TENON_OK ? use(call, plan, &info) : tn_raise(status);
    tn_api->plan_destroy(plan);
    return result;
}

static PyObject *evaluate(const einsum_call *call) {
    if (!call->out || call->spec.count > 2)
        return with_plan(call, run_plan);
    /* The element counts of a matrix product multiply to (MNK)^2. */
    const double a = call->inputs[0].count, b = call->spec.count > 1 ? call->inputs[1].count : 1;
    PyThreadState *state = tn_release_gil_if_long(a + b + call->output.count,
                                                  __builtin_sqrt(a * b * call->output.count));
    tenon_status status = tn_api->einsum(call->session, call->alpha, &call->spec, call->beta,
                                         &call->output.operand, NULL);
    tn_restore_gil(state);
    return status == TENON_OK ? Py_NewRef(call->out) : tn_raise(status);
}

PyObject *tn_einsum(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs,
                    PyObject *keywords) {
    const Py_ssize_t keyword_count = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    const bool has_out = keyword_count == 1 && PyTuple_GET_ITEM(keywords, 0) == tn_out_name;
    if ((keyword_count && !has_out) || nargs < 1)
        return tn_call_in_python("einsum", args, nargs, keywords);
    einsum_call call;
    const int usable = start_call(&call, args[0], args + 1, nargs - 1,
                                  has_out && args[nargs] != Py_None ? args[nargs] : NULL);
    call.session = usable > 0 ? tn_default_session() : NULL;
    call.alpha = (tenon_scalar){1, 0};
    call.beta = (tenon_scalar){0, 0};
    PyObject *result = call.session ? evaluate(&call) : NULL;
    end_call(&call);
    return usable ? result : tn_call_in_python("einsum", args, nargs, keywords);
}

/* The arguments are (session, subscripts, operands, conjugate, path, out, alpha, beta). */
static PyObject *call_checked(PyObject *args, plan_use *use) {
    einsum_call call;
    PyObject *text, *operands, *out;
    const char *conjugate, *path;
    Py_ssize_t flag_count, path_bytes;
    Py_complex alpha = {1, 0}, beta = {0, 0};
    if (!PyArg_ParseTuple(args, "O&UO!y#y#O|DD", tn_read_session, &call.session, &text,
                          &PyTuple_Type, &operands, &conjugate, &flag_count, &path, &path_bytes,
                          &out, &alpha, &beta))
        return NULL;
    const int usable = start_call(&call, text, PySequence_Fast_ITEMS(operands),
                                  PyTuple_GET_SIZE(operands), out == Py_None ? NULL : out);
    PyObject *result = usable == 0 ? tn_refuse_unconverted() : NULL;
    if (usable > 0) {
        for (Py_ssize_t i = 0; i < flag_count && i < call.spec.count; i++)
            call.inputs[i].operand.flags |= conjugate[i] ? TENON_CONJUGATE : 0;
        call.spec.path = (const int32_t *)path;
        call.spec.path_steps = path_bytes / (2 * (Py_ssize_t)sizeof(int32_t));
        call.alpha = (tenon_scalar){alpha.real, alpha.imag};
        call.beta = (tenon_scalar){beta.real, beta.imag};
        result = use ? with_plan(&call, use) : evaluate(&call);
    }
    end_call(&call);
    return result;
}

PyObject *tn_contract(PyObject *Py_UNUSED(module), PyObject *args) {
    return call_checked(args, NULL);
}

PyObject *tn_describe(PyObject *Py_UNUSED(module), PyObject *args) {
    return call_checked(args, describe_plan);
}
