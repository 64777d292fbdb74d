/* The map engine: D = alpha*op(A) + beta*C element by element, in any two layouts. */
#ifndef TENON_KERNELS_MAP_H
#define TENON_KERNELS_MAP_H

#include "kernels/convert.h"
#include "kernels/loops.h"
#include "kernels/micro.h"
#include "threads/team.h"

typedef enum tn_map_kind {
    TN_MAP_RUNS,    /* A and D share a fast axis, or A is constant along D's */
    TN_MAP_VECTORS, /* vectors along D's fast axes are transposed or gathered out of A */
    TN_MAP_CONVERT  /* a copy that no vector kernel serves */
} tn_map_kind;

typedef struct tn_map_box {
    tn_table from_vectors, to_vectors; /* for TN_MAP_VECTORS */
    int64_t length;                    /* of a run, for the other kinds */
    tn_table from_rows, to_rows;
} tn_map_box;

typedef struct tn_map {
    const tn_kernels *kernels;
    tn_map_kind kind;
    bool conjugate, broadcast;
    bool stream; /* an output that is not read bypasses the caches */
    tn_conversion conversion;
    int64_t row_block;
    tn_loops loops;
    const tn_map_box *boxes; /* by variant */
    tn_lines from_lines, to_lines;
    double cycles; /* an estimate, for one worker */
} tn_map;

/* A zero alpha is a number like any other here. A may be exactly D. */
void tn_map_run(const tn_map *map, const tn_step_data *data, tn_team *team);

#endif
