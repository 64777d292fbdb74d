/* The data of one run. */
#ifndef TENON_SCHEDULE_ARGUMENTS_H
#define TENON_SCHEDULE_ARGUMENTS_H

#include "base/scalar.h"
#include "tenon.h"

#include <stddef.h>

/* No input that is read after an output's first write overlaps that output, unless it is the
 * output's own view and each element is read for itself alone. */
typedef struct tn_arguments {
    /* The address of element 0 of each input, or else the checked operands that have them. */
    const void *const *inputs;
    const tenon_operand *const *operands;
    void *const *outputs;
    tn_scalar alpha, beta;
    const tn_scalar *coefficients; /* of the terms of a sum, or NULL */
    struct tn_scales *scales;      /* for a schedule whose tensors have exponents */
    /* These are as in tenon_call_options. */
    double *exponent;
    int64_t first_part, part_count;
} tn_arguments;

static inline const void *tn_input_address(const tn_arguments *arguments, int input) {
    if (arguments->inputs)
        return arguments->inputs[input];
    const DLTensor *tensor = arguments->operands[input]->tensor;
    return tensor->data ? (const char *)tensor->data + tensor->byte_offset : NULL;
}

#endif
