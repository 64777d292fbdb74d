/* Up to three groups follow each other. The first packs blocks that small products could not read
 * as they are. The second has a task for each output. The third finishes the outputs whose sums
 * went to scratch: those that are converted, and those with so much work that it is split. */
#include "group/lower.h"

#include "group/tasks.h"
#include "plan/blocking/split.h"
#include "plan/model/model.h"

/* Of small products, roughly. */
enum { FMAS_PER_CYCLE = 4 };
#include "schedule/scratch.h"
#include "tensor/order.h"

#include <math.h>

/* A split of an output's members has so many multiply-adds. Members with more than the second
 * figure are not split, since workers can share each. */
static const double LEAST_SPLIT_FMAS = 1e6, SHARED_MEMBER_FMAS = 8e6;

/* Enough tasks to keep 64 workers busy, if none has more than its share. */
enum { ENOUGH_TASKS = 64 };

typedef struct lowering {
    tn_routines *routines;
    tn_arena *arena;
    const tn_members *members;
    tn_value *scratch;
    tn_tasks packing, main, finishing;
    /* The members that have terms, by output: those of output i are from first[i] on. */
    int64_t *sorted, *first;
    int64_t *uses;                    /* for each input */
    const tn_block **packed;          /* for each input: its copy, or NULL */
    double volume;                    /* of all members, roughly */
    int64_t axes[TENON_MAX_RANK + 1]; /* 0, 1, 2 and so on, as labels */
} lowering;

static const int64_t *numbers_of(const tn_members *members, int64_t member) {
    return members->numbers + member * (members->factors + 1);
}

/* `blocks` has room for the member's. */
static tn_member member_at(const tn_members *members, int64_t number, const tn_block **blocks) {
    const int factors = members->factors;
    const int64_t *numbers = numbers_of(members, number);
    int i = 0;
    do
        blocks[i] = members->inputs.of + numbers[i];
    while (++i < factors);
    blocks[factors] = members->outputs.of + numbers[factors];
    return (tn_member){factors, blocks,
                       members->labels + (members->same_labels ? 0 : number * (factors + 1)),
                       members->coefficients ? members->coefficients + number : NULL};
}

/* The axis of a member's output with this label, or else its rank. */
static int output_axis(const tn_member *member, int64_t label) {
    return tn_labels_find(member->labels[member->factors],
                          member->blocks[member->factors]->layout.rank, label);
}

/* Exact for most pairs, and 0 if the member has no term. */
static double volume_of(const tn_members *members, int64_t number) {
    const tn_block *blocks[TENON_MAX_MEMBER_INPUTS + 1];
    const tn_member member = member_at(members, number, blocks);
    const tn_tensor_layout *first = &blocks[0]->layout, *output = &blocks[member.factors]->layout;
    double volume = (double)output->count;
    for (int axis = 0; axis < first->rank; axis++)
        if (output_axis(&member, member.labels[0][axis]) == output->rank)
            volume *= (double)first->shape[axis];
    for (int i = 0; i < member.factors; i++)
        volume = blocks[i]->layout.count ? volume : 0;
    return volume > 0 ? volume + TN_MEMBER_FMAS : 0;
}

static int64_t *zeros(tn_arena *arena, int64_t count) {
    return tn_arena_zeros(arena, (size_t)count * sizeof(int64_t));
}

static void sort_members(lowering *l) {
    const tn_members *members = l->members;
    l->uses = zeros(l->arena, members->inputs.count);
    l->first = zeros(l->arena, members->outputs.count + 2);
    l->sorted = TN_NEW(l->arena, int64_t, members->count);
    bool *has_terms = TN_NEW(l->arena, bool, members->count);
    for (int64_t m = 0; m < members->count; m++) {
        tn_beat(l->arena->pulse, 1);
        const double volume = volume_of(members, m);
        l->volume += volume;
        has_terms[m] = volume > 0;
        l->first[numbers_of(members, m)[members->factors] + 2] += has_terms[m];
        for (int i = 0; i < members->factors; i++)
            l->uses[numbers_of(members, m)[i]] += has_terms[m];
    }
    for (int64_t i = 0; i < members->outputs.count; i++)
        l->first[i + 2] += l->first[i + 1];
    for (int64_t m = 0; m < members->count; m++) {
        tn_beat(l->arena->pulse, 1);
        if (has_terms[m])
            l->sorted[l->first[numbers_of(members, m)[members->factors] + 1]++] = m;
    }
}

/* Sizes stop where the schedule's do, and then no run gets its scratch. */
static void make_compact(tn_dtype dtype, const int32_t *order, int64_t *strides,
                         tn_tensor_layout *layout) {
    const int64_t bytes = tn_dtype_bytes(dtype), most = TN_TOO_MANY_BYTES / bytes;
    int64_t count = 1;
    for (int i = 0; i < layout->rank; i++) {
        const int64_t extent = layout->shape[order[i]];
        strides[order[i]] = extent > 1 ? count : 0;
        count = extent && count > most / extent ? most : count * extent;
    }
    *layout = (tn_tensor_layout){.span = {0, count * bytes},
                                 .rank = layout->rank,
                                 .shape = layout->shape,
                                 .strides = strides,
                                 .count = count,
                                 .bytes = count * bytes,
                                 .type = tn_dtypes[dtype].type,
                                 .dtype = dtype};
}

/* Workers do not share cache lines. */
static tn_site take_scratch(tn_value *value, int64_t bytes) {
    const tn_site site = {TN_IN_PLACE, TN_D, value->bytes};
    value->bytes = tn_min(value->bytes + tn_round_up(bytes, TN_CACHE_LINE), TN_TOO_MANY_BYTES);
    return site;
}

void tn_place_block(tn_arena *arena, tn_value *value, tn_dtype dtype, const int32_t *order,
                    tn_block *block) {
    make_compact(dtype, order, TN_NEW(arena, int64_t, block->layout.rank), &block->layout);
    block->site = take_scratch(value, block->layout.bytes);
}

static tenon_status add_routine(lowering *l, tn_tasks *tasks, const tn_member *member) {
    const tn_schedule *routine = NULL;
    const tenon_status status = tn_find_routine(l->routines, l->members, member, &routine);
    if (!status)
        tn_add_routine(tasks, member, routine);
    return status;
}

/* A task that sums `from` over the axes that `to` lacks at its end, or broadcasts it along those
 * that it lacks itself. */
static tenon_status add_move(lowering *l, tn_tasks *tasks, const tn_block *from,
                             const tn_block *to) {
    tn_begin_task(tasks);
    return add_routine(l, tasks,
                       &(tn_member){1, (const tn_block *[]){from, to},
                                    (const int64_t *[]){l->axes, l->axes}, NULL});
}

static void make_nest(tn_dtype dtype, const tn_member *pair, tn_nest *nest) {
    int64_t labels[TN_NEST_RANK];
    tn_nest_start(nest, dtype);
    for (int operand = TN_D; operand >= 0; operand--) {
        const tn_block *block = pair->blocks[operand];
        tn_nest_store(nest, operand, block->layout.dtype);
        if (operand != TN_D)
            nest->of[operand].conjugate = block->conjugate;
        for (int i = 0; i < block->layout.rank; i++) {
            if (block->layout.shape[i] == 1)
                continue;
            const int axis = tn_labels_find(labels, nest->rank, pair->labels[operand][i]);
            if (axis == nest->rank) {
                labels[axis] = pair->labels[operand][i];
                tn_nest_add(nest, block->layout.shape[i], 0, 0, 0);
            }
            nest->of[operand].stride[axis] += block->layout.strides[i];
        }
    }
}

/* An input's axes as small products want them: in the output's order, and then the summed ones.
 * Returns whether it has the output's fastest axis, but not side by side. */
static bool order_for_packing(const tn_member *pair, int input, int32_t *order) {
    const tn_tensor_layout *own = &pair->blocks[input]->layout, *d = &pair->blocks[TN_D]->layout;
    double ranks[TENON_MAX_RANK];
    bool scattered = false;
    for (int axis = 0; axis < own->rank; axis++) {
        const int in_d = output_axis(pair, pair->labels[input][axis]);
        const double rank = in_d < d->rank ? fabs((double)d->strides[in_d])
                                           : 0x1p64 * (1 + fabs((double)own->strides[axis]));
        scattered |= rank == 1 && own->shape[axis] > 1 && own->strides[axis] != 1;
        int at = axis;
        for (; at > 0 && ranks[at - 1] > rank; at--) {
            ranks[at] = ranks[at - 1];
            order[at] = order[at - 1];
        }
        ranks[at] = rank;
        order[at] = axis;
    }
    return scattered;
}

/* An input as it would be if it were packed. */
typedef struct panel {
    tn_block block;
    int64_t strides[TENON_MAX_RANK];
} panel;

/* The block that a small product would read for an input: itself, its copy, or `trial` for a copy
 * that is yet to be made. One that is used once is not copied for its layout. A real factor of a
 * complex product stays real. */
static const tn_block *block_to_read(const lowering *l, const tn_member *pair, int input,
                                     int64_t number, panel *trial) {
    const tn_block *own = pair->blocks[input];
    const tn_dtype dtype = l->members->dtype;
    int32_t order[TENON_MAX_RANK];
    if (tn_is_complex(own->layout.dtype) != tn_is_complex(dtype) ||
        (own->layout.dtype == dtype && l->uses[number] < 2))
        return own;
    if (!order_for_packing(pair, input, order) && own->layout.dtype == dtype)
        return own;
    if (l->packed[number])
        return l->packed[number];
    trial->block = *own;
    make_compact(dtype, order, trial->strides, &trial->block.layout);
    return &trial->block;
}

static tenon_status pack(lowering *l, int64_t number, panel *trial) {
    tn_block from = l->members->inputs.of[number];
    tn_tensor_layout *layout = &trial->block.layout;
    layout->strides = tn_arena_copy(l->arena, trial->strides, layout->rank * sizeof(int64_t));
    trial->block.site = take_scratch(l->scratch, layout->bytes);
    l->packed[number] = tn_arena_copy(l->arena, &trial->block, sizeof trial->block);
    tn_block to = trial->block;
    from.conjugate = to.conjugate = false;
    return add_move(l, &l->packing, &from, &to);
}

/* Sets `added` unless the pair does not suit small products. */
static tenon_status try_small(lowering *l, const tn_member *member, const int64_t *numbers,
                              bool *added) {
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (member->blocks[operand]->layout.count > TN_MOST_SMALL_ELEMENTS)
            return TENON_OK;
    panel trials[TN_INPUTS];
    const tn_block *blocks[TN_OPERANDS] = {[TN_D] = member->blocks[TN_D]};
    for (int input = 0; input < TN_INPUTS; input++)
        blocks[input] = block_to_read(l, member, input, numbers[input], &trials[input]);
    const tn_member pair = {TN_INPUTS, blocks, member->labels, member->coefficient};
    tn_nest nest;
    tn_small_plan plan;
    make_nest(l->members->dtype, &pair, &nest);
    *added = tn_plan_small(&nest, &l->routines->compiler->target, &plan);
    tenon_status status = TENON_OK;
    for (int input = 0; *added && !status && input < TN_INPUTS; input++)
        if (blocks[input] == &trials[input].block)
            status = pack(l, numbers[input], &trials[input]);
    if (*added && !status)
        tn_add_small(&l->main, &pair, &nest, &plan);
    return status;
}

/* A task that adds the sorted members from `first` to before `end` into `d`. */
static tenon_status add_task(lowering *l, int64_t first, int64_t end, const tn_block *d) {
    tenon_status status = TENON_OK;
    tn_begin_task(&l->main);
    for (int64_t i = first; !status && i < end; i++) {
        tn_beat(l->arena->pulse, 1);
        const tn_block *blocks[TENON_MAX_MEMBER_INPUTS + 1];
        const tn_member member = member_at(l->members, l->sorted[i], blocks);
        bool added = false;
        blocks[member.factors] = d;
        if (member.factors == TN_INPUTS)
            status = try_small(l, &member, numbers_of(l->members, l->sorted[i]), &added);
        if (!added)
            status = add_routine(l, &l->main, &member);
    }
    return status;
}

/* Into how many tasks an output's members are dealt. Each must have enough work to hide its sum. */
static int64_t count_splits(const lowering *l, int64_t output) {
    const tn_tensor_layout *layout = &l->members->outputs.of[output].layout;
    const int64_t count = l->first[output + 1] - l->first[output];
    if (count < 2 || layout->rank == TENON_MAX_RANK)
        return 1;
    double volume = 0;
    for (int64_t i = l->first[output]; i < l->first[output + 1]; i++) {
        tn_beat(l->arena->pulse, 1);
        volume += volume_of(l->members, l->sorted[i]);
    }
    const double least = fmax(l->volume / ENOUGH_TASKS, LEAST_SPLIT_FMAS);
    const double bytes = (double)layout->count * tn_dtype_bytes(l->members->dtype);
    if (volume > SHARED_MEMBER_FMAS * (double)count)
        return 1;
    return tn_min(tn_affordable_splits(volume / FMAS_PER_CYCLE, bytes),
                  (int64_t)fmax(1, fmin(volume / least, (double)count)));
}

static tenon_status add_through_scratch(lowering *l, int64_t output, int64_t splits) {
    const tn_block *d = &l->members->outputs.of[output];
    const int64_t first = l->first[output], count = l->first[output + 1] - first;
    const int rank = d->layout.rank;
    int32_t order[TENON_MAX_RANK];
    int64_t shape[TENON_MAX_RANK + 1], strides[TENON_MAX_RANK + 1];
    tn_block sum = {.layout = d->layout}, all;
    tn_order_by_stride(&d->layout, order);
    make_compact(l->members->dtype, order, strides, &sum.layout);
    const int64_t pitch = tn_split_pitch(sum.layout.bytes);
    sum.site = take_scratch(l->scratch, splits * pitch);
    all = sum;
    tenon_status status = TENON_OK;
    for (int64_t split = 0; !status && split < splits; split++, sum.site.offset += pitch) {
        status = add_task(l, first + tn_share_start(count, splits, split),
                          first + tn_share_start(count, splits, split + 1), &sum);
    }
    if (splits > 1) {
        for (int axis = 0; axis < rank; axis++)
            shape[axis] = d->layout.shape[axis];
        shape[rank] = splits;
        strides[rank] = pitch / tn_dtype_bytes(sum.layout.dtype);
        all.layout.rank++;
        all.layout.shape = shape;
    }
    return status ? status : add_move(l, &l->finishing, &all, d);
}

static tenon_status add_output(lowering *l, int64_t output) {
    const tn_block *d = &l->members->outputs.of[output];
    const int64_t count = l->first[output + 1] - l->first[output];
    if (!d->layout.count)
        return TENON_OK;
    if (!count) {
        tn_block zero = {.site.kind = TN_IN_ZERO};
        make_compact(l->members->dtype, NULL, NULL, &zero.layout);
        return add_move(l, &l->main, &zero, d);
    }
    const int64_t splits = count_splits(l, output);
    if (splits > 1 || (count > 1 && d->layout.dtype != l->members->dtype))
        return add_through_scratch(l, output, splits);
    return add_task(l, l->first[output], l->first[output + 1], d);
}

tenon_status tn_lower_members(tn_routines *routines, tn_builder *builder, const tn_members *members,
                              tn_places at) {
    tn_compiler *compiler = routines->compiler;
    const int64_t inputs = members->inputs.count, outputs = members->outputs.count;
    lowering l = {.routines = routines,
                  .arena = &compiler->work,
                  .members = members,
                  .scratch = at.of[TN_D].value,
                  .packing = tn_start_tasks(compiler, members->dtype,
                                            members->factors == TN_INPUTS ? 2 * inputs : 0),
                  .main = tn_start_tasks(compiler, members->dtype, members->count + outputs),
                  .finishing = tn_start_tasks(compiler, members->dtype, outputs),
                  .packed = tn_arena_zeros(&compiler->work, (size_t)inputs * sizeof(tn_block *))};
    for (int axis = 0; axis <= TENON_MAX_RANK; axis++)
        l.axes[axis] = axis;
    sort_members(&l);
    for (int64_t output = 0; output < outputs; output++) {
        tn_beat(l.arena->pulse, 1);
        const tenon_status status = add_output(&l, output);
        if (status)
            return status;
    }
    l.packing.flops = l.finishing.flops = 0;
    tn_end_tasks(&l.packing, builder, at);
    tn_end_tasks(&l.main, builder, at);
    tn_end_tasks(&l.finishing, builder, at);
    return TENON_OK;
}

tenon_status tn_compile_members(tn_compiler *compiler, const tn_members *members,
                                tn_schedule *schedule) {
    *schedule = (tn_schedule){0};
    tn_builder builder = {.arena = &compiler->kept, .schedule = schedule};
    tn_routines routines = tn_start_routines(compiler, members->factors);
    const tn_places at = {.of[TN_D].value = tn_scratch_value(&builder, 0, 0)};
    const tenon_status status = tn_lower_members(&routines, &builder, members, at);
    tn_end_schedule(&builder);
    return status;
}
