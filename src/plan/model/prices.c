#include "plan/model/prices.h"

#include "kernels/small.h"
#include "plan/model/model.h"

#include <math.h>

static const tn_prices table[TN_ISAS] = {
#include "plan/model/prices.inc"
};

const tn_prices *tn_prices_for(tn_isa isa) {
    return &table[table[isa].operation > 0 ? isa : TN_ISA_GENERIC];
}

double tn_fetch_cycles(const tn_prices *prices, double bytes, double tensor_bytes, double run_bytes,
                       bool memory_bound) {
    if (tensor_bytes <= TN_L2_BYTES)
        return 0;
    const double jumps = bytes / run_bytes;
    /* Software prefetches short runs, which bounds their cost. */
    const double unhidden = memory_bound ? jumps * fmin(TN_SHORT_RUN_BYTES, run_bytes / 2) : 0;
    return bytes * (tensor_bytes <= TN_L3_BYTES ? prices->l3_byte : prices->memory_byte) +
           jumps * prices->far_jump + unhidden * prices->unhidden_jump_byte;
}

double tn_small_cycles(const tn_prices *prices, tn_dtype dtype, int lanes, int64_t rows,
                       int64_t columns, int64_t terms) {
    const int64_t vectors = tn_ceil_div(rows, lanes), parts = tn_is_complex(dtype) ? 2 : 1;
    const int64_t down = tn_ceil_div(vectors, TN_SMALL_ROWS),
                  across = tn_ceil_div(columns, TN_SMALL_COLUMNS);
    const double results = (double)(vectors * columns), tiles = (double)(down * across),
                 sums = results * (double)parts / tiles;
    /* In a long sum, few multiply-adds wait for each other. */
    const double fmas =
        terms > 4 * TN_SMALL_CHAINS
            ? fmax(sums, TN_ISSUE_WIDTH * TN_FMA_LATENCY / fmax(1, floor(TN_SMALL_CHAINS / sums)))
            : sums;
    const double term = tiles * fmas / TN_ISSUE_WIDTH +
                        (double)(vectors * across) * prices->small_vector_load +
                        (double)(down * columns * parts) * prices->small_load;
    return (double)terms * term + tiles * prices->small_tile +
           results * (rows < lanes ? prices->small_masked_write : prices->small_write);
}
