/* einsum and tensordot: the package's own functions, and those behind a Session's methods. */
#ifndef TENON_PYTHON_EINSUM_H
#define TENON_PYTHON_EINSUM_H

#include "base.h"

tn_keyword_function tn_einsum, tn_tensordot, tn_einsum_in, tn_tensordot_in;
tn_fast_function tn_einsum_below, tn_fill, tn_row_major_tensordot;

#endif
