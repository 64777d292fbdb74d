/* Finding the steps of a region that make one elementwise product of several factors. They become
 * links; see kernels/link.h. */
#ifndef TENON_EINSUM_LINKS_H
#define TENON_EINSUM_LINKS_H

#include "einsum/steps.h"

typedef struct tn_links {
    const int32_t *nodes;
    int count; /* 1 for a step that is not linked */
    /* The labels of the last result, fastest first. The first `depth` make the stretches. */
    int32_t labels[TENON_MAX_RANK];
    int64_t extents[TENON_MAX_RANK];
    int rank, depth;
} tn_links;

/* Takes as many of these steps of a region, from the first on, as can be linked. */
void tn_find_links(const tn_steps *steps, const int32_t *nodes, int count, tn_links *links);

/* Turns the problem of the step nodes[number] into that of a link, if it is one. */
void tn_link_problem(const tn_steps *steps, const tn_links *links, int number, tn_problem *problem);

#endif
