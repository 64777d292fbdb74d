#include "kernels/tuning.h"

#include "base/arith.h"

#include <string.h>

/* More would save next to nothing, and count against the memory limit. */
enum { MOST_PANEL_BYTES = 1 << 20, MOST_SUPERBLOCK_BYTES = 4 << 20 };

/* The first row that matches counts. The vendor and number are hwloc's CPUVendor and
 * CPUFamilyNumber on x86, and its CPUImplementer and CPUPart on Arm, such as "0x41" and 0xd40. */
static const struct family {
    const char *vendor;
    int number, most_l2_kib;
    int nontemporal_percent_of_l3, streams, short_row_bytes;
} families[] = {
    {"AuthenticAMD", 25, 512, 180, 4, 4096}, /* Zen 3 */
    {"AuthenticAMD", 26, 1024, 140, 1, 512}, /* Zen 5 */
    {NULL, 0, 0, 100, 2, 4096},
};

tn_tuning tn_tuning_for(const char *vendor, int family, int64_t l2_bytes, int64_t l3_bytes) {
    const struct family *row = families;
    while (row->vendor && (strcmp(row->vendor, vendor) != 0 || row->number != family ||
                           l2_bytes > row->most_l2_kib * INT64_C(1024)))
        row++;
    return (tn_tuning){.panel_bytes = tn_min(l2_bytes / 2, MOST_PANEL_BYTES),
                       .near_bytes = l2_bytes / 4,
                       .superblock_bytes =
                           tn_min(tn_max(l2_bytes, l3_bytes / 4), MOST_SUPERBLOCK_BYTES),
                       .nontemporal_output_bytes = l3_bytes / 2,
                       .nontemporal_bytes = l3_bytes * row->nontemporal_percent_of_l3 / 100,
                       .streams = row->streams,
                       .short_row_bytes = row->short_row_bytes};
}
