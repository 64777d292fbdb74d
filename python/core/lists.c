#include "lists.h"

#include "arrays.h"
#include "gil.h"
#include "library.h"
#include "tensors.h"

typedef struct entry {
    tenon_operand operand;
    DLTensor tensor;
} entry;

bool tn_append_array(tn_array_list *list, PyObject *array) {
    list->arrays = list->arrays ? list->arrays : PyList_New(0);
    list->count++;
    return list->arrays && PyList_Append(list->arrays, array) == 0;
}

int tn_describe_arrays(tn_array_list *list, PyArray_Descr **dtype) {
    const bool is_given = *dtype != NULL;
    const size_t count = (size_t)list->count;
    size_t axes = 0;
    for (size_t i = 0; i < count; i++) {
        PyObject *array = PyList_GET_ITEM(list->arrays, i);
        if (!PyArray_CheckExact(array))
            return 0;
        *dtype = *dtype ? *dtype : PyArray_DESCR((PyArrayObject *)array);
        if (!is_given && PyArray_DESCR((PyArrayObject *)array) != *dtype)
            return 0;
        axes += (size_t)PyArray_NDIM((PyArrayObject *)array);
    }
    list->operands =
        PyMem_Malloc(count * (2 * sizeof(void *) + sizeof(entry)) + 2 * axes * sizeof(int64_t));
    if (!list->operands)
        return PyErr_NoMemory(), -1;
    list->data = (void **)(list->operands + count);
    entry *own = (entry *)(list->data + count);
    int64_t *next = (int64_t *)(own + count);
    const DLDataType as_dtype = *dtype ? tn_library_dtype(*dtype) : (DLDataType){0};
    for (size_t i = 0; i < count; i++, own++) {
        tn_array_view view;
        if (!tn_view_array(PyList_GET_ITEM(list->arrays, i), &view))
            return 0;
        *own = (entry){view.operand, view.tensor};
        own->operand.tensor = &own->tensor;
        own->operand.as_dtype = as_dtype;
        own->tensor.shape = next;
        own->tensor.strides = next + view.tensor.ndim;
        for (int axis = 0; axis < view.tensor.ndim; axis++, next += 2) {
            own->tensor.shape[axis] = view.shape[axis];
            own->tensor.strides[axis] = view.strides[axis];
        }
        list->operands[i] = &own->operand;
        list->data[i] = view.tensor.data;
        list->threads = i ? list->threads : tn_threads_for(view.array);
    }
    return 1;
}

bool tn_allocate_arrays(tn_array_list *list, tenon_session *session, PyArray_Descr *dtype,
                        Py_ssize_t count, int rank, const int64_t *shapes) {
    list->arrays = PyList_New(count);
    list->count = count;
    for (Py_ssize_t i = 0; list->arrays && i < count; i++) {
        PyObject *array = tn_array_new(session, dtype, rank, shapes + i * rank, NULL);
        PyList_SET_ITEM(list->arrays, i, array);
        if (!array)
            Py_CLEAR(list->arrays);
    }
    return list->arrays && tn_describe_arrays(list, &dtype) > 0;
}

bool tn_run_lists(const tenon_plan *plan, tenon_scalar alpha, const tn_array_list *inputs,
                  tenon_scalar beta, const tn_array_list *outputs, bool is_new) {
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil(&gil, is_new, NULL, inputs->threads);
    return tn_restore_gil(&gil, tn_api->plan_run_all(plan, alpha, (const void *const *)inputs->data,
                                                     beta, outputs->data, options));
}

void tn_clear_arrays(tn_array_list *list) {
    Py_XDECREF(list->arrays);
    PyMem_Free((void *)list->operands);
}
