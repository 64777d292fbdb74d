#include "kernels/staging.h"

#include "kernels/program.h"

enum {
    /* A run shorter than this is mostly the cost of starting it. */
    SHORT_RUN = 8,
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

/* A block as planes of its first two axes, and a position among them. */
typedef struct planes {
    int rank;
    struct axis {
        int64_t extent, stride, buffer_stride, index;
    } axes[TENON_MAX_RANK];
    int64_t offset, buffer_offset;
} planes;

static void start_planes(const tn_staging *staging, const int *variants, planes *block) {
    block->rank = 0;
    block->offset = block->buffer_offset = 0;
    block->axes[0] = block->axes[1] = (struct axis){.extent = 1};
    for (const tn_staged_axis *axis = staging->axes; axis < staging->axes + staging->rank; axis++) {
        const int64_t extent = variants[axis->group] & axis->edge ? axis->last : axis->blocksize;
        struct axis *inner = &block->axes[tn_max(block->rank - 1, 0)];
        if (block->rank > 0 && inner->stride * inner->extent == axis->stride &&
            inner->buffer_stride * inner->extent == axis->buffer_stride)
            inner->extent *= extent;
        else if (extent > 1)
            block->axes[block->rank++] =
                (struct axis){extent, axis->stride, axis->buffer_stride, 0};
    }
    for (int i = 1; i < block->rank && block->axes[0].extent < SHORT_RUN; i++) {
        const struct axis first = block->axes[0];
        if (block->axes[i].extent > first.extent) {
            block->axes[0] = block->axes[i];
            block->axes[i] = first;
        }
    }
}

/* False after the last. */
static bool next_plane(planes *block) {
    for (struct axis *axis = block->axes + 2; axis < block->axes + block->rank; axis++) {
        const int64_t move = axis->index + 1 < axis->extent ? 1 : -axis->index;
        axis->index += move;
        block->offset += move * axis->stride;
        block->buffer_offset += move * axis->buffer_stride;
        if (move == 1)
            return true;
    }
    return false;
}

static elements in_tensor(const tn_staging *staging, const planes *block, const char *tensor) {
    return (elements){
        {(char *)tensor + block->offset, block->axes[0].stride, block->axes[1].stride},
        staging->stored};
}

static elements in_buffer(const tn_staging *staging, const planes *block, const char *buffer) {
    return (elements){{(char *)buffer + block->buffer_offset, block->axes[0].buffer_stride,
                       block->axes[1].buffer_stride},
                      staging->compute};
}

void tn_stage_in(const tn_staging *staging, const int *variants, const char *from, char *buffer) {
    planes block;
    start_planes(staging, variants, &block);
    const int64_t rows = block.axes[1].extent, count = block.axes[0].extent;
    do {
        const elements x = in_tensor(staging, &block, from), y = in_buffer(staging, &block, buffer);
        if (staging->second)
            staging->narrow->load_two(&(tn_conversion){x.rows, y.rows, rows, count},
                                      staging->second);
        else
            convert(staging, x, y, rows, count);
    } while (next_plane(&block));
}

bool tn_block_is_ordinary(const tn_staging *staging, const int *variants, const char *from,
                          const tn_kernels *kernels) {
    planes block;
    start_planes(staging, variants, &block);
    do {
        if (!kernels->is_ordinary(in_tensor(staging, &block, from).rows, block.axes[1].extent,
                                  block.axes[0].extent, staging->second))
            return false;
    } while (next_plane(&block));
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
    staging->scaler->run_program(&(tn_program_call){.program = tn_copy_program(),
                                                    .start = (const char *[]){sums, old},
                                                    .d = old,
                                                    .scaling = scaling,
                                                    .row = (const int64_t *[]){&origin, &origin},
                                                    .rows = 1,
                                                    .length = count,
                                                    .streams = 1});
}

static void store_scaled(const tn_staging *staging, const tn_scaling *scaling, const planes *block,
                         elements x, elements c, elements d) {
    _Alignas(TN_CACHE_LINE) char sum_buffer[BATCH_BYTES], old_buffer[BATCH_BYTES];
    const int64_t bytes = tn_dtype_bytes(staging->meeting), all_rows = block->axes[1].extent,
                  length = block->axes[0].extent;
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
    planes block;
    start_planes(staging, variants, &block);
    do {
        const elements from = in_buffer(staging, &block, buffer),
                       to = in_tensor(staging, &block, d);
        if (scaling.kind == TN_COPY)
            convert(staging, from, to, block.axes[1].extent, block.axes[0].extent);
        else
            store_scaled(staging, &scaling, &block, from, in_tensor(staging, &block, c), to);
    } while (next_plane(&block));
}
