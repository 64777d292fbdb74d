/* One einsum with its arguments read. Every Python function that multiplies comes down to this. */
#ifndef TENON_PYTHON_CALL_H
#define TENON_PYTHON_CALL_H

#include "arrays.h"
#include "order.h"
#include "subscripts.h"
#include "tensors.h"

/* einsum's keywords, in the order of its signature. A list of their values has NULL for a default.
 */
enum {
    TN_OUT,
    TN_DTYPE,
    TN_ORDER,
    TN_CASTING,
    TN_OPTIMIZE,
    TN_ALPHA,
    TN_BETA,
    TN_EFFORT,
    TN_PROGRESS,
    TN_SEMIRING,
    TN_STRIP_EXPONENT,
    TN_KEYWORDS
};

extern const char *const tn_keyword_names[TN_KEYWORDS + 1]; /* and then NULL */

typedef struct tn_input {
    PyArrayObject *array; /* owned */
    bool conjugate;
    bool viewed; /* Tenon can use it where it lies, and `view` has it */
    tn_array_view view;
} tn_input;

enum { TN_FEW_INPUTS = 4 };

/* It owns the objects that it points to, but for `given` and `operands`. */
typedef struct tn_python_call {
    PyObject *const *given; /* the keywords' values */
    tn_subscripts subscripts;
    tn_argument_list operands; /* as they were given */
    int count;
    tn_input *inputs;
    PyArray_Descr
        *only; /* the dtype of every array, if Tenon can use all just as they are; borrowed */
    bool any_foreign; /* input or `out` is no plain ndarray */
    bool any_tensor;  /* of PyTorch's is among the inputs */
    /* Unless this is TN_UNTRACKED, the operands may have been read only in part. A call that is
     * `below` autograd and the dispatcher does not ask. */
    tn_tracking tracking;
    bool below;
    bool has_shapes;       /* in place of operands, which then are row-major and have no data */
    int threads;           /* PyTorch's, or 0 */
    PyArrayObject *target; /* the memory of `out`, or NULL */
    bool writes_target;    /* the library does, through `output`; or else it makes a new array */
    bool owns_target;      /* nobody else has it yet, so a signal may leave it half written */
    tn_array_view output;
    PyArray_Descr *dtype;
    uint64_t layout; /* as tenon_einsum_spec.output_layout */
    NPY_CASTING casting;
    tn_path_choice order;
    tenon_semiring semiring;
    bool strips_exponent;
    int kept; /* the last inputs, which a plan keeps and which need no check */
    int64_t first_part, part_count; /* as in tenon_call_options */
    PyObject *bars;                 /* that show the progress, or NULL */
    PyObject *scalars[2];           /* alpha and beta as Python's own numbers, or NULL */

    /* For the library, once tn_state_call has been called. */
    tenon_einsum_spec spec;
    tenon_scalar alpha, beta;
    const void **data;

    tn_input few[TN_FEW_INPUTS];
    const tenon_operand *few_operands[TN_FEW_INPUTS];
    const void *few_data[TN_FEW_INPUTS];
} tn_python_call;

/* Whatever happens in between, tn_end_call must follow. */
void tn_start_call(tn_python_call *call, PyObject *const given[TN_KEYWORDS]);
void tn_end_call(tn_python_call *call);

/* Takes the operands as arrays. `function` is for messages. */
bool tn_read_operands(tn_python_call *call, const char *function, tn_argument_list operands);

/* Raises the call's tracking to what an argument asks for, which may be NULL or no tensor. */
bool tn_track(tn_python_call *call, PyObject *argument);

/* Reads `semiring` and `strip_exponent`, as the next function does too. */
bool tn_read_arithmetic(tn_python_call *call);

static inline bool tn_is_ordinary(const tn_python_call *call) {
    return !call->semiring && !call->strips_exponent;
}

/* Checks the keywords against the operands, and finds the dtype. */
bool tn_read_given(tn_python_call *call);

/* A tuple of them, as they were given. */
PyObject *tn_given_operands(const tn_python_call *call);

/* A tuple with a tuple for each operand. */
PyObject *tn_operand_shapes(const tn_python_call *call);

/* Whether the library has kernels for the dtype, and takes the scalars. */
static inline bool tn_is_for_library(const tn_python_call *call) {
    const DLDataType dtype = tn_library_dtype(call->dtype);
    return tn_is_floating(dtype) || (dtype.bits && tn_takes_scalar(dtype, call->scalars[0]) &&
                                     tn_takes_scalar(dtype, call->scalars[1]));
}

/* Describes such a call to the library. */
bool tn_state_call(tn_python_call *call);

#endif
