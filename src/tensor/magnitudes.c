#include "tensor/magnitudes.h"

#include "base/arith.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 256 };

/* Without their signs, the bits of doubles rise as they do. Comparing bits raises no exception. */
typedef struct bounds {
    int64_t least, most;
    bool has_zero, has_negative;
} bounds;

static void scan_row(bounds *b, tn_dtype dtype, const char *at, int64_t stride, int64_t count) {
    const tn_dtype part = tn_part_dtype(dtype);
    const int last = tn_is_complex(dtype);
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t length = tn_min(CHUNK, count - done);
        int64_t bits[2][CHUNK];
        tn_dtypes[part].load[TN_F64](
            &(tn_conversion){{(char *)at + done * stride, stride, tn_dtype_bytes(part)},
                             {(char *)bits, sizeof **bits, sizeof *bits},
                             last + 1,
                             length});
        for (int64_t i = 0; i < length; i++) {
            const int64_t size = tn_max(bits[0][i] & INT64_MAX, bits[last][i] & INT64_MAX);
            b->least = tn_min(b->least, size ? size : INT64_MAX);
            b->most = tn_max(b->most, size);
            b->has_zero |= !size;
            b->has_negative |= size && bits[0][i] < 0;
        }
    }
}

static double from_bits(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

tn_magnitudes tn_magnitudes_of(const tn_tensor_layout *layout, const void *address) {
    /* The axes that move, from the shortest stride on. */
    int64_t extent[TENON_MAX_RANK + 1] = {1}, stride[TENON_MAX_RANK + 1] = {0};
    int rank = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        const int64_t bytes = layout->strides[axis] * tn_dtype_bytes(layout->dtype);
        if (!bytes)
            continue;
        int at = rank++;
        for (; at > 0 && llabs(stride[at - 1]) > llabs(bytes); at--) {
            extent[at] = extent[at - 1];
            stride[at] = stride[at - 1];
        }
        extent[at] = layout->shape[axis];
        stride[at] = bytes;
    }
    int outer = 1;
    for (; outer < rank && stride[outer] == stride[0] * extent[0]; outer++)
        extent[0] *= extent[outer];

    bounds b = {INT64_MAX, 0, false, false};
    int64_t index[TENON_MAX_RANK] = {0}, offset = 0;
    for (bool more = layout->count > 0; more;) {
        scan_row(&b, layout->dtype, (const char *)address + offset, stride[0], extent[0]);
        int axis = outer;
        for (; axis < rank && ++index[axis] == extent[axis]; index[axis++] = 0)
            offset -= (extent[axis] - 1) * stride[axis];
        more = axis < rank;
        offset += stride[axis];
    }
    return (tn_magnitudes){b.most ? from_bits(b.least) : INFINITY, from_bits(b.most), b.has_zero,
                           b.has_negative};
}
