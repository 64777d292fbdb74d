/* The work on one block of each group: packing an input, and the product. */
#ifndef TENON_KERNELS_PRODUCT_H
#define TENON_KERNELS_PRODUCT_H

#include "kernels/blocks.h"

typedef struct tn_product {
    const tn_kernels *kernels; /* those of the tn_tiled, or their `expanded` ones */
    int variant[TN_GROUPS];
    const tn_cache_block *block[TN_GROUPS]; /* of those variants */
    const char *input[TN_INPUTS];           /* in the tensor, its staging buffer or its panel */
    const char *c;
    char *d;
    const tn_scaling *scaling;
    tn_ahead *ahead;
    int64_t i, j, j_end; /* for half a product: where the block lies along the twin axes */
} tn_product;

/* Moves the block at product->input[input] into `panel`. */
void tn_pack(const tn_tiled *tiled, const tn_product *product, int input, char *panel);

/* How many turns tn_multiply takes, for a tn_ahead. */
int64_t tn_product_turns(const tn_tiled *tiled, const tn_product *product);

void tn_multiply(const tn_tiled *tiled, const tn_product *product);

/* The same on the blas engine, through a buffer of tiled->gemm_bytes. */
void tn_multiply_blas(const tn_tiled *tiled, const tn_product *product, char *buffer);

#endif
