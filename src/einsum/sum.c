/* The light terms make one pass. A product that several terms share goes to a temporary, and its
 * uses join the pass. Each other term is compiled as the einsum that it is, and adds to the result.
 *
 * Where that takes several trips through a large result, they may be fused: all terms are then done
 * for one block of the output's slowest axis before the next. */
#include "einsum/sum.h"

#include "base/error.h"
#include "einsum/compile.h"
#include "einsum/fusion.h"
#include "einsum/terms.h"
#include "plan/model/model.h"
#include "plan/pass/make.h"
#include "schedule/splice.h"
#include "tensor/order.h"

/* A tensor that has the output's shape. */
typedef struct result {
    tn_value *value;
    tn_tensor_layout layout;
} result;

/* Some indices of one of the output's axes, or with the axis -1 all of it. */
typedef struct block {
    int axis;
    int64_t start, extent;
} block;

typedef struct summer {
    tn_compiler *compiler;
    const tn_expression *sum;
    const tn_summand *summands;
    tn_conditions conditions;
    tn_compiled *compiled;
    tn_builder builder;
    result to;
    block block;
    bool is_written; /* the block, by an earlier part */
    bool *is_cached; /* for each input that is the first at its address: an earlier part read it */
    int parts;

    /* The pass that terms are being added to. */
    tn_nest nest;
    int axes[TENON_MAX_RANK]; /* its axis for each of the output's, or -1 */
    int32_t coefficients[TN_PASS_INPUTS];
    tn_moving_place places[TN_PASS_INPUTS];
} summer;

static int64_t extent_of(const summer *s, int axis) {
    return axis == s->block.axis ? s->block.extent : s->to.layout.shape[axis];
}

/* The stride counts elements along the block's axis. */
static tn_moving_place place_in_block(const summer *s, tn_value *value, tn_dtype dtype,
                                      int64_t stride) {
    const int64_t bytes = stride * tn_dtype_bytes(dtype);
    return (tn_moving_place){{value, s->block.start * bytes}, s->block.extent * bytes};
}

/* In a fused loop, only the first part to read a block finds it in memory. */
static double whole_bytes(summer *s, int input, int64_t stride) {
    bool *is_cached = &s->is_cached[s->sum->twins[input]];
    const bool is_far = s->builder.in_fusion && stride && !*is_cached;
    *is_cached |= is_far;
    return is_far ? (double)s->sum->tensors[input].layout.bytes : 0;
}

static double whole_output_bytes(const summer *s) {
    return s->builder.in_fusion && !s->is_written ? (double)s->to.layout.bytes : 0;
}

/* Has a part add to the result; or, if `temporary` is set, write that. */
static void add_part(summer *s, const tn_schedule *part, const tn_moving_place *inputs,
                     int32_t coefficient, const result *temporary) {
    const result *to = temporary ? temporary : &s->to;
    const int64_t stride = s->block.axis < 0 ? 0 : to->layout.strides[s->block.axis];
    const tn_scalars first = to->value->kind == TN_OUTPUT_VALUE ? TN_BOTH_SCALARS : TN_NO_SCALARS;
    tn_add_part(&s->builder, part,
                &(tn_splice){inputs, place_in_block(s, to->value, to->layout.dtype, stride),
                             s->is_written && !temporary ? TN_ALPHA_AND_ADDS : first, coefficient});
    s->is_written |= !temporary;
    s->parts += !temporary;
}

/* Compact, of the compute type, and in the output's order. */
static result add_temporary(summer *s) {
    const tn_tensor_layout *output = &tn_output_of(s->sum)->layout;
    int32_t order[TENON_MAX_RANK];
    int64_t *strides = TN_NEW(&s->compiler->work, int64_t, output->rank), count = 1;
    tn_order_by_stride(output, order);
    for (int i = 0; i < output->rank; count *= output->shape[order[i++]])
        strides[order[i]] = output->shape[order[i]] > 1 ? count : 0;
    const tn_dtype dtype = s->sum->dtype;
    result made = {tn_scratch_value(&s->builder, count, tn_dtype_bytes(dtype)), *output};
    made.layout.strides = strides;
    made.layout.dtype = dtype;
    made.layout.type = tn_dtypes[dtype].type;
    made.layout.span = (tn_span){0, made.layout.bytes = made.value->bytes};
    return made;
}

/* ---- The pass ---- */

static void start_pass(summer *s) {
    s->nest = (tn_nest){.dtype = s->sum->dtype,
                        .alone = s->builder.in_fusion,
                        .coefficient = s->coefficients,
                        .of = s->nest.of};
    for (int axis = 0; axis < s->to.layout.rank; axis++)
        s->axes[axis] =
            extent_of(s, axis) > 1 ? tn_nest_add_axis(&s->nest, extent_of(s, axis), 0) : -1;
}

/* The nest's last operand, which moves along no axis yet. */
static tn_strided *start_operand(summer *s, tn_dtype stored) {
    return tn_nest_start_operand(&s->nest, s->nest.inputs, stored);
}

static void set_strides(const summer *s, const int64_t *strides, tn_strided *operand) {
    for (int axis = 0; axis < s->to.layout.rank; axis++)
        if (s->axes[axis] >= 0)
            operand->stride[s->axes[axis]] = strides[axis];
}

/* A lone product's coefficient is its operation's, which leaves the pass its simplest kernels. */
static void end_pass(summer *s) {
    tn_nest *nest = &s->nest;
    if (!nest->inputs)
        return;
    const int last = nest->inputs - 1;
    const bool is_lone = !nest->of[last].term && last < TN_INPUTS && !nest->of[last].opcode;
    nest->coefficient = is_lone ? NULL : nest->coefficient;
    tn_strided *output = start_operand(s, s->to.layout.dtype);
    output->whole_bytes = whole_output_bytes(s);
    set_strides(s, s->to.layout.strides, output);
    tn_nest_normalize(nest);
    tn_schedule part = {0};
    tn_builder own = {.arena = s->builder.arena, .schedule = &part};
    const tn_pass *pass = tn_make_pass(own.arena, nest, &s->compiler->target);
    tn_operation *operation =
        tn_add_pass(&own, pass, (tn_places){.of[TN_D].value = tn_output_value(&own, 0)});
    for (int i = 0; i < nest->inputs; i++)
        tn_set_place(&own, operation, tn_place_of_input(i), (tn_place){tn_input_value(&own, i), 0});
    operation->scalars = TN_BOTH_SCALARS;
    operation->starts_step = true;
    add_part(s, &part, s->places, is_lone ? *s->coefficients : -1, NULL);
    start_pass(s);
}

/* Returns the term's number in the pass, which has room for so many more inputs and axes. */
static int start_term(summer *s, int number, int inputs, int axes) {
    if (s->nest.inputs + inputs > TN_PASS_INPUTS || s->nest.rank + axes > TN_NEST_RANK)
        end_pass(s);
    const int term = s->nest.inputs ? s->nest.of[s->nest.inputs - 1].term + 1 : 0;
    s->coefficients[term] = number;
    return term;
}

static void end_input(summer *s, int term, tn_moving_place place) {
    s->places[s->nest.inputs] = place;
    s->nest.of[s->nest.inputs++].term = (uint8_t)term;
}

static int64_t stride_in_block(const summer *s, const tn_summand *summand, int factor) {
    for (int i = 0; s->block.axis >= 0 && i < summand->rank; i++)
        if (summand->axes[i]->output == s->block.axis)
            return summand->axes[i]->strides[factor];
    return 0;
}

/* Whether each element of a factor is read for the output's at the same place alone. */
static bool follows_output(const summer *s, const tn_summand *summand, int factor) {
    const tn_tensor_layout *output = &tn_output_of(s->sum)->layout;
    bool follows =
        !summand->sums && s->sum->tensors[summand->first + factor].layout.dtype == output->dtype;
    for (int i = 0; follows && i < summand->rank; i++)
        follows = summand->axes[i]->strides[factor] == output->strides[summand->axes[i]->output];
    return follows;
}

static void add_light_term(summer *s, int number) {
    const tn_summand *summand = &s->summands[number];
    const int factors = s->sum->terms[number].factors;
    int axes[TN_NEST_RANK], summed = 0;
    for (int j = 0; j < summand->rank; j++)
        summed += summand->axes[j]->output < 0;
    const int term = start_term(s, number, factors, summed);
    for (int j = 0; j < summand->rank; j++) {
        const tn_summand_axis *axis = summand->axes[j];
        axes[j] = axis->output < 0 ? tn_nest_add_axis(&s->nest, axis->extent, term)
                                   : s->axes[axis->output];
    }
    for (int i = 0; i < factors; i++) {
        const int input = summand->first + i;
        const tn_tensor *factor = &s->sum->tensors[input];
        const int64_t stride = stride_in_block(s, summand, i);
        tn_strided *operand = start_operand(s, factor->layout.dtype);
        operand->conjugate = factor->conjugate;
        operand->opcode = factor->divides ? TN_DIVIDE : 0;
        operand->whole_bytes = whole_bytes(s, input, stride);
        for (int j = 0; j < summand->rank; j++)
            if (axes[j] >= 0)
                operand->stride[axes[j]] = summand->axes[j]->strides[i];
        s->compiled->late[input].in_place &= !s->is_written && follows_output(s, summand, i);
        end_input(
            s, term,
            place_in_block(s, tn_input_value(&s->builder, input), factor->layout.dtype, stride));
    }
}

/* `strides` has the temporary's for each of the output's axes. */
static void add_temporary_term(summer *s, int number, const result *temporary,
                               const int64_t *strides) {
    const int term = start_term(s, number, 1, 0);
    set_strides(s, strides, start_operand(s, temporary->layout.dtype));
    end_input(s, term, (tn_moving_place){{temporary->value, 0}, 0});
}

/* ---- Products ---- */

/* Leaves a tensor the block's part of the label `name`. */
static void cut_tensor(summer *s, int64_t name, tn_tensor *tensor) {
    tn_tensor_layout *layout = &tensor->layout;
    int64_t *shape = tn_arena_copy(&s->compiler->work, layout->shape, layout->rank * sizeof *shape);
    for (int axis = 0; axis < layout->rank; axis++) {
        if (tensor->labels[axis] != name || shape[axis] == 1)
            continue;
        layout->count = layout->count / shape[axis] * s->block.extent;
        layout->bytes = layout->bytes / shape[axis] * s->block.extent;
        shape[axis] = s->block.extent;
    }
    layout->shape = shape;
}

static tenon_status add_product(summer *s, int number, const result *temporary) {
    tn_arena *work = &s->compiler->work;
    const tn_summand *summand = &s->summands[number];
    tn_expression term = s->sum->terms[number];
    term.tensors = tn_arena_copy(work, term.tensors, (term.factors + 1) * sizeof *term.tensors);
    term.alone = s->builder.in_fusion;
    tn_tensor *output = tn_output_of(&term);
    output->layout = temporary ? temporary->layout : s->to.layout;
    output->whole_bytes = whole_output_bytes(s);
    tn_moving_place *inputs = TN_NEW(work, tn_moving_place, term.factors);
    for (int i = 0; i < term.factors; i++) {
        const int64_t stride = stride_in_block(s, summand, i);
        term.tensors[i].whole_bytes = whole_bytes(s, summand->first + i, stride);
        inputs[i] = place_in_block(s, tn_input_value(&s->builder, summand->first + i),
                                   term.tensors[i].layout.dtype, stride);
    }
    for (int i = 0; s->block.axis >= 0 && i <= term.factors; i++)
        cut_tensor(s, output->labels[s->block.axis], &term.tensors[i]);
    tn_compiled part;
    /* A coefficient may be as huge as alpha. */
    const tenon_status status =
        tn_compile(s->compiler, &term, TN_ALPHA_IS_HUGE | (s->conditions & TN_BLAS_IS_UNSAFE),
                   &part, &(tn_order_report){0});
    if (!status)
        add_part(s, &part.schedule, inputs, temporary ? -1 : number, temporary);
    return status ? tn_fail_at("term", number, status) : TENON_OK;
}

/* One pass takes all its uses, so that no two such temporaries are alive at once. */
static tenon_status add_repeated_product(summer *s, int number) {
    const tn_summand *original = &s->summands[number];
    const result temporary = add_temporary(s);
    const tenon_status status = add_product(s, number, &temporary);
    for (int use = number; !status && use < s->sum->term_count; use++) {
        if (s->summands[use].original != number)
            continue;
        int64_t strides[TENON_MAX_RANK] = {0};
        for (int j = 0; j < original->rank; j++)
            if (original->axes[j]->output >= 0)
                strides[s->summands[use].axes[j]->output] =
                    temporary.layout.strides[original->axes[j]->output];
        add_temporary_term(s, use, &temporary, strides);
    }
    end_pass(s);
    return status;
}

/* ---- The whole ---- */

static tenon_status add_terms(summer *s, block part) {
    const int count = s->sum->term_count;
    s->block = part;
    s->is_written = false;
    s->parts = 0;
    s->is_cached = tn_arena_zeros(&s->compiler->work, s->sum->factors * sizeof(bool));
    start_pass(s);
    for (int i = 0; i < count; i++)
        if (s->summands[i].kind == TN_LIGHT)
            add_light_term(s, i);
    tenon_status status = TENON_OK;
    for (int i = 0; !status && i < count; i++)
        if (s->summands[i].repeats && s->summands[i].original == i)
            status = add_repeated_product(s, i);
    end_pass(s);
    for (int i = 0; !status && i < count; i++)
        if (s->summands[i].kind == TN_HEAVY && !s->summands[i].repeats)
            status = add_product(s, i, NULL);
    return status;
}

/* What is left beside the whole blocks is not fused. */
static tenon_status add_fused_terms(summer *s, block each) {
    const int64_t extent = s->to.layout.shape[each.axis], left = extent % each.extent;
    tn_open_loop fused = {.iterations = 1, .fusion = TN_NEW(s->builder.arena, tn_fusion, 1)};
    tn_open_loop blocks = {.iterations = extent / each.extent};
    *fused.fusion = (tn_fusion){.levels = 1};
    tn_begin_loop(&s->builder, &fused);
    fused.operation->starts_step = true;
    tn_begin_loop(&s->builder, &blocks);
    const tenon_status status = add_terms(s, each);
    if (status)
        return status;
    tn_end_loop(&s->builder);
    tn_end_loop(&s->builder);
    return left ? add_terms(s, (block){each.axis, extent - left, left}) : TENON_OK;
}

static const block whole = {-1, 0, 0};

/* If it `gathers`, the sum goes to a temporary, and a last pass takes it to the output. */
static tenon_status lower(summer *s, bool gathers, block each) {
    tn_schedule *schedule = &s->compiled->schedule;
    *schedule = (tn_schedule){0};
    s->builder = (tn_builder){.arena = &s->compiler->kept, .schedule = schedule};
    const result output = {tn_output_value(&s->builder, 0), tn_output_of(s->sum)->layout};
    const result gathered = s->to = gathers ? add_temporary(s) : output;
    const tenon_status status = each.axis < 0 ? add_terms(s, whole) : add_fused_terms(s, each);
    if (!status && gathers) {
        s->parts--;
        s->to = output;
        s->block = whole;
        s->is_written = false;
        start_pass(s);
        add_temporary_term(s, -1, &gathered, gathered.layout.strides);
        end_pass(s);
    }
    if (!status)
        tn_end_schedule(&s->builder);
    return status;
}

/* Blocks whose operands fit in L2, or `whole` if the terms cannot be fused. */
static block choose_block(const summer *s) {
    const tn_tensor_layout *output = &tn_output_of(s->sum)->layout;
    double bytes = (double)output->bytes;
    for (int i = 0; i < s->sum->term_count; i++) {
        const tn_summand *summand = &s->summands[i];
        if (summand->repeats || (summand->kind == TN_HEAVY && s->sum->terms[i].factors > TN_INPUTS))
            return whole;
    }
    for (int i = 0; i < s->sum->factors; i++)
        bytes += s->sum->twins[i] == i ? (double)s->sum->tensors[i].layout.bytes : 0;
    if (output->count == 1 || bytes <= 2 * TN_L2_BYTES)
        return whole;
    int32_t order[TENON_MAX_RANK];
    tn_order_by_stride(output, order);
    const int axis = order[output->rank - 1];
    return (block){axis, 0,
                   tn_max(1, (int64_t)((double)output->shape[axis] * TN_L2_BYTES / 2 / bytes))};
}

static tenon_status check_divisors(const summer *s) {
    const tn_expression *sum = s->sum;
    bool is_elementwise = sum->factors <= TN_PASS_INPUTS, divides = false;
    for (int i = 0; i < sum->term_count; i++) {
        is_elementwise &= !s->summands[i].sums;
        if (sum->terms[i].tensors->divides)
            return tn_fail(TENON_ERROR_ARGUMENT, "term %d: its first input is a divisor", i);
    }
    for (int i = 0; i < sum->factors; i++)
        divides |= sum->tensors[i].divides;
    if (divides && (sum->is_exact || tn_is_complex(sum->dtype)))
        return tn_fail(TENON_ERROR_DTYPE, "a sum of %s cannot have a divisor",
                       tn_type_name(tn_output_of(sum)->counts_as).text);
    if (divides && !is_elementwise)
        return tn_fail(TENON_ERROR_UNSUPPORTED,
                       "a sum with a divisor must sum no label, and have at most %d inputs",
                       TN_PASS_INPUTS);
    return TENON_OK;
}

/* Lowers the terms one after another and fused, and keeps the cheaper. A converted output that
 * several parts write would be rounded by each. */
static tenon_status lower_cheapest(summer *s) {
    tn_arena *kept = &s->compiler->kept;
    const tn_arena empty = *kept;
    const tn_dtype stored = tn_output_of(s->sum)->layout.dtype;
    bool gathers = s->conditions & TN_ANY_OVERLAP;
    tenon_status status = lower(s, gathers, whole);
    if (status || s->parts == 1)
        return status;
    const bool rounds = !gathers && tn_seen_dtype(stored, s->sum->dtype) != s->sum->dtype;
    const block each = choose_block(s);
    if (rounds) {
        tn_arena_rewind(kept, &empty);
        status = lower(s, gathers = true, whole);
    }
    if (status || each.axis < 0)
        return status;
    const tn_arena apart = *kept;
    const tn_schedule plain = s->compiled->schedule;
    const int64_t iterations = s->to.layout.shape[each.axis] / each.extent;
    status = lower(s, gathers, each);
    const tn_schedule *fused = &s->compiled->schedule;
    if (status || plain.cycles > tn_fused_cycles(fused->cycles, (double)(iterations * s->parts),
                                                 (double)iterations))
        return status;
    tn_arena_rewind(kept, &apart);
    s->compiled->schedule = plain;
    return TENON_OK;
}

tenon_status tn_compile_sum(tn_compiler *compiler, const tn_expression *sum,
                            tn_conditions conditions, tn_compiled *compiled) {
    tn_summand *summands = TN_NEW(&compiler->work, tn_summand, sum->term_count);
    summer s = {compiler, sum,
                summands, conditions,
                compiled, .nest.of = TN_NEW(&compiler->work, tn_strided, TN_PASS_INPUTS + 1)};
    tenon_status status = tn_read_summands(&compiler->work, sum, summands);
    status = status ? status : check_divisors(&s);
    if (status)
        return status;
    int products = 0;
    for (int i = 0; i < sum->term_count; i++)
        products += summands[i].kind != TN_NO_PRODUCTS;
    if (!products) {
        tn_expression term = *sum->terms;
        return tn_compile(compiler, &term, conditions & TN_BETA_IS_ZERO, compiled,
                          &(tn_order_report){0});
    }
    *compiled = (tn_compiled){.late_count = sum->factors};
    compiled->late = tn_arena_zeros(&compiler->kept, sum->factors * sizeof *compiled->late);
    /* A light term's input may be the output, unless any lowering of any block finds otherwise. */
    for (int i = 0; i < sum->term_count; i++)
        for (int j = 0; j < sum->terms[i].factors; j++)
            compiled->late[summands[i].first + j].in_place = summands[i].kind == TN_LIGHT;
    return lower_cheapest(&s);
}
