/* Which scalars a call's dtype takes. */
#ifndef TENON_SESSION_SCALARS_H
#define TENON_SESSION_SCALARS_H

#include "base/scalar.h"
#include "einsum/expression.h"

tenon_status tn_read_any_scalar(const tn_expression *expression, const char *name,
                                tenon_scalar given, tn_scalar *scalar);

static inline tenon_status tn_read_scalar(const tn_expression *expression, const char *name,
                                          tenon_scalar given, tn_scalar *scalar) {
    if (given.im != 0 || expression->is_exact)
        return tn_read_any_scalar(expression, name, given, scalar);
    *scalar = (tn_scalar){given.re, given.im, given.re == 1}; /* a copy may go through integers */
    return TENON_OK;
}

/* Reads so many, or ones if `given` is NULL. `owner` is what each belongs to, for messages. */
tenon_status tn_read_coefficients(const tn_expression *expression, const char *owner,
                                  const tenon_scalar *given, int64_t count, tn_scalar *read);

#endif
