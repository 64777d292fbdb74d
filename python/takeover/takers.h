/* What Tenon does in the place of each of NumPy's functions. */
#ifndef TENON_PYTHON_TAKEOVER_TAKERS_H
#define TENON_PYTHON_TAKEOVER_TAKERS_H

#include "takeover/arguments.h"

/* copies.c. An assignment's arguments are the index and the value. */
tn_taker tn_take_reshape, tn_take_ravel, tn_take_flatten, tn_take_copy, tn_take_astype,
    tn_take_array, tn_take_asarray, tn_take_ascontiguousarray, tn_take_asfortranarray,
    tn_take_copyto, tn_take_assignment, tn_take_concatenate;

/* arithmetic.c */
tn_taker tn_take_add, tn_take_subtract, tn_take_multiply, tn_take_divide;

/* reduce.c */
tn_taker tn_take_reduce;

/* products.c */
tn_taker tn_take_matmul, tn_take_dot, tn_take_dot_method, tn_take_einsum;

#endif
