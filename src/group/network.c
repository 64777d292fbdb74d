#include "group/network.h"

#include "base/error.h"
#include "einsum/path.h"
#include "einsum/subscripts.h"
#include "group/lower.h"
#include "group/ordering.h"
#include "tensor/order.h"

#include <inttypes.h>
#include <stdlib.h>

/* An input or a step's result. */
typedef struct term {
    tn_structure structure;
    tn_block *blocks;
    const int64_t *labels; /* of their axes; an input's may repeat */
    tn_value *value;       /* that holds a result's blocks */
    bool is_complex;
} term;

typedef struct compiling {
    tn_compiler *compiler;
    tn_arena *arena;
    tn_sparse_network *network;
    tn_expression dense; /* with each label's extent the sum of its sectors' */
    tn_labels labels;
    /* Of a label and a sector as the host names it. The value tells where it first occurs. */
    tn_index names;
    tn_sectors sectors;
    int64_t *longest; /* for each label: its longest sector */
    tn_routines routines;
    tn_builder builder;
} compiling;

/* The dense expression starts with extents of 2, so that it has every label. */
static tenon_status read_labels(compiling *c) {
    const tenon_blocks_spec *spec = c->network->spec;
    tn_tensor *tensors = TN_NEW(c->arena, tn_tensor, spec->count + 1);
    int64_t axes = TENON_MAX_RANK;
    for (int i = 0; i < spec->count; i++) {
        tensors[i] = (tn_tensor){.layout.rank = (int)spec->ranks[i]};
        axes += spec->ranks[i];
    }
    int64_t *labels = TN_NEW(c->arena, int64_t, 2 * axes), *shapes = labels + axes;
    int32_t *ranks = TN_NEW(c->arena, int32_t, spec->count + 1);
    for (int i = 0; i < spec->count; i++)
        ranks[i] = tensors[i].layout.rank;
    const tenon_status status =
        tn_subscripts_parse(spec->subscripts, spec->count, false, ranks, labels);
    if (status)
        return status;
    c->network->rank = ranks[spec->count];
    tensors[spec->count] = (tn_tensor){.layout.rank = c->network->rank};
    for (int64_t i = 0, at = 0; i <= spec->count; at += tensors[i++].layout.rank) {
        tensors[i].labels = labels + at;
        tensors[i].layout.shape = shapes + at;
    }
    for (int64_t i = 0; i < axes; i++)
        shapes[i] = 2;
    c->dense = (tn_expression){
        .tensors = tensors, .factors = spec->count, .order_options.effort = TENON_EFFORT_QUICK};
    return tn_labels_read(c->arena, &c->dense, &c->labels);
}

static const int64_t *label_numbers(compiling *c, int tensor) {
    const tn_tensor *own = &c->dense.tensors[tensor];
    int64_t *numbers = TN_NEW(c->arena, int64_t, own->layout.rank);
    for (int axis = 0; axis < own->layout.rank; axis++)
        numbers[axis] = tn_label_number(&c->labels, own->labels[axis]);
    return numbers;
}

static int64_t extent_at(const compiling *c, int64_t where) {
    return c->network->inputs.of[where / TENON_MAX_RANK].layout.shape[where % TENON_MAX_RANK];
}

static tenon_status number_sector(compiling *c, int64_t label, int64_t name, int64_t where,
                                  int64_t *number) {
    const int64_t known = c->names.count;
    *number = tn_index_add(&c->names, (int64_t[]){label, name}, 2);
    int64_t *first = &c->names.entries[*number].value;
    *first = *number == known ? where : *first;
    if (extent_at(c, where) == extent_at(c, *first))
        return TENON_OK;
    return tn_fail(TENON_ERROR_SHAPE,
                   "input %" PRId64 " has extent %" PRId64 " at axis %d, but input %" PRId64
                   " has extent %" PRId64 " at axis %d, for the same sector of the label %s",
                   where / TENON_MAX_RANK, extent_at(c, where), (int)(where % TENON_MAX_RANK),
                   *first / TENON_MAX_RANK, extent_at(c, *first), (int)(*first % TENON_MAX_RANK),
                   tn_label_name(c->labels.names[label], TN_LABELS_SYMBOLIC).text);
}

/* Its blocks are the inputs from `first` on, but for those off a diagonal that it takes. Their
 * sectors are the spec's from `name` on. */
static tenon_status read_term(compiling *c, int tensor, int64_t first, int64_t name, term *t) {
    const int rank = c->dense.tensors[tensor].layout.rank;
    const int64_t count = c->network->spec->block_counts[tensor];
    int64_t *distinct = TN_NEW(c->arena, int64_t, rank),
            *sectors = TN_NEW(c->arena, int64_t, count * rank);
    *t = (term){.structure = {.labels = distinct, .sectors = sectors},
                .blocks = TN_NEW(c->arena, tn_block, count),
                .labels = label_numbers(c, tensor)};
    tn_structure *s = &t->structure;
    int places[TENON_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        places[axis] = tn_labels_find(distinct, s->rank, t->labels[axis]);
        if (places[axis] == s->rank)
            distinct[s->rank++] = t->labels[axis];
    }
    for (int64_t block = first; block < first + count; block++) {
        tn_beat(c->arena->pulse, 1);
        int64_t *own = sectors + s->count * s->rank, number;
        bool on_diagonal = true;
        for (int axis = 0, seen = 0; axis < rank; axis++) {
            const tenon_status status =
                number_sector(c, t->labels[axis], c->network->spec->sectors[name++],
                              block * TENON_MAX_RANK + axis, &number);
            if (status)
                return status;
            if (places[axis] == seen)
                own[seen++] = number;
            on_diagonal &= own[places[axis]] == number;
        }
        t->is_complex |= tn_is_complex(c->network->inputs.of[block].layout.dtype);
        if (on_diagonal)
            t->blocks[s->count++] = c->network->inputs.of[block];
    }
    return TENON_OK;
}

static void measure_labels(compiling *c, const term *terms) {
    const int count = c->labels.graph.label_count;
    int64_t *extents = TN_NEW(c->arena, int64_t, c->names.count);
    int64_t *totals = TN_NEW(c->arena, int64_t, count);
    c->longest = TN_NEW(c->arena, int64_t, count);
    c->sectors = (tn_sectors){extents, TN_NEW(c->arena, int, count)};
    for (int label = 0; label < count; label++) {
        totals[label] = c->longest[label] = 1;
        c->sectors.holders[label] = c->labels.graph.labels[label].in_output;
    }
    for (int64_t sector = 0; sector < c->names.count; sector++) {
        tn_beat(c->arena->pulse, 1);
        const int64_t label = c->names.entries[sector].words[0];
        extents[sector] = extent_at(c, c->names.entries[sector].value);
        totals[label] = tn_min(totals[label] + tn_min(extents[sector], INT32_MAX), INT32_MAX);
        c->longest[label] = tn_max(c->longest[label], extents[sector]);
    }
    for (int label = 0; label < count; label++)
        c->labels.graph.labels[label].extent = tn_max(totals[label] - 1, 2);
    for (int i = 0; i < c->dense.factors; i++)
        tn_count_holders(&c->sectors, &terms[i].structure, 1);
}

/* Appends the labels of x that are kept, fastest first: those that y lacks, or else those that it
 * has. Returns the elements that lie side by side along the first of them. */
static double append_labels(const compiling *c, const term *x, const term *y, bool shared,
                            int64_t *labels, int *count) {
    const tn_block *largest = x->blocks;
    for (int64_t i = 1; i < x->structure.count; i++) {
        tn_beat(c->arena->pulse, 1);
        largest = x->blocks[i].layout.count > largest->layout.count ? &x->blocks[i] : largest;
    }
    int32_t order[TENON_MAX_RANK];
    tn_order_by_stride(&largest->layout, order);
    double run = 1;
    bool leads = true;
    for (int i = 0; i < largest->layout.rank; i++) {
        const int64_t label = x->labels[order[i]];
        const bool in_y =
            y && tn_labels_find(y->structure.labels, y->structure.rank, label) < y->structure.rank;
        const bool takes = in_y == shared && c->sectors.holders[label] > 1 + in_y &&
                           tn_labels_find(labels, *count, label) == *count;
        if (takes)
            labels[(*count)++] = label;
        leads &= takes || c->longest[label] == 1;
        run *= leads ? (double)c->longest[label] : 1;
    }
    return run;
}

/* An intermediate's labels, fastest first. They begin with those of the factor that has the longer
 * run to give, so that its vectors go straight to the result's. */
static int choose_labels(const compiling *c, const term *x, const term *y, int64_t *labels) {
    if (!x->structure.count || (y && !y->structure.count))
        return tn_kept_labels(&c->sectors, &x->structure, y ? &y->structure : NULL, labels);
    const bool swaps = y && append_labels(c, y, x, false, labels, &(int){0}) >=
                                append_labels(c, x, y, false, labels, &(int){0});
    int count = 0;
    append_labels(c, swaps ? y : x, swaps ? x : y, false, labels, &count);
    if (y) {
        append_labels(c, swaps ? x : y, swaps ? y : x, false, labels, &count);
        append_labels(c, x, y, true, labels, &count);
    }
    return count;
}

static tenon_status make_outputs(compiling *c, term *result) {
    tn_sparse_network *n = c->network;
    const tn_structure *s = &result->structure;
    const int64_t entries = s->count * s->rank;
    if (s->count > TENON_MAX_BLOCKS)
        return tn_fail(TENON_ERROR_SHAPE, "the result has %" PRId64 " blocks; allowed: %d",
                       s->count, TENON_MAX_BLOCKS);
    n->outputs = (tn_blocks){TN_NEW(&c->compiler->kept, tn_block, s->count), s->count};
    n->sectors = TN_NEW(&c->compiler->kept, int64_t, 4 * entries);
    n->shapes = n->sectors + entries;
    n->strides = n->shapes + entries;
    for (int64_t i = 0; i < entries; i++) {
        tn_beat(c->arena->pulse, 1);
        n->sectors[i] = c->names.entries[s->sectors[i]].words[1];
        n->shapes[i] = c->sectors.extents[s->sectors[i]];
    }
    result->blocks = n->outputs.of;
    for (int64_t i = 0, at = 0; i < s->count; i++, at += s->rank) {
        tn_beat(c->arena->pulse, 1);
        const DLTensor tensor = {NULL,           {kDLCPU, 0}, s->rank, n->spec->dtype,
                                 n->shapes + at, NULL,        0};
        tn_block *block = &result->blocks[i];
        *block = (tn_block){.site = {TN_IN_OUTPUT, (int32_t)i, 0}};
        const tenon_status status =
            tn_layout_read(&tensor, n->strides + entries + at, &block->layout);
        if (status)
            return tn_fail_in("a block of the result", status);
        tn_order_row_major(&block->layout, n->strides + at);
    }
    return TENON_OK;
}

static void make_intermediates(compiling *c, term *result) {
    const tn_structure *s = &result->structure;
    const tn_dtype dtype = tn_product_dtype(c->network->expression, result->is_complex);
    int64_t *shapes = TN_NEW(c->arena, int64_t, s->count * s->rank);
    int32_t order[TENON_MAX_RANK];
    for (int axis = 0; axis < s->rank; axis++)
        order[axis] = axis;
    for (int64_t i = 0; i < s->count * s->rank; i++) {
        tn_beat(c->arena->pulse, 1);
        shapes[i] = c->sectors.extents[s->sectors[i]];
    }
    result->blocks = TN_NEW(c->arena, tn_block, s->count);
    for (int64_t i = 0; i < s->count; i++) {
        tn_beat(c->arena->pulse, 1);
        result->blocks[i] = (tn_block){.layout = {.rank = s->rank, .shape = shapes + i * s->rank}};
        tn_place_block(c->arena, result->value, dtype, order, &result->blocks[i]);
    }
}

static tenon_status lower_step(compiling *c, const term *const factors[TN_INPUTS],
                               const term *result, bool is_last, tn_members members,
                               int64_t *numbers) {
    const tn_expression *expression = c->network->expression;
    const int64_t first_count = factors[0]->structure.count;
    const int64_t *labels[TN_OPERANDS];
    tn_places at = {.of[TN_D].value = result->value};
    members.dtype = is_last ? expression->dtype
                            : tn_dtypes[tn_product_dtype(expression, result->is_complex)].compute;
    members.is_exact = expression->is_exact;
    members.inputs.of =
        TN_NEW(c->arena, tn_block, first_count + (factors[1] ? factors[1]->structure.count : 0));
    for (int input = 0; input < members.factors; input++) {
        labels[input] = factors[input]->labels;
        at.of[input].value = factors[input]->value;
        for (int64_t i = 0; i < factors[input]->structure.count; i++) {
            tn_beat(c->arena->pulse, 1);
            tn_block *block = &members.inputs.of[members.inputs.count++];
            *block = factors[input]->blocks[i];
            block->site.index = block->site.kind == TN_IN_PLACE ? input : block->site.index;
        }
    }
    for (int64_t i = 0; factors[1] && i < members.count; i++) {
        tn_beat(c->arena->pulse, 1);
        numbers[i * TN_OPERANDS + TN_B] += first_count;
    }
    labels[members.factors] = result->labels;
    members.outputs = (tn_blocks){result->blocks, result->structure.count};
    members.numbers = numbers;
    members.labels = labels;
    members.same_labels = true;
    return tn_lower_members(&c->routines, &c->builder, &members, at);
}

/* `y` may be NULL, and `result` may be `x`. */
static tenon_status add_step(compiling *c, const term *x, const term *y, bool is_last,
                             term *result) {
    tn_matching m;
    tn_match(c->arena, &c->sectors, &x->structure, y ? &y->structure : NULL, &m);
    int64_t *chosen = TN_NEW(c->arena, int64_t, 2 * TENON_MAX_RANK);
    const int rank = is_last ? c->network->rank : choose_labels(c, x, y, chosen);
    const int64_t *labels = is_last ? label_numbers(c, c->dense.factors) : chosen;
    if (m.pairs > TENON_MAX_MEMBERS)
        return tn_fail(TENON_ERROR_SHAPE, "a step has %.0f pairs of blocks; allowed: %d", m.pairs,
                       TENON_MAX_MEMBERS);
    if (rank > TENON_MAX_RANK)
        return tn_fail(TENON_ERROR_SHAPE, "an intermediate has %d axes; allowed: %d", rank,
                       TENON_MAX_RANK);
    term made = {.structure = {.rank = rank, .labels = labels},
                 .labels = labels,
                 .value = tn_scratch_value(&c->builder, 0, 0),
                 .is_complex = x->is_complex || (y && y->is_complex)};
    const tn_members members = {.factors = y ? 2 : 1, .count = (int64_t)m.pairs};
    int64_t *numbers = TN_NEW(c->arena, int64_t, members.count * (members.factors + 1));
    tn_list_result(c->arena, &m, &made.structure, numbers);
    tenon_status status = is_last ? make_outputs(c, &made) : TENON_OK;
    if (!is_last)
        make_intermediates(c, &made);
    status =
        status ? status : lower_step(c, (const term *[]){x, y}, &made, is_last, members, numbers);
    tn_count_holders(&c->sectors, m.x, -1);
    tn_count_holders(&c->sectors, m.y, -1);
    tn_count_holders(&c->sectors, &made.structure, 1);
    *result = made;
    return status;
}

/* It starts from the order that the tensors would have if they were dense. */
static tenon_status find_order(compiling *c, const term *terms, tn_pair **pairs) {
    const int count = c->dense.factors;
    tn_network_order order;
    const tenon_status status = tn_find_order(c->arena, &c->compiler->trial, c->compiler->team,
                                              &c->dense, &c->labels, &order);
    if (status)
        return status;
    tn_structure *structures = TN_NEW(c->arena, tn_structure, count);
    for (int i = 0; i < count; i++)
        structures[i] = terms[i].structure;
    tn_improve_order(c->arena, &c->sectors, structures, count, *pairs = order.pairs);
    int32_t *path = TN_NEW(&c->compiler->kept, int32_t, 2 * (count - 1));
    tn_path_write(c->arena, *pairs, count, path);
    c->network->expression->order_options =
        (tn_order_options){.path = path, .path_steps = count - 1};
    return TENON_OK;
}

/* Labels that one tensor alone has are summed first. */
static tenon_status add_steps(compiling *c, term *terms) {
    const int count = c->dense.factors;
    if (count == 1)
        return add_step(c, terms, NULL, true, terms);
    tenon_status status = TENON_OK;
    int64_t kept[TENON_MAX_RANK];
    for (term *t = terms; !status && t < terms + count; t++)
        if (tn_kept_labels(&c->sectors, &t->structure, NULL, kept) < t->structure.rank)
            status = add_step(c, t, NULL, false, t);
    tn_pair *pairs = NULL;
    status = status ? status : find_order(c, terms, &pairs);
    for (int i = 0; !status && i < count - 1; i++)
        status =
            add_step(c, &terms[pairs[i].x], &terms[pairs[i].y], i == count - 2, &terms[count + i]);
    return status;
}

tenon_status tn_compile_sparse(tn_compiler *compiler, tn_sparse_network *network,
                               tn_schedule *schedule) {
    const tenon_blocks_spec *spec = network->spec;
    *schedule = (tn_schedule){0};
    compiling c = {.compiler = compiler,
                   .arena = &compiler->work,
                   .network = network,
                   .names.arena = &compiler->work,
                   .routines = tn_start_routines(compiler, TN_INPUTS),
                   .builder = {.arena = &compiler->kept, .schedule = schedule}};
    term *terms = TN_NEW(c.arena, term, 2 * spec->count);
    tenon_status status = read_labels(&c);
    for (int64_t i = 0, block = 0, name = 0; !status && i < spec->count; i++) {
        status = read_term(&c, (int)i, block, name, &terms[i]);
        block += spec->block_counts[i];
        name += spec->block_counts[i] * spec->ranks[i];
    }
    if (status)
        return status;
    measure_labels(&c, terms);
    status = add_steps(&c, terms);
    tn_end_schedule(&c.builder);
    return status;
}
