#include "library.h"

#include <dlfcn.h>

const tenon_api *tn_api;

/* A bytes object. */
static PyObject *library_path(PyObject *module) {
    PyObject *file = PyModule_GetFilenameObject(module);
    if (!file)
        return NULL;
    Py_ssize_t slash = PyUnicode_FindChar(file, '/', 0, PyUnicode_GetLength(file), -1);
    PyObject *directory = PyUnicode_Substring(file, 0, slash + 1);
    PyObject *text = directory ? PyUnicode_FromFormat("%Ulibtenon.so", directory) : NULL;
    PyObject *path = text ? PyUnicode_EncodeFSDefault(text) : NULL;
    Py_XDECREF(text);
    Py_XDECREF(directory);
    Py_DECREF(file);
    return path;
}

/* By path rather than by linking, so that another libtenon.so in the process is never taken for
 * this one. It is never closed: results hold its deleters. */
bool tn_load_library(PyObject *module) {
    PyObject *path = library_path(module);
    if (!path)
        return false;
    void *library = dlopen(PyBytes_AS_STRING(path), RTLD_NOW | RTLD_LOCAL);
    tenon_get_api_fn get_api = library ? (tenon_get_api_fn)dlsym(library, "tenon_get_api") : NULL;
    tn_api = get_api ? get_api(TENON_ABI_MAJOR) : NULL;
    if (!get_api)
        PyErr_Format(PyExc_ImportError, "cannot load Tenon's library: %s", dlerror());
    else if (!tn_api)
        PyErr_Format(PyExc_ImportError, "%s does not serve version %d of Tenon's ABI",
                     PyBytes_AS_STRING(path), TENON_ABI_MAJOR);
    Py_DECREF(path);
    return tn_api != NULL;
}

PyObject *tn_raise(tenon_status status) {
    PyObject *type = status == TENON_ERROR_DTYPE    ? PyExc_TypeError
                     : status == TENON_ERROR_INDEX  ? PyExc_IndexError
                     : status == TENON_ERROR_MEMORY ? PyExc_MemoryError
                                                    : PyExc_ValueError;
    /* Unlike PyErr_SetString, this bears a message that quotes bytes which are not UTF-8. */
    return PyErr_Format(type, "%s", tn_api->last_error());
}

PyObject *tn_exception_names(int raised) {
    static const int flags[] = {FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID};
    static const char *const names[] = {"divide", "over", "under", "invalid"};
    PyObject *found = PyTuple_New(__builtin_popcount((unsigned)raised));
    for (int i = 0, next = 0; found && i < 4; i++) {
        if (!(raised & flags[i]))
            continue;
        PyObject *name = PyUnicode_InternFromString(names[i]);
        PyTuple_SET_ITEM(found, next++, name);
        if (!name)
            Py_CLEAR(found);
    }
    return found;
}

PyObject *tn_take_exceptions(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const int raised = fetestexcept(TN_HEEDED_EXCEPTIONS);
    if (raised)
        (void)feclearexcept(raised);
    return tn_exception_names(raised);
}
