/* A pass: one loop over N operands, for work with little reuse. D = alpha*X + beta*C, where X is a
 * sum of terms, and a term is a product of inputs with a coefficient and perhaps a short sum.
 *
 * It goes block by block. An input is read where it lies, unless it pays to pack it into a panel
 * first. */
#ifndef TENON_KERNELS_PASS_H
#define TENON_KERNELS_PASS_H

#include "kernels/bytes.h"
#include "kernels/loops.h"
#include "kernels/program.h"
#include "kernels/staging.h"
#include "threads/team.h"

/* What computes a block, once its inputs are at hand. */
typedef enum tn_pass_kernel {
    TN_PASS_STRIPS, /* with any accesses */
    TN_PASS_ROWS,   /* along rows in which operands are contiguous or constant */
    TN_PASS_BYTES   /* a copy that no vector kernel serves */
} tn_pass_kernel;

/* One variant of the block. */
typedef struct tn_pass_block {
    const tn_series *series; /* these four are as in tn_program_call */
    const int64_t **row;
    int64_t rows, length;
    const tn_series **packing; /* for each input; NULL for one that has no panel */
    int64_t turns;             /* that its kernels take to prefetch */
} tn_pass_block;

typedef struct tn_pass_operand {
    int64_t origin;            /* bytes from its pointer to the first block */
    const tn_staging *staging; /* NULL if the kernels take its dtype */
    int64_t staged, panel;     /* offsets in a worker's buffers */
    tn_lines lines;
} tn_pass_operand;

typedef struct tn_pass {
    const tn_kernels *kernels;
    tn_dtype dtype; /* the compute type */
    tn_pass_kernel kernel;
    const tn_pass_operand *of; /* the inputs, and then D */
    tn_program program;
    tn_byte_copy copy;
    bool swapped; /* the program has the two inputs the other way round */
    int streams;
    bool joins;       /* the innermost loop goes on along the one row, and no block has a buffer */
    bool nontemporal; /* an output that is not read bypasses the caches */
    int64_t buffer_bytes; /* of a worker; a multiple of 64 */
    tn_loops loops;
    const tn_pass_block *blocks; /* by variant */
    double cycles;               /* an estimate, for one worker */
} tn_pass;

int tn_pass_workers(const tn_pass *pass, int limit);

/* Roughly how many turns to prefetch it takes. */
static inline int64_t tn_pass_turns(const tn_pass *pass) {
    return pass->loops.blocks * pass->blocks->turns;
}

/* A worker's buffers up to this size lie on its stack, so that a plain copy takes no scratch. */
enum { TN_PASS_STACK_BYTES = 24 << 10 };

static inline int64_t tn_pass_scratch(const tn_pass *pass) {
    return pass->buffer_bytes > TN_PASS_STACK_BYTES ? pass->buffer_bytes : 0;
}

/* `data` has D, C and the scalars. A zero alpha or coefficient is a number like any other here.
 * An input may be exactly D. `scratch` is 64-byte aligned and serves
 * tn_pass_workers(pass, team->limit) workers. False if it is cancelled. */
bool tn_pass_run(const tn_pass *pass, const char *const *inputs, const tn_scalar *coefficients,
                 const tn_operands *data, tn_team *team, char *scratch);

#endif
