#include "schedule/builder.h"

#include "schedule/scratch.h"

/* A core has room for some 20 misses at once, and would stall on more. */
enum { MOST_LINES_PER_TURN = 24 };

static tn_value *add_value(tn_builder *builder, tn_value value) {
    tn_value *added = TN_NEW(builder->arena, tn_value, 1);
    *added = value;
    return added;
}

tn_value *tn_input_value(tn_builder *builder, int input) {
    return add_value(builder, (tn_value){.kind = TN_INPUT_VALUE, .index = input});
}

tn_value *tn_output_value(tn_builder *builder, int output) {
    return add_value(builder, (tn_value){.kind = TN_OUTPUT_VALUE, .index = output});
}

tn_value *tn_constant_value(tn_builder *builder, const void *data) {
    return add_value(builder, (tn_value){.kind = TN_CONSTANT_VALUE, .data = data});
}

tn_value *tn_scratch_value(tn_builder *builder, int64_t count, int64_t bytes) {
    const bool huge = (double)count * (double)bytes > (double)TN_TOO_MANY_BYTES;
    return add_value(
        builder,
        (tn_value){.kind = builder->in_fusion ? TN_LOCAL_VALUE : TN_SCRATCH_VALUE,
                   .bytes = huge ? TN_TOO_MANY_BYTES : tn_round_up(count * bytes, TN_CACHE_LINE)});
}

static tn_operation *append(tn_builder *builder, int places) {
    tn_schedule *schedule = builder->schedule;
    tn_operation *operation = TN_NEW(builder->arena, tn_operation, 1);
    *operation = (tn_operation){.depth = builder->loop ? builder->loop->depth + 1 : 0,
                                .last = operation,
                                .number = schedule->last ? schedule->last->number + 1 : 1,
                                .previous = schedule->last};
    operation->places = places;
    operation->place = tn_arena_zeros(builder->arena, (size_t)places * sizeof(tn_place));
    *(schedule->last ? &schedule->last->next : &schedule->first) = operation;
    schedule->last = operation;
    return operation;
}

void tn_set_place(tn_builder *builder, tn_operation *operation, int index, tn_place place) {
    operation->place[index] = place;
    for (const tn_open_loop *loop = builder->loop; loop; loop = loop->outer) {
        int64_t *stride = &operation->strides[loop->depth * operation->places + index];
        *stride = 0;
        const tn_places *moves =
            operation->visit && index >= TN_ADJOINTS ? &loop->adjoint_moves : &loop->moves;
        for (int i = 0; i < TN_OPERANDS; i++)
            if (moves->of[i].value == place.value)
                *stride = moves->of[i].offset;
    }
}

/* An operation whose first places are these. */
static tn_operation *append_at(tn_builder *builder, tn_places at, int places) {
    tn_operation *operation = append(builder, places);
    operation->factor = 1;
    operation->coefficient = -1;
    operation->c = at.of[TN_D].value;
    operation->strides = TN_NEW(builder->arena, int64_t, operation->depth * places);
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        tn_set_place(builder, operation, operand, at.of[operand]);
    for (const tn_open_loop *loop = builder->loop; loop; loop = loop->outer)
        operation->adds |= (uint64_t)(loop->sum == at.of[TN_D].value) << loop->depth;
    return operation;
}

tn_operation *tn_add_pass(tn_builder *builder, const tn_pass *pass, tn_places at) {
    tn_operation *operation =
        append_at(builder, at, (int)tn_max(TN_OPERANDS, pass->program.inputs + 1));
    operation->pass = pass;
    operation->engine = TN_ENGINE_MAP;
    operation->cycles = pass->cycles;
    operation->worker_bytes = tn_pass_scratch(pass);
    builder->schedule->cycles += operation->cycles * tn_repeats(builder);
    return operation;
}

tn_operation *tn_add_tiled(tn_builder *builder, const tn_tiled *tiled, tn_places at,
                           tn_engine engine) {
    tn_operation *operation = append_at(builder, at, TN_OPERANDS);
    operation->tiled = tiled;
    operation->engine = engine;
    operation->cycles = tiled->cycles / (double)tiled->rounds;
    operation->by_rounds = tiled->rounds > 1;
    operation->worker_bytes = tiled->buffers.end;
    builder->schedule->cycles += operation->cycles * tn_repeats(builder);
    return operation;
}

tn_operation *tn_add_group(tn_builder *builder, const tn_group *group, tn_places at) {
    tn_operation *operation = append_at(builder, at, TN_OPERANDS);
    operation->group = group;
    operation->engine = TN_ENGINE_DIRECT;
    operation->cycles = group->tasks[group->count].start;
    operation->worker_bytes = group->worker_bytes;
    builder->schedule->cycles += operation->cycles;
    return operation;
}

void tn_add_visit(tn_builder *builder, const tn_visit *visit, tn_value *const *values) {
    const tn_places at = {{{values[TN_A], 0}, {values[TN_B], 0}, {values[TN_D], 0}}};
    tn_operation *operation = append_at(builder, at, TN_VISIT_OPERANDS);
    operation->visit = visit;
    operation->engine = TN_ENGINE_MAP;
    operation->cycles = 1; /* it seldom has work */
    for (int i = TN_ADJOINTS; i < TN_VISIT_OPERANDS; i++)
        tn_set_place(builder, operation, i, (tn_place){values[i], 0});
    builder->schedule->cycles += tn_repeats(builder);
}

void tn_begin_loop(tn_builder *builder, tn_open_loop *loop) {
    loop->operation = append(builder, TN_OPERANDS);
    loop->operation->first_iteration = loop->first;
    loop->operation->iterations = loop->iterations;
    loop->depth = loop->operation->depth;
    loop->outer = builder->loop;
    loop->operation->fusion = loop->fusion;
    loop->cycles_before = builder->schedule->cycles;
    builder->loop = loop;
    builder->in_fusion |= loop->fusion != NULL;
}

/* For a loop whose body runs from this operation to the schedule's end. */
static int64_t prefetching_turns(const tn_operation *body) {
    int64_t lines = 0, turns = 0;
    bool computes = false; /* or else it keeps memory busy as it is */
    for (const tn_operation *part = body; part; part = part->last->next) {
        for (int operand = 0; operand < TN_OPERANDS; operand++)
            lines += part->lines[operand].count;
        computes |= part->pass ? part->pass->kernel == TN_PASS_STRIPS || part->pass->buffer_bytes
                               : !part->tiled || !part->tiled->is_small;
        if (!tn_is_loop(part))
            turns += part->pass ? tn_pass_turns(part->pass) : tn_tiled_turns(part->tiled);
    }
    return computes && lines && lines <= turns * MOST_LINES_PER_TURN ? turns : 0;
}

void tn_end_loop(tn_builder *builder) {
    const tn_open_loop *loop = builder->loop;
    tn_operation *operation = loop->operation;
    operation->last = builder->schedule->last;
    builder->loop = loop->outer;
    if (!loop->fusion)
        return;
    builder->in_fusion = false;
    operation->cycles = (builder->schedule->cycles - loop->cycles_before) / tn_repeats(builder);
    loop->fusion->iterations = 1;
    for (int level = 0; level < loop->fusion->levels; level++) {
        operation = operation->next;
        loop->fusion->iterations *= operation->iterations;
    }
    loop->fusion->turns = prefetching_turns(operation->next);
}

double tn_repeats(const tn_builder *builder) {
    double repeats = 1;
    for (const tn_open_loop *loop = builder->loop; loop; loop = loop->outer)
        repeats *= (double)loop->iterations;
    return repeats;
}

/* The product with the most flops does more than any sum or pass. */
static bool does_more(const tn_operation *x, const tn_operation *y) {
    if (x->is_product != y->is_product)
        return x->is_product;
    return x->is_product ? x->flops >= y->flops : x->cycles > y->cycles;
}

void tn_end_schedule(tn_builder *builder) {
    tn_schedule *schedule = builder->schedule;
    const tn_operation *outermost = NULL, *last_regrouping = NULL;
    for (const tn_operation *operation = schedule->first; operation; operation = operation->next) {
        outermost = operation->depth ? outermost : operation;
        last_regrouping = operation->regroups ? operation : last_regrouping;
        if (!schedule->first_writer && tn_writes_output(operation))
            schedule->first_writer = outermost;
        schedule->flops += operation->flops;
        schedule->uses_blas |= operation->engine == TN_ENGINE_BLAS;
        if (!tn_is_loop(operation) && (!schedule->main || does_more(operation, schedule->main)))
            schedule->main = operation;
    }
    schedule->regroups = last_regrouping && schedule->first_writer;
    schedule->regroups_late =
        schedule->regroups && last_regrouping->number >= schedule->first_writer->number;
    tn_place_scratch(schedule, builder->spare_bytes);
}
