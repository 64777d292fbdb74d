/* What lies around a problem's product: the copies of its inputs, its C, and the scalars. */
#include "plan/lower/lower.h"

#include "base/promotion.h"
#include "plan/lower/operations.h"

/* Temporaries up to this size would stay in one core's caches, and cost this to hand on. */
enum { NEAR_TEMPORARY_BYTES = 64 << 10, PASSED_CYCLES_PER_BYTE = 1 };

typedef struct lowering {
    tn_builder *builder;
    tn_problem *problem;
    tn_value **values;
    tn_conditions conditions;
    const tn_target *target;
} lowering;

/* The first operation that was added since the schedule ended in `before`. */
static tn_operation *after(const tn_builder *builder, const tn_operation *before) {
    return before ? before->next : builder->schedule->first;
}

/* Takes out the summed axes along which no input moves, and returns how many terms they repeat. */
static int64_t drop_repeated_terms(tn_nest *nest) {
    int64_t repeats = 1;
    for (int axis = 0; axis < nest->rank; axis++) {
        if (tn_inputs_lack(nest, axis) && !nest->of[TN_D].stride[axis]) {
            repeats *= nest->extent[axis];
            nest->extent[axis] = 1;
        }
    }
    tn_nest_squeeze(nest);
    return repeats;
}

/* Lowers a nest, and has the operations that write its D apply these scalars. One that mirrors D
 * finds them applied. */
static void add_nest(const lowering *l, tn_nest *nest, tn_value *a, tn_value *b, tn_value *d,
                     tn_scalars scalars) {
    const tn_operation *before = l->builder->schedule->last;
    const int64_t repeats = l->conditions & TN_ALPHA_IS_HUGE ? 1 : drop_repeated_terms(nest);
    tn_lower_nest(l->builder, nest, (tn_places){{{a, 0}, {b, 0}, {d, 0}}}, l->target);
    for (tn_operation *added = after(l->builder, before); added; added = added->next) {
        if (added->place[TN_D].value == d && (a == d || added->place[TN_A].value != d)) {
            added->scalars = scalars;
            added->factor = repeats;
            added->c = scalars == TN_BOTH_SCALARS ? l->values[TN_C] : d;
        }
    }
}

/* The same for a pass that only moves or scales, and so counts no flops. */
static void add_move(const lowering *l, tn_nest *nest, tn_value *from, tn_value *to,
                     tn_scalars scalars) {
    add_nest(l, nest, from, NULL, to, scalars);
    l->builder->schedule->last->flops = 0;
}

/* Elements of these widths move through the kernels of the compute type that is as wide. */
static void start_raw_copy(tn_nest *nest, int bytes) {
    tn_nest_start(nest, bytes == 4    ? TN_F32
                        : bytes == 8  ? TN_F64
                        : bytes == 16 ? TN_C128
                                      : TN_OPAQUE);
    nest->of[TN_A].bytes = nest->of[TN_B].bytes = nest->of[TN_D].bytes = bytes;
}

/* Replaces an input by a copy in scratch. */
static void materialize(const lowering *l, int input) {
    tn_problem *problem = l->problem;
    const int bytes = problem->dtype == TN_OPAQUE ? problem->opaque_bytes
                                                  : tn_dtype_bytes(problem->stored[input]);
    int64_t old[TN_MAX_AXES];
    tn_value *copy = tn_scratch_value(l->builder, tn_make_compact(problem, input, old), bytes);
    tn_nest nest;
    start_raw_copy(&nest, bytes);
    for (int i = 0; i < problem->rank; i++)
        if (old[i])
            tn_nest_add(&nest, problem->axes[i].extent, old[i], 0, problem->axes[i].stride[input]);
    add_move(l, &nest, l->values[input], copy, TN_NO_SCALARS);
    l->values[input] = copy;
    l->builder->schedule->materializations++;
}

/* A compute type in which neither C nor D loses anything. */
static tn_dtype widest_dtype(const tn_problem *problem) {
    const tn_dtype c = problem->stored[problem->has_c ? TN_C : TN_D], d = problem->stored[TN_D];
    return tn_meeting_type(tn_meeting_type(problem->dtype, c), d);
}

/* Sets D to beta*op(C), or to 0. */
static void scale_c(const lowering *l, bool to_zero) {
    static const double zero[2];
    const tn_problem *problem = l->problem;
    const int c = problem->has_c ? TN_C : TN_D;
    tn_nest nest;
    tn_nest_start(&nest, widest_dtype(problem));
    tn_nest_store(&nest, TN_A, to_zero ? nest.dtype : problem->stored[c]);
    tn_nest_store(&nest, TN_D, problem->stored[TN_D]);
    nest.of[TN_A].conjugate = !to_zero && problem->conjugate[TN_C];
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++)
        if (!axis->summed)
            tn_nest_add(&nest, axis->extent, to_zero ? 0 : axis->stride[c], 0, axis->stride[TN_D]);
    add_move(l, &nest, to_zero ? tn_constant_value(l->builder, zero) : l->values[TN_C],
             l->values[TN_D], to_zero ? TN_NO_SCALARS : TN_BETA_AS_ALPHA);
}

static void multiply(const lowering *l, tn_scalars scalars) {
    const tn_problem *problem = l->problem;
    bool only_moves = !problem->has_b, all_real = !tn_is_complex(problem->stored[TN_A]);
    for (int i = 0; i < problem->rank; i++)
        only_moves &= !problem->axes[i].summed;
    all_real &= !problem->has_b || !tn_is_complex(problem->stored[TN_B]);

    tn_nest nest;
    if (problem->dtype == TN_OPAQUE) {
        start_raw_copy(&nest, problem->opaque_bytes);
    } else {
        /* Real factors have a real product, which becomes complex as it is written. */
        tn_nest_start(&nest,
                      all_real && !only_moves ? tn_part_dtype(problem->dtype) : problem->dtype);
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            if (operand != TN_B || problem->has_b)
                tn_nest_store(&nest, operand, problem->stored[operand]);
    }
    for (int input = 0; input < TN_INPUTS; input++) {
        nest.of[input].conjugate = tn_is_complex(nest.dtype) && problem->conjugate[input];
        nest.of[input].cold = problem->cold[input];
    }
    nest.alone = problem->alone;
    nest.loop_bytes = problem->loop_bytes;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        nest.of[operand].whole_bytes = problem->whole_bytes[operand];
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++)
        tn_nest_add(&nest, axis->extent, axis->stride[TN_A], axis->stride[TN_B],
                    axis->stride[TN_D]);
    add_nest(l, &nest, l->values[TN_A], problem->has_b ? l->values[TN_B] : NULL, l->values[TN_D],
             scalars);
}

/* Sets D to beta*op(C), and adds the product. A D that is converted would be rounded twice, so the
 * two meet in a temporary of the widest dtype. */
static void add_to_scaled_c(const lowering *l) {
    tn_problem *problem = l->problem;
    tn_value *output = l->values[TN_D];
    const bool converts = problem->stored[TN_D] != problem->dtype;
    tn_nest rest;
    if (converts) {
        int64_t old[TN_MAX_AXES];
        tn_nest_start(&rest, widest_dtype(problem));
        tn_nest_store(&rest, TN_D, problem->stored[TN_D]);
        problem->stored[TN_D] = rest.dtype;
        l->values[TN_D] =
            tn_scratch_value(l->builder, tn_make_compact(problem, TN_D, old), rest.of[TN_A].bytes);
        for (int i = 0; i < problem->rank; i++)
            if (old[i])
                tn_nest_add(&rest, problem->axes[i].extent, problem->axes[i].stride[TN_D], 0,
                            old[i]);
    }
    scale_c(l, false);
    multiply(l, TN_ALPHA_AND_ADDS);
    if (converts)
        add_move(l, &rest, l->values[TN_D], output, TN_NO_SCALARS);
}

bool tn_scales_c_alone(const tn_problem *problem) {
    return !problem->has_a ||
           (problem->has_c && (problem->conjugate[TN_C] || !tn_follows_output(problem, TN_C)));
}

/* Passing a small temporary from one core to another costs more than a short problem wins back. */
static void keep_short_work_alone(tn_operation *first, double cycles, const tn_value *d) {
    double bytes = 0;
    for (const tn_operation *added = first; added; added = added->next)
        if (!tn_is_loop(added) && added->place[TN_D].value != d)
            bytes += (double)added->place[TN_D].value->bytes;
    if (bytes > NEAR_TEMPORARY_BYTES)
        bytes = NEAR_TEMPORARY_BYTES;
    for (tn_operation *added = first; added; added = added->next)
        added->alone = cycles < bytes * PASSED_CYCLES_PER_BYTE;
}

void tn_lower(tn_builder *builder, tn_problem *problem, tn_value *values[TN_PROBLEM_OPERANDS],
              tn_conditions conditions, const tn_target *target) {
    const lowering l = {builder, problem, values, conditions, target};
    const tn_operation *before = builder->schedule->last;
    const double cycles_before = builder->schedule->cycles;
    const bool is_last = values[TN_D]->kind == TN_OUTPUT_VALUE;
    for (int input = 0; input < TN_PROBLEM_OPERANDS; input++)
        if (input != TN_EARLIER_FACTOR && conditions >> input & 1)
            materialize(&l, input);
    if (conditions & TN_BETA_IS_ZERO) {
        problem->has_c = problem->conjugate[TN_C] = false;
        values[TN_C] = values[TN_D];
    }
    if (!problem->has_a)
        scale_c(&l, conditions & TN_BETA_IS_ZERO);
    else if (tn_scales_c_alone(problem))
        add_to_scaled_c(&l);
    else
        multiply(&l, is_last ? TN_BOTH_SCALARS : TN_NO_SCALARS);
    tn_operation *first = after(builder, before);
    first->starts_step = true;
    builder->schedule->last->regroups |= !is_last;
    keep_short_work_alone(first, builder->schedule->cycles - cycles_before, values[TN_D]);
}

double tn_problem_cycles(tn_arena *arena, tn_problem *problem, const tn_target *target) {
    tn_schedule schedule = {0};
    tn_builder builder = {.arena = arena, .schedule = &schedule, .in_fusion = problem->alone};
    tn_value *d = tn_output_value(&builder, 0);
    tn_value *values[] = {tn_input_value(&builder, 0), tn_input_value(&builder, 1), d, d};
    tn_lower(&builder, problem, values, 0, target);
    tn_arena_clear(arena);
    return schedule.cycles;
}
