/* The contract of the microkernel for small products. It needs strides alone and no tables, so a
 * list of thousands of shapes is quick to plan and takes little memory. Nothing is packed. */
#ifndef TENON_KERNELS_SMALL_H
#define TENON_KERNELS_SMALL_H

#include "kernels/micro.h"

/* D is so many planes, each a matrix whose rows lie side by side. Strides count bytes. */
typedef struct tn_small_shape {
    int32_t rows, columns, planes;
    bool conjugate[TN_INPUTS];
    int64_t column_stride, plane_stride;
} tn_small_shape;

/* How one product's inputs lie. A has the rows, side by side, and B the columns. */
typedef struct tn_small_strides {
    int64_t terms; /* at least 1 */
    int64_t term[TN_INPUTS], plane[TN_INPUTS], column;
} tn_small_strides;

typedef struct tn_small_product {
    const char *input[TN_INPUTS];
    const tn_small_strides *strides;
} tn_small_product;

/* Memory that later products need. Each tile prefetches a few lines. */
typedef struct tn_small_ahead {
    intptr_t next, end;
} tn_small_ahead;

enum { TN_SMALL_PRODUCTS = 32, TN_SMALL_ROWS = 3 /* vectors in a tile */ };

/* D = scaling(the sum of the products, D). Each tile stays in registers through all of them, and
 * each lane adds its terms in their order. The kernel moves the addresses on as it works. */
struct tn_small {
    const tn_small_shape *shape;
    char *d;
    const tn_scaling *scaling;
    tn_small_ahead ahead[TN_OPERANDS];
    int count; /* at least 1 */
    tn_small_product products[TN_SMALL_PRODUCTS];
};

#endif
