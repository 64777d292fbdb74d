#include "session/scalars.h"

#include "base/error.h"

#include <math.h>

tenon_status tn_read_any_scalar(const tn_expression *expression, const char *name,
                                tenon_scalar given, tn_scalar *scalar) {
    const tn_tensor *output = tn_output_of(expression);
    *scalar = (tn_scalar){given.re, given.im, 0};
    if (given.im != 0 && !tn_is_complex(expression->dtype) && !tn_is_complex(output->layout.dtype))
        return tn_fail(TENON_ERROR_ARGUMENT, "%s has the imaginary part %g, but the dtype is %s",
                       name, given.im, tn_type_name(output->counts_as).text);
    if (!expression->is_exact)
        return TENON_OK;
    if (given.re == 0 || given.re == 1) {
        scalar->whole = (uint64_t)given.re;
        return TENON_OK;
    }
    const bool is_bool = output->layout.dtype == TN_BOOL;
    if (is_bool || !isfinite(given.re) || given.re != trunc(given.re))
        return tn_fail(TENON_ERROR_ARGUMENT, "%s is %g, but the dtype %s takes %s", name, given.re,
                       tn_type_name(output->counts_as).text, is_bool ? "0 or 1" : "whole numbers");
    const uint64_t size = (uint64_t)fmod(fabs(given.re), 0x1p64);
    scalar->whole = given.re < 0 ? -size : size;
    return TENON_OK;
}

tenon_status tn_read_coefficients(const tn_expression *expression, const char *owner,
                                  const tenon_scalar *given, int64_t count, tn_scalar *read) {
    for (int64_t i = 0; i < count; i++) {
        const tenon_status status = tn_read_scalar(
            expression, "the coefficient", given ? given[i] : (tenon_scalar){1, 0}, &read[i]);
        if (status)
            return tn_fail_at(owner, i, status);
    }
    return TENON_OK;
}
