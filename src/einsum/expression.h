/* What every call that computes comes down to: output = alpha*(product of factors) + beta*C, summed
 * over the labels that the output lacks. A sum has several such products, each with a coefficient.
 */
#ifndef TENON_EINSUM_EXPRESSION_H
#define TENON_EINSUM_EXPRESSION_H

#include "einsum/tensor.h"

/* What a caller says of the order of pairs, as tenon_einsum_spec has it. */
typedef struct tn_order_options {
    const int32_t *path;
    const tenon_slice *slices;
    const int32_t *constants; /* unless it is `order_only`, their strides are left open */
    int path_steps, slice_count, constant_count;
    int64_t least_parts;
    tenon_semiring semiring;
    uint64_t max_elements;
    tenon_effort effort;
    bool order_only, adjoint, sums_ellipsis, strict;
} tn_order_options;

/* Which gradients are planned beside the product, as tenon_plan_gradients has them. */
typedef struct tn_gradients {
    tn_tensor_layout *of; /* for each factor; one that is not wanted has the rank -1 */
    bool adjoint;
    bool has_forward; /* or else the output stands for the cotangent alone */
} tn_gradients;

/* How a product is kept in range, the quickest way first. */
typedef enum tn_scaling_way {
    TN_UNSCALED,
    TN_PROBED,      /* each intermediate has an exponent */
    TN_MEASURED,    /* so has each factor, and what underflow loses is counted */
    TN_EACH_ELEMENT /* the intermediates and the output are of TN_WIDE */
} tn_scaling_way;

typedef struct tn_expression {
    tn_tensor *tensors; /* the factors, then C if there is one, then the output */
    int factors;
    bool has_c;   /* otherwise C is the output */
    bool squares; /* the one factor is multiplied by its conjugate */
    unsigned rules;
    tn_dtype dtype; /* the compute type, or TN_OPAQUE for a copy that keeps every bit */
    bool is_exact;  /* the result is of integers or bool */
    tenon_semiring semiring;
    tn_scaling_way scaling; /* if there is any, the output is row-major and not converted */

    bool alone; /* it is one block of a fused loop */

    /* Of a sum: its terms, whose factors follow each other in `tensors`; and for each factor, the
     * first that begins at the same address. */
    const struct tn_expression *terms;
    int term_count;
    const int64_t *twins;

    const tn_gradients *gradients;  /* or NULL */
    tn_order_options order_options; /* checked */
    bool is_settled; /* the path and the slices are whole, and no longer the caller's */

    /* The output's arrays. With `open_layout` the strides are yet to be chosen, in the way that
     * tenon_einsum_spec.output_layout says. The layout's own have 0 where an extent is 1. */
    int64_t *output_shape, *output_strides, *layout_strides;
    bool open_layout;
    uint32_t output_layout;
} tn_expression;

static inline int tn_input_count(const tn_expression *expression) {
    return expression->factors + expression->has_c;
}

static inline tn_tensor *tn_output_of(const tn_expression *expression) {
    return &expression->tensors[tn_input_count(expression)];
}

/* Of an intermediate. The product of real factors is real. Counts of true terms would overflow. */
static inline tn_dtype tn_product_dtype(const tn_expression *expression, bool any_complex) {
    if (expression->is_exact && !tn_is_integer(expression->dtype))
        return TN_BOOL;
    if (expression->scaling == TN_EACH_ELEMENT)
        return TN_WIDE;
    return any_complex ? expression->dtype : tn_part_dtype(expression->dtype);
}

#endif
