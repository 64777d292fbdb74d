#include "schedule/group.h"

#include "threads/team.h"

enum {
    /* A task that is over this part of one worker's share would leave the others idle. */
    LARGE_SHARE = 4,
    /* Blocks are prefetched so many parts early, and the parts themselves before that. */
    PARTS_AHEAD = 3,
    MOST_LAG_BYTES = 8 << 10,
};

typedef struct group_call {
    const tn_group *group;
    const tn_group_run *run;
    tn_scaling scalings[2][2]; /* by whether D is an output, and whether the part adds; with no
                                  coefficient */
    int64_t first, items;      /* the first task that is dealt out, and into how many items */
} group_call;

static inline char *address_of(const tn_group_run *run, const tn_site *site) {
    static const double zero[2];
    const void *start = site->kind == TN_IN_INPUT    ? run->arguments->inputs[site->index]
                        : site->kind == TN_IN_OUTPUT ? run->arguments->outputs[site->index]
                        : site->kind == TN_IN_PLACE  ? run->places[site->index]
                                                     : (const void *)zero;
    return (char *)start + site->offset;
}

/* The call's scalars apply to a part that writes an output. */
static tn_operands scalars_of(const tn_arguments *given, bool is_output, bool adds,
                              const tn_scalar *coefficient) {
    const tn_scalar alpha = is_output ? given->alpha : TN_ONE;
    return (tn_operands){.alpha = coefficient ? tn_scalar_product(alpha, *coefficient) : alpha,
                         .beta = adds        ? TN_ONE
                                 : is_output ? given->beta
                                             : TN_ZERO};
}

static tn_scaling scaling_of(const group_call *call, bool is_output, bool adds,
                             const tn_scalar *coefficient) {
    const tn_operands data = scalars_of(call->run->arguments, is_output, adds, coefficient);
    return tn_first_scaling(&data, call->group->dtype, false);
}

/* Blocks that follow each other in memory make one stream, which may fall behind for a while. */
static void look_ahead(const tn_group_run *run, const tn_part *part, tn_small_ahead *ahead) {
    for (int operand = 0; operand < TN_OPERANDS && !part->routine; operand++, ahead++) {
        const intptr_t start =
            (intptr_t)address_of(run, operand == TN_D ? &part->d : &part->products->input[operand]);
        const bool follows = (uintptr_t)(start - ahead->end) < TN_CACHE_LINE;
        ahead->next = follows ? tn_max(ahead->next, start - MOST_LAG_BYTES) : start;
        ahead->end = start + part->fetch[operand];
    }
}

static void prefetch_record(const void *record) {
    __builtin_prefetch(record);
    __builtin_prefetch((const char *)record + TN_CACHE_LINE);
}

/* Prefetching memory that is not mapped is slow, so this names some that is near. */
static void stop_prefetching(tn_small_ahead *streams) {
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        streams[operand] = (tn_small_ahead){(intptr_t)streams, (intptr_t)streams};
}

static void run_products(const group_call *call, const tn_part *part, tn_small_ahead *streams) {
    const tn_group_run *run = call->run;
    char *d = address_of(run, &part->d);
    const bool is_output = part->d.kind == TN_IN_OUTPUT;
    tn_scaling own;
    if (part->coefficient)
        own = scaling_of(call, is_output, part->adds, part->coefficient);
    tn_small_product products[TN_SMALL_PRODUCTS];
    for (int i = 0; i < part->count; i++) {
        const tn_sited_product *product = &part->products[i];
        products[i] = (tn_small_product){
            {address_of(run, &product->input[TN_A]), address_of(run, &product->input[TN_B])},
            &product->strides};
    }
    call->group->kernels->small(&(tn_small){
        &part->shape, d, d, part->coefficient ? &own : &call->scalings[is_output][part->adds],
        streams, NULL, part->count, products});
}

static bool run_routine(const group_call *call, const tn_part *part, tn_team *team, char *scratch,
                        int64_t bytes) {
    const void *inputs[TENON_MAX_MEMBER_INPUTS];
    for (int i = 0; i < part->count; i++)
        inputs[i] = address_of(call->run, &part->factors[i]);
    void *output = address_of(call->run, &part->d);
    const tn_operands scalars = scalars_of(call->run->arguments, part->d.kind == TN_IN_OUTPUT,
                                           part->adds, part->coefficient);
    const tn_arguments arguments = {.inputs = inputs,
                                    .outputs = &output,
                                    .alpha =
                                        part->factors->kind == TN_IN_ZERO ? TN_ONE : scalars.alpha,
                                    .beta = scalars.beta};
    return call->run->run_routine(part->routine, &arguments, team, scratch, bytes);
}

/* The first task of an item. Items are of equal cost, as far as the tasks allow. */
static int64_t item_start(const group_call *call, int64_t item) {
    const tn_task *tasks = call->group->tasks;
    int64_t low = call->first, high = call->group->count;
    if (item == call->items)
        return high;
    const double start = tasks[low].start + (tasks[high].start - tasks[low].start) * (double)item /
                                                (double)call->items;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if ((tasks[middle].start + tasks[middle + 1].start) / 2 < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A tn_item_fn, whose cursor is a part's number. */
static int64_t run_item(void *context, int worker, int64_t item, int64_t cursor,
                        tn_deadline deadline) {
    enum { PARTS_PER_CLOCK = 16 };
    const group_call *call = context;
    const tn_group *group = call->group;
    const tn_part *part =
        group->parts + (cursor ? cursor : group->tasks[item_start(call, item)].first);
    const tn_part *end = group->parts + group->tasks[item_start(call, item + 1)].first;
    tn_small_ahead streams[TN_OPERANDS];
    stop_prefetching(streams);
    for (int done = 1; part < end; part++, done++) {
        if (end - part > 4 * PARTS_AHEAD) {
            prefetch_record(&part[4 * PARTS_AHEAD]);
            prefetch_record(part[2 * PARTS_AHEAD].products);
        }
        if (end - part > PARTS_AHEAD)
            look_ahead(call->run, &part[PARTS_AHEAD], streams);
        if (part->routine)
            run_routine(call, part, &(tn_team){.limit = 1},
                        call->run->buffers + worker * group->worker_bytes, group->worker_bytes);
        else
            run_products(call, part, streams);
        if ((part->routine || done % PARTS_PER_CLOCK == 0) && part + 1 < end &&
            tn_is_past(deadline))
            return part + 1 - group->parts;
    }
    return 0;
}

/* Whether the whole team should work on this task, before those after it are dealt out. */
static bool needs_team(const tn_group *group, int64_t task, const tn_team *team) {
    const tn_task *tasks = group->tasks;
    const double cycles = tasks[task + 1].start - tasks[task].start;
    return cycles * LARGE_SHARE * team->limit > tasks[group->count].start - tasks[task].start ||
           tn_is_watched(team, cycles);
}

bool tn_run_group(const tn_group *group, const tn_group_run *run, tn_team *team) {
    const tn_task *tasks = group->tasks;
    group_call call = {.group = group, .run = run};
    for (int i = 0; i < 4; i++)
        call.scalings[i / 2][i % 2] = scaling_of(&call, i / 2, i % 2, NULL);
    tn_small_ahead streams[TN_OPERANDS];
    stop_prefetching(streams);
    team->ahead = 0;
    for (; call.first < group->large && needs_team(group, call.first, team); call.first++)
        for (int64_t i = tasks[call.first].first; i < tasks[call.first + 1].first; i++)
            if (!group->parts[i].routine)
                run_products(&call, &group->parts[i], streams);
            else if (!run_routine(&call, &group->parts[i], team, run->buffers, run->buffer_bytes))
                return false;
    const int64_t left = group->count - call.first;
    if (!left)
        return true;
    const double cycles = tasks[group->count].start - tasks[call.first].start;
    const int workers = tn_workers_for(cycles, left, team->limit);
    call.items = tn_items_for(cycles, left, workers);
    team->done += team->ahead;
    team->ahead = cycles;
    return tn_team_run(team, workers, call.items, cycles, run_item, &call);
}
