#include "plan/pass/strips.h"

#include "plan/model/model.h"
#include "plan/tables/conflicts.h"

enum {
    /* Vectors in a row of a block, beyond which more save nothing. */
    MOST_VECTORS = 64,
    /* Rows done for one vector before the next. More would overfill a set of L1, where the rows lie
     * a power of two apart. Fewer spread the prefetches from memory more evenly. */
    HEIGHT = 16,
};

tn_vectors tn_dealt_vectors(const tn_dealing *d) {
    const tn_walk along = tn_walk_along(d);
    tn_vectors vectors = {d->kernels->lanes, tn_walk_elements(&along, d->run_depth), true, 0};
    vectors.period = tn_vector_period(&along, &vectors);
    return vectors;
}

/* The rows follow the lead, so that those which can be transposed lie side by side. */
void tn_deal_axes(tn_dealing *d, const tn_axis_list *axes, int depth) {
    uint64_t keys[TN_NEST_RANK];
    d->along.count = d->rows.count = 0;
    d->run_depth = -1;
    for (int i = 0; i < axes->count; i++) {
        const int axis = axes->axis[i];
        keys[axis] = tn_stride_key(d->nest->of[d->lead].stride[axis]);
        if (i < depth)
            tn_append_axis(&d->along, axis);
        else
            tn_insert_axis(&d->rows, axis, keys);
    }
}

/* Vectors go through the whole row, or stop where the run of D or of the lead does. */
bool tn_next_run_depth(tn_dealing *d) {
    const tn_walk along = tn_walk_along(d);
    const int depths[] = {tn_walk_depth(&along, d->nest->inputs, 1),
                          tn_walk_depth(&along, d->lead, 1)};
    int next = d->along.count;
    for (int i = 0; i < 2; i++)
        next = depths[i] > d->run_depth && depths[i] > 0 && depths[i] < next ? depths[i] : next;
    const bool is_new = next > d->run_depth;
    d->run_depth = next;
    return is_new;
}

bool tn_may_deal_deeper(const tn_dealing *d) {
    return d->rows.count &&
           tn_block_size(&d->along, d->blocksize) < (int64_t)MOST_VECTORS * d->kernels->lanes;
}

/* The elements along the first of these axes that has several. */
static int64_t first_blocksize(const tn_dealing *d, const tn_axis_list *axes) {
    for (int i = 0; i < axes->count; i++)
        if (d->blocksize[axes->axis[i]] > 1)
            return d->blocksize[axes->axis[i]];
    return 1;
}

/* Row by row, D is written in one stream. That loses nothing unless the rows share the lead's
 * lines, or a row has few vectors of each form. */
static bool goes_across(const tn_dealing *d, int64_t alike, int64_t down) {
    const tn_walk along = tn_walk_along(d), rows = tn_walk_rows(d);
    if (alike > down && down < TN_STREAMS)
        return true;
    const bool shares_lines = tn_line_depth(&along, d->lead) == d->along.count &&
                              tn_line_depth(&rows, d->lead) < d->rows.count &&
                              tn_lies_along(d, d->lead) != TN_CONSTANT;
    return (alike >= TN_STREAMS && !shares_lines) ||
           (alike > 1 && tn_is_conflicting(&rows, d->rows.count, d->nest->inputs, HEIGHT));
}

tn_course tn_choose_course(const tn_dealing *d) {
    const tn_vectors vectors = tn_dealt_vectors(d);
    const int bytes = d->nest->of[d->lead].bytes, width = tn_is_simple(d) ? 1 : d->kernels->strip;
    const int64_t length = tn_block_size(&d->along, d->blocksize),
                  rows = tn_block_size(&d->rows, d->blocksize);
    const int64_t in_run = tn_ceil_div(vectors.run, vectors.lanes),
                  in_row = length / vectors.run * in_run;
    const int64_t forms = tn_min(
        in_run, vectors.period ? vectors.period + (vectors.run % vectors.lanes > 0) : in_run);
    const int64_t alike = vectors.period && first_blocksize(d, &d->along) % vectors.lanes
                              ? tn_ceil_div(in_row, vectors.period)
                              : tn_max(1, first_blocksize(d, &d->along) / vectors.lanes);
    const int64_t down = first_blocksize(d, &d->rows);
    const tn_walk along = tn_walk_along(d), downwards = tn_walk_rows(d);
    tn_course c = {goes_across(d, alike, down),
                   tn_is_transposed(&along, d->lead, &vectors, tn_walk_run(&downwards, d->lead)),
                   .vectors = 1, .longest = TN_LONGEST_SEGMENT};
    if (d->prefetches && d->is_far && c.across && width == 1)
        c.longest = 2; /* a segment is a turn to prefetch, and memory does best with even ones */
    const int at_once = c.transposes ? 16 / bytes : 1;
    while (2 * c.vectors * at_once <= width &&
           (c.across ? 2 * c.vectors <= alike : width / c.vectors > rows))
        c.vectors *= 2;
    c.rows = (int)tn_max(at_once, width / c.vectors);
    /* Short rows that fill one way of L1 make no set conflicts. */
    const int64_t pitch =
        d->rows.count ? tn_abs(tn_nest_output(d->nest)->stride[d->rows.axis[0]]) * bytes : 1;
    c.height = tn_max(d->is_far ? HEIGHT / 2 : HEIGHT,
                      TN_L1_WAY_BYTES / tn_max(pitch, 1) / TN_STREAMS * TN_STREAMS);

    const double strips = (double)(forms * tn_ceil_div(tn_ceil_div(in_row, forms), c.vectors) *
                                   tn_ceil_div(rows, c.rows));
    const int64_t segment = c.across ? tn_min(alike, TN_LONGEST_SEGMENT) / c.vectors
                                     : tn_min(tn_min(down, c.height), TN_LONGEST_SEGMENT) / c.rows;
    const double elements = (double)(length * rows);
    c.done = (width > 1 ? strips * width : (double)(in_row * rows)) / elements;
    c.segments =
        (double)(in_row * rows) / (double)(tn_max(segment, 1) * c.vectors * c.rows) / elements;
    c.is_in_order = forms == 1 && (c.across || in_row == 1 || rows == 1);
    const int64_t windows = vectors.period > 1 ? tn_ceil_div(alike, TN_LONGEST_SEGMENT) : 1;
    c.series = (double)(forms > 1 ? forms * tn_ceil_div(rows, c.height) * windows : 1) / elements;
    return c;
}

/* Whether strips come back to lines of an input that have evicted each other from L1. Going down
 * the rows with one vector spares those of the next row, but then D's may conflict. */
static bool is_conflicting(const tn_walk *along, const tn_walk *rows, int input) {
    if (tn_nest_bytes(along->nest, input) <= TN_CONFLICTING_BYTES)
        return false;
    const int depth = tn_line_depth(along, input), row_depth = tn_line_depth(rows, input),
              all = rows->axes->count;
    return tn_is_conflicting(along, depth, input, INT64_MAX) &&
           (depth < along->axes->count ||
            (row_depth < all &&
             (row_depth > 0 || tn_is_conflicting(rows, all, rows->nest->inputs, HEIGHT))));
}

tn_stride_kind tn_lies_along(const tn_dealing *d, int operand) {
    const tn_walk along = tn_walk_along(d);
    return tn_walk_depth(&along, operand, 1) == d->along.count   ? TN_ADJACENT
           : tn_walk_depth(&along, operand, 0) == d->along.count ? TN_CONSTANT
                                                                 : TN_STRIDED;
}

tn_reading tn_input_reading(const tn_dealing *d, int input) {
    const tn_vectors vectors = tn_dealt_vectors(d);
    const tn_walk along = tn_walk_along(d), rows = tn_walk_rows(d);
    tn_reading reading =
        tn_choose_reading(d->prices, &along, input, &vectors, tn_walk_run(&rows, input));
    reading.cycles += is_conflicting(&along, &rows, input) ? d->prices->conflicting_read : 0;
    return reading;
}

double tn_output_cycles(const tn_dealing *d) {
    const tn_vectors vectors = tn_dealt_vectors(d);
    const tn_walk along = tn_walk_along(d);
    return tn_write_cycles(d->prices, &along, d->nest->inputs, &vectors) + d->prices->strip_vector;
}
