#include "hooks.h"

static PyObject *hooks;

PyObject *tn_connect(PyObject *Py_UNUSED(module), PyObject *given) {
    Py_XSETREF(hooks, Py_NewRef(given));
    Py_RETURN_NONE;
}

PyObject *tn_find_hook(const char *name) {
    return hooks ? tn_attribute(Py_NewRef(hooks), name)
                 : PyErr_Format(PyExc_ImportError, "Tenon's package is not loaded");
}
