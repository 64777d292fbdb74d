#include "session/dtypes.h"

#include "base/promotion.h"

#define DTYPES                                                                                     \
    "bool, an integer of 8 to 64 bits, float16, bfloat16, float32, float64, complex64 or "         \
    "complex128"

static tn_dtype counted_dtype(const tn_tensor *tensor) {
    return tn_dtype_of(tensor->counts_as);
}

tn_dtype tn_promote_inputs(const tn_request *request) {
    unsigned dtypes = 0;
    for (int i = 0; i < request->count; i++)
        dtypes |= 1U << tn_dtype_of(tn_operand_counts_as(request->inputs[i]));
    return tn_promote(dtypes);
}

/* The result of a dot product stays in the compute type. Any dtype serves for inputs that will be
 * refused. */
void tn_imply_output_dtype(const tn_request *request, DLDataType *stored, DLDataType *counts_as) {
    const tn_dtype promoted = tn_promote_inputs(request),
                   dtype = promoted == TN_OPAQUE ? TN_C128 : promoted;
    *stored = *counts_as = tn_dtypes[dtype].type;
    if (request->kind < TN_REQUEST_EINSUM)
        *stored = tn_dtypes[tn_dtypes[dtype].compute].type;
}

static bool has_as_dtype(const tn_tensor *tensor) {
    return !tn_type_equal(tensor->counts_as, tensor->layout.type);
}

/* A copy to a narrow dtype that loses digits computes in the source's type, so it rounds once. */
static tenon_status choose_for_copy(tn_expression *expression) {
    const tn_tensor *x = expression->tensors, *y = tn_output_of(expression);
    const tn_dtype from = x->layout.dtype, to = y->layout.dtype;
    const bool holds = tn_holds(to, from);
    const bool rounds =
        tn_is_floating(from) && tn_is_floating(to) && (tn_is_complex(to) || !tn_is_complex(from));
    if (!holds && !rounds && !tn_type_equal(x->layout.type, y->layout.type))
        return tn_fail(TENON_ERROR_DTYPE, "x has dtype %s, which cannot be converted to y's %s",
                       tn_type_name(x->layout.type).text, tn_type_name(y->layout.type).text);
    if (x->conjugate && from == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "x: the dtype %s cannot be conjugated",
                       tn_type_name(x->layout.type).text);
    expression->dtype = tn_is_compute_type(to) ? to
                        : from == to           ? TN_OPAQUE
                                               : tn_dtypes[holds ? to : from].compute;
    expression->is_exact = tn_is_integer(expression->dtype);
    return TENON_OK;
}

static tenon_status check_supported(const tn_tensor *tensor) {
    if (has_as_dtype(tensor) && counted_dtype(tensor) == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "%s: as_dtype is %s; allowed: " DTYPES, tensor->name,
                       tn_type_name(tensor->counts_as).text);
    if (tensor->layout.dtype == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "%s: the dtype %s is not supported; use " DTYPES,
                       tensor->name, tn_type_name(tensor->layout.type).text);
    return TENON_OK;
}

/* Elements go straight to the compute type. That gives what a cast to `as_dtype` would, or better,
 * only if the cast keeps them, or is to the call's own dtype and rounds or wraps them. */
static bool can_count_as(const tn_tensor *tensor, bool is_output, tn_dtype common) {
    const tn_dtype stored = tensor->layout.dtype, dtype = counted_dtype(tensor);
    if (is_output)
        return stored == dtype || tn_is_floating(dtype);
    if (tn_holds(dtype, stored))
        return true;
    if (tn_is_floating(dtype))
        return dtype == common || (dtype == tn_part_dtype(common) && !tn_is_complex(stored));
    return dtype == common && tn_is_integer(dtype) && tn_is_integer(stored);
}

static tenon_status check_mix(const tn_tensor *tensor, const tn_tensor *output) {
    const tn_dtype common = counted_dtype(output);
    if (!tn_holds(common, counted_dtype(tensor)))
        return tn_fail(
            TENON_ERROR_DTYPE,
            "%s: the dtype is %s, but that of %s is %s; convert it, or in C set as_dtype",
            output->name, tn_type_name(output->counts_as).text, tensor->name,
            tn_type_name(tensor->counts_as).text);
    if (!can_count_as(tensor, tensor == output, common))
        return tn_fail(TENON_ERROR_DTYPE, "%s: the dtype %s cannot count as %s in a call of %s",
                       tensor->name, tn_type_name(tensor->layout.type).text,
                       tn_type_name(tensor->counts_as).text, tn_type_name(output->counts_as).text);
    return TENON_OK;
}

tenon_status tn_choose_compute_type(const tn_request *request, tn_expression *expression) {
    const tn_tensor *first = expression->tensors, *output = tn_output_of(expression);
    if (request->kind == TN_REQUEST_COPY && !has_as_dtype(first) && !has_as_dtype(output))
        return choose_for_copy(expression);
    tenon_status status = TENON_OK;
    for (const tn_tensor *tensor = first; !status && tensor <= output; tensor++)
        status = check_supported(tensor);
    const tn_dtype common = counted_dtype(output);
    expression->dtype = tn_dtypes[common].compute;
    expression->is_exact = !tn_is_floating(common);
    if (!status && expression->is_exact &&
        (request->kind == TN_REQUEST_VDOT || request->kind == TN_REQUEST_NORM_SQUARED))
        return tn_fail(TENON_ERROR_DTYPE,
                       "a sum of %s is not supported, since the result is a double; set as_dtype, "
                       "or contract them",
                       tn_type_name(output->counts_as).text);
    for (const tn_tensor *tensor = first; !status && tensor <= output; tensor++)
        status = check_mix(tensor, output);
    return status;
}
