#include "views.h"

#include "library.h"

bool tn_rearranges(const char *subscripts, PyArrayObject *array, tn_rearrangement *found) {
    int32_t ranks[2] = {PyArray_NDIM(array)};
    int64_t labels[2 * TENON_MAX_RANK];
    if (tn_api->parse(subscripts, 1, 0, ranks, labels))
        return false;
    found->rank = ranks[1];
    found->is_diagonal = ranks[1] < ranks[0];
    int used = 0;
    for (int to = 0; to < ranks[1]; to++) {
        found->shape[to] = -1;
        found->strides[to] = 0;
        for (int from = 0; from < ranks[0]; from++) {
            if (labels[from] != labels[ranks[0] + to])
                continue;
            if (found->shape[to] >= 0 && found->shape[to] != PyArray_DIM(array, from))
                return false;
            found->shape[to] = PyArray_DIM(array, from);
            found->strides[to] =
                (npy_intp)((size_t)found->strides[to] + (size_t)PyArray_STRIDE(array, from));
            used++;
        }
    }
    return used == ranks[0];
}

PyObject *tn_rearranged(PyArrayObject *array, const tn_rearrangement *found) {
    PyObject *view = PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(array)), found->rank, found->shape,
        found->strides, PyArray_DATA(array), PyArray_FLAGS(array) & NPY_ARRAY_WRITEABLE, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(array)) < 0)
        Py_CLEAR(view);
    return view ? PyArray_Return((PyArrayObject *)view) : NULL;
}
