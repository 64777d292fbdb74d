/* Copies and casts into new arrays, and into the program's. */
#include "takeover/evaluate.h"
#include "takeover/takers.h"

/* Tenon has no casts to narrower integers, and NumPy warns of some. Half precision is rounded in
 * software there, with exceptions of its own. */
static bool can_cast(PyArray_Descr *from, PyArray_Descr *to) {
    if (from->type_num == to->type_num)
        return from->type_num <= NPY_HALF && from->type_num != NPY_VOID;
    return tn_is_plain_dtype(from) && tn_is_plain_dtype(to) &&
           (PyArray_CanCastSafely(from->type_num, to->type_num) ||
            (from->kind == 'f' && (to->kind == 'f' || to->kind == 'c')) ||
            (from->kind == 'c' && to->kind == 'c'));
}

typedef struct copy {
    tn_loop loop;
    tn_loop_operand operands[2];
} copy;

static bool start_copy(copy *c, PyArrayObject *from, PyArray_Descr *dtype, int rank) {
    if (rank > TENON_MAX_RANK || !can_cast(PyArray_DESCR(from), dtype))
        return false;
    tn_start_loop(&c->loop, rank, c->operands);
    return tn_add_input(&c->loop, from, NULL);
}

/* NumPy copies in the order of the output's axes. */
static double time_of(copy *c) {
    tn_loop output = c->loop;
    output.of++;
    output.inputs = 0;
    tn_sort_loop(&output);
    memcpy(c->loop.order, output.order, sizeof output.order);
    return tn_iterator_time(&c->loop);
}

static bool run(tn_numpy_call *call, copy *c, bool is_new) {
    return tn_evaluate_loop(call, &c->loop, TN_COPY, c->operands[1].dtype, is_new);
}

/* Fills a new array, or a part of one. What gains nothing is NumPy's to copy. */
static bool fill(tn_numpy_call *call, PyArrayObject *to, PyArrayObject *from) {
    copy c;
    if (start_copy(&c, from, PyArray_DESCR(to), PyArray_NDIM(to)) &&
        tn_set_output(&c.loop, to, NULL) && tn_gains(call, time_of(&c), TN_LEAST_PASS_TIME))
        return run(call, &c, true);
    return PyArray_CopyInto(to, from) == 0;
}

/* Takes over `to`, which is NULL if there was no memory. NumPy has its own words for that. */
static PyObject *filled(tn_numpy_call *call, PyObject *to, PyArrayObject *from) {
    if (!to)
        PyErr_Clear();
    else if (!fill(call, (PyArrayObject *)to, from))
        Py_CLEAR(to);
    return tn_unless_minded(call, to);
}

static PyObject *copied(tn_numpy_call *call, PyArrayObject *from, PyArray_Descr *dtype,
                        NPY_ORDER order) {
    if (!can_cast(PyArray_DESCR(from), dtype) || !tn_has_kernels(dtype))
        return NULL;
    return filled(call, PyArray_NewLikeArray(from, order, (PyArray_Descr *)Py_NewRef(dtype), 0),
                  from);
}

/* NULL unless the object is a plain array that is large enough. */
static PyArrayObject *large(const tn_numpy_call *call, PyObject *object) {
    return tn_is_enough(call, (double)tn_count(object)) && PyArray_NDIM((PyArrayObject *)object)
               ? (PyArrayObject *)object
               : NULL;
}

static bool lies_in(PyArrayObject *array, NPY_ORDER order) {
    return order == NPY_KEEPORDER ||
           (order != NPY_FORTRANORDER && PyArray_IS_C_CONTIGUOUS(array)) ||
           (order != NPY_CORDER && PyArray_IS_F_CONTIGUOUS(array));
}

/* ---- Methods ---- */

/* A method whose only argument is the order. */
static PyArrayObject *read_method(const tn_numpy_call *call, NPY_ORDER *order) {
    static const char *const names[] = {"order", NULL};
    PyObject *given = NULL;
    PyArrayObject *self = large(call, call->self);
    *order = NPY_CORDER;
    return self && tn_read_call(call, names, 1, &given) && tn_read_letter(given, order) ? self
                                                                                        : NULL;
}

PyObject *tn_take_copy(tn_numpy_call *call) {
    NPY_ORDER order;
    PyArrayObject *self = read_method(call, &order);
    return self ? copied(call, self, PyArray_DESCR(self), order) : NULL;
}

static bool is_row_or_column_major(NPY_ORDER order) {
    return order == NPY_CORDER || order == NPY_FORTRANORDER;
}

static PyObject *flattened(tn_numpy_call *call, PyArrayObject *self, NPY_ORDER order) {
    PyArray_Descr *dtype = PyArray_DESCR(self);
    if (!is_row_or_column_major(order) || !can_cast(dtype, dtype) || !tn_has_kernels(dtype))
        return NULL;
    PyObject *flat = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), 1,
                                          (npy_intp[]){PyArray_SIZE(self)}, NULL, NULL, 0, NULL);
    PyArray_Dims shape = {PyArray_DIMS(self), PyArray_NDIM(self)};
    PyObject *view =
        filled(call, flat ? PyArray_Newshape((PyArrayObject *)flat, &shape, order) : NULL, self);
    if (!view)
        Py_CLEAR(flat);
    Py_XDECREF(view);
    return flat;
}

PyObject *tn_take_flatten(tn_numpy_call *call) {
    NPY_ORDER order;
    PyArrayObject *self = read_method(call, &order);
    return self ? flattened(call, self, order) : NULL;
}

PyObject *tn_take_ravel(tn_numpy_call *call) {
    NPY_ORDER order;
    PyArrayObject *self = read_method(call, &order);
    return self && !lies_in(self, order) ? flattened(call, self, order) : NULL;
}

/* Replaces an extent of -1. False if the shape is not one of so many elements. */
static bool complete_shape(npy_intp *shape, int rank, npy_intp elements) {
    npy_intp *open = NULL;
    for (int i = 0; i < rank; i++) {
        if (shape[i] == -1 && !open)
            open = &shape[i];
        else if (shape[i] < 1 || elements % shape[i])
            return false;
        else
            elements /= shape[i];
    }
    if (open)
        *open = elements;
    return open || elements == 1;
}

/* A view can have the shape if a new axis begins wherever the array's elements are not evenly
 * spaced. */
static bool can_view(PyArrayObject *array, const npy_intp *shape, int rank, bool is_column_major) {
    const int old_rank = PyArray_NDIM(array);
    npy_intp old = 1, covered = 1, next_stride = 0;
    for (int i = 0, j = 0; i < old_rank; i++) {
        const int axis = is_column_major ? i : old_rank - 1 - i;
        const npy_intp extent = PyArray_DIM(array, axis), stride = PyArray_STRIDE(array, axis);
        if (extent == 1)
            continue;
        for (; covered < old; j++)
            covered *= shape[is_column_major ? j : rank - 1 - j];
        if (covered != old && stride != next_stride)
            return false;
        old *= extent;
        next_stride = (npy_intp)((size_t)stride * (size_t)extent);
    }
    return true;
}

PyObject *tn_take_reshape(tn_numpy_call *call) {
    static const char *const names[] = {"order", NULL};
    if (!PyArray_CheckExact(call->self) ||
        (PyArray_IS_C_CONTIGUOUS((PyArrayObject *)call->self) && !call->keywords))
        return NULL;
    PyArrayObject *self = large(call, call->self);
    tn_numpy_call keywords = {.args = call->args + call->nargs, .keywords = call->keywords};
    PyObject *given = NULL;
    NPY_ORDER order = NPY_CORDER;
    if (!self || !tn_read_call(&keywords, names, 0, &given) || !tn_read_letter(given, &order) ||
        !is_row_or_column_major(order) || lies_in(self, order))
        return NULL;
    npy_intp extents[TENON_MAX_RANK];
    PyArray_Dims shape = {extents, call->nargs == 1
                                       ? tn_read_integer_list(*call->args, extents)
                                       : tn_read_integers(call->args, call->nargs, extents)};
    if (shape.len < 1 || shape.len > (tn_is_numpy_1() ? 32 : 64) ||
        !complete_shape(extents, shape.len, PyArray_SIZE(self)) ||
        can_view(self, extents, shape.len, order == NPY_FORTRANORDER))
        return NULL;
    PyObject *result = copied(call, self, PyArray_DESCR(self), order);
    if (result)
        Py_SETREF(result, PyArray_Newshape((PyArrayObject *)result, &shape, order));
    return result;
}

PyObject *tn_take_astype(tn_numpy_call *call) {
    static const char *const names[] = {"dtype", "order", "casting", "subok", "copy", NULL};
    PyObject *given[5] = {NULL};
    PyArrayObject *self = large(call, call->self);
    PyArray_Descr *dtype = NULL;
    NPY_ORDER order = NPY_KEEPORDER;
    NPY_CASTING casting = NPY_UNSAFE_CASTING;
    bool copies = true;
    if (!self || !tn_read_call(call, names, 5, given) || !tn_read_plain_dtype(given[0], &dtype) ||
        !dtype || !tn_read_letter(given[1], &order) || !tn_read_casting(given[2], &casting) ||
        !tn_read_flag(given[3], &(bool){true}) || !tn_read_flag(given[4], &copies) ||
        !tn_is_plain_dtype(PyArray_DESCR(self)) ||
        !PyArray_CanCastTypeTo(PyArray_DESCR(self), dtype, casting))
        return NULL;
    const bool stays =
        !copies && PyArray_EquivTypes(dtype, PyArray_DESCR(self)) && lies_in(self, order);
    return stays ? NULL : copied(call, self, dtype, order);
}

/* ---- Joining ---- */

typedef struct pieces {
    PyArrayObject *const *of;
    Py_ssize_t count;
} pieces;

static int vote_slower(const void *context, int axis, int other) {
    const pieces *all = context;
    int wish = 0;
    for (Py_ssize_t i = 0; wish >= 0 && i < all->count; i++) {
        PyArrayObject *x = all->of[i];
        if (PyArray_DIM(x, axis) != 1 && PyArray_DIM(x, other) != 1)
            wish = labs(PyArray_STRIDE(x, axis)) > labs(PyArray_STRIDE(x, other)) ? 1 : -1;
    }
    return wish;
}

/* The pieces must be of one dtype, and of one shape but along `axis`. If that is -1, they are
 * stacked along a new first one. `loop` gets the result's extents and order. */
static bool measure_pieces(const tn_numpy_call *call, pieces all, int axis, tn_loop *loop) {
    const int rank = PyArray_NDIM(*all.of), is_stack = axis < 0, along = is_stack ? 0 : axis;
    if (rank + is_stack > (tn_is_numpy_1() ? 32 : TENON_MAX_RANK))
        return false;
    tn_start_loop(loop, rank + is_stack, loop->of);
    memcpy(loop->extents + is_stack, PyArray_DIMS(*all.of), (size_t)rank * sizeof(npy_intp));
    loop->extents[along] = 0;
    for (Py_ssize_t i = 0; i < all.count; i++) {
        PyArrayObject *x = all.of[i];
        bool agrees = tn_count((PyObject *)x) && tn_is_plain_dtype(PyArray_DESCR(x)) &&
                      PyArray_TYPE(x) == PyArray_TYPE(*all.of) && PyArray_NDIM(x) == rank;
        for (int j = 0; agrees && j < rank; j++)
            agrees = j == axis || PyArray_DIM(x, j) == loop->extents[j + is_stack];
        if (!agrees ||
            __builtin_add_overflow(loop->extents[along], is_stack ? 1 : PyArray_DIM(x, axis),
                                   &loop->extents[along]))
            return false;
    }
    uint8_t slowest_first[TENON_MAX_RANK];
    for (int i = 0; i < loop->rank; i++)
        slowest_first[i] = (uint8_t)i;
    if (!is_stack)
        tn_sort_axes(slowest_first, rank, vote_slower, &all);
    for (int i = 0; i < loop->rank; i++)
        loop->order[i] = slowest_first[loop->rank - 1 - i];
    return tn_is_enough(call, tn_volume(loop, ~(tn_axes)0) / (double)all.count);
}

static PyObject *join_pieces(tn_numpy_call *call, pieces all, int axis) {
    tn_loop_operand output;
    tn_loop loop = {.of = &output};
    if (!measure_pieces(call, all, axis, &loop))
        return NULL;
    PyArrayObject *result =
        tn_new_output(&loop, tn_dtype_numbered(PyArray_TYPE(*all.of)), loop.rank, NULL);
    char *data = result ? PyArray_DATA(result) : NULL;
    for (Py_ssize_t i = 0; result && i < all.count; i++) {
        PyArrayObject *x = all.of[i];
        const npy_intp *strides = PyArray_STRIDES(result) + (axis < 0);
        PyObject *part = PyArray_NewFromDescr(
            &PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(result)), PyArray_NDIM(x),
            PyArray_DIMS(x), strides, data, NPY_ARRAY_WRITEABLE, NULL);
        data += strides[axis] * (axis < 0 ? 1 : PyArray_DIM(x, axis));
        if (!part || !fill(call, (PyArrayObject *)part, x))
            Py_CLEAR(result);
        Py_XDECREF(part);
    }
    return (PyObject *)result;
}

/* Whether it is a list whose first or last item is a large array. */
static bool has_large_piece(const tn_numpy_call *call, PyObject *object) {
    if (!tn_is_list(object))
        return false;
    bool is_large;
    Py_BEGIN_CRITICAL_SECTION(object);
    const Py_ssize_t count = PySequence_Fast_GET_SIZE(object);
    is_large = count && (large(call, PySequence_Fast_GET_ITEM(object, 0)) ||
                         large(call, PySequence_Fast_GET_ITEM(object, count - 1)));
    Py_END_CRITICAL_SECTION();
    return is_large;
}

/* A new tuple of such a list's items, or NULL. */
static PyObject *large_pieces(const tn_numpy_call *call, PyObject *object) {
    return has_large_piece(call, object) ? PySequence_Tuple(object) : NULL;
}

/* `axis` is NULL for a stack. */
static PyObject *joined(tn_numpy_call *call, PyObject *tuple, npy_intp *axis) {
    const pieces all = {(PyArrayObject *const *)PySequence_Fast_ITEMS(tuple),
                        PyTuple_GET_SIZE(tuple)};
    return all.count && PyArray_CheckExact(*all.of) &&
                   (!axis || tn_find_axis(axis, PyArray_NDIM(*all.of)))
               ? join_pieces(call, all, axis ? (int)*axis : -1)
               : NULL;
}

PyObject *tn_take_concatenate(tn_numpy_call *call) {
    static const char *const names[] = {"", "axis", "out", "dtype", "casting", NULL};
    PyObject *given[5] = {NULL}, *result = NULL;
    PyObject *tuple = call->nargs ? large_pieces(call, *call->args) : NULL;
    npy_intp axis[TENON_MAX_RANK];
    *axis = 0;
    if (tuple && tn_read_call(call, names, 3, given) &&
        (!given[1] || tn_read_integers(&given[1], 1, axis) == 1) && tn_is_absent(given[2]) &&
        tn_is_absent(given[3]) && tn_read_casting(given[4], &(NPY_CASTING){NPY_NO_CASTING}))
        result = joined(call, tuple, axis);
    Py_XDECREF(tuple);
    return result;
}

/* ---- Conversions ---- */

/* `given` has the object, the dtype and the order. */
static PyObject *converted(tn_numpy_call *call, PyObject *const *given, NPY_ORDER order,
                           bool copies) {
    PyArrayObject *array = large(call, *given);
    PyArray_Descr *dtype = NULL;
    if (!tn_read_letter(given[2], &order) || order == NPY_ANYORDER)
        return NULL;
    if (!array) {
        PyObject *tuple =
            tn_is_absent(given[1]) && order != NPY_FORTRANORDER ? large_pieces(call, *given) : NULL;
        PyObject *result = tuple ? joined(call, tuple, NULL) : NULL;
        Py_XDECREF(tuple);
        return result;
    }
    if (!tn_read_plain_dtype(given[1], &dtype) ||
        (dtype && !tn_is_plain_dtype(PyArray_DESCR(array))))
        return NULL;
    if (dtype && dtype->type_num != PyArray_TYPE(array))
        return PyArray_EquivTypes(dtype, PyArray_DESCR(array)) ? NULL
                                                               : copied(call, array, dtype, order);
    return copies || !lies_in(array, order) ? copied(call, array, PyArray_DESCR(array), order)
                                            : NULL;
}

static bool may_convert(const tn_numpy_call *call) {
    return call->nargs && (has_large_piece(call, *call->args) || large(call, *call->args));
}

PyObject *tn_take_array(tn_numpy_call *call) {
    static const char *const names[] = {"", "dtype", "order", "copy", "subok", NULL};
    PyObject *given[5] = {NULL};
    if (!may_convert(call) || !tn_read_call(call, names, 2, given) ||
        !tn_read_flag(given[4], &(bool){true}))
        return NULL;
    const bool copies = !given[3] || given[3] == Py_True;
    return copies || given[3] == (tn_is_numpy_1() ? Py_False : Py_None)
               ? converted(call, given, NPY_KEEPORDER, copies)
               : NULL;
}

/* With an order of its own, a function takes none. */
static PyObject *take_conversion(tn_numpy_call *call, NPY_ORDER order) {
    const char *const names[] = {"", "dtype", order == NPY_KEEPORDER ? "order" : NULL, NULL};
    PyObject *given[3] = {NULL};
    return may_convert(call) && tn_read_call(call, names, names[2] ? 3 : 2, given)
               ? converted(call, given, order, false)
               : NULL;
}

PyObject *tn_take_asarray(tn_numpy_call *call) {
    return take_conversion(call, NPY_KEEPORDER);
}

PyObject *tn_take_ascontiguousarray(tn_numpy_call *call) {
    return take_conversion(call, NPY_CORDER);
}

PyObject *tn_take_asfortranarray(tn_numpy_call *call) {
    return take_conversion(call, NPY_FORTRANORDER);
}

/* ---- Into the program's arrays ---- */

/* NumPy copies an overlapping source aside, unless there is one axis. A cast may have to be done
 * again. */
static PyObject *assign(tn_numpy_call *call, PyArrayObject *to, PyArrayObject *from) {
    copy c;
    if (!start_copy(&c, from, PyArray_DESCR(to), PyArray_NDIM(to)) ||
        !tn_set_output(&c.loop, to, NULL) || tn_is_output(&c.loop, 0) ||
        !tn_gains(call, time_of(&c), TN_LEAST_PASS_TIME) ||
        ((PyArray_NDIM(to) == 1 || PyArray_TYPE(to) != PyArray_TYPE(from)) && tn_overlaps(&c.loop)))
        return NULL;
    return tn_claim(call, to) && run(call, &c, false) ? tn_unless_minded(call, Py_NewRef(Py_None))
                                                      : NULL;
}

PyObject *tn_take_copyto(tn_numpy_call *call) {
    static const char *const names[] = {"", "", "casting", NULL};
    PyObject *given[3] = {NULL};
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    if (call->nargs < 2 || !large(call, call->args[0]) || !tn_count(call->args[1]) ||
        !tn_read_call(call, names, 3, given) || !tn_read_casting(given[2], &casting))
        return NULL;
    PyArrayObject *to = (PyArrayObject *)given[0], *from = (PyArrayObject *)given[1];
    return PyArray_NDIM(from) &&
                   PyArray_CanCastTypeTo(PyArray_DESCR(from), PyArray_DESCR(to), casting)
               ? assign(call, to, from)
               : NULL;
}

static bool is_bound(PyObject *object) {
    return object == Py_None || tn_read_integers(&object, 1, (npy_intp[TENON_MAX_RANK]){0}) == 1;
}

/* Whether it gives a view. */
static bool is_basic(PyObject *index) {
    if (!PySlice_Check(index))
        return index == Py_Ellipsis || is_bound(index);
    const PySliceObject *slice = (PySliceObject *)index;
    return is_bound(slice->start) && is_bound(slice->stop) && is_bound(slice->step);
}

PyObject *tn_take_assignment(tn_numpy_call *call) {
    PyObject *index = call->args[0], *result = NULL;
    PyArrayObject *from = large(call, call->args[1]);
    if (!from || !PyArray_CheckExact(call->self))
        return NULL;
    bool gives_view = PyTuple_CheckExact(index) || is_basic(index);
    for (Py_ssize_t i = 0; PyTuple_CheckExact(index) && i < PyTuple_GET_SIZE(index); i++)
        gives_view &= is_basic(PyTuple_GET_ITEM(index, i));
    PyObject *view = gives_view ? PyObject_GetItem(call->self, index) : NULL;
    if (!view)
        PyErr_Clear();
    else if (PyArray_CheckExact(view) && PyArray_TYPE((PyArrayObject *)call->self) != NPY_OBJECT)
        result = assign(call, (PyArrayObject *)view, from);
    Py_XDECREF(view);
    return result;
}
