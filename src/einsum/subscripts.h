/* NumPy's einsum subscripts, turned into integer labels. */
#ifndef TENON_EINSUM_SUBSCRIPTS_H
#define TENON_EINSUM_SUBSCRIPTS_H

#include "einsum/tensor.h"

/* tenon_parse, for checked arguments. With all ranks given, the output has no more labels than the
 * inputs together. */
tenon_status tn_subscripts_parse(const char *text, int count, bool sums_ellipsis, int32_t *ranks,
                                 int64_t *labels);

#endif
