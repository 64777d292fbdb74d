/* Linked steps: elementwise products, each of which has the one before it as an input. All but the
 * last only list their other inputs, and the last multiplies them all in one pass. */
#ifndef TENON_KERNELS_LINK_H
#define TENON_KERNELS_LINK_H

#include "kernels/map.h"

/* For a map of kind TN_MAP_LINK. `factors` lasts from the first link to the last. */
void tn_link_run(const tn_map *map, const tn_operands *data, tn_factors *factors);

#endif
