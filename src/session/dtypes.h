/* Which dtypes a call takes together, and what it then computes in. */
#ifndef TENON_SESSION_DTYPES_H
#define TENON_SESSION_DTYPES_H

#include "einsum/expression.h"
#include "session/request.h"

/* The smallest dtype that holds what every input counts as, or TN_OPAQUE. */
tn_dtype tn_promote_inputs(const tn_request *request);

/* The dtypes of an output that the request lacks. */
void tn_imply_output_dtype(const tn_request *request, DLDataType *stored, DLDataType *counts_as);

/* Checks the dtypes of all the expression's tensors, and sets its compute type. */
tenon_status tn_choose_compute_type(const tn_request *request, tn_expression *expression);

#endif
