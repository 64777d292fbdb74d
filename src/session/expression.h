/* From a request's descriptors to a checked expression. */
#ifndef TENON_SESSION_EXPRESSION_H
#define TENON_SESSION_EXPRESSION_H

#include "einsum/expression.h"
#include "pool/arena.h"
#include "session/request.h"

/* For a request that has its key. The expression lies in `arena`, but borrows the request's path.
 */
tenon_status tn_read_expression(tn_arena *arena, const tn_request *request,
                                tn_expression *expression);

/* Refuses two layouts whose shapes differ; the first is called x, the second y. */
tenon_status tn_check_same_shape(const tn_tensor_layout *x, const tn_tensor_layout *y);

#endif
