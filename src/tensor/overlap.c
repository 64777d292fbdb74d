/* Both overlap tests ask whether a sum of bounded multiples of strides can land in a window. */
#include "tensor/overlap.h"

#include "base/arith.h"
#include "base/error.h"
#include "tensor/order.h"

#include <inttypes.h>

/* Giving up on an output refuses a call, and the answer is cached: it is worth milliseconds. Giving
 * up on two tensors only costs a copy, and is decided on every run. */
enum { OUTPUT_STEPS = 1 << 20, PAIR_STEPS = 256 };

/* Spans up to this cannot overflow the sums below; no address space is as large. */
static const int64_t largest_span = INT64_C(1) << 60;

/* Contributes 0, 1, ... `most` times its stride. */
typedef struct term {
    int64_t stride, most;
    int64_t reach, divisor; /* of the sums of this term and all before it: the largest, the GCD */
} term;

typedef struct search {
    int count, steps;
    term terms[2 * TENON_MAX_RANK]; /* by rising stride, no two equal */
} search;

static void add_term(search *s, int64_t stride, int64_t most) {
    if (stride == 0 || most == 0)
        return;
    for (int i = 0; i < s->count; i++)
        if (s->terms[i].stride == stride) {
            s->terms[i].most += most;
            return;
        }
    int i = s->count++;
    for (; i > 0 && s->terms[i - 1].stride > stride; i--)
        s->terms[i] = s->terms[i - 1];
    s->terms[i] = (term){.stride = stride, .most = most};
}

static int64_t gcd(int64_t x, int64_t y) {
    return y ? gcd(y, x % y) : x;
}

/* Whether the first `count` terms may add up to a value from `low` to `high`. */
static bool may_land(search *s, int count, int64_t low, int64_t high) {
    if (high < 0 || low <= 0)
        return high >= 0;
    if (count == 0)
        return false;
    const term *last = &s->terms[count - 1];
    if (high - high % last->divisor < low)
        return false;
    int64_t rest = count > 1 ? last[-1].reach : 0;
    int64_t most = tn_min(last->most, high / last->stride);
    for (int64_t i = tn_ceil_div(tn_max(low - rest, 0), last->stride); i <= most; i++)
        if (--s->steps < 0 ||
            may_land(s, count - 1, low - i * last->stride, high - i * last->stride))
            return true;
    return false;
}

static bool run_search(search *s, int64_t low, int64_t high) {
    int64_t reach = 0, divisor = 0;
    for (term *t = s->terms; t < s->terms + s->count; t++) {
        t->reach = reach += t->stride * t->most;
        t->divisor = divisor = gcd(t->stride, divisor);
    }
    return may_land(s, s->count, low, high);
}

static bool too_wide(const tn_tensor_layout *layout) {
    return layout->span.end - layout->span.begin > largest_span / 8;
}

/* Whether one step or more along axis order[last] may be undone by steps, in either direction,
 * along the axes before it, which reach `reach` elements. */
static bool may_collide(search *s, const tn_tensor_layout *layout, const int32_t *order, int last,
                        int64_t reach) {
    int64_t stride = tn_abs(layout->strides[order[last]]);
    if (stride == 0 || too_wide(layout))
        return true;
    s->count = 0;
    for (int i = 0; i < last; i++)
        add_term(s, tn_abs(layout->strides[order[i]]), 2 * (layout->shape[order[i]] - 1));
    add_term(s, stride, layout->shape[order[last]] - 2);
    return run_search(s, reach - stride, reach - stride);
}

tenon_status tn_overlap_check_output(const tn_tensor_layout *layout) {
    int32_t order[TENON_MAX_RANK];
    tn_order_by_stride(layout, order);
    search s;
    s.steps = OUTPUT_STEPS;
    int64_t reach = 0;
    for (int i = 0; layout->count && i < layout->rank; i++) {
        int64_t extent = layout->shape[order[i]], stride = layout->strides[order[i]];
        if (extent > 1 && tn_abs(stride) <= reach && may_collide(&s, layout, order, i, reach))
            return tn_fail(TENON_ERROR_OUTPUT,
                           "an output must not overlap itself, but axis %d, of extent %" PRId64
                           " and stride %" PRId64 ", may address an element twice",
                           order[i], extent, stride);
        reach += (extent - 1) * tn_abs(stride);
    }
    return TENON_OK;
}

static void add_axes(search *s, const tn_tensor_layout *layout) {
    for (int axis = 0; axis < layout->rank; axis++)
        add_term(s, tn_abs(layout->strides[axis]) * (layout->type.bits / 8),
                 layout->shape[axis] - 1);
}

bool tn_may_overlap(const tn_tensor_layout *x_layout, const void *x,
                    const tn_tensor_layout *y_layout, const void *y) {
    if (too_wide(x_layout) || too_wide(y_layout))
        return true;
    search s;
    s.count = 0;
    s.steps = PAIR_STEPS;
    add_axes(&s, x_layout);
    add_axes(&s, y_layout);
    /* Stepping up from x's first byte and down from y's last must close the gap between them, but
     * for the bytes inside the two elements. */
    int64_t gap =
        (int64_t)((uintptr_t)y - (uintptr_t)x) + y_layout->span.end - 1 - x_layout->span.begin;
    return run_search(&s, gap - (x_layout->type.bits / 8 - 1) - (y_layout->type.bits / 8 - 1), gap);
}
