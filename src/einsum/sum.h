/* From a sum of terms to its schedule. */
#ifndef TENON_EINSUM_SUM_H
#define TENON_EINSUM_SUM_H

#include "einsum/compiler.h"

/* As tn_compile, for an expression that has terms. An input that overlaps the output counts as A.
 */
tenon_status tn_compile_sum(tn_compiler *compiler, const tn_expression *sum,
                            tn_conditions conditions, tn_compiled *compiled);

#endif
