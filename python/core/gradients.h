/* The two passes of an einsum with gradients. */
#ifndef TENON_PYTHON_GRADIENTS_H
#define TENON_PYTHON_GRADIENTS_H

#include "base.h"

tn_fast_function tn_forward, tn_backward;

#endif
