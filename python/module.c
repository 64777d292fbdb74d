/* The module tenon._core, and what happens when it is imported. */
#define TN_IMPORTS_NUMPY
#include "core/base.h"

#include "core/arrays.h"
#include "core/blocks.h"
#include "core/buffers.h"
#include "core/capsules.h"
#include "core/einsum.h"
#include "core/function.h"
#include "core/gradients.h"
#include "core/groups.h"
#include "core/hooks.h"
#include "core/labels.h"
#include "core/library.h"
#include "core/order.h"
#include "core/plan.h"
#include "core/session.h"
#include "core/subscripts.h"
#include "core/sums.h"
#include "core/tensors.h"
#include "core/vectors.h"
#include "core/xla.h"
#include "takeover/evaluate.h"
#include "takeover/sites.h"

PyDoc_STRVAR(
    einsum_doc,
    "einsum(*operands, out=None, dtype=None, order='K', casting='safe', optimize=False, "
    "alpha=1, beta=0, effort='auto', progress=False, semiring=None, strip_exponent=False)\n--\n\n"
    "Evaluate alpha*einsum(...) + beta*out, with NumPy's arguments.\n\n"
    "Returns `out` if it is given, which may overlap an operand. Otherwise the result is\n"
    "a new array, or a scalar if it has no axes. Three or more operands are always\n"
    "multiplied in pairs: in the order that `optimize` gives or finds, and else in one\n"
    "that Tenon searches for with this `effort`. What does not fit in memory is sliced.\n"
    "`progress` shows bars, with tqdm.\n\n"
    "In the `semiring` 'max-plus', 'min-plus' or 'log', multiplying is +, and adding is max,\n"
    "min or logaddexp. With `strip_exponent` it returns (mantissa, exponent), for a result\n"
    "mantissa * 10**exponent of any magnitude.");

PyDoc_STRVAR(
    einsum_sum_doc,
    "einsum_sum(terms, out=None, beta=0)\n--\n\n"
    "Evaluate a sum of einsums, plus beta*out. A term is (coefficient, subscripts, *operands).\n\n"
    "Returns `out` if it is given, which may overlap an operand, and otherwise a new row-major\n"
    "array. The terms' results have equally many axes, and those of extent 1 broadcast.");

PyDoc_STRVAR(axpby_doc,
             "axpby(alpha, x, beta, y)\n--\n\n"
             "Set y = alpha*x + beta*y in place, and return y.\n\n"
             "`x` is broadcast and cast to `y` as in `y += x`, and may overlap it. A zero scalar\n"
             "drops its term, NaN and Inf included.");

PyDoc_STRVAR(
    tensordot_doc,
    "tensordot(a, b, axes=2, *, dims=None, out=None)\n--\n\n"
    "Sum over pairs of axes, as `numpy.tensordot` does. `dims` is PyTorch's name for them.");

#define FAST(function) ((PyCFunction)(void (*)(void))(function))

/* The first four are the package's own functions, so that a small call runs no Python code. */
static PyMethodDef functions[] = {
    {"einsum", FAST(tn_einsum), METH_FASTCALL | METH_KEYWORDS, einsum_doc},
    {"tensordot", FAST(tn_tensordot), METH_FASTCALL | METH_KEYWORDS, tensordot_doc},
    {"einsum_sum", FAST(tn_einsum_sum), METH_FASTCALL | METH_KEYWORDS, einsum_sum_doc},
    {"axpby", FAST(tn_axpby), METH_FASTCALL | METH_KEYWORDS, axpby_doc},
    {"einsum_in", FAST(tn_einsum_in), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"tensordot_in", FAST(tn_tensordot_in), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"einsum_sum_in", FAST(tn_einsum_sum_in), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"einsum_below", FAST(tn_einsum_below), METH_FASTCALL, NULL},
    {"row_major_tensordot", FAST(tn_row_major_tensordot), METH_FASTCALL, NULL},
    {"forward", FAST(tn_forward), METH_FASTCALL, NULL},
    {"backward", FAST(tn_backward), METH_FASTCALL, NULL},
    {"add_terms", tn_add_terms, METH_VARARGS, NULL},
    {"group", tn_group, METH_VARARGS, NULL},
    {"blocks", tn_blocks, METH_VARARGS, NULL},
    {"read_tensor", tn_read_tensor, METH_O, NULL},
    {"connect", tn_connect, METH_O, NULL},
    {"exceptions", tn_take_exceptions, METH_NOARGS, NULL},
    {"fill", FAST(tn_fill), METH_FASTCALL, NULL},
    {"parse", tn_parse, METH_VARARGS, NULL},
    {"pairs", tn_pairs, METH_VARARGS, NULL},
    {"tensordot_subscripts", tn_tensordot_text, METH_VARARGS, NULL},
    {"plan", tn_plan, METH_VARARGS, NULL},
    {"split_arguments", tn_split, METH_O, NULL},
    {"add", tn_add, METH_VARARGS, NULL},
    {"copy", tn_copy, METH_VARARGS, NULL},
    {"dot", tn_dot, METH_VARARGS, NULL},
    {"empty", tn_empty, METH_VARARGS, NULL},
    {"is_usable", tn_is_usable, METH_VARARGS, NULL},
    {"kernel_dtype", tn_kernel_dtype, METH_VARARGS, NULL},
    {"open_capsule", tn_open_capsule, METH_O, NULL},
    {"create_session", tn_create_session, METH_VARARGS, NULL},
    {"set_threads", tn_set_threads, METH_VARARGS, NULL},
    {"trim", tn_trim, METH_O, NULL},
    {"query", tn_query, METH_O, NULL},
    {"xla_handler", tn_xla_handler, METH_NOARGS, NULL},
    {"pool_arrays", tn_pool_arrays, METH_O, NULL},
    {"can_take", tn_ask_can_take, METH_NOARGS, NULL},
    {"keep_to_one_core", tn_keep_to_one_core, METH_NOARGS, NULL},
    {"set_hook", tn_set_hook, METH_VARARGS, NULL},
    {"remove_hook", tn_remove_hook, METH_VARARGS, NULL},
    {"watch_hooks", tn_watch_hooks, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL}};

static int execute(PyObject *module) {
    import_array1(-1);
    if (!tn_load_library(module) || !tn_start_buffers() ||
        PyModule_AddType(module, &tn_held_plan_type) < 0 ||
        PyModule_AddType(module, &tn_function_type) < 0 ||
        PyModule_AddIntConstant(module, "MAX_MEMBERS", TENON_MAX_MEMBERS) < 0 ||
        PyModule_AddIntConstant(module, "MAX_BLOCKS", TENON_MAX_BLOCKS) < 0)
        return -1;
    return PyModule_AddStringConstant(module, "version", tn_api->version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)execute},
#ifdef Py_mod_gil
                                   {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
                                   {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._core",
                                 .m_doc = "The binding to libtenon.so.", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
