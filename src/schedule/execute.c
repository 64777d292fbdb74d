#include "schedule/execute.h"

#include "base/error.h"
#include "schedule/group.h"
#include "schedule/scratch.h"
#include "threads/cpu.h"
#include "threads/team.h"
#include "visits/scaling.h"

/* Less than this is not worth asking the pool for, on top of what one worker needs. */
enum { LEAST_EXTRA_BYTES = 4096 };

/* Of a fused loop. */
enum { MOST_PREFETCHED_OPERANDS = 8 };

/* A copied input is counted among the pool's materializations, so it lies in the pool. */
static bool fits_stack(const tn_schedule *schedule, int64_t bytes) {
    return bytes <= TN_STACK_SCRATCH && !schedule->materializations;
}

size_t tn_pooled_bytes(const tn_schedule *schedule, int threads) {
    const int64_t bytes = tn_scratch_for(schedule, threads);
    return fits_stack(schedule, bytes) ? 0 : tn_pool_block_bytes((size_t)bytes);
}

tenon_status tn_prepare(const tn_schedule *schedule, int threads, tn_pool *pool,
                        tn_scratch *scratch) {
    const int64_t least = schedule->least_scratch;
    for (int64_t extra = tn_scratch_for(schedule, threads) - least;;) {
        scratch->bytes = least + extra;
        scratch->start = fits_stack(schedule, scratch->bytes) ? scratch->stack
                         : extra ? tn_pool_try_take(pool, (size_t)scratch->bytes)
                                 : tn_pool_take(pool, (size_t)scratch->bytes);
        if (scratch->start || !extra)
            return scratch->start ? TENON_OK : TENON_ERROR_MEMORY;
        extra = extra < LEAST_EXTRA_BYTES ? 0 : tn_round_up(extra / 4 * 3, TN_CACHE_LINE);
    }
}

typedef struct block {
    char *start;
    int64_t bytes;
} block;

typedef struct execution {
    const tn_arguments *arguments;
    block scratch;
    block own; /* holds the buffers: the scratch, or in a fused loop one worker's part of it */
    tn_ahead *ahead;
    tn_team *team;
    int threads;
    bool cancel_anytime;
    double unasked_cycles; /* of the operations since the host was last asked whether to cancel */
    /* Each open loop's iteration, and a bit for each that is past its first. */
    uint64_t later;
    int64_t part; /* the first of those that these iterations make */
    int64_t iteration[TN_MAX_LOOP_DEPTH];
} execution;

static inline char *address_in(block where, const tn_value *value) {
    return where.start + value->offset + (value->offset < 0 ? where.bytes : 0);
}

static inline char *address_of(const execution *e, const tn_value *value) {
    switch (value->kind) {
    case TN_INPUT_VALUE:
        return (char *)tn_input_address(e->arguments, value->index) + value->offset;
    case TN_OUTPUT_VALUE:
        return (char *)e->arguments->outputs[value->index] + value->offset;
    case TN_CONSTANT_VALUE:
        return (char *)value->data;
    case TN_SCRATCH_VALUE:
        return address_in(e->scratch, value);
    default:
        return address_in(e->own, value);
    }
}

/* From a place's value, in the iterations at hand. */
static inline int64_t offset_of(const execution *e, const tn_operation *operation, int place) {
    int64_t offset = operation->place[place].offset;
    for (int loop = 0; loop < operation->depth; loop++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): its loop has set it
        offset += e->iteration[loop] * operation->strides[loop * operation->places + place];
    return offset;
}

static inline char *find_place(const execution *e, const tn_operation *operation, int place) {
    return address_of(e, operation->place[place].value) + offset_of(e, operation, place);
}

static tn_operands find_operands(const execution *e, const tn_operation *operation) {
    const char *a = find_place(e, operation, TN_A);
    const char *b = operation->place[TN_B].value ? find_place(e, operation, TN_B) : a;
    char *d = find_place(e, operation, TN_D);
    tn_operands operands = {a, b, d, d, TN_ONE, TN_ZERO, e->ahead};
    if (operation->scalars != TN_NO_SCALARS)
        operands.alpha =
            operation->scalars == TN_BETA_AS_ALPHA ? e->arguments->beta : e->arguments->alpha;
    if (operation->factor != 1)
        operands.alpha = tn_scalar_times(operands.alpha, operation->factor);
    if (operation->coefficient >= 0)
        operands.alpha =
            tn_scalar_product(operands.alpha, e->arguments->coefficients[operation->coefficient]);
    if (operation->scalars == TN_ALPHA_AND_ADDS || operation->adds & e->later) {
        operands.beta = TN_ONE;
    } else if (operation->scalars == TN_BOTH_SCALARS) {
        operands.c = address_of(e, operation->c) + offset_of(e, operation, TN_D);
        operands.beta = e->arguments->beta;
    }
    return operands;
}

/* Asks the host if it is time to. It stops asking where the output is about to be written. */
static bool is_cancelled(execution *e, const tn_operation *operation) {
    tn_team *team = e->team;
    team->done += team->ahead;
    team->ahead = operation->cycles;
    if (operation->starts_step || e->unasked_cycles > TN_WATCHED_CYCLES) {
        e->unasked_cycles = 0;
        if (tn_team_poll(team, 0))
            return true;
    }
    e->unasked_cycles += operation->cycles;
    const tn_operation *writer = operation->fusion ? operation->last : operation;
    if (!e->cancel_anytime &&
        (operation->group ? operation->group->writes_output : tn_writes_output(writer)))
        team->cancel = NULL;
    return false;
}

/* The functions below return false if the call is cancelled. */

static bool run_until(execution *e, const tn_operation *operation, const tn_operation *end);

typedef struct fused_call {
    const execution *outer;
    const tn_operation *loop;
    char *buffers;
    int64_t items;
} fused_call;

/* Sets the iterations of a nest of so many loops from their joint number, and returns their body.
 */
static const tn_operation *enter_iteration(execution *e, const tn_operation *innermost, int levels,
                                           int64_t iteration) {
    const tn_operation *loop = innermost;
    for (; levels > 1; levels--, loop = loop->previous) {
        e->iteration[loop->depth] = loop->first_iteration + iteration % loop->iterations;
        iteration /= loop->iterations;
    }
    e->iteration[loop->depth] = loop->first_iteration + iteration;
    return innermost->next;
}

/* Lists the lines that the operations of a fused loop's body need in the iteration at hand. */
static tn_ahead *list_lines(const execution *e, const tn_operation *loop, const tn_operation *body,
                            tn_ahead entries[MOST_PREFETCHED_OPERANDS]) {
    tn_ahead *list = NULL, *entry = entries;
    for (const tn_operation *part = body; part != loop->last->next; part = part->last->next) {
        for (int operand = 0; operand < TN_OPERANDS; operand++) {
            if (!part->lines[operand].count || entry == entries + MOST_PREFETCHED_OPERANDS)
                continue;
            const tn_operands at = find_operands(e, part);
            const char *const base[TN_OPERANDS] = {at.a, at.b, at.d};
            list = tn_ahead_add(list, entry++, &part->lines[operand], base[operand],
                                loop->fusion->turns);
        }
    }
    return list;
}

/* A tn_item_fn, whose cursor counts the item's iterations. */
static int64_t run_iterations(void *context, int worker, int64_t item, int64_t cursor,
                              tn_deadline deadline) {
    const fused_call *call = context;
    const tn_operation *loop = call->loop, *innermost = loop;
    const tn_fusion *fusion = loop->fusion;
    for (int level = 0; level < fusion->levels; level++)
        innermost = innermost->next;
    tn_team alone = {.limit = 1};
    execution e = *call->outer;
    e.own = (block){call->buffers + worker * loop->worker_bytes, loop->worker_bytes};
    e.team = &alone;
    e.threads = 1;
    e.iteration[loop->depth] = fusion->splits ? loop->first_iteration + item : 0;
    const int64_t first = tn_share_start(fusion->iterations, call->items, item);
    const int64_t count = tn_share_start(fusion->iterations, call->items, item + 1) - first;
    const uint64_t bit = UINT64_C(1) << innermost->depth;
    do {
        tn_ahead entries[MOST_PREFETCHED_OPERANDS];
        e.ahead = NULL;
        if (fusion->turns && first + cursor + 1 < fusion->iterations)
            e.ahead = list_lines(&e, loop,
                                 enter_iteration(&e, innermost, fusion->levels, first + cursor + 1),
                                 entries);
        e.later = cursor ? e.later | bit : e.later & ~bit;
        run_until(&e, enter_iteration(&e, innermost, fusion->levels, first + cursor),
                  loop->last->next);
    } while (++cursor < count && !tn_is_past(deadline));
    return cursor < count ? cursor : 0;
}

static bool run_fused(const execution *e, const tn_operation *loop, char *buffers) {
    const tn_fusion *fusion = loop->fusion;
    const int workers = tn_fused_workers(loop, e->team->limit);
    fused_call call = {e, loop, buffers, fusion->splits};
    if (!fusion->splits)
        call.items = tn_items_for(loop->cycles, fusion->iterations, workers);
    return tn_team_run(e->team, workers, call.items, loop->cycles, run_iterations, &call);
}

static inline void start_execution(execution *e, const tn_arguments *arguments, tn_team *team,
                                   block scratch, bool cancel_anytime) {
    e->arguments = arguments;
    e->scratch.start = e->own.start = scratch.start;
    e->scratch.bytes = e->own.bytes = scratch.bytes;
    e->ahead = NULL;
    e->team = team;
    e->threads = team->limit;
    e->cancel_anytime = cancel_anytime;
    e->unasked_cycles = 0;
    e->later = 0;
    e->part = 0;
}

/* A tn_routine_fn. Whether the host may still be asked is the group's to say. */
static bool run_routine(const tn_schedule *routine, const tn_arguments *arguments, tn_team *team,
                        char *scratch, int64_t bytes) {
    execution e; /* its iterations need no clearing */
    start_execution(&e, arguments, team, (block){scratch, bytes}, true);
    const bool done = run_until(&e, routine->first, NULL);
    team->limit = e.threads;
    return done;
}

static __attribute__((noinline)) bool run_group(const execution *e, const tn_operation *operation,
                                                block buffers) {
    tn_group_run run = {e->arguments, {NULL}, buffers.start, buffers.bytes, run_routine};
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (operation->place[operand].value)
            run.places[operand] = address_of(e, operation->place[operand].value);
    return tn_run_group(operation->group, &run, e->team);
}

static __attribute__((noinline)) bool run_visit(const execution *e, const tn_operation *operation) {
    tn_visit_call call = {operation->visit,           {NULL},
                          operation->adds & e->later, e->arguments->alpha.re,
                          e->arguments->scales,       e->team};
    for (int i = 0; i < TN_VISIT_OPERANDS; i++)
        if (operation->place[i].value)
            call.at[i] = find_place(e, operation, i);
    return operation->visit->run(&call);
}

static bool run_operation(execution *e, const tn_operation *operation) {
    const int64_t room = e->own.bytes - operation->held_bytes;
    char *buffers = e->own.start + operation->buffers_offset;
    e->team->limit = operation->alone ? 1 : e->threads;
    if (e->team->limit * operation->worker_bytes > room &&
        tn_buffer_bytes(operation, e->team->limit) > room)
        e->team->limit = (int)(room / operation->worker_bytes);
    if (operation->fusion)
        return run_fused(e, operation, buffers);
    if (operation->group)
        return run_group(e, operation, (block){buffers, room});
    if (operation->visit)
        return run_visit(e, operation);
    const tn_operands operands = find_operands(e, operation);
    if (operation->pass) {
        const char *inputs[TN_PASS_INPUTS];
        inputs[TN_A] = operands.a;
        inputs[TN_B] = operands.b;
        for (int i = TN_INPUTS; i < operation->pass->program.inputs; i++)
            inputs[i] = find_place(e, operation, tn_place_of_input(i));
        return tn_pass_run(operation->pass, inputs, e->arguments->coefficients, &operands, e->team,
                           buffers);
    }
    const int64_t round = operation->by_rounds ? e->iteration[operation->depth - 1] : 0;
    return tn_tiled_run(operation->tiled, round, &operands, e->team, buffers);
}

static bool run_loop(execution *e, const tn_operation *loop);

static bool run_until(execution *e, const tn_operation *operation, const tn_operation *end) {
    for (; operation != end; operation = operation->last->next) {
        const bool plain_loop = tn_is_loop(operation) && !operation->fusion;
        if ((tn_has_watcher(e->team) && is_cancelled(e, operation)) ||
            !(plain_loop ? run_loop(e, operation) : run_operation(e, operation)))
            return false;
    }
    return true;
}

static bool run_loop(execution *e, const tn_operation *loop) {
    const uint64_t bit = UINT64_C(1) << loop->depth;
    const int64_t part = e->part, skipped = e->arguments->first_part - part;
    int64_t first = 0, end = loop->first_iteration + loop->iterations;
    if (loop->parts && e->arguments->part_count) {
        first = tn_max(0, skipped) / loop->parts;
        end = tn_min(end, tn_ceil_div(skipped + e->arguments->part_count, loop->parts));
    }
    for (int64_t iteration = tn_max(first, loop->first_iteration); iteration < end; iteration++) {
        e->iteration[loop->depth] = iteration;
        e->later = iteration > first ? e->later | bit : e->later & ~bit;
        e->part = part + iteration * loop->parts;
        if (!run_until(e, loop->next, loop->last->next))
            return false;
    }
    e->part = part;
    return true;
}

static bool run_checked(execution *e, const tn_schedule *schedule, tn_range_check *check) {
    const tn_operation *rest = schedule->regroups_late ? NULL : schedule->first_writer;
    if (!run_until(e, schedule->first, rest))
        return false;
    check->raised = tn_exceptions() & TN_OUT_OF_RANGE;
    return (check->raised && check->stops) || run_until(e, rest, NULL);
}

tenon_status tn_execute(const tn_schedule *schedule, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, tn_range_check *check, tn_pool *pool,
                        tn_scratch *scratch) {
    execution e; /* its iterations need no clearing */
    start_execution(&e, arguments, team, (block){scratch->start, scratch->bytes}, cancel_anytime);
    const bool is_partial = arguments->part_count && schedule->parts;
    tn_begin_stage(team, TENON_STAGE_CONTRACT,
                   schedule->cycles *
                       (is_partial ? (double)arguments->part_count / (double)schedule->parts : 1));
    const bool done =
        check ? run_checked(&e, schedule, check) : run_until(&e, schedule->first, NULL);
    team->limit = e.threads;
    if (done && !(check && check->raised && check->stops))
        tn_end_stage(team);
    if (scratch->start != scratch->stack)
        tn_pool_give(pool, scratch->start);
    if (done && schedule->materializations)
        tn_pool_count_materializations(pool, schedule->materializations);
    return done || (arguments->scales && arguments->scales->is_spoilt)
               ? TENON_OK
               : tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
}
