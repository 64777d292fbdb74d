/* When a product should go to a temporary on its way to D, and in what order and pieces. */
#ifndef TENON_PLAN_LOWER_TEMPORARY_H
#define TENON_PLAN_LOWER_TEMPORARY_H

#include "plan/problem/nest.h"

/* Redirects the nest's output to a compact temporary of the compute type, with its axes in this
 * order, and makes `rest` the nest that takes it from there to D. Axes that no input has are left
 * to `rest`, if `drop_constant`. Returns the temporary's elements. */
int64_t tn_divert_output(tn_nest *nest, const tn_axis_list *order, bool drop_constant,
                         tn_nest *rest);

/* Has the nest read an input from a compact temporary with the axes `kept`, fastest first. The axes
 * that it alone has beside those leave the nest. `part` becomes the sum that fills the temporary,
 * whose elements are returned. */
int64_t tn_divert_input(tn_nest *nest, int input, const tn_axis_list *kept, tn_nest *part);

/* The output's axes in the order of the larger input, then of the other. They follow the summed
 * axis `first`, unless that is -1. */
void tn_order_by_inputs(const tn_nest *nest, int first, tn_axis_list *order);

/* Whether D has axes that no input has, along which costly sums would be repeated. */
bool tn_repeats_sums(const tn_nest *nest);

/* Whether a temporary in another order might serve better than D; sets `order` to that. */
bool tn_find_reordering(const tn_nest *nest, tn_axis_list *order);

/* Whether each input has a short axis of the output as its fastest, as in `ij,ij->j` with j = 3.
 * If so, a summed axis should be dealt in turn to so many splits, which then fill a tile's lanes.
 */
bool tn_find_lane_split(const tn_nest *nest, bool has_b, int lanes, int *axis, int64_t *count);

/* A temporary for the whole of a large D would double the memory that a call needs. Returns an axis
 * of D to go through in pieces of `blocksize`, or -1 if the temporary is small enough. */
int tn_find_piece(const tn_nest *nest, int64_t *blocksize);

#endif
