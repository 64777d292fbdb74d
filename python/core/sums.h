/* Sums of terms. The extension takes plain arrays and numbers as they are, and Python makes any
 * others so. */
#ifndef TENON_PYTHON_SUMS_H
#define TENON_PYTHON_SUMS_H

#include "base.h"

tn_keyword_function tn_einsum_sum, tn_einsum_sum_in;
tn_function tn_add_terms;

#endif
