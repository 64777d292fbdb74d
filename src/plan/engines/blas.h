/* Planning the blas engine: which inputs are matrices already, and the blocks that OpenBLAS gets.
 */
#ifndef TENON_PLAN_ENGINES_BLAS_H
#define TENON_PLAN_ENGINES_BLAS_H

#include "plan/blocking/blocking.h"

/* Whether the engine is asked for or best, and OpenBLAS can be had. */
bool tn_blas_is_chosen(const tn_nest *nest, const tn_target *target);

/* OpenBLAS writes column-major results, so D's fastest axis had better be a row. */
bool tn_blas_prefers_swap(const tn_nest *nest);

/* Sets the order of each group's axes so as to leave as much as possible in place. */
void tn_blas_choose_orders(const tn_nest *nest, tn_blocking *blocking);

/* Whether an input is no matrix in those orders. If so, `kept` is the dim order that makes it a
 * column-major one. */
bool tn_blas_needs_copy(const tn_nest *nest, const tn_blocking *blocking, int input,
                        tn_axis_list *kept);

/* Completes the choice, once both inputs are matrices. */
void tn_blas_choose_block(const tn_nest *nest, const tn_target *target, tn_choice *choice);

tn_tiled *tn_make_blas(tn_arena *arena, const tn_nest *nest, const tn_choice *choice);

#endif
