#include "base.h"

PyObject *tn_call_python(const char *module, const char *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *found = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = found ? PyObject_GetAttrString(found, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(found);
    Py_XDECREF(arguments);
    return result;
}
