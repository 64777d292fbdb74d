/* What is tuned for each family of CPU. None of it changes the order of a sum, and so the bits of a
 * result. docs/extending.md says how to measure a row. */
#ifndef TENON_KERNELS_TUNING_H
#define TENON_KERNELS_TUNING_H

#include <stdint.h>

typedef struct tn_tuning {
    int64_t panel_bytes;      /* a packed block of A that is reused often; it stays in L2 */
    int64_t near_bytes;       /* what a worker keeps of B in L2 */
    int64_t superblock_bytes; /* what it keeps of B between two packings of A's blocks */
    /* A pass's output bypasses the caches if it has over so many bytes, and its operands together
     * over so many. */
    int64_t nontemporal_output_bytes, nontemporal_bytes;
    int streams;         /* 1, 2 or 4: along which a pass goes through a long run at once */
    int short_row_bytes; /* software prefetches shorter rows, where tiles sum them from memory */
} tn_tuning;

/* For a CPU as hwloc describes it: `vendor` may be empty, and the sizes are those of one cache. */
tn_tuning tn_tuning_for(const char *vendor, int family, int64_t l2_bytes, int64_t l3_bytes);

#endif
