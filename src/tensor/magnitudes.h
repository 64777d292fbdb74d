/* How large a tensor's elements are. That of a complex one is the larger of its parts. */
#ifndef TENON_TENSOR_MAGNITUDES_H
#define TENON_TENSOR_MAGNITUDES_H

#include "tensor/layout.h"

typedef struct tn_magnitudes {
    double least;                /* but for zeros; infinite if there is no other */
    double most;                 /* not finite if any element is not */
    bool has_zero, has_negative; /* the latter of a real dtype */
} tn_magnitudes;

/* For any dtype that has arithmetic. `address` is that of element 0. */
tn_magnitudes tn_magnitudes_of(const tn_tensor_layout *layout, const void *address);

#endif
