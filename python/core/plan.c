/* A Plan is for shapes, and a C plan also for strides and stored dtypes. So a HeldPlan keeps the C
 * plan of its latest call along with those, and gets another from the session when they change. */
#include "plan.h"

#include "library.h"
#include "run.h"
#include "session.h"

/* What a HeldPlan is made of, and pickled as. */
enum { SESSION, SUBSCRIPTS, SHAPES, DTYPE, PATH, RECIPE_ITEMS };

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
static inline bool sign(held_plan *self, const tn_call *call, bool store) {
    int64_t *word = self->signature, *end = word + Py_SIZE(self), differences = 0;
#define PUT(value) (store ? *word++ = (value) : (differences |= *word++ ^ (value)))
    PUT(2 * call->count + call->writes_target);
    for (int i = 0; i < call->count + call->writes_target; i++) {
        const tn_view *view = i < call->count ? &call->inputs[i].view : &call->output;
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

static PyObject *shapes_of(const tn_call *call) {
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

static bool check_shapes(const held_plan *self, const tn_call *call) {
    PyObject *shapes = shapes_of(call);
    const int same = shapes ? PyObject_RichCompareBool(shapes, self->recipe[SHAPES], Py_EQ) : -1;
    if (same == 0)
        PyErr_Format(PyExc_ValueError, "the plan is for the shapes %R, not %R",
                     self->recipe[SHAPES], shapes);
    Py_XDECREF(shapes);
    return same > 0;
}

/* Takes over a plan of the call, unless the present one is in use. */
static bool hold(held_plan *self, const tn_call *call, tenon_plan *plan,
                 const tenon_plan_info *info) {
    if (self->running)
        return false;
    tn_api->plan_destroy(self->plan);
    self->plan = sign(self, call, true) ? plan : NULL;
    self->info = *info;
    return self->plan != NULL;
}

static PyObject *run_held(held_plan *self, const tn_call *call) {
    self->running++;
    PyObject *result = tn_run_plan(self->session, call, self->plan, &self->info);
    self->running--;
    return result;
}

static PyObject *run_anew(held_plan *self, tn_call *call) {
    tenon_plan *plan = NULL;
    tenon_plan_info info;
    call->spec.subscripts = PyUnicode_AsUTF8(self->recipe[SUBSCRIPTS]);
    if (!call->spec.subscripts || !check_shapes(self, call) ||
        !tn_read_optimize(self->recipe[PATH], &call->steps) ||
        (call->steps && !tn_read_path(call->steps, call->count, &call->path)))
        return NULL;
    call->spec.path = call->path.positions;
    call->spec.path_steps = call->path.steps;
    const bool planned = tn_plan_call(self->session, call, &plan, &info);
    if (planned && hold(self, call, plan, &info))
        return run_held(self, call);
    PyObject *result = planned ? tn_run_plan(self->session, call, plan, &info) : NULL;
    tn_api->plan_destroy(plan);
    return result;
}

static PyObject *run(PyObject *object, PyObject *const *args, Py_ssize_t nargs) {
    held_plan *self = (held_plan *)object;
    if (nargs != 4 || !PyTuple_Check(args[0]))
        return PyErr_BadArgument(), NULL;
    PyObject *const given[TN_KEYWORDS] = {[TN_OUT] = args[1],
                                          [TN_DTYPE] = self->recipe[DTYPE],
                                          [TN_ALPHA] = args[2],
                                          [TN_BETA] = args[3]};
    const tn_operand_list operands = {PySequence_Fast_ITEMS(args[0]), PyTuple_GET_SIZE(args[0]), 1};
    PyObject *result = NULL;
    tn_call call;
    tn_start_call(&call, given);
    call.subscripts.text = NULL;
    if (tn_read_operands(&call, "einsum", operands) && tn_read_given(&call) && tn_state_call(&call))
        result =
            self->plan && sign(self, &call, false) ? run_held(self, &call) : run_anew(self, &call);
    tn_end_call(&call);
    return result;
}

/* Takes the recipe, and then how many words a signature has at most. */
static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *recipe[RECIPE_ITEMS];
    Py_ssize_t words;
    if (!PyArg_ParseTuple(args, "OUO!O!On", &recipe[SESSION], &recipe[SUBSCRIPTS], &PyTuple_Type,
                          &recipe[SHAPES], &PyArrayDescr_Type, &recipe[DTYPE], &recipe[PATH],
                          &words))
        return NULL;
    if (words < 1 || !tn_has_kernels(((PyArray_Descr *)recipe[DTYPE])->type_num))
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
    return Py_BuildValue("O(OOOOOn)", Py_TYPE(object), recipe[SESSION], recipe[SUBSCRIPTS],
                         recipe[SHAPES], recipe[DTYPE], recipe[PATH], Py_SIZE(object));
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

/* The fields of a tenon.Plan. Takes over the C plan. */
static PyObject *describe(PyObject *session, const tn_call *call, tenon_plan *plan,
                          const tenon_plan_info *info) {
    Py_ssize_t words = 2 + 2 * info->rank;
    for (int i = 0; i < call->count; i++)
        words += 1 + 2 * call->inputs[i].view.tensor.ndim;
    held_plan *held = (held_plan *)PyObject_CallFunction(
        (PyObject *)&tn_held_plan_type, "OsNNNn", session, call->spec.subscripts, shapes_of(call),
        PyArray_DescrFromType(call->dtype->type_num), tn_path_list(info->path, call->count - 1),
        words);
    if (!held) {
        tn_api->plan_destroy(plan);
        return NULL;
    }
    hold(held, call, plan, info);
    return Py_BuildValue("OONONdKssN", held->recipe[SUBSCRIPTS], held->recipe[SHAPES],
                         PyArray_IntTupleFromIntp(info->rank, info->shape), held->recipe[DTYPE],
                         PySequence_List(held->recipe[PATH]), info->flops,
                         (unsigned long long)info->scratch_bytes, info->engine, info->description,
                         held);
}

static bool check_kernels(const tn_call *call) {
    return tn_has_kernels(call->dtype->type_num) ||
           tn_refuse(PyExc_TypeError, "plan: there are no kernels for %S; einsum would use NumPy",
                     call->dtype);
}

PyObject *tn_plan(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *session_object, *arguments, *given[TN_KEYWORDS] = {NULL}, *result = NULL;
    if (!PyArg_ParseTuple(args, "OO!OO", &session_object, &PyTuple_Type, &arguments,
                          &given[TN_DTYPE], &given[TN_OPTIMIZE]))
        return NULL;
    tenon_session *session = tn_session_of(session_object);
    tenon_plan *plan = NULL;
    tenon_plan_info info;
    tn_operand_list operands;
    tn_call call;
    tn_start_call(&call, given);
    if (session &&
        tn_split_arguments(PySequence_Fast_ITEMS(arguments), PyTuple_GET_SIZE(arguments),
                           &call.subscripts, &operands) &&
        tn_read_operands(&call, "einsum", operands) && tn_read_given(&call) &&
        check_kernels(&call) && tn_state_call(&call) && tn_plan_call(session, &call, &plan, &info))
        result = describe(session_object, &call, plan, &info);
    tn_end_call(&call);
    return result;
}
