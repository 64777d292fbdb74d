/* The module tenon._core, and what happens when it is imported. */
#define TN_IMPORTS_NUMPY
#include "core.h"

PyObject *tn_out_name;

PyObject *tn_call_in_python(const char *name, PyObject *const *args, Py_ssize_t nargs,
                            PyObject *keywords) {
    static PyObject *session;
    if (!session) {
        PyObject *module = PyImport_ImportModule("tenon._session");
        session = module ? PyObject_CallMethod(module, "default_session", NULL) : NULL;
        Py_XDECREF(module);
    }
    PyObject *method = session ? PyObject_GetAttrString(session, name) : NULL;
    PyObject *result = method ? PyObject_Vectorcall(method, args, nargs, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

PyDoc_STRVAR(einsum_doc,
             "einsum(*operands, out=None, dtype=None, order='K', casting='safe', optimize=False, "
             "alpha=1, beta=0)\n--\n\n"
             "Evaluate alpha*einsum(...) + beta*out, with NumPy's arguments.\n\n"
             "Returns `out` if it is given, which may overlap an operand. Otherwise the result is\n"
             "a new array, or a scalar if it has no axes. Three or more operands\n"
             "are always multiplied in pairs: in the order of `optimize` if that is a path, and\n"
             "else in one that Tenon finds.");

PyDoc_STRVAR(axpby_doc,
             "axpby(alpha, x, beta, y)\n--\n\n"
             "Set y = alpha*x + beta*y in place, and return y.\n\n"
             "`x` is broadcast and cast to `y` as in `y += x`, and may overlap it. A zero scalar\n"
             "drops its term, NaN and Inf included.");

/* einsum and axpby are the package's own functions, so that a small call runs no Python code. */
static PyMethodDef functions[] = {
    {"einsum", (PyCFunction)(void (*)(void))tn_einsum, METH_FASTCALL | METH_KEYWORDS, einsum_doc},
    {"axpby", (PyCFunction)(void (*)(void))tn_axpby, METH_FASTCALL | METH_KEYWORDS, axpby_doc},
    {"contract", tn_contract, METH_VARARGS, NULL},
    {"describe", tn_describe, METH_VARARGS, NULL},
    {"add", tn_add, METH_VARARGS, NULL},
    {"dot", tn_dot, METH_VARARGS, NULL},
    {"empty", tn_empty, METH_VARARGS, NULL},
    {"is_usable", tn_is_usable, METH_O, NULL},
    {"create_session", tn_create_session, METH_VARARGS, NULL},
    {"set_threads", tn_set_threads, METH_VARARGS, NULL},
    {"trim", tn_trim, METH_O, NULL},
    {"query", tn_query, METH_O, NULL},
    {NULL, NULL, 0, NULL}};

static int execute(PyObject *module) {
    import_array1(-1);
    tn_out_name = PyUnicode_InternFromString("out");
    if (!tn_out_name || !tn_load_library(module))
        return -1;
    return PyModule_AddStringConstant(module, "version", tn_api->version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)execute}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._core",
                                 .m_doc = "The binding to libtenon.so.", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
