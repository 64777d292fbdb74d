/* The order of a block-sparse network's pairs, by what its blocks cost. */
#ifndef TENON_GROUP_ORDERING_H
#define TENON_GROUP_ORDERING_H

#include "group/sectors.h"
#include "order/graph.h"

/* Replaces the steps of so many tensors if it finds cheaper ones, in about the time of one run. It
 * leaves the arena and the holders as they were. */
void tn_improve_order(tn_arena *arena, tn_sectors *sectors, const tn_structure *tensors, int count,
                      tn_pair *pairs);

#endif
