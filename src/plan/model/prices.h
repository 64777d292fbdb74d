/* What work costs, in cycles of one core. A price is paid once for each thing that its name ends
 * in. bench/fit.py fits them to timings, and writes prices.inc, which has a row for each ISA.
 *
 * The row follows the ISA and not the CPU, because what the planner chooses decides the order of
 * sums, and so the bits of results. */
#ifndef TENON_PLAN_MODEL_PRICES_H
#define TENON_PLAN_MODEL_PRICES_H

#include "kernels/target.h"

/* clang-format off */
#define TN_EACH_PRICE(X)                                                                           \
    /* Bringing a tensor in from beyond L2. */                                                     \
    X(l3_byte) X(memory_byte)                                                                      \
    X(far_jump)               /* to a new run */                                                   \
    X(unhidden_jump_byte)     /* that such a jump holds up, with no arithmetic to hide it */       \
    X(owned_byte)             /* of an output that could have bypassed the caches */               \
    /* Reading one vector by its access. */                                                        \
    X(whole_read) X(masked_read) X(broadcast_read) X(transposed_read)                              \
    X(read_piece) X(window)   /* of one that is gathered; shuffled */                              \
    X(conflicting_read)       /* more, if L1 has lost its lines since their last use */            \
    /* Writing one that is not whole. */                                                           \
    X(masked_write) X(scattered_write) X(written_piece)                                            \
    /* A contraction, beside the arithmetic of its tiles. */                                       \
    X(tiled_block)                                                                                 \
    X(spilled_tile)           /* whose vectors are not whole in D */                               \
    X(vector_tile_load)       /* of a tile that loads vectors of B too, or of A alone */           \
    X(sum_run)                /* starting on a run of the sum */                                   \
    X(lane_sum)               /* adding up the lanes of one result */                              \
    /* The same for a small product. */                                                            \
    X(small_tile) X(small_load) X(small_vector_load) X(small_write) X(small_masked_write)          \
    /* Packing, beside the reads. */                                                               \
    X(packed_block)                                                                                \
    X(far_panel_vector)       /* of a panel that outgrows L1 */                                    \
    X(exposed_byte)           /* of a large input whose fetching no arithmetic overlaps */         \
    /* Reading in place, if a tile's lines need under half of L1, up to twice it, or more. */      \
    X(near_line) X(far_line) X(conflict_line)                                                      \
    X(unaligned_load) X(far_element_load) /* of a vector there; of a large B, with short vectors */ \
    /* A pass. */                                                                                  \
    X(pass_block)             /* or a panel */                                                     \
    X(row_start) X(row_load)                                                                       \
    X(series) X(segment) X(strip_vector)                                                           \
    X(unordered_byte)         /* of an output beyond L2 that strips do not write in order */       \
    X(interpreted_read)       /* more, for a dear access in any program but A and A*B */           \
    X(complex_product)                                                                             \
    /* One more operation in a schedule. */                                                        \
    X(operation)
/* clang-format on */

struct tn_prices {
#define TN_FIELD(name) double name;
    TN_EACH_PRICE(TN_FIELD)
#undef TN_FIELD
};

/* An ISA that has no row takes the generic one. */
const tn_prices *tn_prices_for(tn_isa isa);

/* Of bringing in so many bytes of a tensor, in runs of so many. */
double tn_fetch_cycles(const tn_prices *prices, double bytes, double tensor_bytes, double run_bytes,
                       bool memory_bound);

/* Of one product of the kernel for small ones, whose vectors have so many lanes. */
double tn_small_cycles(const tn_prices *prices, tn_dtype dtype, int lanes, int64_t rows,
                       int64_t columns, int64_t terms);

#endif
