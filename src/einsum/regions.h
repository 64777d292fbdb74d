/* From a region to its fused loops. */
#ifndef TENON_EINSUM_REGIONS_H
#define TENON_EINSUM_REGIONS_H

#include "einsum/emitter.h"

/* The region's last result has its value, and the factors from outside it have been made. */
void tn_emit_region(tn_emitter *e, tn_region *region, const tn_body *body);

#endif
