/* From an expression to its schedule. */
#ifndef TENON_EINSUM_COMPILE_H
#define TENON_EINSUM_COMPILE_H

#include "einsum/compiler.h"

/* Checks the labels, and compiles a schedule that holds under these conditions.
 *
 * It first settles what the expression leaves open: the output's shape and strides, the path and
 * the slices. A second call, under other conditions, changes neither the expression nor `report`.
 */
tenon_status tn_compile(tn_compiler *compiler, tn_expression *expression, tn_conditions conditions,
                        tn_compiled *compiled, tn_order_report *report);

#endif
