/* Copies that the vector kernels do not serve: between dtypes, and of elements of other widths. */
#ifndef TENON_KERNELS_CONVERT_H
#define TENON_KERNELS_CONVERT_H

#include "kernels/micro.h"

typedef struct tn_conversion {
    tn_dtype from, to;              /* both TN_OPAQUE, or both arithmetic and not complex to real */
    int opaque_bytes;               /* of an element */
    int64_t from_stride, to_stride; /* bytes between the elements of a run */
} tn_conversion;

/* Copies the runs, which have the conversion's steps. Of the scaling only `conjugate` counts. */
void tn_convert_stretches(const tn_conversion *conversion, const tn_stretches *runs);

#endif
