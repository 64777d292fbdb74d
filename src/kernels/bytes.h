/* Copies of elements whose width no vector kernel has. */
#ifndef TENON_KERNELS_BYTES_H
#define TENON_KERNELS_BYTES_H

#include "kernels/program.h"

typedef struct tn_byte_copy {
    int bytes;                      /* of an element */
    int64_t from_stride, to_stride; /* bytes between the elements of a row */
} tn_byte_copy;

/* Copies the rows of A to those of D. They have the copy's strides, and nothing is scaled. */
void tn_copy_bytes(const tn_byte_copy *copy, const tn_program_call *rows);

#endif
