#include "function.h"

typedef struct function {
    PyObject base;
    vectorcallfunc vectorcall;
    tn_keyword_function *run;
} function;

static PyObject *call(PyObject *self, PyObject *const *args, size_t nargs, PyObject *keywords) {
    return ((function *)self)->run(NULL, args, PyVectorcall_NARGS(nargs), keywords);
}

/* Its first argument is a function of the extension that takes keywords. */
static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *builtin = PyTuple_GetItem(args, 0);
    if (!builtin || !PyCFunction_Check(builtin) ||
        PyCFunction_GET_FLAGS(builtin) != (METH_FASTCALL | METH_KEYWORDS))
        return PyErr_BadArgument(), NULL;
    type->tp_flags |=
        Py_TPFLAGS_HAVE_VECTORCALL; /* a class with its own __call__ does not inherit it */
    function *self = (function *)type->tp_alloc(type, 0);
    if (self) {
        self->vectorcall = call;
        self->run = (tn_keyword_function *)(void (*)(void))PyCFunction_GET_FUNCTION(builtin);
    }
    return (PyObject *)self;
}

PyTypeObject tn_function_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "tenon._core.Function",
    .tp_basicsize = sizeof(function),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(function, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = create,
};
