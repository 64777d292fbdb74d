/* An object keeps its identity, and one pointer in it leads here:
 *
 *   a function       its `vectorcall`. A builtin's C function stays, since its hash is made of
 * that. a method         its definition, from which Python also makes the bound methods. an
 * assignment    the array type's table of mapping functions.
 *
 * The number slots are left alone: NumPy reuses no temporary under a foreign frame there. */
#include "takeover/sites.h"

#include "takeover/takers.h"

#include <stdatomic.h>
#include <time.h>

typedef struct site {
    const char *name;
    tn_taker *take;
    vectorcallfunc as_function;
    PyCFunction as_fast_method, as_tuple_method;

    /* These stay once they are set, for the calls and bound methods that are still about. */
    PyObject *object;
    PyObject *only; /* the `self` for which a method is taken, or NULL for any */
    vectorcallfunc vectorcall;
    PyMethodDef *definition, own_definition;
    atomic_bool is_set;
} site;

typedef PyObject *original_fn(const site *s, const tn_numpy_call *call);

static _Atomic(PyObject *) observer; /* of the calls that are taken, or NULL */
static atomic_bool any_size, checks;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Puts back what Tenon has written, and gives the program NumPy's result. `ours` is replaced by
 * what there is to compare. */
static PyObject *do_again(const site *s, tn_numpy_call *call, original_fn *original,
                          PyObject **ours) {
    if (call->written) {
        Py_SETREF(*ours, PyArray_NewCopy(call->written, NPY_KEEPORDER));
        if (!*ours || PyArray_CopyInto(call->written, call->saved) < 0)
            return NULL;
    }
    return original(s, call);
}

static __attribute__((noinline)) PyObject *take_observed(const site *s, tn_numpy_call *call,
                                                         original_fn *original, PyObject *tell) {
    call->is_checked = checks;
    const double start = now();
    PyObject *ours = s->take(call), *result = Py_XNewRef(ours), *told = NULL;
    const double seconds = now() - start;
    if (ours && call->has_computed) {
        if (call->is_checked)
            Py_SETREF(result, do_again(s, call, original, &ours));
        PyObject *theirs = call->written ? (PyObject *)call->written : result;
        if (result)
            told = PyObject_CallFunction(tell, call->is_checked ? "sddOO" : "sdd", s->name, seconds,
                                         call->flops, ours, theirs);
        if (!told)
            Py_CLEAR(result);
    }
    Py_XDECREF(told);
    Py_XDECREF(ours);
    Py_XDECREF(call->written);
    Py_XDECREF(call->saved);
    return result;
}

static inline __attribute__((always_inline)) PyObject *
route(const site *s, tn_taker *take, tn_numpy_call call, original_fn *original) {
    if (!atomic_load_explicit(&s->is_set, memory_order_acquire) ||
        (s->only && s->only != call.self))
        return original(s, &call);
    call.any_size = atomic_load_explicit(&any_size, memory_order_relaxed);
    PyObject *tell = atomic_load_explicit(&observer, memory_order_acquire);
    PyObject *result = tell ? take_observed(s, &call, original, tell) : take(&call);
    return result || PyErr_Occurred() ? result : original(s, &call);
}

/* ---- The calling conventions ---- */

typedef PyObject *fast_method(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);

static PyObject *call_function(const site *s, const tn_numpy_call *call) {
    return s->vectorcall(s->object, call->args, (size_t)call->nargs, call->keywords);
}

static PyObject *call_fast_method(const site *s, const tn_numpy_call *call) {
    return ((fast_method *)(void (*)(void))s->definition->ml_meth)(call->self, call->args,
                                                                   call->nargs, call->keywords);
}

static PyObject *call_tuple_method(const site *s, const tn_numpy_call *call) {
    PyObject *tuple = (PyObject *)((char *)call->args - offsetof(PyTupleObject, ob_item));
    return ((PyCFunctionWithKeywords)(void (*)(void))s->definition->ml_meth)(call->self, tuple,
                                                                             call->keywords);
}

/* clang-format off */
#define EACH_SITE(X)                                                                               \
    X(reshape, reshape) X(ravel, ravel) X(flatten, flatten) X(copy, copy) X(astype, astype)        \
    X(array, array) X(asarray, asarray) X(ascontiguousarray, ascontiguousarray)                    \
    X(asfortranarray, asfortranarray) X(copyto, copyto) X(concatenate, concatenate)                \
    X(add, add) X(subtract, subtract) X(multiply, multiply) X(divide, divide)                      \
    X(reduce, reduce) X(sum, reduce)                                                               \
    X(matmul, matmul) X(dot, dot) X(dot_method, dot_method) X(einsum, einsum)
/* clang-format on */

#define NUMBER(name, taker) name##_site,
enum { EACH_SITE(NUMBER) assignment_site, SITES };
static site sites[SITES];

/* A way in for each convention, since they differ among NumPy's versions. */
#define WAYS_IN(name, taker)                                                                       \
    static PyObject *name##_function(PyObject *self, PyObject *const *args, size_t nargs,          \
                                     PyObject *keywords) {                                         \
        return route(&sites[name##_site], tn_take_##taker,                                         \
                     (tn_numpy_call){self, args, PyVectorcall_NARGS(nargs), .keywords = keywords}, \
                     call_function);                                                               \
    }                                                                                              \
    static PyObject *name##_fast(PyObject *self, PyObject *const *args, Py_ssize_t nargs,          \
                                 PyObject *keywords) {                                             \
        return route(&sites[name##_site], tn_take_##taker,                                         \
                     (tn_numpy_call){self, args, nargs, .keywords = keywords}, call_fast_method);  \
    }                                                                                              \
    static PyObject *name##_tuple(PyObject *self, PyObject *args, PyObject *keywords) {            \
        return route(&sites[name##_site], tn_take_##taker,                                         \
                     (tn_numpy_call){self, ((PyTupleObject *)args)->ob_item,                       \
                                     PyTuple_GET_SIZE(args), .keywords = keywords},                \
                     call_tuple_method);                                                           \
    }
EACH_SITE(WAYS_IN)

#define ROW(name, taker)                                                                           \
    {"numpy." #name, tn_take_##taker, name##_function, (PyCFunction)(void (*)(void))name##_fast,   \
     .as_tuple_method = (PyCFunction)(void (*)(void))name##_tuple},
static site sites[SITES] = {EACH_SITE(ROW){"numpy.assignment", .take = tn_take_assignment}};

static PyMappingMethods *mapping, own_mapping;

static PyObject *call_assignment(const site *Py_UNUSED(s), const tn_numpy_call *call) {
    return mapping->mp_ass_subscript(call->self, call->args[0], call->args[1]) ? NULL
                                                                               : Py_NewRef(Py_None);
}

static int assign(PyObject *self, PyObject *index, PyObject *value) {
    if (!value || !PyArray_CheckExact(value))
        return mapping->mp_ass_subscript(self, index, value);
    PyObject *result =
        route(&sites[assignment_site], tn_take_assignment,
              (tn_numpy_call){self, (PyObject *[]){index, value}, .nargs = 2}, call_assignment);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* ---- Setting and removing ---- */

static vectorcallfunc *vectorcall_of(PyObject *object) {
    const PyTypeObject *type = Py_TYPE(object);
    return type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL
               ? (vectorcallfunc *)((char *)object + type->tp_vectorcall_offset)
               : NULL;
}

/* NULL unless it is a method or a builtin. */
static PyMethodDef **definition_of(PyObject *object) {
    return Py_IS_TYPE(object, &PyMethodDescr_Type) ? &((PyMethodDescrObject *)object)->d_method
           : PyCFunction_CheckExact(object)        ? &((PyCFunctionObject *)object)->m_ml
                                                   : NULL;
}

static bool is_method(PyObject *object) {
    return Py_IS_TYPE(object, &PyMethodDescr_Type);
}

/* Notes what the object has, and what it is to get. */
static bool prepare(site *s, PyObject *object) {
    if (s == &sites[assignment_site]) {
        mapping = PyArray_Type.tp_as_mapping;
        own_mapping = *mapping;
        own_mapping.mp_ass_subscript = assign;
        return object == (PyObject *)&PyArray_Type;
    }
    s->definition = definition_of(object) ? *definition_of(object) : NULL;
    s->vectorcall = vectorcall_of(object) ? *vectorcall_of(object) : NULL;
    const int flags = s->definition ? s->definition->ml_flags : 0;
    if (s->definition)
        s->own_definition = *s->definition;
    if (!is_method(object)) {
        /* With a flag that it does not expect, the interpreter takes no shortcut past it. */
        s->own_definition.ml_flags |= METH_COEXIST;
        return s->vectorcall && !PyFunction_Check(object);
    }
    s->own_definition.ml_meth = flags & METH_FASTCALL ? s->as_fast_method : s->as_tuple_method;
    return flags == (METH_FASTCALL | METH_KEYWORDS) || flags == (METH_VARARGS | METH_KEYWORDS);
}

/* Another library may have hooked the same place since, and then leads here. Such a hook stays,
 * and passes its calls on. */
#define SWAP(place, from, to)                                                                      \
    __atomic_compare_exchange_n(place, &(__typeof__(*(place))){from}, to, false, __ATOMIC_RELEASE, \
                                __ATOMIC_RELAXED)

static void point(site *s, bool is_set) {
    s->is_set = is_set;
    if (s == &sites[assignment_site]) {
        PyMappingMethods *const tables[] = {mapping, &own_mapping};
        SWAP(&PyArray_Type.tp_as_mapping, tables[!is_set], tables[is_set]);
        return;
    }
    PyMethodDef *const definitions[] = {s->definition, &s->own_definition};
    const vectorcallfunc functions[] = {s->vectorcall, s->as_function};
    if (s->definition)
        SWAP(definition_of(s->object), definitions[!is_set], definitions[is_set]);
    if (!is_method(s->object))
        SWAP(vectorcall_of(s->object), functions[!is_set], functions[is_set]);
}

static site *find_site(const char *name) {
    for (site *s = sites; s < sites + SITES; s++)
        if (strcmp(s->name + strlen("numpy."), name) == 0)
            return s;
    return (site *)PyErr_Format(PyExc_KeyError, "%s", name);
}

PyObject *tn_set_hook(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    PyObject *object, *only = NULL;
    site *s = PyArg_ParseTuple(args, "sO|O", &name, &object, &only) ? find_site(name) : NULL;
    if (!s)
        return NULL;
    if (!s->object && prepare(s, object)) {
        s->object = Py_NewRef(object);
        s->only = Py_XNewRef(only);
    }
    const bool fits = s->object && s->object == object;
    if (fits)
        point(s, true);
    return PyBool_FromLong(fits);
}

PyObject *tn_remove_hook(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    site *s = PyArg_ParseTuple(args, "s", &name) ? find_site(name) : NULL;
    if (s && s->object)
        point(s, false);
    return s ? Py_NewRef(Py_None) : NULL;
}

PyObject *tn_watch_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tell;
    int is_checked, is_any_size;
    if (!PyArg_ParseTuple(args, "Opp", &tell, &is_checked, &is_any_size))
        return NULL;
    checks = is_checked;
    any_size = is_any_size;
    observer = tell == Py_None ? NULL : Py_NewRef(tell); /* for good: a call may still hold it */
    Py_RETURN_NONE;
}
