#include "dtypes.h"

#include "hooks.h"

#include <math.h>

#define ROW(name, code, c_type) [NPY_##name] = {code, 8 * sizeof(c_type), 1}
static const DLDataType dtypes[] = {ROW(BOOL, TN_DLPACK_BOOL, char),
                                    ROW(BYTE, kDLInt, char),
                                    ROW(UBYTE, kDLUInt, char),
                                    ROW(SHORT, kDLInt, short),
                                    ROW(USHORT, kDLUInt, short),
                                    ROW(INT, kDLInt, int),
                                    ROW(UINT, kDLUInt, int),
                                    ROW(LONG, kDLInt, long),
                                    ROW(ULONG, kDLUInt, long),
                                    ROW(LONGLONG, kDLInt, long long),
                                    ROW(ULONGLONG, kDLUInt, long long),
                                    ROW(HALF, kDLFloat, npy_half),
                                    ROW(FLOAT, kDLFloat, float),
                                    ROW(DOUBLE, kDLFloat, double),
                                    ROW(CFLOAT, kDLComplex, npy_cfloat),
                                    ROW(CDOUBLE, kDLComplex, npy_cdouble)};
enum { TYPES = sizeof dtypes / sizeof *dtypes };

/* That of ml_dtypes, or the one that stands for PyTorch's; see dtypes.py. */
static bool is_bfloat16(PyArray_Descr *dtype) {
    if (dtype->type_num != NPY_VOID)
        return strcmp(dtype->typeobj->tp_name, "ml_dtypes.bfloat16") == 0;
    return PyDataType_ELSIZE(dtype) == 2 && PyDataType_HASFIELDS(dtype) &&
           PyDict_GetItemString(PyDataType_FIELDS(dtype), "bfloat16");
}

DLDataType tn_library_dtype(PyArray_Descr *dtype) {
    if ((unsigned)dtype->type_num < TYPES && dtype->type_num != NPY_VOID)
        return dtypes[dtype->type_num];
    return is_bfloat16(dtype) ? (DLDataType){kDLBfloat, 16, 1} : (DLDataType){0};
}

bool tn_is_numpy_dtype(DLDataType dtype) {
    for (int type = 0; dtype.bits && type < TYPES; type++)
        if (memcmp(&dtypes[type], &dtype, sizeof dtype) == 0)
            return true;
    return false;
}

bool tn_reads_as(DLDataType stored, DLDataType dtype) {
    return tn_is_floating(dtype) || stored.code == TN_DLPACK_BOOL ||
           (!tn_is_floating(stored) && dtype.code != TN_DLPACK_BOOL);
}

bool tn_takes_scalar(DLDataType dtype, PyObject *number) {
    if (!number || tn_is_floating(dtype))
        return true;
    int overflow = 0;
    const double x = PyFloat_Check(number) ? PyFloat_AS_DOUBLE(number)
                     : PyLong_Check(number)
                         ? (double)PyLong_AsLongLongAndOverflow(number, &overflow)
                         : NAN;
    if (overflow || x != trunc(x))
        return false;
    return dtype.code == TN_DLPACK_BOOL ? x == 0 || x == 1 : fabs(x) < 0x1p53;
}

PyArray_Descr *tn_native_dtype(PyArray_Descr *dtype) {
    return dtype->type_num == NPY_VOID ? (PyArray_Descr *)Py_NewRef(dtype)
                                       : PyArray_DescrFromType(dtype->type_num);
}

bool tn_read_dtype(PyObject *object, PyArray_Descr **dtype) {
    if (PyArray_DescrCheck(object) || strcmp(Py_TYPE(object)->tp_name, "torch.dtype") != 0)
        return PyArray_DescrConverter(object, dtype);
    *dtype = (PyArray_Descr *)tn_call_with(tn_attribute(tn_hook("tensors", "()"), "numpy_dtype"),
                                           "(O)", object);
    return *dtype != NULL;
}

PyObject *tn_kernel_dtype(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArray_Descr *dtype;
    PyObject *alpha = NULL, *beta = NULL;
    if (!PyArg_ParseTuple(args, "O!|OO", &PyArrayDescr_Type, &dtype, &alpha, &beta))
        return NULL;
    const DLDataType own = tn_library_dtype(dtype);
    if (own.bits && tn_takes_scalar(own, alpha) && tn_takes_scalar(own, beta))
        return (PyObject *)tn_native_dtype(dtype);
    Py_RETURN_NONE;
}
