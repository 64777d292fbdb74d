/* A Plan is for shapes, and a C plan also for strides and stored dtypes. So a HeldPlan keeps the C
 * plan of its latest call along with those, and gets another from the session when they change. */
#include "plan.h"

#include "library.h"
#include "run.h"
#include "session.h"

/* What a HeldPlan is made of, and pickled as. */
enum { SESSION, SUBSCRIPTS, SHAPES, DTYPE, PATH, SLICES, RECIPE_ITEMS };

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
    if (same == 0)
        PyErr_Format(PyExc_ValueError, "the plan is for the shapes %R, not %R",
                     self->recipe[SHAPES], shapes);
    Py_XDECREF(shapes);
    return same > 0;
}

/* Takes over a plan of the call, unless the present one is in use. */
static bool hold(held_plan *self, const tn_python_call *call, tenon_plan *plan,
                 const tenon_plan_info *info) {
    if (self->running)
        return false;
    tn_api->plan_destroy(self->plan);
    self->plan = sign(self, call, true) ? plan : NULL;
    self->info = *info;
    return self->plan != NULL;
}

static PyObject *run_held(held_plan *self, const tn_python_call *call) {
    self->running++;
    PyObject *result = tn_run_plan(self->session, call, self->plan, &self->info);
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
    const bool planned = tn_plan_call(self->session, call, &plan, &info);
    if (planned && hold(self, call, plan, &info))
        return run_held(self, call);
    PyObject *result = planned ? tn_run_plan(self->session, call, plan, &info) : NULL;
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
    if (nargs != 5 || !PyTuple_Check(args[0]))
        return PyErr_BadArgument(), NULL;
    PyObject *const given[TN_KEYWORDS] = {[TN_OUT] = args[1],
                                          [TN_DTYPE] = self->recipe[DTYPE],
                                          [TN_ALPHA] = args[2],
                                          [TN_BETA] = args[3],
                                          [TN_PROGRESS] = args[4]};
    const tn_argument_list operands = {PySequence_Fast_ITEMS(args[0]), PyTuple_GET_SIZE(args[0]),
                                       1};
    PyObject *result = NULL;
    tn_python_call call;
    tn_start_call(&call, given);
    call.subscripts.text = NULL;
    const int tracked = tn_read_operands(&call, "einsum", operands) ? tn_is_tracked(&call) : -1;
    if (tracked > 0)
        result = run_tracked(self, &call);
    else if (!tracked && tn_read_given(&call) && check_scalars(&call) && tn_state_call(&call))
        result = run_stated(self, &call);
    tn_end_call(&call);
    return result;
}

/* Takes the recipe, and then how many words a signature has at most. */
static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *recipe[RECIPE_ITEMS];
    Py_ssize_t words;
    if (!PyArg_ParseTuple(args, "OUO!O!O!O!n", &recipe[SESSION], &recipe[SUBSCRIPTS], &PyTuple_Type,
                          &recipe[SHAPES], &PyArrayDescr_Type, &recipe[DTYPE], &PyList_Type,
                          &recipe[PATH], &PyTuple_Type, &recipe[SLICES], &words))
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

static PyObject *reduce(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    PyObject *const *recipe = ((held_plan *)object)->recipe;
    return Py_BuildValue("O(OOOOOOn)", Py_TYPE(object), recipe[SESSION], recipe[SUBSCRIPTS],
                         recipe[SHAPES], recipe[DTYPE], recipe[PATH], recipe[SLICES],
                         Py_SIZE(object));
}

static void destroy(PyObject *object) {
    held_plan *self = (held_plan *)object;
    tn_api->plan_destroy(self->plan);
    for (int i = 0; i < RECIPE_ITEMS; i++)
        Py_DECREF(self->recipe[i]);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {{"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL, NULL},
                                {"__reduce__", reduce, METH_NOARGS, NULL},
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

static PyObject *slices_of(const tenon_plan_info *info) {
    PyObject *slices = PyTuple_New(info->slice_count);
    for (int i = 0; slices && i < info->slice_count; i++) {
        const tenon_slice slice = info->slices[i];
        PyObject *item = Py_BuildValue("iil", slice.input, slice.axis, slice.block);
        if (item)
            PyTuple_SET_ITEM(slices, i, item);
        else
            Py_CLEAR(slices);
    }
    return slices;
}

/* The fields of a tenon.Plan. Takes over the C plan. One that cannot run is not held, so that a
 * call plans anew and tells why it cannot. */
static PyObject *describe(PyObject *session, const tn_python_call *call, tenon_plan *plan,
                          const tenon_plan_info *info) {
    const bool runs = !(call->spec.flags & TENON_ORDER_ONLY);
    Py_ssize_t words = 2 + 2 * info->rank;
    for (int i = 0; i < call->count; i++)
        words += 1 + 2 * call->inputs[i].view.tensor.ndim;
    held_plan *held = (held_plan *)PyObject_CallFunction(
        (PyObject *)&tn_held_plan_type, "OsNNNNn", session, call->spec.subscripts,
        tn_operand_shapes(call), tn_native_dtype(call->dtype),
        tn_path_list(info->path, call->count - 1), slices_of(info), words);
    PyObject *fields =
        !held ? NULL
              : Py_BuildValue("OONONdNsdOy#sO", held->recipe[SUBSCRIPTS], held->recipe[SHAPES],
                              PyArray_IntTupleFromIntp(info->rank, info->shape),
                              held->recipe[DTYPE], PySequence_List(held->recipe[PATH]), info->flops,
                              runs ? PyLong_FromUnsignedLongLong(info->scratch_bytes)
                                   : PyLong_FromDouble(info->peak_bytes),
                              info->engine, info->cost, held->recipe[SLICES],
                              info->steps ? (const char *)info->steps : "",
                              (Py_ssize_t)sizeof *info->steps * (call->count - 1),
                              info->description, held);
    if (!fields || !runs || !hold(held, call, plan, info))
        tn_api->plan_destroy(plan);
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
    if (*plan || call->spec.flags & TENON_ORDER_ONLY ||
        !(PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_ValueError)))
        return false;
    PyErr_Clear();
    call->spec.flags |= TENON_ORDER_ONLY;
    return tn_plan_call(session, call, plan, info);
}

PyObject *tn_plan(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *session_object, *arguments, *given[TN_KEYWORDS] = {NULL}, *result = NULL;
    int has_shapes, order_only;
    if (!PyArg_ParseTuple(args, "OO!OOOOpp", &session_object, &PyTuple_Type, &arguments,
                          &given[TN_DTYPE], &given[TN_OPTIMIZE], &given[TN_EFFORT],
                          &given[TN_PROGRESS], &has_shapes, &order_only))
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
        if (plan_or_order(session, &call, &plan, &info))
            result = describe(session_object, &call, plan, &info);
        else
            tn_api->plan_destroy(plan);
    }
    tn_end_call(&call);
    return result;
}
