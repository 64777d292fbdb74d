/* How an engine reads and writes an operand that is not stored in the compute type.
 *
 * Unless a narrow dtype's microkernels take it where it lies, each of its blocks is converted into
 * a compact buffer of the worker's, or out of one, and the offset tables describe that buffer. An
 * output's block stays there for the whole of its sum, so it is rounded once. */
#ifndef TENON_KERNELS_STAGING_H
#define TENON_KERNELS_STAGING_H

#include "kernels/micro.h"

/* Strides count bytes. */
typedef struct tn_staged_axis {
    int64_t blocksize, last; /* its extent in a block, and in one at the far edge */
    int64_t stride, buffer_stride;
    int group, edge; /* the block is at that edge if this group's variant has this bit */
} tn_staged_axis;

typedef struct tn_staging {
    tn_dtype stored, compute;
    const tn_kernels *narrow; /* that convert between the two, or NULL */
    int64_t second;           /* as in tn_nest */
    /* For an output: the type in which the scalars are applied, and its kernels. */
    tn_dtype meeting;
    const tn_kernels *scaler;
    int64_t bytes; /* of the buffer; a multiple of 64 */
    int rank;
    tn_staged_axis axes[]; /* the fastest first */
} tn_staging;

/* Converts the block at `from` into the buffer. `variants` has the block's variant in each group.
 */
void tn_stage_in(const tn_staging *staging, const int *variants, const char *from, char *buffer);

/* What the kernels' `is_ordinary` says of such a block, which need not be one that is converted. */
bool tn_block_is_ordinary(const tn_staging *staging, const int *variants, const char *from,
                          const tn_kernels *kernels);

/* Sets the block at `d` to alpha*buffer + beta*c, where `c` is stored as `d` is. That is worked out
 * in a type that holds both, so `c` is never narrowed. */
void tn_stage_out(const tn_staging *staging, const int *variants, const char *buffer,
                  const tn_operands *scalars, const char *c, char *d);

#endif
