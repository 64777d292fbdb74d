#include "plan/pass/make.h"

#include "plan/blocking/grow.h"
#include "plan/model/model.h"
#include "plan/pass/access.h"
#include "plan/pass/series.h"
#include "plan/tables/staging.h"

enum {
    /* Elements in a run from which it is worth a call to copy. */
    LONG_COPY = 16,
    /* The hardware prefetches streams this long. */
    LONG_STREAM_BYTES = 2048,
};

typedef struct builder {
    tn_arena *arena;
    const tn_nest *nest;
    tn_accesses chosen;
    tn_axis_list loops;
    int variants;
    bool jumps;
    tn_pass *pass;
    tn_pass_operand *operands;
    tn_pass_block *blocks;
} builder;

/* Elements of 1 or 2 bytes are transposed as words. */
static void widen_short_runs(tn_nest *nest) {
    tn_strided *from = nest->of, *to = tn_nest_output(nest);
    if (nest->dtype != TN_OPAQUE || to->bytes > 2 || nest->rank < 2)
        return;
    for (int axis = 0; axis < nest->rank; axis++)
        if (from->stride[axis] == 1 && to->stride[axis] == 1 && nest->extent[axis] >= LONG_COPY)
            return;
    nest->dtype = TN_I32;
    from->stored = to->stored = to->bytes == 1 ? TN_U8 : TN_I16;
}

/* The shortest step that the loop along an axis takes in a large operand. */
static uint64_t shortest_step(const builder *b, int axis) {
    int64_t shortest = INT64_MAX;
    for (int i = 0; i <= b->nest->inputs; i++)
        if (tn_nest_elements(b->nest, i) >= tn_nest_elements(b->nest, b->nest->inputs))
            shortest =
                tn_min(shortest, b->chosen.blocksize[axis] * tn_abs(b->nest->of[i].stride[axis]) *
                                     b->nest->of[i].bytes);
    return (uint64_t)shortest;
}

/* A panel that is kept has the loops that it does not follow innermost. Otherwise a block of a
 * large permutation leaves many pages partly used, so the loops that take the shortest steps go
 * there, and come back while the TLB still has those. */
static void order_loops(builder *b) {
    const tn_accesses *c = &b->chosen;
    const bool is_far = tn_pass_is_far(b->nest);
    uint64_t keys[TN_NEST_RANK];
    b->loops.count = 0;
    for (int i = 0; i < c->axes.count; i++) {
        const int axis = c->axes.axis[i];
        keys[axis] = c->kept >= 0 ? b->nest->of[c->kept].stride[axis] != 0
                     : is_far     ? shortest_step(b, axis)
                                  : 0;
        tn_insert_axis(&b->loops, axis, keys);
    }
}

static int64_t take_buffer(tn_pass *pass, int64_t bytes) {
    pass->buffer_bytes += tn_round_up(bytes, TN_CACHE_LINE);
    return pass->buffer_bytes - tn_round_up(bytes, TN_CACHE_LINE);
}

/* Sets the block sizes of D's axes to those of a variant. */
static void enter_variant(builder *b, int variant) {
    tn_variant_blocksizes(&b->loops, b->chosen.cuts, variant, b->chosen.blocksize);
}

/* How far strips go through an operand's block without a jump. With few rows or few lanes, they go
 * through all side by side. */
static int64_t stream_bytes(const tn_nest *nest, int operand, const tn_dealing *dealing,
                            bool by_rows) {
    tn_axis_list order = dealing->along;
    for (int i = 0; by_rows && i < dealing->rows.count; i++)
        tn_append_axis(&order, dealing->rows.axis[i]);
    if (tn_block_size(&dealing->along, dealing->blocksize) <= TN_STREAMS ||
        tn_block_size(&dealing->rows, dealing->blocksize) < TN_STREAMS)
        tn_nest_order(nest, operand, &order);
    return tn_block_run(nest, &order, dealing->blocksize, operand) * nest->of[operand].bytes;
}

/* From a cache, loads come as fast as prefetches would, and stores do not wait. But the other
 * operands can push one out of the caches. */
static bool is_cold(const builder *b, int operand) {
    const double bytes = tn_nest_bytes(b->nest, operand);
    return bytes > TN_FAR_BYTES || (bytes > TN_PREFETCH_BYTES &&
                                    (b->chosen.reach > TN_L3_BYTES || b->nest->of[operand].cold));
}

static void note_jumps(builder *b, int operand, const tn_dealing *dealing, bool by_rows) {
    const bool is_input = operand < b->nest->inputs, has_strips = dealing->run_depth >= 0;
    /* A series takes one vector in a period, which may be too few for the hardware to follow. */
    const bool skips = is_input && has_strips && tn_dealt_vectors(dealing).period > TN_STREAMS;
    const int64_t least = is_input && !has_strips
                              ? tn_min(b->chosen.target->tuning.short_row_bytes, LONG_STREAM_BYTES)
                              : LONG_STREAM_BYTES;
    b->jumps |=
        is_cold(b, operand) && (skips || stream_bytes(b->nest, operand, dealing, by_rows) < least);
}

/* If the hardware cannot follow one operand, software prefetches them all. */
static void add_lines(builder *b) {
    for (int operand = 0; b->jumps && operand <= b->nest->inputs; operand++)
        if (is_cold(b, operand))
            b->operands[operand].lines =
                tn_block_lines(b->arena, b->nest, b->chosen.blocksize, operand);
}

/* The tables then see the panel in the input's place. */
static void add_panel(builder *b, int input) {
    tn_accesses *c = &b->chosen;
    tn_panel panel;
    tn_choose_panel(c, input, &c->dealing.along, &panel);
    b->operands[input].panel = take_buffer(b->pass, panel.bytes);
    note_jumps(b, input, &panel.dealing, tn_choose_course(&panel.dealing).across);
    const bool is_always_new = !b->pass->loops.depth || b->pass->loops.loop->stride[input];
    for (int variant = b->variants - 1; variant >= 0; variant--) {
        tn_pass_block *block = &b->blocks[variant];
        enter_variant(b, variant);
        block->packing[input] =
            tn_make_series(b->arena, &panel.dealing, is_always_new ? &block->turns : &(int64_t){0});
    }
    c->seen_of[input] = panel.nest.of[1];
}

static void add_operand(builder *b, int operand) {
    const tn_accesses *c = &b->chosen;
    tn_pass_operand *own = &b->operands[operand];
    *own = (tn_pass_operand){.origin = b->nest->of[operand].origin};
    if (!c->is_narrow && tn_nest_converts(b->nest, operand)) {
        const tn_grouping blocks = {c->cuts, &b->loops, 1};
        own->staging = tn_describe_blocks(b->arena, b->nest, operand, blocks, c->target->isa);
        own->staged = take_buffer(b->pass, own->staging->bytes);
    }
    if (c->panels >> operand & 1)
        add_panel(b, operand);
}

static void add_rows(builder *b, tn_pass_block *block) {
    const tn_accesses *c = &b->chosen;
    const tn_dealing *dealing = &c->dealing;
    const tn_kernels *kernels = dealing->kernels;
    block->row = TN_NEW(b->arena, const int64_t *, b->nest->inputs + 1);
    const tn_walk rows = tn_walk_rows(dealing);
    for (int i = 0; i <= b->nest->inputs; i++)
        block->row[i] = tn_element_table(b->arena, &rows, i).offset;
    block->rows = tn_block_size(&dealing->rows, c->blocksize);
    block->length = tn_block_size(&dealing->along, c->blocksize);
    const int64_t strips = tn_ceil_div(block->length, (int64_t)kernels->strip * kernels->lanes);
    block->turns += block->rows * (c->kernel == TN_PASS_BYTES ? 1 : strips);
}

/* The kernels have instances for any access of A, and for the cheap ones of B. */
static bool should_swap(const tn_dealing *dealing) {
    if (dealing->run_depth < 0)
        return tn_lies_along(dealing, TN_A) == TN_CONSTANT;
    return tn_choose_course(dealing).transposes
               ? dealing->lead == TN_B
               : tn_input_reading(dealing, TN_B).access > tn_input_reading(dealing, TN_A).access;
}

static void add_blocks(builder *b) {
    tn_accesses *c = &b->chosen;
    const bool has_strips = c->kernel == TN_PASS_STRIPS;
    const int lead = c->dealing.lead;
    /* Rows come in D's order, unless that would spoil how the lead is read. */
    const bool follows_lead = has_strips && !(c->panels >> lead & 1) &&
                              tn_input_reading(&c->dealing, lead).access > TN_CONTIGUOUS;
    for (int i = 0; !follows_lead && i < c->dealing.rows.count; i++)
        c->dealing.rows.axis[i] = c->axes.axis[c->dealing.along.count + i];
    const bool by_rows = !has_strips || tn_choose_course(&c->dealing).across;
    for (int i = 0; i <= b->nest->inputs; i++)
        if (!(c->panels >> i & 1))
            note_jumps(b, i, &c->dealing, by_rows);
    add_lines(b);
    c->dealing.prefetches = b->jumps;
    b->pass->swapped = b->pass->program.factors == 2 && should_swap(&c->dealing);
    if (b->pass->swapped) {
        tn_nest_swap_inputs(&c->seen);
        c->dealing.lead ^= 1;
    }
    for (int variant = b->variants - 1; variant >= 0; variant--) {
        tn_pass_block *block = &b->blocks[variant];
        enter_variant(b, variant);
        block->rows = 1;
        if (has_strips)
            block->series = tn_make_series(b->arena, &c->dealing, &block->turns);
        else
            add_rows(b, block);
    }
}

static tn_opcode opcode_of(const tn_nest *nest, int input, bool starts, bool ends, bool is_first) {
    if (nest->of[input].opcode)
        return nest->of[input].opcode;
    if (ends && !nest->coefficient)
        return !starts ? TN_MULTIPLY_ADD : is_first ? TN_TAKE : TN_ACCUMULATE;
    return starts ? TN_START : TN_MULTIPLY;
}

/* A term's products follow each other, and each has an instruction for each factor. */
static void add_instructions(builder *b, int input, tn_instruction *program) {
    const tn_nest *nest = &b->chosen.seen;
    const int own = nest->of[input].term;
    tn_axis_list summed = {0};
    for (int axis = 0; axis < nest->rank; axis++)
        if (!tn_nest_output(nest)->stride[axis] && nest->summer[axis] == own)
            tn_append_axis(&summed, axis);
    const tn_table sums =
        tn_element_table(b->arena, &(tn_walk){nest, &summed, b->chosen.blocksize}, input);
    int64_t first = 0, before = 0, factors = 0;
    for (int i = 0; i < nest->inputs; i++) {
        first += nest->of[i].term < own ? tn_nest_products(nest, nest->of[i].term) : 0;
        before += nest->of[i].term == own && i < input;
        factors += nest->of[i].term == own;
    }
    const bool ends = before + 1 == factors;
    const bool is_constant = tn_lies_along(&b->chosen.dealing, input) == TN_CONSTANT;
    for (int64_t k = 0; k < sums.count; k++)
        program[first + k * factors + before] = (tn_instruction){
            .offset = sums.offset[k],
            .opcode = opcode_of(nest, input, !before, ends, !k),
            .input = (uint8_t)input,
            .constant = is_constant,
            .prefetches = !b->jumps && !(b->chosen.panels >> input & 1) &&
                          (is_cold(b, input) || nest->of[input].whole_bytes > TN_FAR_BYTES),
            .conjugate = nest->of[input].conjugate,
            .term = (int8_t)(ends && nest->coefficient ? own : -1)};
}

static void add_program(builder *b) {
    const tn_nest *nest = b->nest;
    tn_program *program = &b->pass->program;
    program->terms = nest->coefficient ? nest->of[nest->inputs - 1].term + 1 : 0;
    program->coefficient =
        tn_arena_copy(b->arena, nest->coefficient, program->terms * sizeof *nest->coefficient);
    for (int i = 0; i < nest->inputs; i++)
        program->count += tn_nest_products(nest, nest->of[i].term);
    tn_instruction *of = TN_NEW(b->arena, tn_instruction, program->count);
    for (int i = 0; i < nest->inputs; i++)
        add_instructions(b, i, of);
    program->of = of;
}

/* For a kernel that goes along rows. */
static void add_row_options(builder *b) {
    const tn_accesses *c = &b->chosen;
    const tn_strided *output = tn_nest_output(b->nest);
    const tn_axis_list *along = &c->dealing.along;
    tn_pass *pass = b->pass;
    const int last = along->count ? along->axis[along->count - 1] : -1;
    if (c->kernel == TN_PASS_BYTES) {
        pass->copy =
            (tn_byte_copy){output->bytes, last < 0 ? 0 : b->nest->of->stride[last] * output->bytes,
                           last < 0 ? 0 : output->stride[last] * output->bytes};
        return;
    }
    /* In a fused loop, the next iteration goes on with a single stream. */
    pass->streams = c->reach > TN_L2_BYTES && !b->nest->alone ? c->target->tuning.streams : 1;
    pass->nontemporal = tn_nontemporal_pays(c, b->blocks->length);
    int innermost = 0;
    while (innermost < b->loops.count && c->cuts[b->loops.axis[innermost]].count == 1)
        innermost++;
    pass->joins = !pass->buffer_bytes && innermost < b->loops.count &&
                  b->loops.axis[innermost] == last && b->blocks->rows == 1 &&
                  c->blocksize[last] > 1;
}

double tn_pass_cycles(const tn_nest *nest, const tn_target *target) {
    tn_accesses chosen; /* its lists need no clearing */
    tn_choose_accesses(nest, target, &chosen);
    return chosen.cycles;
}

const tn_pass *tn_make_pass(tn_arena *arena, tn_nest *nest, const tn_target *target) {
    builder b; /* its lists need no clearing */
    const tn_accesses *c = &b.chosen;
    widen_short_runs(nest);
    tn_choose_accesses(nest, target, &b.chosen);
    b.arena = arena;
    b.nest = nest;
    b.jumps = false;
    b.operands = TN_NEW(arena, tn_pass_operand, nest->inputs + 1);
    b.pass = TN_NEW(arena, tn_pass, 1);
    *b.pass = (tn_pass){
        .kernels = c->dealing.kernels,
        .dtype = nest->dtype,
        .kernel = c->kernel,
        .of = b.operands,
        .program = {nest->inputs, .factors = tn_is_simple(&c->dealing) ? nest->inputs : 0},
        .cycles = c->cycles};
    order_loops(&b);
    b.variants = tn_make_loops(arena, nest, &b.loops, c->cuts, &b.pass->loops);
    b.pass->blocks = b.blocks = tn_arena_zeros(arena, b.variants * sizeof *b.blocks);
    for (int variant = 0; variant < b.variants; variant++)
        b.blocks[variant].packing = tn_arena_zeros(arena, nest->inputs * sizeof(tn_series *));
    for (int operand = 0; operand <= nest->inputs; operand++)
        add_operand(&b, operand);
    add_blocks(&b);
    add_program(&b);
    if (c->kernel != TN_PASS_STRIPS)
        add_row_options(&b);
    return b.pass;
}
