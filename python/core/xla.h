/* The handler that XLA calls for an einsum inside a compiled JAX program. */
#ifndef TENON_PYTHON_XLA_H
#define TENON_PYTHON_XLA_H

#include "base.h"

/* Returns it in a capsule. Raises NotImplementedError if the build had no jaxlib. */
tn_function tn_xla_handler;

#endif
