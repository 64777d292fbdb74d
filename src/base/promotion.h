/* Which dtypes hold the values of which others. */
#ifndef TENON_BASE_PROMOTION_H
#define TENON_BASE_PROMOTION_H

#include "base/dtype.h"

/* NumPy's safe casts: every value is kept, except that double precision counts as holding 64-bit
 * integers. Nothing holds TN_OPAQUE. */
bool tn_holds(tn_dtype to, tn_dtype from);

/* The smallest dtype that holds all those whose bits are set, or TN_OPAQUE. */
tn_dtype tn_promote(unsigned dtypes);

/* A compute type in which a result of type `compute` can meet the old values of an output. */
tn_dtype tn_meeting_type(tn_dtype compute, tn_dtype stored);

#endif
