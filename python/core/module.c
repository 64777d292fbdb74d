/* The module tenon._core, and what happens when it is imported. */
#define TN_IMPORTS_NUMPY
#include "core.h"

static int execute(PyObject *module) {
    import_array1(-1);
    if (!tn_load_library(module) || !tn_calls_init())
        return -1;
    return PyModule_AddStringConstant(module, "version", tn_api->version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)execute}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._core",
                                 .m_doc = "The binding to libtenon.so.", .m_methods = tn_functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
