#include "kernels/tuning.h"

#include "base/arith.h"

#include <string.h>

/* More would save next to nothing, and count against the memory limit. */
enum { MOST_PANEL_BYTES = 1 << 20, MOST_CHUNK_BYTES = 4 << 20 };

/* The first row that matches counts. Sizes are in percent of a cache. */
static const struct family {
    const char *vendor;
    int number, most_l2_kib;
    int panel_of_l2, near_of_l2, chunk_of_l3, bypass_of_l3;
    int tracks, short_row_bytes, short_stretch_bytes;
} families[] = {
    {"AuthenticAMD", 25, 512, 50, 25, 25, 180, 4, 0, 2048},     /* Zen 3 */
    {"AuthenticAMD", 25, 1024, 50, 25, 25, 100, 2, 4096, 2048}, /* Zen 4 */
    {"AuthenticAMD", 26, 1024, 50, 25, 25, 100, 1, 512, 192},   /* Zen 5 */
    {NULL, 0, 0, 50, 25, 25, 100, 2, 4096, 2048},
};

tn_tuning tn_tuning_for(const char *vendor, int family, int64_t l2_bytes, int64_t l3_bytes) {
    const struct family *row = families;
    while (row->vendor && (strcmp(row->vendor, vendor) != 0 || row->number != family ||
                           l2_bytes > row->most_l2_kib * INT64_C(1024)))
        row++;
    return (tn_tuning){.panel_bytes = tn_min(l2_bytes * row->panel_of_l2 / 100, MOST_PANEL_BYTES),
                       .near_bytes = l2_bytes * row->near_of_l2 / 100,
                       .chunk_bytes = tn_min(tn_max(l2_bytes, l3_bytes * row->chunk_of_l3 / 100),
                                             MOST_CHUNK_BYTES),
                       .bypass_output_bytes = l3_bytes / 2,
                       .bypass_bytes = l3_bytes * row->bypass_of_l3 / 100,
                       .tracks = row->tracks,
                       .short_row_bytes = row->short_row_bytes,
                       .short_stretch_bytes = row->short_stretch_bytes};
}
