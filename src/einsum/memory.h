/* A network's schedule, within the memory that it may use. */
#ifndef TENON_EINSUM_MEMORY_H
#define TENON_EINSUM_MEMORY_H

#include "einsum/compiler.h"

/* Slices the order as far as need be, and lowers it. With `new_output`, room is left for the output
 * in the pool. */
tenon_status tn_lower_network(tn_compiling *c, bool new_output);

#endif
