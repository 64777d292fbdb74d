/* The map engine: D = alpha*op(A)*op(B) + beta*C element by element, in any layouts. B may be
 * absent.
 */
#ifndef TENON_KERNELS_MAP_H
#define TENON_KERNELS_MAP_H

#include "kernels/bytes.h"
#include "kernels/loops.h"
#include "kernels/micro.h"
#include "kernels/staging.h"
#include "threads/team.h"

typedef enum tn_map_kind {
    TN_MAP_STRETCHES, /* each input shares D's fast axis, or is constant along it */
    TN_MAP_VECTORS,   /* vectors along D's fast axes are transposed or gathered out of A */
    TN_MAP_BYTES,     /* a copy that no vector kernel serves */
    TN_MAP_LINK       /* one box of stretches, for tn_link_run */
} tn_map_kind;

/* The order in which a move goes through a box; see tn_move. */
typedef struct tn_move_order {
    int64_t row_block, vector_block;
} tn_move_order;

/* How an input's box is packed. Each of its vectors goes to the panel once, however often it is
 * used.
 */
typedef struct tn_map_panel {
    tn_table from_vectors, to_vectors, from_rows, to_rows;
    tn_move_order order;
} tn_map_panel;

/* The tables of a packed input describe its panel. */
typedef struct tn_map_box {
    tn_table vectors[TN_OPERANDS]; /* for TN_MAP_VECTORS */
    int64_t length;                /* of a stretch, for the other kinds */
    tn_table rows[TN_OPERANDS];
    tn_move_order order;
    const tn_map_panel *panel[TN_INPUTS]; /* or NULL */
} tn_map_box;

typedef struct tn_map {
    const tn_kernels *kernels;
    tn_dtype dtype, b_dtype; /* the compute type, and what the kernels find B in */
    tn_map_kind kind;
    bool conjugate[TN_INPUTS];
    bool multiplies;                 /* B has more elements than one */
    bool b_scales;                   /* B is one element, which multiplies alpha */
    tn_stretch_input a_lies, b_lies; /* for stretches */
    int tracks;                      /* for those too */
    bool joins;        /* the innermost loop goes on along the stretches, and no box has a buffer */
    bool feeds;        /* it is a link, and not the last */
    bool bypass;       /* an output that is not read bypasses the caches */
    tn_byte_copy copy; /* for TN_MAP_BYTES */
    const tn_staging *staging[TN_OPERANDS]; /* NULL for one that the kernels take as it is */
    int64_t panel_bytes[TN_INPUTS];         /* 0 for an input that is read where it lies */
    tn_loops loops;
    const tn_map_box *boxes; /* by variant */
    tn_lines lines[TN_OPERANDS];
    double cycles; /* an estimate, for one worker */
} tn_map;

int tn_map_workers(const tn_map *map, int limit);

/* Roughly how many turns to prefetch it takes. */
int64_t tn_map_turns(const tn_map *map);

/* A worker's buffers up to this size lie on its stack, so that a plain copy takes no scratch. */
enum { TN_MAP_STACK_BYTES = 24 << 10 };

/* The bytes of a worker's buffers, and what it needs of scratch for them. Multiples of 64. */
int64_t tn_map_buffers(const tn_map *map);
int64_t tn_map_scratch(const tn_map *map);

/* A zero alpha is a number like any other here. A may be exactly D. `scratch` is 64-byte aligned
 * and serves tn_map_workers(map, team->limit) workers. False if it is cancelled. */
bool tn_map_run(const tn_map *map, const tn_operands *data, tn_team *team, char *scratch);

#endif
