/* `matmul`, `dot` and `einsum`. */
#include "core/hooks.h"
#include "core/library.h"
#include "core/subscripts.h"
#include "takeover/evaluate.h"
#include "takeover/takers.h"

#include <math.h>

/* NumPy's times in nanoseconds: for a call of the BLAS, for one of its multiply-adds, and for one
 * in a loop of NumPy's own. */
static const double BLAS_CALL_TIME = 30, BLAS_TIME = 0.03, SCALAR_TIME = 0.5;

/* A product with sides of so many is not thin. The BLAS shares out one of so many multiply-adds as
 * well as Tenon shares out a stack of them. */
static const double THICK_SIDE = 64, LARGE_PRODUCT = 0x1p27;

/* The output has the loop's first axes. */
static PyObject *contract(tn_numpy_call *call, tn_loop *loop, PyArray_Descr *dtype,
                          PyArrayObject *out) {
    PyArrayObject *made = NULL;
    int axes[TENON_MAX_RANK], rank = 0;
    for (; rank < loop->rank && !(loop->summed >> rank & 1); rank++)
        axes[rank] = rank;
    const double volume = tn_volume(loop, ~(tn_axes)0);
    const bool has_output = out ? PyArray_TYPE(out) == dtype->type_num &&
                                      PyArray_NDIM(out) == rank && tn_set_output(loop, out, axes) &&
                                      tn_volume(loop, ~(tn_axes)0) == volume &&
                                      !tn_overlaps(loop) && tn_claim(call, out)
                                : (made = tn_new_output(loop, dtype, rank, axes)) != NULL;
    return tn_returned(has_output && tn_evaluate_loop(call, loop, TN_CONTRACT, dtype, !out), made,
                       out);
}

/* ---- Matrices ---- */

typedef struct product {
    PyArrayObject *a, *b, *out;
    PyArray_Descr *dtype;
    tn_loop loop;
    tn_loop_operand operands[3];
} product;

/* NULL for an operand that is no plain array with axes. */
static bool start_product(product *p, PyObject *a, PyObject *b) {
    p->a = (PyArrayObject *)a;
    p->b = (PyArrayObject *)b;
    if (!PyArray_NDIM(p->a) || !PyArray_NDIM(p->b) || !tn_is_plain_dtype(PyArray_DESCR(p->a)) ||
        !tn_is_plain_dtype(PyArray_DESCR(p->b)))
        return false;
    p->dtype = tn_common_dtype(PyArray_DESCR(p->a), PyArray_DESCR(p->b));
    return PyArray_DIM(p->a, PyArray_NDIM(p->a) - 1) ==
           PyArray_DIM(p->b, Py_MAX(PyArray_NDIM(p->b) - 2, 0));
}

/* Whether the BLAS can read its last two axes where they lie. */
static bool is_matrix(PyArrayObject *x, PyArray_Descr *dtype) {
    const int rank = PyArray_NDIM(x);
    const npy_intp *strides = PyArray_STRIDES(x) + rank - 1, size = PyArray_ITEMSIZE(x);
    const npy_intp least = rank == 1 ? *strides : Py_MIN(strides[0], strides[-1]);
    return PyArray_TYPE(x) == dtype->type_num && (dtype->kind == 'f' || dtype->kind == 'c') &&
           (rank == 1 ? least > 0 : least == size);
}

/* For so many products of the last two axes. NumPy gives a matrix times its transpose exact
 * symmetry. */
static bool beats_blas(const tn_numpy_call *call, const product *p, double count) {
    const int a_rank = PyArray_NDIM(p->a), b_rank = PyArray_NDIM(p->b);
    const double m = a_rank > 1 ? (double)PyArray_DIM(p->a, a_rank - 2) : 1;
    const double n = b_rank > 1 ? (double)PyArray_DIM(p->b, b_rank - 1) : 1;
    const double k = (double)PyArray_DIM(p->a, a_rank - 1);
    const double each = m * n * k * (p->dtype->kind == 'c' ? 4 : 1);
    const bool is_plain = is_matrix(p->a, p->dtype) && is_matrix(p->b, p->dtype);
    const bool is_thick = fmin(fmin(m, n), k) >= THICK_SIDE;
    const bool stays =
        count == 1 ? is_thick || m == 1 || n == 1 || PyArray_DATA(p->a) == PyArray_DATA(p->b)
                   : is_thick && each >= LARGE_PRODUCT;
    const double time = count * (BLAS_CALL_TIME + each * (is_plain ? BLAS_TIME : SCALAR_TIME));
    return tn_gains(call, is_plain && stays ? 0 : time, 2 * TN_LEAST_CONTRACTION_TIME);
}

static __attribute__((noinline)) PyObject *matmul(tn_numpy_call *call) {
    static const char *const names[] = {"", "", "out", NULL};
    PyObject *given[3] = {NULL};
    product p;
    p.out = NULL;
    if (!tn_read_call(call, names, 3, given) ||
        !(call->nargs == 3 ? tn_read_out : tn_read_outs)(given[2], &p.out) ||
        !start_product(&p, given[0], given[1]))
        return NULL;
    const int ranks[] = {PyArray_NDIM(p.a), PyArray_NDIM(p.b)};
    const int stack = Py_MAX(Py_MAX(ranks[0], ranks[1]) - 2, 0);
    const int row = stack, column = row + (ranks[0] > 1), term = column + (ranks[1] > 1);
    if (term >= TENON_MAX_RANK)
        return NULL;
    tn_start_loop(&p.loop, term + 1, p.operands);
    p.loop.summed = tn_axis(term);
    for (int i = 0; i < 2; i++) {
        int axes[TENON_MAX_RANK];
        for (int j = 0; j < ranks[i] - 2; j++)
            axes[j] = stack - (ranks[i] - 2) + j;
        axes[ranks[i] - 1] = i ? column : term;
        axes[Py_MAX(ranks[i] - 2, 0)] = i || ranks[i] == 1 ? term : row;
        if (!tn_add_input(&p.loop, i ? p.b : p.a, axes))
            return NULL;
    }
    if (!beats_blas(call, &p, tn_volume(&p.loop, tn_first_axes(stack))))
        return NULL;
    /* Only the stack's axes follow the operands. */
    tn_loop stacked = p.loop;
    memmove(stacked.order, stacked.order + term + 1 - stack, (size_t)(stacked.rank = stack));
    tn_sort_loop(&stacked);
    memcpy(p.loop.order + term + 1 - stack, stacked.order, (size_t)stack);
    return tn_unless_minded(call, contract(call, &p.loop, p.dtype, p.out));
}

/* The product of the counts is at least that of the multiply-adds. */
static bool may_gain(const tn_numpy_call *call, PyObject *a, PyObject *b) {
    const double most = (double)tn_count(a) * (double)tn_count(b);
    return most >= (call->any_size ? 1 : 2 * TN_LEAST_CONTRACTION_TIME / SCALAR_TIME);
}

PyObject *tn_take_matmul(tn_numpy_call *call) {
    return call->nargs >= 2 && may_gain(call, call->args[0], call->args[1]) ? matmul(call) : NULL;
}

/* With more than two axes, NumPy takes one dot product after another. */
static __attribute__((noinline)) PyObject *dot(tn_numpy_call *call, PyObject *a, int skipped) {
    static const char *const names[] = {"", "", "out", NULL};
    PyObject *given[3] = {NULL};
    product p;
    p.out = NULL;
    if (!tn_read_call(call, names + skipped, 3 - skipped, given + skipped) ||
        !tn_read_out(given[2], &p.out) ||
        (p.out && !(PyArray_IS_C_CONTIGUOUS(p.out) && PyArray_NDIM(p.out))) ||
        !start_product(&p, a, given[1]))
        return NULL;
    const int ranks[] = {PyArray_NDIM(p.a), PyArray_NDIM(p.b)}, term = ranks[0] + ranks[1] - 2;
    const bool is_deprecated = ranks[0] > 1 && ranks[1] > 2; /* by NumPy 2.6, which warns */
    if (is_deprecated || term >= (tn_is_numpy_1() ? 32 : TENON_MAX_RANK))
        return NULL;
    tn_start_loop(&p.loop, term + 1, p.operands);
    p.loop.summed = tn_axis(term);
    for (int i = 0, next = 0; i < 2; i++) {
        int axes[TENON_MAX_RANK];
        for (int j = 0; j < ranks[i]; j++)
            axes[j] = j == Py_MAX(ranks[i] - 1 - i, 0) ? term : next++;
        if (!tn_add_input(&p.loop, i ? p.b : p.a, axes))
            return NULL;
    }
    const double time = tn_volume(&p.loop, ~p.loop.summed) * BLAS_CALL_TIME / 2 +
                        tn_volume(&p.loop, ~(tn_axes)0) * SCALAR_TIME / 2;
    const bool gains = ranks[0] > 2 || ranks[1] > 2
                           ? tn_gains(call, time, 2 * TN_LEAST_CONTRACTION_TIME)
                           : beats_blas(call, &p, 1);
    return gains ? tn_unless_minded(call, contract(call, &p.loop, p.dtype, p.out)) : NULL;
}

PyObject *tn_take_dot(tn_numpy_call *call) {
    return call->nargs >= 2 && may_gain(call, call->args[0], call->args[1])
               ? dot(call, call->args[0], 0)
               : NULL;
}

PyObject *tn_take_dot_method(tn_numpy_call *call) {
    return call->nargs && may_gain(call, call->self, call->args[0]) ? dot(call, call->self, 1)
                                                                    : NULL;
}

/* ---- einsum ---- */

enum { OUT, DTYPE, ORDER, CASTING, OPTIMIZE, EINSUM_KEYWORDS };
enum { FEW_INPUTS = 3, LABELS = 128 + TENON_MAX_RANK };

/* No subclass but NumPy's own map of a file, which overrides nothing here. */
static bool is_operand(PyObject *object) {
    return PyArray_CheckExact(object) ||
           (PyArray_Check(object) && strcmp(Py_TYPE(object)->tp_name, "memmap") == 0 &&
            Py_TYPE(object)->tp_base == &PyArray_Type);
}

static PyArrayObject *operand_at(tn_argument_list operands, int index) {
    return (PyArrayObject *)operands.first[index * operands.stride];
}

/* The library takes more symbols than NumPy does, and spaces in more places. */
static bool is_numpy_syntax(const char *text) {
    for (; *text; text++) {
        text += strncmp(text, "...", 3) == 0 ? 2 : strncmp(text, "->", 2) == 0 ? 1 : 0;
        const bool is_letter = (*text | ' ') >= 'a' && (*text | ' ') <= 'z';
        if (!is_letter && *text != ',' && *text != ' ' && *text != '>' && *text != '.')
            return false;
    }
    return true;
}

/* NumPy's axes are the output's, and then the other letters in their order. */
static bool read_loop(tn_loop *loop, const char *text, tn_argument_list operands) {
    const int count = (int)operands.count;
    int32_t ranks[TN_MOST_INPUTS + 1];
    int64_t labels[4 * TENON_MAX_RANK];
    int used = 0, axis_of[LABELS], *axis = axis_of + TENON_MAX_RANK;
    for (int i = 0; i < count; i++)
        used += ranks[i] = PyArray_NDIM(operand_at(operands, i));
    if (used > 3 * TENON_MAX_RANK || !is_numpy_syntax(text) ||
        tn_api->parse(text, count, 0, ranks, labels))
        return false;
    enum { UNSEEN = -1, SEEN = -2 };
    memset(axis_of, UNSEEN, sizeof axis_of);
    for (int i = 0; i < used; i++)
        axis[labels[i]] = SEEN;
    int rank = 0;
    for (; rank < ranks[count]; rank++) {
        if (axis[labels[used + rank]] != SEEN)
            return false;
        axis[labels[used + rank]] = rank;
    }
    for (int letter = 'A'; letter <= 'z'; letter++)
        axis[letter] = axis[letter] == SEEN ? rank++ : axis[letter];
    if (rank > (tn_is_numpy_1() ? 32 : TENON_MAX_RANK))
        return false;
    tn_start_loop(loop, rank, loop->of);
    loop->summed = tn_first_axes(rank) & ~tn_first_axes(ranks[count]);
    const int64_t *label = labels;
    for (int i = 0; i < count; i++) {
        int axes[TENON_MAX_RANK];
        for (int j = 0; j < ranks[i]; j++)
            axes[j] = axis[*label++];
        if (!tn_add_input(loop, operand_at(operands, i), axes))
            return false;
    }
    return true;
}

/* NULL unless NumPy computes in the operands' common dtype, and that is plain. */
static PyArray_Descr *einsum_dtype(tn_argument_list operands, PyObject *const *given) {
    PyArray_Descr *dtypes[TN_MOST_INPUTS], *asked = NULL;
    NPY_CASTING casting = NPY_SAFE_CASTING;
    bool are_alike = true, has_scalar = false;
    for (int i = 0; i < operands.count; i++) {
        dtypes[i] = PyArray_DESCR(operand_at(operands, i));
        if (!tn_is_plain_dtype(dtypes[i]))
            return NULL;
        are_alike &= dtypes[i]->type_num == dtypes[0]->type_num;
        has_scalar |= !PyArray_NDIM(operand_at(operands, i));
    }
    if (!tn_read_plain_dtype(given[DTYPE], &asked) || !tn_read_casting(given[CASTING], &casting) ||
        (!are_alike && (casting < NPY_SAFE_CASTING || (has_scalar && tn_is_numpy_1()))))
        return NULL;
    PyArray_Descr *common = PyArray_ResultType(0, NULL, operands.count, dtypes);
    PyArray_Descr *dtype = common ? tn_dtype_numbered(common->type_num) : NULL;
    Py_XDECREF(common);
    return !asked || asked == dtype ? dtype : NULL;
}

/* The plain loop heeds no errstate. One operand that is not summed gives a view. */
static PyObject *take_plain_loop(tn_numpy_call *call, tn_loop *loop, const char *text,
                                 tn_argument_list operands, PyObject *const *given) {
    PyArrayObject *out = NULL;
    NPY_ORDER order = NPY_KEEPORDER;
    if (!read_loop(loop, text, operands) || (loop->inputs == 1 && !loop->summed) ||
        !tn_read_out(given[OUT], &out) || !tn_read_letter(given[ORDER], &order))
        return NULL;
    bool is_column_major = order == NPY_FORTRANORDER || order == NPY_ANYORDER;
    for (int i = 0; order == NPY_ANYORDER && i < loop->inputs; i++)
        is_column_major &= PyArray_IS_F_CONTIGUOUS(operand_at(operands, i));
    for (int axis = 0; is_column_major && axis < loop->rank; axis++)
        loop->order[axis] = (uint8_t)axis;
    if (order == NPY_KEEPORDER)
        tn_sort_loop(loop);
    /* Only pairs have vectorised loops. */
    const double time = tn_iterator_time(loop) + (loop->inputs > 2) * loop->inputs * SCALAR_TIME *
                                                     tn_volume(loop, ~(tn_axes)0);
    PyArray_Descr *dtype = tn_gains(call, time, loop->inputs * TN_LEAST_CONTRACTION_TIME)
                               ? einsum_dtype(operands, given)
                               : NULL;
    return dtype ? contract(call, loop, dtype, out) : NULL;
}

static __attribute__((noinline)) PyObject *plain_einsum(tn_numpy_call *call,
                                                        PyObject *const *given) {
    tn_subscripts subscripts;
    tn_argument_list operands;
    tn_loop_operand few[FEW_INPUTS + 1];
    tn_loop loop;
    subscripts.heap = NULL;
    PyObject *result = NULL;
    if (tn_split_arguments(call->args, call->nargs, &subscripts, &operands)) {
        loop.of = operands.count <= FEW_INPUTS
                      ? few
                      : PyMem_New(tn_loop_operand, (size_t)operands.count + 1);
        result = loop.of ? take_plain_loop(call, &loop, subscripts.text, operands, given) : NULL;
        if (loop.of != few)
            PyMem_Free(loop.of);
    } else {
        PyErr_Clear();
    }
    PyMem_Free(subscripts.heap);
    return result;
}

/* The layout of such a result is that of NumPy's own steps, which Python finds out. */
static PyObject *optimized_einsum(tn_numpy_call *call) {
    PyObject *function = tn_can_take() ? tn_find_hook("optimized_einsum") : NULL;
    PyObject *result =
        function ? PyObject_Vectorcall(function, call->args, (size_t)call->nargs, call->keywords)
                 : NULL;
    Py_XDECREF(function);
    return result;
}

static bool lists_labels(PyObject *object) {
    bool lists = tn_is_list(object);
    Py_BEGIN_CRITICAL_SECTION(object);
    for (Py_ssize_t i = 0; lists && i < PySequence_Fast_GET_SIZE(object); i++) {
        PyObject *label = PySequence_Fast_GET_ITEM(object, i);
        lists =
            label == Py_Ellipsis || tn_read_integers(&label, 1, (npy_intp[TENON_MAX_RANK]){0}) > 0;
    }
    Py_END_CRITICAL_SECTION();
    return lists;
}

PyObject *tn_take_einsum(tn_numpy_call *call) {
    static const char *const names[] = {"out", "dtype", "order", "casting", "optimize", NULL};
    PyObject *given[EINSUM_KEYWORDS] = {NULL};
    const tn_numpy_call keywords = {.args = call->args + call->nargs, .keywords = call->keywords};
    if (call->nargs < 2 || !tn_read_call(&keywords, names, 0, given))
        return NULL;
    const bool is_text = PyUnicode_CheckExact(*call->args);
    double most = 1;
    int count = 0;
    for (Py_ssize_t i = is_text; i < call->nargs; i++) {
        PyObject *argument = call->args[i];
        const bool is_labels = !is_text && (i % 2 || i == call->nargs - 1);
        if (is_labels ? !lists_labels(argument) : !is_operand(argument))
            return NULL;
        most *= is_labels ? 1 : (double)PyArray_SIZE((PyArrayObject *)argument);
        count += !is_labels;
    }
    if (given[OPTIMIZE] && given[OPTIMIZE] != Py_False)
        return tn_is_absent(given[OUT]) || PyArray_CheckExact(given[OUT]) ? optimized_einsum(call)
                                                                          : NULL;
    return tn_is_enough(call, most) && count <= TN_MOST_INPUTS ? plain_einsum(call, given) : NULL;
}
