#include "einsum/sides.h"

#include <string.h>

tn_axes tn_read_sides(tn_frame *frame, const tn_problem *problem, tn_value *const *values,
                      tn_side sides[TN_OPERANDS]) {
    for (int i = 0; i < TN_OPERANDS; i++)
        sides[i] = (tn_side){values[i], problem->stored[i], i != TN_D && problem->conjugate[i],
                             .cold = i != TN_D && problem->cold[i]};
    frame->rank = 0;
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++) {
        for (int i = 0; i < TN_OPERANDS && axis->extent > 1; i++)
            sides[i].stride[frame->rank] = axis->stride[i];
        frame->label[frame->rank] = axis->label;
        frame->extent[frame->rank] = axis->extent;
        frame->rank += axis->extent > 1;
    }
    return ((tn_axes)1 << frame->rank) - 1;
}

tn_axes tn_axes_of(const tn_frame *frame, const tn_side *side) {
    tn_axes axes = 0;
    for (int i = 0; i < frame->rank; i++)
        axes |= (tn_axes)(side->stride[i] != 0) << i;
    return axes;
}

int64_t tn_volume_of(const tn_frame *frame, tn_axes axes) {
    int64_t volume = 1;
    for (; axes; axes &= axes - 1)
        volume *= frame->extent[__builtin_ctzll(axes)];
    return volume;
}

static void sort_axes(const tn_side *side, tn_axes axes, tn_axis_list *order) {
    uint64_t keys[TN_NEST_RANK];
    order->count = 0;
    for (; axes; axes &= axes - 1) {
        const int axis = __builtin_ctzll(axes);
        keys[axis] = tn_stride_key(side->stride[axis]);
        tn_insert_axis(order, axis, keys);
    }
}

tn_side tn_new_side(const tn_frame *frame, const tn_side *like, tn_axes axes, tn_dtype dtype) {
    tn_side side = {.stored = dtype};
    tn_axis_list order;
    sort_axes(like, axes & tn_axes_of(frame, like), &order);
    int64_t elements = 1;
    for (int i = 0; i < order.count; i++) {
        side.stride[order.axis[i]] = elements;
        elements *= frame->extent[order.axis[i]];
    }
    side.value = tn_scratch_value(frame->builder, elements, tn_dtype_bytes(dtype));
    return side;
}

bool tn_is_summed(const tn_builder *builder, const tn_value *value) {
    const tn_open_loop *loop = builder->loop;
    while (loop && loop->sum != value)
        loop = loop->outer;
    return loop;
}

void tn_lower_sides(const tn_frame *frame, const tn_target *target, tn_axes axes, const tn_side *a,
                    const tn_side *b, const tn_side *d) {
    static const tn_side absent;
    b = b ? b : &absent;
    tn_problem problem;
    memset(&problem, 0, offsetof(tn_problem, axes));
    problem.dtype = tn_is_complex(d->stored) ? frame->dtype : tn_part_dtype(frame->dtype);
    problem.has_a = true;
    problem.has_b = b->value;
    problem.stored[TN_D] = d->stored;
    for (int input = 0; input < TN_INPUTS; input++) {
        problem.stored[input] = (input ? b : a)->stored;
        problem.conjugate[input] = (input ? b : a)->conjugate;
        problem.cold[input] = (input ? b : a)->cold;
    }
    for (; axes; axes &= axes - 1) {
        const int i = __builtin_ctzll(axes);
        problem.axes[problem.rank++] = (tn_label_axis){
            frame->extent[i], {a->stride[i], b->stride[i], d->stride[i]}, .summed = !d->stride[i]};
    }
    tn_lower(frame->builder, &problem, (tn_value *[]){a->value, b->value, d->value, d->value}, 0,
             target);
}

void tn_copy_side(const tn_frame *frame, tn_side *side, tn_dtype dtype) {
    const tn_axes axes = tn_axes_of(frame, side);
    tn_side copy = tn_new_side(frame, side, axes, dtype);
    copy.conjugate = side->conjugate;
    side->conjugate = false;
    tn_lower_sides(frame, frame->target, axes, side, NULL, &copy);
    *side = copy;
}

/* Appends these axes in the order of a side, and merges those that follow each other. Returns the
 * product of their extents. */
static int64_t add_axes(const tn_frame *frame, tn_axes axes, const tn_side *lead,
                        const tn_side *sides, int count, tn_visit *visit) {
    tn_axis_list order;
    sort_axes(lead, axes, &order);
    tn_visit_axis *last = &visit->axes[visit->rank++];
    *last = (tn_visit_axis){.extent = 1};
    for (int i = 0; i < order.count; i++) {
        tn_visit_axis own = {.extent = frame->extent[order.axis[i]]};
        bool follows = true;
        for (int j = 0; j < count; j++) {
            own.stride[j] = sides[j].stride[order.axis[i]] * tn_dtype_bytes(sides[j].stored);
            follows &=
                (uint64_t)own.stride[j] == (uint64_t)last->stride[j] * (uint64_t)last->extent;
        }
        if (follows)
            last->extent *= own.extent;
        else
            *(last = i ? &visit->axes[visit->rank++] : last) = own;
    }
    return tn_volume_of(frame, axes);
}

tn_visit *tn_lower_visit(const tn_frame *frame, tn_visit kind, tn_axes axes, const tn_side *sides,
                         int count) {
    static const double ones[] = {1, 0};
    const size_t room = (size_t)__builtin_popcountll(axes) + 2;
    tn_visit *visit =
        tn_arena_take(frame->builder->arena, sizeof *visit + room * sizeof *visit->axes);
    *visit = kind;
    visit->semiring = frame->semiring;
    const tn_axes outputs = tn_axes_of(frame, &sides[TN_D]) | tn_axes_of(frame, &sides[count - 1]);
    visit->terms = add_axes(frame, axes & ~outputs, &sides[TN_A], sides, count, visit);
    visit->summed = visit->rank;
    visit->outputs = add_axes(frame, outputs, &sides[count - 1], sides, count, visit);
    tn_value *values[TN_VISIT_OPERANDS] = {NULL};
    for (int i = 0; i < count; i++)
        values[i] = sides[i].value;
    for (int i = 0; i < TN_OPERANDS; i++) {
        const tn_dtype stored = values[i] ? sides[i].stored : TN_F64;
        visit->stored[i] = tn_is_complex(frame->dtype) ? stored : tn_part_dtype(stored);
    }
    for (int input = 0; input < TN_INPUTS; input++)
        visit->conjugate[input] = sides[input].conjugate;
    if (!values[TN_B])
        values[TN_B] = tn_constant_value(frame->builder, &ones[frame->semiring != TENON_ORDINARY]);
    tn_add_visit(frame->builder, visit, values);
    return visit;
}

tn_axes tn_sum_private_axes(const tn_frame *frame, tn_axes axes, tn_side sides[TN_OPERANDS],
                            tn_step_fn *step, tn_dtype dtype) {
    for (int input = 0; input < TN_INPUTS; input++) {
        const tn_axes own = tn_private_axes(frame, axes, sides, input);
        if (!own)
            continue;
        const tn_side sum = tn_new_side(frame, &sides[input], ~own, dtype);
        step(frame, own | tn_axes_of(frame, &sum), (tn_side[]){sides[input], {0}, sum});
        sides[input] = sum;
        axes &= ~own;
    }
    return axes;
}
