#include "kernels/staging.h"

#include "base/arith.h"

enum {
    /* A stretch shorter than this is mostly the cost of starting it. */
    SHORT_STRETCH = 8,
    /* Elements that are scaled at once, in buffers on the stack. */
    BATCH = 128,
};

/* Evenly spaced elements. The stride counts bytes. */
typedef struct elements {
    char *at;
    int64_t stride;
    tn_dtype dtype;
} elements;

/* One side is of a compute type. A complex number loses its imaginary part to a real dtype. */
static void convert(elements from, elements to, int64_t count) {
    static const double zero;
    const tn_dtype source = tn_part_dtype(from.dtype), target = tn_part_dtype(to.dtype);
    const int64_t from_part = tn_dtype_bytes(source), to_part = tn_dtype_bytes(target);
    tn_convert_fn *parts = tn_is_compute_type(target) ? tn_dtypes[source].load[target]
                                                      : tn_dtypes[target].store[source];
    const bool both = source != from.dtype && target != to.dtype;
    if (both && from.stride == 2 * from_part && to.stride == 2 * to_part) {
        parts(from.at, from_part, to.at, to_part, 2 * count);
        return;
    }
    parts(from.at, from.stride, to.at, to.stride, count);
    if (both)
        parts(from.at + from_part, from.stride, to.at + to_part, to.stride, count);
    else if (target != to.dtype)
        tn_dtypes[target].store[TN_F64]((const char *)&zero, 0, to.at + to_part, to.stride, count);
}

/* A box as stretches along its first axis, and a position among them. */
typedef struct stretches {
    int rank;
    struct axis {
        int64_t extent, stride, buffer_stride, index;
    } axes[TENON_MAX_RANK];
    int64_t offset, buffer_offset;
} stretches;

static void start_stretches(const tn_staging *staging, const int *variants, stretches *box) {
    box->rank = 0;
    box->offset = box->buffer_offset = 0;
    box->axes[0] = (struct axis){.extent = 1};
    for (const tn_staged_axis *axis = staging->axes; axis < staging->axes + staging->rank; axis++) {
        const int64_t extent = variants[axis->group] & axis->edge ? axis->last : axis->block;
        struct axis *inner = &box->axes[tn_max(box->rank - 1, 0)];
        if (box->rank > 0 && inner->stride * inner->extent == axis->stride &&
            inner->buffer_stride * inner->extent == axis->buffer_stride)
            inner->extent *= extent;
        else if (extent > 1)
            box->axes[box->rank++] = (struct axis){extent, axis->stride, axis->buffer_stride, 0};
    }
    for (int i = 1; i < box->rank && box->axes[0].extent < SHORT_STRETCH; i++) {
        const struct axis first = box->axes[0];
        if (box->axes[i].extent > first.extent) {
            box->axes[0] = box->axes[i];
            box->axes[i] = first;
        }
    }
}

/* False after the last. */
static bool next_stretch(stretches *box) {
    for (struct axis *axis = box->axes + 1; axis < box->axes + box->rank; axis++) {
        const int64_t move = axis->index + 1 < axis->extent ? 1 : -axis->index;
        axis->index += move;
        box->offset += move * axis->stride;
        box->buffer_offset += move * axis->buffer_stride;
        if (move == 1)
            return true;
    }
    return false;
}

static elements in_tensor(const tn_staging *staging, const stretches *box, const char *tensor) {
    return (elements){(char *)tensor + box->offset, box->axes->stride, staging->stored};
}

static elements in_buffer(const tn_staging *staging, const stretches *box, const char *buffer) {
    return (elements){(char *)buffer + box->buffer_offset, box->axes->buffer_stride,
                      staging->compute};
}

void tn_stage_in(const tn_staging *staging, const int *variants, const char *from, char *buffer) {
    stretches box;
    start_stretches(staging, variants, &box);
    do
        convert(in_tensor(staging, &box, from), in_buffer(staging, &box, buffer), box.axes->extent);
    while (next_stretch(&box));
}

/* Multiplies so many reals by a real factor, which keeps an Inf in one part out of the other, or
 * half as many complex numbers by a complex one. */
static void multiply(double *x, int64_t reals, tenon_scalar factor) {
    for (int64_t i = 0; factor.im == 0 && i < reals; i++)
        x[i] *= factor.re;
    for (int64_t i = 0; factor.im != 0 && i < reals; i += 2) {
        const double re = x[i], im = x[i + 1];
        x[i] = factor.re * re - factor.im * im;
        x[i + 1] = factor.re * im + factor.im * re;
    }
}

static void store_scaled(elements x, elements c, elements d, int64_t count, tenon_scalar alpha,
                         tenon_scalar beta) {
    double sum[2 * BATCH], old[2 * BATCH];
    const bool is_complex =
        tn_is_complex(x.dtype) || tn_is_complex(d.dtype) || alpha.im != 0 || beta.im != 0;
    const tn_dtype wide = is_complex ? TN_C128 : TN_F64;
    const elements sums = {(char *)sum, tn_dtype_bytes(wide), wide};
    for (int64_t some; (some = tn_min(count, BATCH)) > 0; count -= some) {
        const int64_t reals = is_complex ? 2 * some : some;
        convert(x, sums, some);
        multiply(sum, reals, alpha);
        if (beta.re != 0 || beta.im != 0) {
            convert(c, (elements){(char *)old, sums.stride, wide}, some);
            multiply(old, reals, beta);
            for (int64_t i = 0; i < reals; i++)
                sum[i] += old[i];
        }
        convert(sums, d, some);
        x.at += some * x.stride;
        c.at += some * c.stride;
        d.at += some * d.stride;
    }
}

void tn_stage_out(const tn_staging *staging, const int *variants, const char *buffer,
                  tenon_scalar alpha, tenon_scalar beta, const char *c, char *d) {
    const bool plain = alpha.re == 1 && alpha.im == 0 && beta.re == 0 && beta.im == 0;
    stretches box;
    start_stretches(staging, variants, &box);
    do {
        const elements from = in_buffer(staging, &box, buffer), to = in_tensor(staging, &box, d);
        if (plain)
            convert(from, to, box.axes->extent);
        else
            store_scaled(from, in_tensor(staging, &box, c), to, box.axes->extent, alpha, beta);
    } while (next_stretch(&box));
}
