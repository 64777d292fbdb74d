#include "gradients.h"

#include "library.h"
#include "run.h"
#include "session.h"

/* The arguments of both functions, and then the backward one's. */
enum {
    SESSION,
    OPTIMIZE,
    EFFORT,
    SUBSCRIPTS,
    OPERANDS,
    WANTED,
    ADJOINT,
    COTANGENT,
    TAPE,
    BELOW,
    ALL /* either may take a semiring after its own */
};

typedef struct gradient {
    tenon_operand operand;
    DLTensor tensor;
    PyArray_Descr *dtype; /* borrowed */
} gradient;

typedef struct job {
    tn_python_call call;
    PyObject *given[TN_KEYWORDS];
    tenon_session *session;
    gradient *gradients; /* and then the lists */
    const tenon_operand **wanted;
    void **inputs, **outputs;
    tenon_plan *forward, *backward;
    tenon_plan_info info;
} job;

static void start_job(job *j, PyObject *const *args, PyObject *semiring) {
    memset((void *)j->given, 0, sizeof j->given);
    j->given[TN_SEMIRING] = semiring;
    j->given[TN_OPTIMIZE] = args[OPTIMIZE] == Py_False ? NULL : args[OPTIMIZE];
    j->given[TN_EFFORT] = args[EFFORT] == Py_None ? NULL : args[EFFORT];
    j->gradients = NULL;
    j->forward = j->backward = NULL;
    tn_start_call(&j->call, j->given);
}

static void end_job(job *j) {
    tn_api->plan_destroy(j->forward);
    tn_api->plan_destroy(j->backward);
    PyMem_Free(j->gradients);
    tn_end_call(&j->call);
}

static bool read_operands(job *j, PyObject *const *args) {
    PyObject *operands = args[OPERANDS];
    if (!PyTuple_Check(operands) || !PyTuple_Check(args[WANTED]) ||
        PyTuple_GET_SIZE(operands) != PyTuple_GET_SIZE(args[WANTED]))
        return PyErr_BadArgument();
    j->session = tn_session_of(args[SESSION]);
    j->call.subscripts.text = j->session ? PyUnicode_AsUTF8(args[SUBSCRIPTS]) : NULL;
    return j->call.subscripts.text &&
           tn_read_operands(
               &j->call, "einsum",
               (tn_argument_list){PySequence_Fast_ITEMS(operands), PyTuple_GET_SIZE(operands), 1});
}

/* A gradient is row-major. By PyTorch's convention it has its operand's dtype. */
static bool describe_gradients(job *j, PyObject *const *args) {
    tn_python_call *call = &j->call;
    const size_t count = (size_t)call->count;
    const bool adjoint = args[ADJOINT] == Py_True;
    j->gradients = PyMem_Malloc(count * sizeof(gradient) + (3 * count + 2) * sizeof(void *));
    if (!j->gradients)
        return PyErr_NoMemory();
    j->wanted = (const tenon_operand **)(j->gradients + count);
    j->outputs = (void **)(j->wanted + count);
    j->inputs = j->outputs + count;
    call->spec.flags |= adjoint ? TENON_ADJOINT : 0;
    call->spec.output_layout = TENON_ROW_MAJOR;
    for (size_t i = 0; i < count; i++) {
        gradient *g = &j->gradients[i];
        g->dtype = adjoint ? PyArray_DESCR(call->inputs[i].array) : call->dtype;
        g->tensor = call->inputs[i].view.tensor;
        g->tensor.strides = NULL;
        g->tensor.dtype = tn_library_dtype(g->dtype);
        g->operand = (tenon_operand){.size = sizeof g->operand, .tensor = &g->tensor};
        j->wanted[i] = PyTuple_GET_ITEM(args[WANTED], i) == Py_True ? &g->operand : NULL;
        j->inputs[i] = (void *)call->data[i];
    }
    return true;
}

/* With a cotangent, there is no forward plan. */
static bool plan(job *j, PyObject *const *args, tenon_operand *cotangent) {
    tn_python_call *call = &j->call;
    if (!tn_read_given(call))
        return false;
    if (!tn_has_kernels(call->dtype))
        return tn_refuse(PyExc_TypeError, "there are no kernels for gradients of %S", call->dtype);
    if (!tn_state_call(call) || !describe_gradients(j, args))
        return false;
    if (cotangent)
        cotangent->as_dtype = tn_library_dtype(call->dtype);
    tn_gil gil;
    gil.state = NULL;
    const tenon_call_options *options =
        call->count > TN_FEW_INPUTS ? tn_release_gil(&gil, false, NULL, call->threads) : NULL;
    const tenon_status status =
        tn_api->plan_gradients(j->session, &call->spec, cotangent, j->wanted,
                               cotangent ? NULL : &j->forward, &j->backward, options);
    j->info.size = cotangent ? TN_INFO_TO_RUN : sizeof j->info;
    return tn_restore_gil(&gil, status ? status : tn_api->plan_query(j->backward, &j->info));
}

static bool run(job *j, const tenon_plan *pass, void *const *outputs) {
    double elements = 1;
    for (int axis = 0; axis < j->info.rank; axis++)
        elements *= (double)j->info.shape[axis];
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil_for(&gil, &j->call, elements, j->info.flops);
    return tn_restore_gil(&gil, tn_api->plan_run_all(pass, (tenon_scalar){1, 0},
                                                     (const void *const *)j->inputs,
                                                     (tenon_scalar){0, 0}, outputs, options));
}

static PyObject *run_forward(job *j) {
    const tenon_plan_info *info = &j->info;
    const int64_t bytes = (int64_t)info->tape_bytes, unit = 1;
    void *outputs[2];
    PyArray_Descr *byte = PyArray_DescrFromType(NPY_UINT8);
    PyObject *value = tn_result_new(j->session, &j->call, j->call.dtype, info->rank, info->shape,
                                    info->strides, &outputs[0]);
    PyObject *tape =
        value ? tn_result_new(j->session, &j->call, byte, 1, &bytes, &unit, &outputs[1]) : NULL;
    PyObject *both = tape && run(j, j->forward, outputs) ? PyTuple_Pack(2, value, tape) : NULL;
    Py_XDECREF(byte);
    Py_XDECREF(value);
    Py_XDECREF(tape);
    return both;
}

PyObject *tn_forward(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != COTANGENT && nargs != COTANGENT + 1)
        return PyErr_BadArgument(), NULL;
    job j;
    start_job(&j, args, nargs > COTANGENT ? args[COTANGENT] : NULL);
    j.call.below = true;
    PyObject *result = read_operands(&j, args) && plan(&j, args, NULL) ? run_forward(&j) : NULL;
    end_job(&j);
    return result;
}

static PyObject *run_backward(job *j) {
    PyObject *results = PyList_New(j->call.count);
    for (int i = 0; results && i < j->call.count; i++) {
        const gradient *g = &j->gradients[i];
        int64_t strides[TENON_MAX_RANK];
        for (int64_t axis = g->tensor.ndim - 1, stride = 1; axis >= 0; axis--) {
            strides[axis] = stride;
            stride *= g->tensor.shape[axis] ? g->tensor.shape[axis] : 1;
        }
        j->outputs[i] = NULL;
        PyObject *result = j->wanted[i]
                               ? tn_result_new(j->session, &j->call, g->dtype, g->tensor.ndim,
                                               g->tensor.shape, strides, &j->outputs[i])
                               : Py_NewRef(Py_None);
        if (result)
            PyList_SET_ITEM(results, i, result);
        else
            Py_CLEAR(results);
    }
    if (results && !run(j, j->backward, j->outputs))
        Py_CLEAR(results);
    return results;
}

/* The plan that made a tape has the cotangent's layout fixed. */
static bool check_taped(const job *j, const tn_input *cotangent, const tn_input *tape) {
    const DLTensor *given = &cotangent->view.tensor;
    const DLDataType dtype = tn_library_dtype(j->call.dtype);
    return (given->ndim == j->info.rank &&
            PyArray_CompareLists(given->shape, j->info.shape, given->ndim) &&
            PyArray_IS_C_CONTIGUOUS(cotangent->array) && !cotangent->conjugate &&
            !memcmp(&given->dtype, &dtype, sizeof dtype) && PyArray_IS_C_CONTIGUOUS(tape->array) &&
            (uint64_t)PyArray_NBYTES(tape->array) == j->info.tape_bytes) ||
           tn_refuse(PyExc_ValueError, "the cotangent or the tape is not that of the forward pass");
}

static PyObject *backward(job *j, PyObject *const *args, tn_python_call *extras) {
    const bool taped = args[TAPE] != Py_None;
    if (!read_operands(j, args))
        return NULL;
    extras->any_tensor = j->call.any_tensor; /* which spares asking about the thread again */
    if (!tn_read_operands(extras, "cotangent", (tn_argument_list){args + COTANGENT, 1 + taped, 1}))
        return NULL;
    if (j->call.tracking || extras->tracking)
        return Py_NewRef(Py_NotImplemented);
    tn_input *cotangent = extras->inputs, *tape = cotangent + taped;
    if (!cotangent->viewed || !tape->viewed)
        return PyErr_Format(PyExc_ValueError, "the cotangent is not aligned");
    cotangent->view.operand.flags |= cotangent->conjugate ? TENON_CONJUGATE : 0;
    if (!plan(j, args, taped ? NULL : &cotangent->view.operand) ||
        (taped && !check_taped(j, cotangent, tape)))
        return NULL;
    j->inputs[j->call.count] = cotangent->view.tensor.data;
    j->inputs[j->call.count + 1] = tape->view.tensor.data;
    return run_backward(j);
}

PyObject *tn_backward(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != ALL && nargs != ALL + 1)
        return PyErr_BadArgument(), NULL;
    job j;
    tn_python_call extras;
    start_job(&j, args, nargs > ALL ? args[ALL] : NULL);
    tn_start_call(&extras, j.given);
    j.call.below = extras.below = args[BELOW] == Py_True;
    PyObject *result = backward(&j, args, &extras);
    tn_end_call(&extras);
    end_job(&j);
    return result;
}
