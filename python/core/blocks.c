/* A tensor is a dict from tuples of keys to arrays, or else a pair: a matrix of sectors that are
 * integers already, and a list of arrays. The result has the form of the operands, and after such a
 * pair come the flops. */
#include "blocks.h"

#include "dtypes.h"
#include "gil.h"
#include "labels.h"
#include "library.h"
#include "lists.h"
#include "session.h"

typedef struct job {
    tenon_session *session;
    tenon_blocks_spec spec;
    int64_t *ranks, *counts, *sectors; /* the first two are one allocation */
    Py_ssize_t sector_count;
    PyObject *numbers, *keys; /* from each distinct key to its number, and back; NULL for pairs */
    PyArray_Descr *dtype;     /* borrowed */
    tn_array_list inputs, outputs;
    tenon_plan *plan;
    tenon_plan_info info;
} job;

static int64_t *more_sectors(job *j, int tensor) {
    const Py_ssize_t more = j->counts[tensor] * j->ranks[tensor];
    int64_t *grown =
        PyMem_Realloc(j->sectors, (size_t)(j->sector_count + more + 1) * sizeof *grown);
    if (!grown)
        return (int64_t *)PyErr_NoMemory();
    j->sectors = grown;
    j->sector_count += more;
    return grown + j->sector_count - more;
}

static bool number_key(job *j, PyObject *key, int64_t *sector) {
    PyObject *known = PyDict_GetItemWithError(j->numbers, key);
    *sector = known ? PyLong_AsLong(known) : PyList_GET_SIZE(j->keys);
    if (known || PyErr_Occurred())
        return known != NULL;
    PyObject *number = PyLong_FromLong(*sector);
    const bool added =
        number && PyDict_SetItem(j->numbers, key, number) == 0 && PyList_Append(j->keys, key) == 0;
    Py_XDECREF(number);
    return added;
}

/* The lists are copies, since a key's methods could change the dict. */
static bool read_items(job *j, int tensor, PyObject *keys, PyObject *blocks) {
    j->counts[tensor] = PyList_GET_SIZE(keys);
    PyObject *first = j->counts[tensor] ? PyList_GET_ITEM(keys, 0) : Py_None;
    j->ranks[tensor] = PyTuple_Check(first) ? PyTuple_GET_SIZE(first) : j->counts[tensor] ? 0 : -1;
    int64_t *sector = more_sectors(j, tensor);
    for (Py_ssize_t i = 0; sector && i < j->counts[tensor]; i++) {
        PyObject *key = PyList_GET_ITEM(keys, i);
        if (!PyTuple_Check(key))
            return tn_refuse(PyExc_TypeError, "operand %d has the key %R, which is no tuple",
                             tensor, key);
        if (PyTuple_GET_SIZE(key) != j->ranks[tensor])
            return tn_refuse(PyExc_ValueError,
                             "operand %d has the keys %R and %R, of different lengths", tensor,
                             first, key);
        for (Py_ssize_t axis = 0; axis < j->ranks[tensor]; axis++)
            if (!number_key(j, PyTuple_GET_ITEM(key, axis), sector++))
                return false;
        if (!tn_append_array(&j->inputs, PyList_GET_ITEM(blocks, i)))
            return false;
    }
    return sector != NULL;
}

static bool read_dict(job *j, int tensor, PyObject *dict) {
    PyObject *keys = PyDict_Keys(dict), *blocks = keys ? PyDict_Values(dict) : NULL;
    const bool read = blocks && read_items(j, tensor, keys, blocks);
    Py_XDECREF(keys);
    Py_XDECREF(blocks);
    return read;
}

static bool read_pair(job *j, int tensor, PyObject *pair) {
    PyObject *given, *blocks;
    if (!PyArg_ParseTuple(pair, "OO!", &given, &PyList_Type, &blocks))
        return false;
    PyArrayObject *matrix =
        (PyArrayObject *)PyArray_FROMANY(given, NPY_INT64, 2, 2, NPY_ARRAY_IN_ARRAY);
    if (!matrix)
        return false;
    j->counts[tensor] = PyArray_DIM(matrix, 0);
    j->ranks[tensor] = PyArray_DIM(matrix, 1);
    int64_t *sectors = more_sectors(j, tensor);
    bool read = sectors && (PyList_GET_SIZE(blocks) == j->counts[tensor] || PyErr_BadArgument());
    if (read)
        memcpy(sectors, PyArray_DATA(matrix), (size_t)PyArray_NBYTES(matrix));
    for (Py_ssize_t i = 0; read && i < j->counts[tensor]; i++)
        read = tn_append_array(&j->inputs, PyList_GET_ITEM(blocks, i));
    Py_DECREF(matrix);
    return read;
}

/* A dict with no blocks has as many axes as it has labels. */
static bool settle_ranks(job *j) {
    tn_labels labels = {0};
    bool open = false, done = tn_start_labels(&labels, j->spec.count);
    for (int i = 0; done && i < j->spec.count; i++)
        open |= (labels.ranks[i] = (int32_t)j->ranks[i]) < 0;
    done = done && (!open || tn_parse_labels(&labels, j->spec.subscripts, j->spec.count, 0));
    for (int i = 0; done && i < j->spec.count; i++)
        j->ranks[i] = labels.ranks[i];
    tn_end_labels(&labels);
    return done;
}

static bool read_tensors(job *j, PyObject *operands) {
    j->spec.count = (int32_t)PyTuple_GET_SIZE(operands);
    j->ranks = PyMem_Calloc(2 * (size_t)j->spec.count + 1, sizeof *j->ranks);
    if (!j->ranks)
        return PyErr_NoMemory();
    j->counts = j->ranks + j->spec.count;
    const bool are_dicts = j->spec.count && PyDict_Check(PyTuple_GET_ITEM(operands, 0));
    bool read = !are_dicts || ((j->numbers = PyDict_New()) && (j->keys = PyList_New(0)));
    for (int i = 0; read && i < j->spec.count; i++)
        read = (are_dicts ? read_dict : read_pair)(j, i, PyTuple_GET_ITEM(operands, i));
    return read && settle_ranks(j);
}

static bool compute(job *j) {
    j->spec.ranks = j->ranks;
    j->spec.block_counts = j->counts;
    j->spec.blocks = j->inputs.operands;
    j->spec.sectors = j->sectors;
    j->spec.dtype = tn_library_dtype(j->dtype);
    tn_gil gil;
    const tenon_call_options *options = tn_release_gil(&gil, false, NULL, j->inputs.threads);
    const tenon_status status = tn_api->plan_blocks(j->session, &j->spec, &j->plan, options);
    return tn_restore_gil(&gil, status ? status : tn_api->plan_query(j->plan, &j->info)) &&
           tn_allocate_arrays(&j->outputs, j->session, j->dtype, j->info.block_count, j->info.rank,
                              j->info.shape) &&
           tn_run_lists(j->plan, (tenon_scalar){1, 0}, &j->inputs, (tenon_scalar){0, 0},
                        &j->outputs, true);
}

static PyObject *result_dict(const job *j) {
    const int64_t *sector = j->info.sectors;
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < j->outputs.count; i++) {
        PyObject *key = PyTuple_New(j->info.rank);
        for (int axis = 0; key && axis < j->info.rank; axis++, sector++)
            PyTuple_SET_ITEM(key, axis, Py_NewRef(PyList_GET_ITEM(j->keys, *sector)));
        if (!key || PyDict_SetItem(dict, key, PyList_GET_ITEM(j->outputs.arrays, i)) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(key);
    }
    return dict;
}

static PyObject *result_pair(const job *j) {
    PyArrayObject *matrix = (PyArrayObject *)PyArray_SimpleNew(
        2, ((npy_intp[]){j->outputs.count, j->info.rank}), NPY_INT64);
    if (matrix)
        memcpy(PyArray_DATA(matrix), j->info.sectors, (size_t)PyArray_NBYTES(matrix));
    return matrix ? Py_BuildValue("NOd", matrix, j->outputs.arrays, j->info.flops) : NULL;
}

PyObject *tn_blocks(PyObject *Py_UNUSED(module), PyObject *args) {
    job j = {.spec.size = sizeof j.spec, .info.size = sizeof j.info};
    PyObject *operands, *dtype, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&sO!O", tn_read_session, &j.session, &j.spec.subscripts,
                          &PyTuple_Type, &operands, &dtype))
        return NULL;
    j.dtype = PyArray_DescrCheck(dtype) ? (PyArray_Descr *)dtype : NULL;
    const int read = read_tensors(&j, operands) ? tn_describe_arrays(&j.inputs, &j.dtype) : -1;
    if (read == 0 || (read > 0 && !j.dtype))
        result = Py_NewRef(Py_NotImplemented);
    else if (read > 0 && compute(&j))
        result = j.keys ? result_dict(&j) : result_pair(&j);
    tn_api->plan_destroy(j.plan);
    tn_clear_arrays(&j.inputs);
    tn_clear_arrays(&j.outputs);
    Py_XDECREF(j.numbers);
    Py_XDECREF(j.keys);
    PyMem_Free(j.ranks);
    PyMem_Free(j.sectors);
    return result;
}
