/* A schedule, within the memory that it may use. */
#ifndef TENON_EINSUM_MEMORY_H
#define TENON_EINSUM_MEMORY_H

#include "einsum/compiler.h"

/* Lowers an expression that has a product. A network's order is sliced as far as need be. With
 * `new_output`, room is left for the output in the pool. */
tenon_status tn_lower_product(tn_compiling *c, bool new_output);

#endif
