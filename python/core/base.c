#include "base.h"

/* Names are interned, or each lookup would take a new entry in the cache of a type's attributes. */
PyObject *tn_attribute(PyObject *object, const char *name) {
    PyObject *key = object ? PyUnicode_InternFromString(name) : NULL;
    PyObject *value = key ? PyObject_GetAttr(object, key) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(object);
    return value;
}

PyObject *tn_call_with(PyObject *function, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *result = function && arguments ? PyObject_CallObject(function, arguments) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(arguments);
    return result;
}
