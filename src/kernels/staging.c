#include "kernels/staging.h"

enum {
    /* A stretch shorter than this is mostly the cost of starting it. */
    SHORT_STRETCH = 8,
    /* Of each of two buffers on the stack, in which elements are scaled. */
    BATCH_BYTES = 2048,
};

typedef struct elements {
    tn_rows rows;
    tn_dtype dtype;
} elements;

static tn_convert_fn *converter(const tn_staging *staging, tn_dtype source, tn_dtype target) {
    if (staging->narrow && source == staging->stored && target == staging->compute)
        return staging->narrow->load;
    if (staging->narrow && source == staging->compute && target == staging->stored)
        return staging->narrow->store;
    tn_convert_fn *load = tn_is_compute_type(target) ? tn_dtypes[source].load[target] : NULL;
    return load ? load : tn_dtypes[target].store[source];
}

/* One side is of a compute type. A complex number loses its imaginary part to a real dtype. */
static void convert(const tn_staging *staging, elements from, elements to, int64_t rows,
                    int64_t count) {
    static const double zero;
    const tn_dtype source = tn_part_dtype(from.dtype), target = tn_part_dtype(to.dtype);
    const int64_t from_part = tn_dtype_bytes(source), to_part = tn_dtype_bytes(target);
    tn_convert_fn *parts = converter(staging, source, target);
    tn_conversion job = {from.rows, to.rows, rows, count};
    const bool both = source != from.dtype && target != to.dtype;
    const bool as_reals = both && job.from.stride == 2 * from_part && job.to.stride == 2 * to_part;
    if (as_reals) {
        job.from.stride = from_part;
        job.to.stride = to_part;
        job.count *= 2;
    }
    parts(&job);
    if (as_reals || target == to.dtype)
        return;
    job.to.at += to_part;
    job.from.at += from_part;
    if (!both)
        job.from = (tn_rows){(char *)&zero, 0, 0};
    (both ? parts : tn_dtypes[target].store[TN_F64])(&job);
}

/* A box as planes of its first two axes, and a position among them. */
typedef struct planes {
    int rank;
    struct axis {
        int64_t extent, stride, buffer_stride, index;
    } axes[TENON_MAX_RANK];
    int64_t offset, buffer_offset;
} planes;

static void start_planes(const tn_staging *staging, const int *variants, planes *box) {
    box->rank = 0;
    box->offset = box->buffer_offset = 0;
    box->axes[0] = box->axes[1] = (struct axis){.extent = 1};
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
static bool next_plane(planes *box) {
    for (struct axis *axis = box->axes + 2; axis < box->axes + box->rank; axis++) {
        const int64_t move = axis->index + 1 < axis->extent ? 1 : -axis->index;
        axis->index += move;
        box->offset += move * axis->stride;
        box->buffer_offset += move * axis->buffer_stride;
        if (move == 1)
            return true;
    }
    return false;
}

static elements in_tensor(const tn_staging *staging, const planes *box, const char *tensor) {
    return (elements){{(char *)tensor + box->offset, box->axes[0].stride, box->axes[1].stride},
                      staging->stored};
}

static elements in_buffer(const tn_staging *staging, const planes *box, const char *buffer) {
    return (elements){{(char *)buffer + box->buffer_offset, box->axes[0].buffer_stride,
                       box->axes[1].buffer_stride},
                      staging->compute};
}

void tn_stage_in(const tn_staging *staging, const int *variants, const char *from, char *buffer) {
    planes box;
    start_planes(staging, variants, &box);
    const int64_t rows = box.axes[1].extent, count = box.axes[0].extent;
    do {
        const elements x = in_tensor(staging, &box, from), y = in_buffer(staging, &box, buffer);
        if (staging->second)
            staging->narrow->load_two(&(tn_conversion){x.rows, y.rows, rows, count},
                                      staging->second);
        else
            convert(staging, x, y, rows, count);
    } while (next_plane(&box));
}

bool tn_box_is_ordinary(const tn_staging *staging, const int *variants, const char *from,
                        const tn_kernels *kernels) {
    planes box;
    start_planes(staging, variants, &box);
    do {
        if (!kernels->is_ordinary(in_tensor(staging, &box, from).rows, box.axes[1].extent,
                                  box.axes[0].extent, staging->second))
            return false;
    } while (next_plane(&box));
    return true;
}

static elements from_entry(elements all, int64_t row, int64_t index) {
    all.rows.at += row * all.rows.pitch + index * all.rows.stride;
    return all;
}

/* Sets `old` to scaling(sums, old). */
static void scale(const tn_staging *staging, const tn_scaling *scaling, const char *sums, char *old,
                  int64_t count) {
    static const int64_t origin;
    static const tn_table one_row[TN_OPERANDS] = {{.count = 1, .offset = &origin},
                                                  {.count = 1, .offset = &origin},
                                                  {.count = 1, .offset = &origin}};
    staging->scaler->move_stretches(&(tn_stretches){.a = sums,
                                                    .c = old,
                                                    .d = old,
                                                    .rows = one_row,
                                                    .length = count,
                                                    .a_lies = TN_ADJACENT,
                                                    .tracks = 1,
                                                    .scaling = scaling});
}

static void store_scaled(const tn_staging *staging, const tn_scaling *scaling, const planes *box,
                         elements x, elements c, elements d) {
    _Alignas(TN_CACHE_LINE) char sum_buffer[BATCH_BYTES], old_buffer[BATCH_BYTES];
    const int64_t bytes = tn_dtype_bytes(staging->meeting), all_rows = box->axes[1].extent,
                  length = box->axes[0].extent;
    const int64_t width = tn_min(length, BATCH_BYTES / bytes), height = BATCH_BYTES / bytes / width;
    for (int64_t row = 0; row < all_rows; row += height) {
        for (int64_t i = 0; i < length; i += width) {
            const int64_t rows = tn_min(height, all_rows - row), count = tn_min(width, length - i);
            const elements sums = {{sum_buffer, bytes, count * bytes}, staging->meeting};
            const elements old = {{old_buffer, bytes, count * bytes}, staging->meeting};
            convert(staging, from_entry(x, row, i), sums, rows, count);
            if (scaling->add)
                convert(staging, from_entry(c, row, i), old, rows, count);
            scale(staging, scaling, sum_buffer, old_buffer, rows * count);
            convert(staging, old, from_entry(d, row, i), rows, count);
        }
    }
}

void tn_stage_out(const tn_staging *staging, const int *variants, const char *buffer,
                  const tn_operands *scalars, const char *c, char *d) {
    tn_scaling scaling = tn_first_scaling(scalars, staging->meeting, false);
    scaling.in_place = true;
    planes box;
    start_planes(staging, variants, &box);
    do {
        const elements from = in_buffer(staging, &box, buffer), to = in_tensor(staging, &box, d);
        if (scaling.kind == TN_COPY)
            convert(staging, from, to, box.axes[1].extent, box.axes[0].extent);
        else
            store_scaled(staging, &scaling, &box, from, in_tensor(staging, &box, c), to);
    } while (next_plane(&box));
}
