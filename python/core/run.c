#include "run.h"

#include "hooks.h"
#include "library.h"
#include "session.h"
#include "views.h"

#include <fenv.h>

bool tn_plan_call(tenon_session *session, const tn_python_call *call, tenon_plan **plan,
                  tenon_plan_info *info) {
    tn_gil gil;
    gil.state = NULL;
    const tenon_call_options *options = call->count > TN_FEW_INPUTS || call->spec.constant_count
                                            ? tn_release_gil(&gil, false, call->bars, call->threads)
                                            : NULL;
    tenon_status status = tn_api->plan_einsum_with(
        session, &call->spec, call->writes_target ? &call->output.operand : NULL, plan, options);
    return tn_restore_gil(&gil, status ? status : tn_api->plan_query(*plan, info));
}

static PyObject *scalar_or(const tn_python_call *call, int which, PyObject *otherwise) {
    return call->scalars[which] ? call->scalars[which] : otherwise;
}

static PyObject *written(const tn_python_call *call) {
    PyObject *out = call->given[TN_OUT];
    return PyArray_CheckExact(out) ? Py_NewRef(out) : tn_hook("written", "(O)", out);
}

/* Takes over `result`, which is NULL after a failure. A target that the library could not write
 * gets it now. */
static PyObject *deliver(const tn_python_call *call, PyObject *result) {
    if (result && call->target && result != (PyObject *)call->target)
        Py_SETREF(result,
                  tn_hook("add_into", "(OOO)", call->target, result, scalar_or(call, 1, Py_False)));
    if (result && call->target)
        Py_SETREF(result, written(call));
    else if (result && call->any_tensor && !tn_is_tensor(result))
        Py_SETREF(result,
                  tn_call_with(tn_attribute(tn_hook("tensors", "()"), "as_tensor"), "(O)", result));
    return result;
}

PyObject *tn_result_new(tenon_session *session, const tn_python_call *call, PyArray_Descr *dtype,
                        int rank, const int64_t *shape, const int64_t *strides, void **data) {
    if (call->any_tensor && !call->target)
        return tn_tensor_new(session, dtype, rank, shape, strides, data);
    PyObject *array = tn_array_new(session, dtype, rank, shape, strides);
    *data = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    return array;
}

const tenon_call_options *tn_release_gil_for(tn_gil *gil, const tn_python_call *call,
                                             double elements, double flops) {
    for (int i = 0; i < call->count; i++)
        elements += call->inputs[i].view.count;
    return tn_release_gil_if_long(gil, elements, flops * flops / 4,
                                  !call->writes_target || call->owns_target, call->bars,
                                  call->threads);
}

enum { OUT_OF_RANGE = FE_OVERFLOW | FE_UNDERFLOW };

static bool warn_of_range(PyObject *result, int raised) {
    PyObject *nothing = tn_hook("warn_of_range", "(Oi)", result, raised & FE_OVERFLOW);
    Py_XDECREF(nothing);
    (void)feraiseexcept(raised);
    return nothing != NULL;
}

PyObject *tn_run_plan(tenon_session *session, const tn_python_call *call, const tenon_plan *plan,
                      const tenon_plan_info *info) {
    void *output = call->writes_target ? call->output.tensor.data : NULL;
    PyObject *result = call->writes_target ? Py_NewRef(call->target)
                                           : tn_result_new(session, call, call->dtype, info->rank,
                                                           info->shape, info->strides, &output);
    if (!result)
        return NULL;
    double elements = 1;
    for (int axis = 0; axis < info->rank; axis++)
        elements *= (double)info->shape[axis];
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil_for(&gil, call, elements, info->flops);
    double exponent = 0;
    if (call->strips_exponent || call->part_count) {
        gil.options = options ? gil.options : (tenon_call_options){.size = sizeof gil.options};
        gil.options.exponent = call->strips_exponent ? &exponent : NULL;
        gil.options.first_part = call->first_part;
        gil.options.part_count = call->part_count;
        options = &gil.options;
    }
    /* The patch and PyTorch's operators tell of exceptions as their hosts do. */
    const bool warns =
        call->count > 2 && !call->owns_target && !call->below && tn_is_ordinary(call);
    if (warns && fetestexcept(OUT_OF_RANGE))
        (void)feclearexcept(OUT_OF_RANGE);
    const tenon_status status =
        tn_api->plan_run(plan, call->alpha, call->data, call->beta, output, options);
    const int raised = warns ? fetestexcept(OUT_OF_RANGE) : 0;
    if (!tn_restore_gil(&gil, status) || (raised && !warn_of_range(result, raised)))
        Py_CLEAR(result);
    else if (!call->target && !call->any_tensor)
        result = PyArray_Return((PyArrayObject *)result);
    result = deliver(call, result);
    return result && call->strips_exponent ? Py_BuildValue("Nd", result, exponent) : result;
}

/* A pair with an output has no need to ask its plan anything. The element counts of a matrix
 * product multiply to (MNK)^2. */
static PyObject *run_pair_into_target(tenon_session *session, const tn_python_call *call) {
    const double a = call->inputs[0].view.count,
                 b = call->count > 1 ? call->inputs[1].view.count : 1;
    tn_gil gil;
    const tenon_call_options *options =
        tn_release_gil_if_long(&gil, a + b + call->output.count, a * b * call->output.count,
                               call->owns_target, call->bars, call->threads);
    const tenon_status status = tn_api->einsum(session, call->alpha, &call->spec, call->beta,
                                               &call->output.operand, options);
    return tn_restore_gil(&gil, status) ? written(call) : NULL;
}

static PyObject *run_in_numpy(PyObject *session, const tn_python_call *call) {
    static const char *const orders[] = {"K", [TENON_COLUMN_MAJOR] = "F", [TENON_ROW_MAJOR] = "C"};
    PyObject *inputs = PyList_New(call->count);
    for (int i = 0; inputs && i < call->count; i++) {
        PyObject *input =
            Py_BuildValue("ON", call->inputs[i].array, PyBool_FromLong(call->inputs[i].conjugate));
        if (input)
            PyList_SET_ITEM(inputs, i, input);
        else
            Py_CLEAR(inputs);
    }
    if (!inputs)
        return NULL;
    PyObject *optimize = call->order.steps ? call->order.steps : call->given[TN_OPTIMIZE];
    PyObject *effort = call->given[TN_EFFORT];
    PyObject *result =
        tn_hook("einsum_in_numpy", "(OsiOOOsONOO)", session, call->subscripts.text,
                call->any_tensor, inputs, call->target ? (PyObject *)call->target : Py_None,
                call->dtype, orders[call->layout], optimize ? optimize : Py_False,
                effort ? Py_NewRef(effort) : PyUnicode_FromString("auto"),
                scalar_or(call, 0, Py_True), scalar_or(call, 1, Py_False));
    Py_DECREF(inputs);
    return deliver(call, result);
}

/* Whether the keywords leave a lone operand's elements as they are. */
static bool asks_for_no_change(const tn_python_call *call) {
    PyObject *alpha = call->scalars[0];
    return call->count == 1 && tn_is_ordinary(call) && !call->target && !call->layout &&
           !call->below &&
           PyArray_CanCastTypeTo(call->dtype, PyArray_DESCR(call->inputs->array),
                                 NPY_EQUIV_CASTING) &&
           (!alpha || PyObject_RichCompareBool(alpha, Py_True, Py_EQ) == 1);
}

/* Permuting the data is one of Tenon's jobs, in the dtypes that it is mostly used for. */
static bool copies_permutations(PyArray_Descr *dtype) {
    return tn_is_floating(tn_library_dtype(dtype)) && dtype->type_num != NPY_HALF;
}

/* Whether a product of integers is to be multiplied by a float, as with `dtype=int, alpha=2.0`. */
static bool ends_as_floats(const tn_python_call *call) {
    PyObject *alpha = call->scalars[0];
    return alpha && PyFloat_Check(alpha) && PyFloat_AS_DOUBLE(alpha) != 0 &&
           PyFloat_AS_DOUBLE(alpha) != 1 && PyTypeNum_ISINTEGER(call->dtype->type_num) &&
           !(call->target && PyArray_ISINTEGER(call->target));
}

int tn_is_tracked(tn_python_call *call) {
    static const int keywords[] = {TN_OUT, TN_ALPHA, TN_BETA};
    for (int i = 0; i < 3; i++) {
        PyObject *value = call->given[keywords[i]];
        if (value && value != Py_None && !PyArray_CheckExact(value) && !PyLong_CheckExact(value) &&
            !PyFloat_CheckExact(value) && !tn_track(call, value))
            return -1;
    }
    if (call->tracking == TN_UNTRACKED)
        return 0;
    if (!tn_read_arithmetic(call))
        return -1;
    if (tn_is_ordinary(call) && !call->part_count)
        return 1;
    PyErr_SetString(
        PyExc_TypeError,
        "einsum: semiring, strip_exponent and parts take only NumPy's arrays, and tensors that "
        "PyTorch does not track; value_and_grad gives a semiring's gradients");
    return -1;
}

PyObject *tn_run_tracked(PyObject *session, const tn_python_call *call, const char *subscripts,
                         PyObject *const given[TN_KEYWORDS]) {
    PyObject *operands = tn_given_operands(call), *keywords = NULL, *result = NULL;
    keywords = operands ? PyDict_New() : NULL;
    for (int i = 0; keywords && i < TN_SEMIRING; i++)
        if (given[i] && PyDict_SetItemString(keywords, tn_keyword_names[i], given[i]) < 0)
            Py_CLEAR(keywords);
    if (keywords && call->tracking == TN_OVERRIDDEN)
        result = tn_hook("overridden", "(OsOO)", session, subscripts, operands, keywords);
    else if (keywords)
        result = tn_call_torch("evaluate", "(OsOOO)", session, subscripts, operands,
                               call->tracking == TN_DISPATCHED ? Py_False : Py_True, keywords);
    Py_XDECREF(operands);
    Py_XDECREF(keywords);
    return result;
}

static PyObject *compute(PyObject *session_object, tn_python_call *call) {
    if (!tn_read_given(call))
        return NULL;
    tn_rearrangement view;
    if (asks_for_no_change(call) &&
        tn_rearranges(call->subscripts.text, call->inputs->array, &view)) {
        if (view.is_diagonal && call->any_tensor) /* autograd must know of the view */
            return tn_run_tracked(session_object, call, call->subscripts.text, call->given);
        if (view.is_diagonal || !copies_permutations(call->dtype))
            return deliver(call, tn_rearranged(call->inputs->array, &view));
    }
    if (!tn_is_for_library(call) || ends_as_floats(call))
        return run_in_numpy(session_object, call);
    tenon_session *session = tn_session_of(session_object);
    if (!session || !tn_state_call(call))
        return NULL;
    if (call->writes_target && call->count <= 2 && !call->strips_exponent)
        return run_pair_into_target(session, call);
    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = TN_INFO_TO_RUN};
    PyObject *result =
        tn_plan_call(session, call, &plan, &info) ? tn_run_plan(session, call, plan, &info) : NULL;
    tn_api->plan_destroy(plan);
    return result;
}

PyObject *tn_evaluate(PyObject *session, tn_python_call *call) {
    const int tracked = tn_is_tracked(call);
    if (tracked <= 0)
        return tracked < 0 ? NULL : compute(session, call);
    return tn_run_tracked(session, call, call->subscripts.text, call->given);
}
