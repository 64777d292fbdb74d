#include "session/dtypes.h"

/* The input whose dtype the others must have: in an einsum, the first complex one if there is one.
 */
static const tn_tensor *leader(const tn_request *request, const tn_expression *expression) {
    for (int i = 0; request->kind == TN_REQUEST_EINSUM && i < request->count; i++)
        if (tn_is_complex(tn_dtype_of(expression->tensors[i].counts_as)))
            return &expression->tensors[i];
    return expression->tensors;
}

/* The result of a dot product stays in the compute type. */
void tn_imply_output_dtype(const tn_request *request, const tn_expression *expression,
                           DLDataType *stored, DLDataType *counts_as) {
    *stored = *counts_as = leader(request, expression)->counts_as;
    const tn_dtype compute = tn_dtypes[tn_dtype_of(*counts_as)].compute;
    if (request->kind != TN_REQUEST_EINSUM && compute != TN_OPAQUE)
        *stored = tn_dtypes[compute].type;
}

static bool has_as_dtype(const tn_tensor *tensor) {
    return !tn_type_equal(tensor->counts_as, tensor->layout.type);
}

/* A copy between two dtypes computes in the target's, or else in the source's, so it rounds once.
 */
static tenon_status choose_for_copy(tn_expression *expression) {
    const tn_tensor *x = expression->tensors, *y = tn_output_of(expression);
    const tn_dtype from = x->layout.dtype, to = y->layout.dtype;
    const bool converts = tn_dtypes[from].compute != TN_OPAQUE &&
                          tn_dtypes[to].compute != TN_OPAQUE &&
                          (tn_is_complex(to) || !tn_is_complex(from));
    if (!converts && !tn_type_equal(x->layout.type, y->layout.type))
        return tn_fail(TENON_ERROR_DTYPE, "x has dtype %s, which cannot be converted to y's %s",
                       tn_type_name(x->layout.type).text, tn_type_name(y->layout.type).text);
    if (x->conjugate && from == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "x: the dtype %s cannot be conjugated",
                       tn_type_name(x->layout.type).text);
    expression->dtype = tn_is_compute_type(to) ? to
                        : from == to           ? TN_OPAQUE
                                               : tn_dtypes[from].compute;
    return TENON_OK;
}

static tenon_status check_arithmetic(const tn_tensor *tensor) {
    const tn_dtype dtype = tn_dtype_of(tensor->counts_as);
    if (has_as_dtype(tensor) && !tn_is_compute_type(dtype))
        return tn_fail(TENON_ERROR_DTYPE,
                       "%s: as_dtype is %s; allowed: float32, float64, complex64, complex128",
                       tensor->name, tn_type_name(tensor->counts_as).text);
    if (has_as_dtype(tensor) && tensor->layout.dtype == TN_OPAQUE)
        return tn_fail(TENON_ERROR_DTYPE, "%s: the dtype %s cannot be converted", tensor->name,
                       tn_type_name(tensor->layout.type).text);
    if (tn_dtypes[dtype].compute == TN_OPAQUE)
        return tn_fail(
            TENON_ERROR_DTYPE,
            "%s: the dtype %s is not supported; use float16, float32, float64, complex64 "
            "or complex128",
            tensor->name, tn_type_name(tensor->counts_as).text);
    return TENON_OK;
}

tenon_status tn_choose_compute_type(const tn_request *request, tn_expression *expression) {
    const tn_tensor *first = leader(request, expression), *output = tn_output_of(expression);
    if (request->kind == TN_REQUEST_COPY && !has_as_dtype(first) && !has_as_dtype(output))
        return choose_for_copy(expression);
    const tn_dtype common = tn_dtype_of(first->counts_as);
    for (const tn_tensor *tensor = expression->tensors; tensor <= output; tensor++) {
        if (tensor == output && !request->output)
            break;
        const tenon_status status = check_arithmetic(tensor);
        if (status)
            return status;
        const tn_dtype dtype = tn_dtype_of(tensor->counts_as);
        const bool real_factor = request->kind == TN_REQUEST_EINSUM && tensor < output &&
                                 dtype == tn_part_dtype(common) &&
                                 !tn_is_complex(tensor->layout.dtype);
        if (dtype != common && !real_factor)
            return tn_fail(TENON_ERROR_DTYPE, "%s: the dtype is %s, but that of %s is %s",
                           tensor->name, tn_type_name(tensor->counts_as).text, first->name,
                           tn_type_name(first->counts_as).text);
    }
    expression->dtype = tn_dtypes[common].compute;
    return TENON_OK;
}
