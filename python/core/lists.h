/* Long lists of arrays as the library's operands, and new arrays for a list of results. */
#ifndef TENON_PYTHON_LISTS_H
#define TENON_PYTHON_LISTS_H

#include "base.h"

/* It starts as zeros. */
typedef struct tn_array_list {
    PyObject *arrays; /* a list, which keeps them alive; or NULL */
    Py_ssize_t count;
    /* Once they are described. All lie in one allocation. */
    const tenon_operand **operands;
    void **data;
    int threads; /* as tn_threads_for tells */
} tn_array_list;

bool tn_append_array(tn_array_list *list, PyObject *array);

/* Has the library see each array as of a dtype. If that is NULL it becomes the arrays' own,
 * borrowed. 1 if that is done, 0 if they need converting or differ in their dtypes, and -1 after an
 * exception.
 */
int tn_describe_arrays(tn_array_list *list, PyArray_Descr **dtype);

/* Fills an empty list with so many row-major arrays, and describes them. */
bool tn_allocate_arrays(tn_array_list *list, tenon_session *session, PyArray_Descr *dtype,
                        Py_ssize_t count, int rank, const int64_t *shapes);

/* Runs a plan from one list to another. `is_new` says that nobody else has the outputs. */
bool tn_run_lists(const tenon_plan *plan, tenon_scalar alpha, const tn_array_list *inputs,
                  tenon_scalar beta, const tn_array_list *outputs, bool is_new);

void tn_clear_arrays(tn_array_list *list);

#endif
