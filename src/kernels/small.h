/* The contract of the microkernel for small products: a group's members, and batches. It needs
 * strides alone and no tables, so a list of thousands of shapes is quick to plan and takes little
 * memory. Nothing is packed. */
#ifndef TENON_KERNELS_SMALL_H
#define TENON_KERNELS_SMALL_H

#include "kernels/micro.h"

/* D is so many planes, each a matrix. Strides count bytes. */
typedef struct tn_small_shape {
    int32_t rows, columns, planes;
    bool conjugate[TN_INPUTS];
    int64_t column_stride, plane_stride;
} tn_small_shape;

/* How one product's inputs lie. A has the rows, and B the columns. */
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

enum {
    TN_SMALL_PRODUCTS = 32,
    TN_SMALL_ROWS = 3 /* vectors in a tile */,
    TN_SMALL_COLUMNS = 4 /* in one, roughly */,
    TN_SMALL_CHAINS = 4 /* that hide the latency of a multiply-add */
};

/* D = scaling(the sum of the products, C). Each tile stays in registers through all of them. The
 * rows lie side by side in A and D. */
struct tn_small {
    const tn_small_shape *shape;
    const char *c;
    char *d;
    const tn_scaling *scaling;
    tn_small_ahead *streams; /* one for each operand; or NULL, and a tile is a turn for `ahead` */
    tn_ahead *ahead;
    int count; /* at least 1 */
    const tn_small_product *products;
};

#endif
