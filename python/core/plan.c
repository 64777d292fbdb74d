/* A Plan is for shapes, and a C plan also for strides and stored dtypes. So a HeldPlan keeps the C
 * plan of its latest call along with those, and gets another from the session when they change. */
#include "plan.h"

#include "library.h"
#include "run.h"
#include "session.h"

/* What a HeldPlan is made of. */
enum { SESSION, SUBSCRIPTS, SHAPES, DTYPE, PATH, SLICES, SEMIRING, RECIPE_ITEMS };

typedef struct held_plan {
    PyVarObject base;
    PyObject *recipe[RECIPE_ITEMS];
    tenon_session *session;
    tenon_plan *plan; /* or NULL */
    tenon_plan_info info;
    int running;         /* calls that use the plan, in threads that may have released the GIL */
    int64_t signature[]; /* of the operands that the plan is for */
} held_plan;

/* Stores the call's signature, or tells whether it is the stored one. */
static inline bool sign(held_plan *self, const tn_python_call *call, bool store) {
    int64_t *word = self->signature, *end = word + Py_SIZE(self), differences = 0;
#define PUT(value) (store ? *word++ = (value) : (differences |= *word++ ^ (value)))
    PUT(2 * call->count + call->writes_target);
    for (int i = 0; i < call->count + call->writes_target; i++) {
        const tn_array_view *view = i < call->count ? &call->inputs[i].view : &call->output;
        const DLTensor *tensor = &view->tensor;
        if (end - word < 1 + 2 * tensor->ndim)
            return false;
        PUT(tensor->ndim << 24 | tensor->dtype.code << 16 | tensor->dtype.bits << 8 |
            (view->operand.flags & TENON_CONJUGATE));
        for (int axis = 0; axis < tensor->ndim; axis++) {
            PUT(view->shape[axis]);
            PUT(view->strides[axis]);
        }
    }
    return differences == 0;
}

static bool check_shapes(const held_plan *self, const tn_python_call *call) {
    PyObject *shapes = tn_operand_shapes(call);
    const int same = shapes ? PyObject_RichCompareBool(shapes, self->recipe[SHAPES], Py_EQ) : -1;
    if (same == 0) { /* the caller knows nothing of what the plan keeps */
        const Py_ssize_t own = PyTuple_GET_SIZE(self->recipe[SHAPES]) - call->kept;
        PyObject *planned = PyTuple_GetSlice(self->recipe[SHAPES], 0, own);
        Py_SETREF(shapes, PyTuple_GetSlice(shapes, 0, call->count - call->kept));
        if (planned && shapes)
            PyErr_Format(PyExc_ValueError, "the plan is for the shapes %R, not %R", planned,
                         shapes);
        Py_XDECREF(planned);
    }
    Py_XDECREF(shapes);
    return same > 0;
}

/* False if the present plan is in use. */
static bool let_go(held_plan *self) {
    if (self->running)
        return false;
    tn_api->plan_destroy(self->plan);
    self->plan = NULL;
    return true;
}

/* Takes over a plan of the call, unless the present one is in use. */
static bool hold(held_plan *self, const tn_python_call *call, tenon_plan *plan,
                 const tenon_plan_info *info) {
    if (!let_go(self))
        return false;
    self->plan = sign(self, call, true) ? plan : NULL;
    self->info = *info;
    return self->plan != NULL;
}

static PyObject *slices_of(const tenon_slice *slices, int64_t count) {
    PyObject *all = PyTuple_New(count);
    for (int i = 0; all && i < count; i++) {
        PyObject *item = Py_BuildValue("iil", slices[i].input, slices[i].axis, slices[i].block);
        if (item)
            PyTuple_SET_ITEM(all, i, item);
        else
            Py_CLEAR(all);
    }
    return all;
}

/* A plan that needs other slices here, for lack of memory, has other parts. */
static bool check_parts(const held_plan *self, const tn_python_call *call, const tenon_plan *plan) {
    tenon_plan_info info = {.size = sizeof info};
    if (!call->part_count)
        return true;
    const tenon_status status = tn_api->plan_query(plan, &info);
    PyObject *own = status ? (tn_raise(status), NULL) : slices_of(info.slices, info.slice_count);
    const int same = own ? PyObject_RichCompareBool(own, self->recipe[SLICES], Py_EQ) : -1;
    Py_XDECREF(own);
    if (same == 0)
        PyErr_SetString(
            PyExc_MemoryError,
            "the plan's parts do not fit in the memory here; plan again with a lower memory_limit");
    return same > 0;
}

static PyObject *run_held(held_plan *self, const tn_python_call *call) {
    self->running++;
    PyObject *result = check_parts(self, call, self->plan)
                           ? tn_run_plan(self->session, call, self->plan, &self->info)
                           : NULL;
    self->running--;
    return result;
}

static PyObject *run_anew(held_plan *self, tn_python_call *call) {
    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = TN_INFO_TO_RUN};
    call->spec.subscripts = PyUnicode_AsUTF8(self->recipe[SUBSCRIPTS]);
    if (!call->spec.subscripts || !check_shapes(self, call) ||
        !tn_read_optimize(self->recipe[PATH], &call->order) ||
        !tn_read_slices(self->recipe[SLICES], &call->order) ||
        !tn_state_order(&call->order, &call->spec))
        return NULL;
    for (int i = 0; !call->spec.slice_count && i < call->count; i++)
        if (call->inputs[i]
                .view.tensor.ndim) /* a slice of one pass keeps others from being added */
            call->order.slices[call->spec.slice_count++] = (tenon_slice){i, 0, INT64_MAX};
    if (strchr(call->spec.subscripts, '.')) /* they were checked when the Plan was made */
        call->spec.flags = TENON_SUM_ELLIPSIS;
    let_go(self); /* a memory limit may have room for one plan alone */
    const bool planned = tn_plan_call(self->session, call, &plan, &info);
    if (planned && hold(self, call, plan, &info))
        return run_held(self, call);
    PyObject *result = planned && check_parts(self, call, plan)
                           ? tn_run_plan(self->session, call, plan, &info)
                           : NULL;
    tn_api->plan_destroy(plan);
    return result;
}

/* Like the GIL, the critical section is let go during a long call. */
static PyObject *run_stated(held_plan *self, tn_python_call *call) {
    PyObject *result;
    Py_BEGIN_CRITICAL_SECTION(self);
    result = self->plan && sign(self, call, false) ? run_held(self, call) : run_anew(self, call);
    Py_END_CRITICAL_SECTION();
    return result;
}

static bool check_scalars(const tn_python_call *call) {
    return tn_is_for_library(call) ||
           tn_refuse(PyExc_TypeError, "a plan of %S takes as alpha and beta only %s", call->dtype,
                     call->dtype->type_num == NPY_BOOL ? "0 and 1" : "whole numbers below 2**53");
}

static PyObject *run_tracked(const held_plan *self, const tn_python_call *call) {
    PyObject *given[TN_KEYWORDS];
    memcpy((void *)given, (const void *)call->given, sizeof given);
    given[TN_OPTIMIZE] = self->recipe[PATH];
    const char *subscripts = PyUnicode_AsUTF8(self->recipe[SUBSCRIPTS]);
    const bool fits = call->tracking >= TN_DISPATCHED || check_shapes(self, call);
    return subscripts && fits ? tn_run_tracked(self->recipe[SESSION], call, subscripts, given)
                              : NULL;
}

static PyObject *run(PyObject *object, PyObject *const *args, Py_ssize_t nargs) {
    held_plan *self = (held_plan *)object;
    if (nargs != 8 || !PyTuple_Check(args[0]) || !PyTuple_Check(args[7]))
        return PyErr_BadArgument(), NULL;
    PyObject *const given[TN_KEYWORDS] = {
        [TN_OUT] = args[1],           [TN_DTYPE] = self->recipe[DTYPE],
        [TN_ALPHA] = args[2],         [TN_BETA] = args[3],
        [TN_PROGRESS] = args[4],      [TN_SEMIRING] = self->recipe[SEMIRING],
        [TN_STRIP_EXPONENT] = args[5]};
    const tn_argument_list operands = {PySequence_Fast_ITEMS(args[0]), PyTuple_GET_SIZE(args[0]),
                                       1};
    PyObject *result = NULL;
    tn_python_call call;
    tn_start_call(&call, given);
    call.subscripts.text = NULL;
    call.kept = (int)PyTuple_GET_SIZE(args[7]);
    const bool has_parts =
        args[6] == Py_None || PyArg_ParseTuple(args[6], "ll", &call.first_part, &call.part_count);
    const int tracked =
        has_parts && tn_read_operands(&call, "einsum", operands) ? tn_is_tracked(&call) : -1;
    if (tracked > 0)
        result = run_tracked(self, &call);
    else if (!tracked && tn_read_given(&call) && check_scalars(&call) && tn_state_call(&call))
        result = run_stated(self, &call);
    tn_end_call(&call);
    return result;
}

/* Takes the recipe, with how many words a signature has at most before the semiring. */
static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *recipe[RECIPE_ITEMS] = {[SEMIRING] = Py_None};
    Py_ssize_t words;
    if (!PyArg_ParseTuple(args, "OUO!O!O!O!n|O", &recipe[SESSION], &recipe[SUBSCRIPTS],
                          &PyTuple_Type, &recipe[SHAPES], &PyArrayDescr_Type, &recipe[DTYPE],
                          &PyList_Type, &recipe[PATH], &PyTuple_Type, &recipe[SLICES], &words,
                          &recipe[SEMIRING]))
        return NULL;
    if (words < 1 || !tn_has_kernels((PyArray_Descr *)recipe[DTYPE]))
        return PyErr_BadArgument(), NULL;
    tenon_session *session = tn_session_of(recipe[SESSION]);
    held_plan *self = session ? (held_plan *)type->tp_alloc(type, words) : NULL;
    if (!self)
        return NULL;
    self->session = session;
    for (int i = 0; i < RECIPE_ITEMS; i++)
        self->recipe[i] = Py_NewRef(recipe[i]);
    return (PyObject *)self;
}

static PyObject *get_recipe(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    PyObject *const *recipe = ((held_plan *)object)->recipe;
    return Py_BuildValue("OOOOOOnO", recipe[SESSION], recipe[SUBSCRIPTS], recipe[SHAPES],
                         recipe[DTYPE], recipe[PATH], recipe[SLICES], Py_SIZE(object),
                         recipe[SEMIRING]);
}

static void destroy(PyObject *object) {
    held_plan *self = (held_plan *)object;
    tn_api->plan_destroy(self->plan);
    for (int i = 0; i < RECIPE_ITEMS; i++)
        Py_DECREF(self->recipe[i]);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {{"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL, NULL},
                                {"recipe", get_recipe, METH_NOARGS, NULL},
                                {NULL, NULL, 0, NULL}};

PyTypeObject tn_held_plan_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "tenon._core.HeldPlan",
    .tp_basicsize = sizeof(held_plan),
    .tp_itemsize = sizeof(int64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_methods = methods,
};

static void release_plan(PyObject *capsule) {
    tn_api->plan_destroy(PyCapsule_GetPointer(capsule, NULL));
}

/* A tensor that a plan keeps, as an array that keeps `owner` alive, with its labels. */
static PyObject *describe_kept(const tenon_operand *kept, PyObject *owner) {
    const DLTensor *tensor = kept->tensor;
    PyObject *bytes = NULL, *shape = PyArray_IntTupleFromIntp(tensor->ndim, tensor->shape);
    const npy_intp size =
        PyArray_MultiplyList(tensor->shape, tensor->ndim) * tensor->dtype.bits / 8;
    if (shape)
        bytes = PyArray_New(&PyArray_Type, 1, &size, NPY_UINT8, NULL, tensor->data, 0, 0, NULL);
    if (bytes && PyArray_SetBaseObject((PyArrayObject *)bytes, Py_NewRef(owner)) < 0)
        Py_CLEAR(bytes);
    return Py_BuildValue("N(ii)NNN", bytes, tensor->dtype.code, tensor->dtype.bits, shape,
                         PyArray_IntTupleFromIntp(tensor->ndim, tensor->strides),
                         PyArray_IntTupleFromIntp(tensor->ndim, kept->labels));
}

/* The kept tensors, path and slices of what is left of a plan with constants, which it takes over.
 */
static PyObject *describe_rest(tenon_plan *plan, const tenon_einsum_spec *rest, int variables) {
    PyObject *owner = PyCapsule_New(plan, NULL, release_plan);
    if (!owner)
        return tn_api->plan_destroy(plan), NULL;
    PyObject *kept = PyList_New(rest->count - variables);
    for (int i = variables; kept && i < rest->count; i++) {
        PyObject *item = describe_kept(rest->inputs[i], owner);
        if (item)
            PyList_SET_ITEM(kept, i - variables, item);
        else
            Py_CLEAR(kept);
    }
    PyObject *all = Py_BuildValue("NNN", kept, tn_path_list(rest->path, rest->path_steps),
                                  slices_of(rest->slices, rest->slice_count));
    Py_DECREF(owner);
    return all;
}

/* The fields of a tenon.Plan. Takes over the C plan. One that cannot run is not held, so that a
 * call plans anew and tells why it cannot. With constants, the rest stands for the HeldPlan. */
static PyObject *describe(PyObject *session, const tn_python_call *call, tenon_plan *plan,
                          const tenon_plan_info *info) {
    const bool runs = !(call->spec.flags & TENON_ORDER_ONLY);
    Py_ssize_t words = 2 + 2 * info->rank;
    for (int i = 0; i < call->count; i++)
        words += 1 + 2 * call->inputs[i].view.tensor.ndim;
    held_plan *held = (held_plan *)PyObject_CallFunction(
        (PyObject *)&tn_held_plan_type, "OsNNNNnO", session, call->spec.subscripts,
        tn_operand_shapes(call), tn_native_dtype(call->dtype),
        tn_path_list(info->path, call->count - 1), slices_of(info->slices, info->slice_count),
        words, call->given[TN_SEMIRING]);
    PyObject *fields =
        !held
            ? NULL
            : Py_BuildValue("[OONONdNsdOy#sOLO]", held->recipe[SUBSCRIPTS], held->recipe[SHAPES],
                            PyArray_IntTupleFromIntp(info->rank, info->shape), held->recipe[DTYPE],
                            PySequence_List(held->recipe[PATH]), info->flops,
                            runs ? PyLong_FromUnsignedLongLong(info->scratch_bytes)
                                 : PyLong_FromDouble(info->peak_bytes),
                            info->engine, info->cost, held->recipe[SLICES],
                            info->steps ? (const char *)info->steps : "",
                            (Py_ssize_t)sizeof *info->steps * (call->count - 1), info->description,
                            held, (long long)info->parts, held->recipe[SEMIRING]);
    if (fields && info->folded) {
        enum { HELD_FIELD = 12 };
        PyObject *rest = describe_rest(plan, info->folded, call->count - call->spec.constant_count);
        if (!rest || PyList_SetItem(fields, HELD_FIELD, rest) < 0)
            Py_CLEAR(fields);
    } else if (!fields || !runs || !hold(held, call, plan, info)) {
        tn_api->plan_destroy(plan);
    }
    Py_XDECREF(held);
    return fields;
}

static bool check_kernels(const tn_python_call *call) {
    return tn_has_kernels(call->dtype) ||
           tn_refuse(PyExc_TypeError, "plan: there are no kernels for %S; einsum would use NumPy",
                     call->dtype);
}

/* A call that is too large to run still has an order. Any other fault shows again. */
static bool plan_or_order(tenon_session *session, tn_python_call *call, tenon_plan **plan,
                          tenon_plan_info *info) {
    if (tn_plan_call(session, call, plan, info))
        return true;
    if (*plan || call->spec.flags & TENON_ORDER_ONLY || call->spec.constant_count ||
        !(PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_ValueError)))
        return false;
    PyErr_Clear();
    call->spec.flags |= TENON_ORDER_ONLY;
    return tn_plan_call(session, call, plan, info);
}

PyObject *tn_plan(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *session_object, *arguments, *given[TN_KEYWORDS] = {NULL}, *result = NULL;
    int has_shapes, order_only;
    long long least_parts = 0;
    const char *constants = NULL; /* as int32 */
    Py_ssize_t constant_bytes = 0;
    given[TN_SEMIRING] = Py_None;
    if (!PyArg_ParseTuple(args, "OO!OOOOpp|OLy#", &session_object, &PyTuple_Type, &arguments,
                          &given[TN_DTYPE], &given[TN_OPTIMIZE], &given[TN_EFFORT],
                          &given[TN_PROGRESS], &has_shapes, &order_only, &given[TN_SEMIRING],
                          &least_parts, &constants, &constant_bytes))
        return NULL;
    tenon_session *session = tn_session_of(session_object);
    tenon_plan *plan = NULL;
    tenon_plan_info info = {.size = sizeof info};
    tn_argument_list operands;
    tn_python_call call;
    tn_start_call(&call, given);
    call.below = true; /* a plan reads no data */
    call.has_shapes = has_shapes;
    if (session &&
        tn_split_arguments(PySequence_Fast_ITEMS(arguments), PyTuple_GET_SIZE(arguments),
                           &call.subscripts, &operands) &&
        tn_read_operands(&call, "einsum", operands) && tn_read_given(&call) &&
        check_kernels(&call) && tn_state_call(&call)) {
        call.spec.flags |= order_only ? TENON_ORDER_ONLY : 0;
        call.spec.least_parts = least_parts;
        call.spec.constants = (const int32_t *)(const void *)constants;
        call.spec.constant_count = (int32_t)(constant_bytes / (Py_ssize_t)sizeof(int32_t));
        if (plan_or_order(session, &call, &plan, &info))
            result = describe(session_object, &call, plan, &info);
        else
            tn_api->plan_destroy(plan);
    }
    tn_end_call(&call);
    return result;
}
