#include "call.h"

#include "hooks.h"

const char *const tn_keyword_names[TN_KEYWORDS + 1] = {
    "out",  "dtype",  "order",    "casting",  "optimize",      "alpha",
    "beta", "effort", "progress", "semiring", "strip_exponent"};

void tn_start_call(tn_python_call *call, PyObject *const given[TN_KEYWORDS]) {
    call->given = given;
    call->subscripts.heap = NULL;
    call->count = 0;
    call->inputs = call->few;
    call->any_foreign = call->any_tensor = call->below = false;
    call->tracking = TN_UNTRACKED;
    call->threads = call->kept = 0;
    call->semiring = TENON_ORDINARY;
    call->strips_exponent = false;
    call->first_part = call->part_count = 0;
    call->target = NULL;
    call->writes_target = call->owns_target = call->has_shapes = false;
    call->dtype = NULL;
    call->bars = call->scalars[0] = call->scalars[1] = NULL;
    tn_start_order(&call->order);
}

void tn_end_call(tn_python_call *call) {
    for (int i = 0; i < call->count; i++)
        Py_DECREF(call->inputs[i].array);
    Py_XDECREF(call->target);
    Py_XDECREF(call->dtype);
    Py_XDECREF(call->bars);
    Py_XDECREF(call->scalars[0]);
    Py_XDECREF(call->scalars[1]);
    if (call->subscripts.heap)
        PyMem_Free(call->subscripts.heap);
    if (call->inputs != call->few)
        PyMem_Free(call->inputs);
    tn_end_order(&call->order);
}

bool tn_track(tn_python_call *call, PyObject *argument) {
    if (call->below || !argument || !tn_is_tensor(argument))
        return true;
    const int thread = call->any_tensor ? TN_UNTRACKED : tn_tracking_of_thread();
    const int tracking = thread ? thread : tn_tracking_of(argument);
    call->tracking = tracking > (int)call->tracking ? (tn_tracking)tracking : call->tracking;
    return tracking >= 0;
}

/* A tensor with no memory to read may wrap others, as under vmap, so the dispatcher gets it. */
static bool read_tensor(tn_python_call *call, PyObject *tensor, tn_input *input) {
    if (!tn_track(call, tensor))
        return false;
    input->array =
        call->tracking == TN_DISPATCHED ? NULL : tn_array_of_tensor(tensor, &input->conjugate);
    if (input->array && !call->any_tensor)
        call->threads = tn_threads_for((PyObject *)input->array);
    call->any_tensor = true;
    if (input->array || call->below ||
        (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)))
        return input->array != NULL;
    PyErr_Clear();
    call->tracking = TN_DISPATCHED;
    return true;
}

/* Sets the input's array to one that it owns, unless the call is TN_DISPATCHED or TN_OVERRIDDEN. */
static bool read_foreign(tn_python_call *call, const char *function, PyObject *object,
                         tn_input *input) {
    if (call->has_shapes)
        return (input->array = tn_array_of_shape(object, call->given[TN_DTYPE])) != NULL;
    call->any_foreign = true;
    if (tn_is_tensor(object))
        return read_tensor(call, object, input);
    PyObject *array = tn_hook("read_operand", "(siOi)", function, call->count, object, call->below);
    input->array = array == Py_None ? NULL : (PyArrayObject *)array;
    if (array == Py_None) {
        call->tracking = TN_OVERRIDDEN;
        Py_DECREF(array);
    }
    return array != NULL;
}

bool tn_read_operands(tn_python_call *call, const char *function, tn_argument_list operands) {
    tn_input *input = call->few;
    if (operands.count > TN_FEW_INPUTS) { /* the lists for the library follow the inputs */
        input = call->inputs =
            PyMem_Malloc((size_t)operands.count * (sizeof(tn_input) + 2 * sizeof(void *)));
        if (!input)
            return PyErr_NoMemory();
    }
    const tenon_operand **list =
        input == call->few ? call->few_operands : (const tenon_operand **)(input + operands.count);
    const void **data =
        input == call->few ? call->few_data : (const void **)(list + operands.count);
    PyArray_Descr *only = NULL;
    call->operands = operands;
    for (int i = 0; i < operands.count; i++, input++) {
        PyObject *object = operands.first[i * operands.stride];
        input->conjugate = false;
        if (PyArray_CheckExact(object) && !call->has_shapes)
            input->array = (PyArrayObject *)Py_NewRef(object);
        else if (read_foreign(call, function, object, input))
            object = (PyObject *)input->array;
        else
            return false;
        if (!object)
            return true;
        call->count = i + 1;
        input->viewed = tn_view_array(object, &input->view);
        PyArray_Descr *dtype = PyArray_DESCR((PyArrayObject *)object);
        only = input->viewed && !input->conjugate && (i == 0 || dtype == only) ? dtype : NULL;
        list[i] = &input->view.operand;
        data[i] = PyArray_DATA((PyArrayObject *)object);
    }
    /* PyTorch widens some sums of integers. */
    call->only = only && call->any_tensor && only->type_num <= NPY_ULONGLONG ? NULL : only;
    call->spec.inputs = list;
    call->data = data;
    return true;
}

static bool is_given(const tn_python_call *call, int keyword) {
    return call->given[keyword] && call->given[keyword] != Py_None;
}

static bool read_out(tn_python_call *call) {
    PyObject *out = call->given[TN_OUT];
    if (!is_given(call, TN_OUT))
        return true;
    call->target =
        (PyArrayObject *)(PyArray_CheckExact(out) && PyArray_ISWRITEABLE((PyArrayObject *)out)
                              ? Py_NewRef(out)
                              : tn_hook("read_output", "(sO)", "einsum: out", out));
    if (!call->target)
        return false;
    call->any_foreign |= (PyObject *)call->target != out;
    if ((PyObject *)call->target != out && !call->threads)
        call->threads = tn_threads_for((PyObject *)call->target);
    call->writes_target = tn_view_array((PyObject *)call->target, &call->output);
    if (!call->writes_target || PyArray_DESCR(call->target) != call->only)
        call->only = NULL;
    return true;
}

/* A scalar is complex only if it has an imaginary part. */
static bool read_scalars(tn_python_call *call) {
    static const char *const names[] = {"alpha", "beta"};
    for (int i = 0; i < 2; i++) {
        PyObject *value = call->given[TN_ALPHA + i];
        if (!value)
            continue;
        const bool plain = PyFloat_CheckExact(value) || PyLong_CheckExact(value) ||
                           (PyComplex_CheckExact(value) && PyComplex_ImagAsDouble(value) != 0);
        call->scalars[i] = plain ? Py_NewRef(value) : tn_hook("number", "(sO)", names[i], value);
        if (!call->scalars[i])
            return false;
    }
    return call->target || !call->scalars[1] || !PyObject_IsTrue(call->scalars[1]) ||
           tn_refuse(PyExc_ValueError, "einsum: beta is not 0, but there is no out");
}

static bool has_complex_scalar(const tn_python_call *call) {
    return (call->scalars[0] && PyComplex_Check(call->scalars[0])) ||
           (call->scalars[1] && PyComplex_Check(call->scalars[1]));
}

static bool read_order(tn_python_call *call) {
    PyObject *order = call->given[TN_ORDER];
    Py_UCS4 letter = 'K';
    if (is_given(call, TN_ORDER))
        letter = PyUnicode_Check(order) && PyUnicode_GET_LENGTH(order) == 1
                     ? Py_UNICODE_TOUPPER(PyUnicode_READ_CHAR(order, 0))
                     : 0;
    if (letter != 'K' && letter != 'A' && letter != 'C' && letter != 'F')
        return tn_refuse(PyExc_ValueError, "einsum: order must be 'C', 'F', 'A' or 'K', not %R",
                         order);
    for (int i = 0; letter == 'A' && i < call->count; i++)
        letter = PyArray_IS_F_CONTIGUOUS(call->inputs[i].array) ? 'A' : 'C';
    call->layout = letter == 'K' ? 0 : letter == 'C' ? TENON_ROW_MAJOR : TENON_COLUMN_MAJOR;
    return true;
}

/* That of an input, or after those, of the target. */
static PyArray_Descr *dtype_of(const tn_python_call *call, int index) {
    return PyArray_DESCR(index < call->count ? call->inputs[index].array : call->target);
}

PyObject *tn_given_operands(const tn_python_call *call) {
    PyObject *operands = PyTuple_New(call->operands.count);
    for (int i = 0; operands && i < call->operands.count; i++)
        PyTuple_SET_ITEM(operands, i, Py_NewRef(call->operands.first[i * call->operands.stride]));
    return operands;
}

static PyArray_Descr *promote_foreign(const tn_python_call *call, int count) {
    PyObject *dtypes = PyTuple_New(count);
    for (int i = 0; dtypes && i < count; i++)
        PyTuple_SET_ITEM(dtypes, i, Py_NewRef(dtype_of(call, i)));
    return (PyArray_Descr *)tn_hook("einsum_dtype", "(NNz)", tn_given_operands(call), dtypes,
                                    call->casting < NPY_SAFE_CASTING ? NULL
                                                                     : call->subscripts.text);
}

static PyArray_Descr *promote(const tn_python_call *call) {
    if (call->only)
        return (PyArray_Descr *)Py_NewRef(call->only);
    const int count = call->count + (call->target != NULL);
    if (call->any_foreign)
        return promote_foreign(call, count);
    PyArray_Descr **dtypes = PyMem_New(PyArray_Descr *, (size_t)count);
    if (!dtypes)
        return (PyArray_Descr *)PyErr_NoMemory();
    for (int i = 0; i < count; i++)
        dtypes[i] = dtype_of(call, i);
    PyArray_Descr *common = PyArray_ResultType(0, NULL, count, dtypes);
    PyMem_Free((void *)dtypes);
    return common;
}

static bool read_dtype(tn_python_call *call) {
    PyObject *casting = call->given[TN_CASTING];
    call->casting = NPY_SAFE_CASTING;
    if (casting && !PyArray_CastingConverter(casting, &call->casting))
        return false;
    if (is_given(call, TN_DTYPE))
        return tn_read_dtype(call->given[TN_DTYPE], &call->dtype);
    call->dtype = promote(call);
    if (!call->dtype || (!call->scalars[0] && !call->scalars[1]))
        return call->dtype != NULL;
    const DLDataType dtype = tn_library_dtype(call->dtype);
    if (tn_is_floating(dtype) && (dtype.code == kDLComplex || !has_complex_scalar(call)))
        return true;
    PyObject *widened = tn_hook(
        "with_scalars", "(OOOi)", call->dtype, call->scalars[0] ? call->scalars[0] : Py_True,
        call->scalars[1] ? call->scalars[1] : Py_False, call->target != NULL);
    Py_SETREF(call->dtype, (PyArray_Descr *)widened);
    return widened != NULL;
}

bool tn_read_arithmetic(tn_python_call *call) {
    static const char *const names[] = {
        [TENON_MAX_PLUS] = "max-plus", [TENON_MIN_PLUS] = "min-plus", [TENON_LOG] = "log"};
    PyObject *name = call->given[TN_SEMIRING], *strips = call->given[TN_STRIP_EXPONENT];
    const int is_true = strips ? PyObject_IsTrue(strips) : 0;
    call->strips_exponent = is_true > 0;
    if (is_true < 0 || !is_given(call, TN_SEMIRING))
        return is_true >= 0;
    for (call->semiring = TENON_LOG; PyUnicode_Check(name) && call->semiring; call->semiring--)
        if (PyUnicode_CompareWithASCIIString(name, names[call->semiring]) == 0)
            return true;
    return tn_refuse(PyExc_ValueError,
                     "semiring must be 'max-plus', 'min-plus', 'log' or None, not %R", name);
}

/* Integers count as float64, and in a semiring the 16-bit floats as float32. */
static bool suit_arithmetic(tn_python_call *call) {
    const char *what = call->semiring ? "a semiring" : "strip_exponent";
    if (tn_is_ordinary(call))
        return true;
    if (call->semiring && call->strips_exponent)
        return tn_refuse(PyExc_ValueError, "einsum: strip_exponent takes no semiring");
    if ((call->scalars[0] && PyObject_RichCompareBool(call->scalars[0], Py_True, Py_EQ) != 1) ||
        (call->scalars[1] && PyObject_IsTrue(call->scalars[1])))
        return tn_refuse(PyExc_ValueError, "einsum: %s takes only alpha 1 and beta 0", what);
    const DLDataType own = tn_library_dtype(call->dtype);
    const bool is_floating = tn_is_floating(own), is_narrow = call->semiring && own.bits == 16;
    if (!is_given(call, TN_DTYPE) && own.bits && (!is_floating || is_narrow))
        Py_SETREF(call->dtype, PyArray_DescrFromType(is_floating ? NPY_FLOAT32 : NPY_FLOAT64));
    else if (!is_floating || is_narrow || (call->semiring && own.code == kDLComplex))
        return tn_refuse(PyExc_TypeError, "einsum: %s takes %s, not %S", what,
                         call->semiring ? "float32 or float64" : "floats of up to 64 bits",
                         call->dtype);
    return true;
}

/* The operands' own library may allow what NumPy does not. */
static bool check_cast(const tn_python_call *call, PyArray_Descr *from, PyArray_Descr *to,
                       const char *refusal) {
    if (from == to || PyArray_CanCastTypeTo(from, to, call->casting))
        return true;
    PyObject *casting = call->given[TN_CASTING];
    PyObject *allowed = call->casting < NPY_SAFE_CASTING
                            ? Py_NewRef(Py_False)
                            : tn_hook("can_cast", "(NOOi)", tn_given_operands(call), from, to,
                                      call->casting > NPY_SAFE_CASTING);
    const bool passes = allowed == Py_True;
    if (allowed && !passes)
        PyErr_Format(PyExc_TypeError, refusal, from, to,
                     casting && PyUnicode_Check(casting) ? casting : NULL, "safe");
    Py_XDECREF(allowed);
    return passes;
}

static bool check_casts(const tn_python_call *call) {
    for (int i = 0; call->dtype != call->only && i < call->count - call->kept; i++)
        if (!check_cast(call, dtype_of(call, i), call->dtype,
                        "einsum: cannot cast an operand from %S to %S as '%V'"))
            return false;
    if (call->dtype != call->only && call->target &&
        !check_cast(call, call->dtype, PyArray_DESCR(call->target),
                    "einsum: cannot cast the %S result to out's %S as '%V'"))
        return false;
    if (has_complex_scalar(call) && strchr("biufV", call->dtype->kind))
        return tn_refuse(PyExc_TypeError, "einsum: alpha or beta is complex, but the dtype is %S",
                         call->dtype);
    return true;
}

PyObject *tn_operand_shapes(const tn_python_call *call) {
    PyObject *shapes = PyTuple_New(call->count);
    for (int i = 0; shapes && i < call->count; i++) {
        PyArrayObject *array = call->inputs[i].array;
        PyObject *shape = PyArray_IntTupleFromIntp(PyArray_NDIM(array), PyArray_DIMS(array));
        if (shape)
            PyTuple_SET_ITEM(shapes, i, shape);
        else
            Py_CLEAR(shapes);
    }
    return shapes;
}

static bool read_optimize(tn_python_call *call) {
    PyObject *optimize = call->given[TN_OPTIMIZE];
    if (!optimize || PyBool_Check(optimize))
        return true;
    if (tn_is_plain_optimize(optimize))
        return tn_read_optimize(optimize, &call->order);
    PyObject *steps, *slices,
        *found =
            tn_hook("follow", "(OsN)", optimize, call->subscripts.text, tn_operand_shapes(call));
    const bool read = found && PyArg_ParseTuple(found, "OO", &steps, &slices) &&
                      tn_read_optimize(steps, &call->order) && tn_read_slices(slices, &call->order);
    Py_XDECREF(found);
    return read;
}

static bool read_progress(tn_python_call *call) {
    const int wanted = call->given[TN_PROGRESS] ? PyObject_IsTrue(call->given[TN_PROGRESS]) : 0;
    if (wanted > 0)
        call->bars = tn_hook("bars", "()");
    return wanted == 0 || call->bars;
}

static bool asks_for_out_alone(const tn_python_call *call) {
    uintptr_t given = 0;
    for (int keyword = TN_OUT + 1; keyword < TN_KEYWORDS; keyword++)
        given |= (uintptr_t)call->given[keyword];
    return !given;
}

bool tn_read_given(tn_python_call *call) {
    if (!read_out(call))
        return false;
    if (call->only && asks_for_out_alone(call)) {
        call->dtype = (PyArray_Descr *)Py_NewRef(call->only);
        call->layout = 0;
        return true;
    }
    return read_scalars(call) && read_order(call) && read_dtype(call) && tn_read_arithmetic(call) &&
           suit_arithmetic(call) && check_casts(call) &&
           (!call->given[TN_EFFORT] || tn_read_effort(call->given[TN_EFFORT], &call->order)) &&
           read_progress(call) && read_optimize(call);
}

/* Such a cast must warn, which is left to Python. */
static bool drops_imaginary(int from, int to) {
    return PyTypeNum_ISCOMPLEX(from) && !PyTypeNum_ISCOMPLEX(to);
}

static bool convert_input(tn_input *input, PyArray_Descr *dtype) {
    const DLDataType own = tn_library_dtype(dtype);
    if (!input->viewed || !tn_reads_as(input->view.tensor.dtype, own) ||
        drops_imaginary(PyArray_TYPE(input->array), dtype->type_num)) {
        PyObject *usable = tn_hook("usable", "(ON)", input->array, tn_native_dtype(dtype));
        if (!usable)
            return false;
        Py_SETREF(input->array, (PyArrayObject *)usable);
        if (!tn_view_array(usable, &input->view))
            return tn_refuse(PyExc_ValueError, "einsum: an operand has more than %d axes",
                             TENON_MAX_RANK);
    }
    input->view.operand.as_dtype = own;
    input->view.operand.flags |= input->conjugate ? TENON_CONJUGATE : 0;
    return true;
}

/* Has the library see every operand as of the call's dtype. */
static bool convert_operands(tn_python_call *call) {
    for (int i = 0; i < call->count; i++) {
        if (!convert_input(&call->inputs[i], call->dtype))
            return false;
        call->data[i] = call->inputs[i].view.tensor.data;
    }
    if (!call->writes_target)
        return true;
    const DLDataType dtype = call->output.operand.as_dtype = tn_library_dtype(call->dtype);
    call->writes_target = tn_is_floating(dtype)
                              ? !drops_imaginary(call->dtype->type_num, PyArray_TYPE(call->target))
                              : memcmp(&dtype, &call->output.tensor.dtype, sizeof dtype) == 0;
    return true;
}

static bool state_scalar(PyObject *number, double otherwise, tenon_scalar *scalar) {
    const Py_complex value = !number                ? (Py_complex){otherwise, 0}
                             : PyLong_Check(number) ? (Py_complex){PyLong_AsDouble(number), 0}
                                                    : PyComplex_AsCComplex(number);
    *scalar = (tenon_scalar){value.real, value.imag};
    return value.real != -1 || !PyErr_Occurred();
}

bool tn_state_call(tn_python_call *call) {
    if (call->dtype != call->only && !convert_operands(call))
        return false;
    /* PyTorch's operations are at their best on row-major tensors. */
    const uint64_t layout = !call->layout && call->any_tensor ? TENON_ROW_MAJOR : call->layout;
    call->spec = (tenon_einsum_spec){.size = sizeof call->spec,
                                     .count = call->count,
                                     .inputs = call->spec.inputs,
                                     .subscripts = call->subscripts.text,
                                     .output_layout = call->target ? 0 : layout,
                                     .semiring = call->semiring};
    if (call->any_tensor && call->subscripts.text && strchr(call->subscripts.text, '.'))
        call->spec.flags = TENON_SUM_ELLIPSIS;
    return tn_state_order(&call->order, &call->spec) &&
           state_scalar(call->scalars[0], 1, &call->alpha) &&
           state_scalar(call->writes_target ? call->scalars[1] : NULL, 0, &call->beta);
}
