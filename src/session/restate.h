/* A plan's tensors, as a host would describe them for a call in another dtype. */
#ifndef TENON_SESSION_RESTATE_H
#define TENON_SESSION_RESTATE_H

#include "schedule/arguments.h"
#include "session/plan.h"

typedef struct tn_restated {
    DLTensor tensor;
    tenon_operand operand;
} tn_restated;

/* These two return the operand in `r`. The product is row-major, with the output's labels. */
const tenon_operand *tn_restate_tensor(const tn_tensor *t, tn_dtype dtype, tn_restated *r);
const tenon_operand *tn_restate_product(const tn_expression *expression, tn_dtype dtype,
                                        tn_restated *r);

/* The factors; of a backward plan, also the cotangent after them, and the gradients. */
typedef struct tn_restatement {
    const tenon_operand **inputs, **gradients; /* one that is not wanted is NULL */
    const void **addresses;                    /* of the inputs */
    tn_dtype dtype;
    tn_restated diagonal;
    int64_t shape[TENON_MAX_RANK], strides[TENON_MAX_RANK], labels[TENON_MAX_RANK];
    tn_restated of[];
} tn_restatement;

/* One block of the plan's pool; NULL, with the message set, if there is none. */
tn_restatement *tn_restate(const tenon_plan *plan, const tn_arguments *arguments, tn_dtype dtype);

/* Makes the inputs those of an einsum that gives one factor's gradient, and returns its output:
 * that gradient, or its diagonal. Ones stand for the factor. */
const tenon_operand *tn_restate_gradient(const tenon_plan *plan, const tn_arguments *arguments,
                                         int factor, tn_restatement *r);

#endif
