#include "schedule/execute.h"

#include "base/error.h"
#include "schedule/scratch.h"
#include "threads/watch.h"

/* Less than this is not worth asking the pool for, on top of what one worker needs. */
enum { LEAST_EXTRA_BYTES = 4096 };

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

typedef struct execution {
    const tn_arguments *arguments;
    const tn_scratch *scratch;
    tn_team *team;
    int threads;
    bool cancel_anytime;
    double unasked_cycles; /* of the operations since the host was last asked whether to cancel */
    /* Each open loop's pass, and a bit for each that is past its first. */
    uint64_t later;
    int64_t pass[TN_MAX_LOOP_DEPTH];
} execution;

static inline char *address_of(const execution *e, const tn_value *value) {
    switch (value->kind) {
    case TN_INPUT_VALUE:
        return (char *)tn_input_address(e->arguments, value->input);
    case TN_OUTPUT_VALUE:
        return e->arguments->output;
    case TN_CONSTANT_VALUE:
        return (char *)value->data;
    default:
        return e->scratch->start + value->offset + (value->offset < 0 ? e->scratch->bytes : 0);
    }
}

static tn_operands find_operands(const execution *e, const tn_operation *operation) {
    static const tenon_scalar one = {1, 0}, zero = {0, 0};
    const tn_place *place = operation->place;
    int64_t offset[TN_OPERANDS] = {place[TN_A].offset, place[TN_B].offset, place[TN_D].offset};
    for (int loop = 0; loop < operation->depth; loop++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): its loop has set it
        offset[TN_A] += e->pass[loop] * operation->strides[loop][TN_A];
        offset[TN_B] += e->pass[loop] * operation->strides[loop][TN_B];
        offset[TN_D] += e->pass[loop] * operation->strides[loop][TN_D];
    }
    const char *a = address_of(e, place[TN_A].value) + offset[TN_A];
    const char *b = place[TN_B].value ? address_of(e, place[TN_B].value) + offset[TN_B] : a;
    char *d = address_of(e, place[TN_D].value) + offset[TN_D];
    tn_operands operands = {a, b, d, d, one, zero};
    if (operation->scalars != TN_NO_SCALARS)
        operands.alpha =
            operation->scalars == TN_BETA_AS_ALPHA ? e->arguments->beta : e->arguments->alpha;
    if (operation->scalars == TN_ALPHA_AND_ADDS || operation->adds & e->later) {
        operands.beta = one;
    } else if (operation->scalars == TN_BOTH_SCALARS) {
        operands.c = address_of(e, operation->c) + offset[TN_D];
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
    if (!e->cancel_anytime && !tn_is_loop(operation) &&
        operation->place[TN_D].value->kind == TN_OUTPUT_VALUE)
        team->cancel = NULL;
    return false;
}

/* The functions below return false if the call is cancelled. */

static bool run_operation(execution *e, const tn_operation *operation) {
    const tn_operands operands = find_operands(e, operation);
    const int64_t room = e->scratch->bytes - operation->held_bytes;
    char *buffers = e->scratch->start + operation->buffers_offset;
    e->team->limit = operation->alone ? 1 : e->threads;
    if (e->team->limit * operation->worker_bytes > room)
        e->team->limit = (int)(room / operation->worker_bytes);
    if (operation->map)
        return tn_map_run(operation->map, &operands, e->team, buffers);
    const int64_t round = operation->by_rounds ? e->pass[operation->depth - 1] : 0;
    return tn_tiled_run(operation->tiled, round, &operands, e->team, buffers);
}

static bool run_loop(execution *e, const tn_operation *loop);

static bool run_until(execution *e, const tn_operation *operation, const tn_operation *end) {
    for (; operation != end; operation = operation->last->next)
        if ((tn_has_watcher(e->team) && is_cancelled(e, operation)) ||
            !(tn_is_loop(operation) ? run_loop(e, operation) : run_operation(e, operation)))
            return false;
    return true;
}

static bool run_loop(execution *e, const tn_operation *loop) {
    const uint64_t bit = UINT64_C(1) << loop->depth;
    for (int64_t pass = loop->first_pass; pass < loop->first_pass + loop->passes; pass++) {
        e->pass[loop->depth] = pass;
        e->later = pass ? e->later | bit : e->later & ~bit;
        if (!run_until(e, loop->next, loop->last->next))
            return false;
    }
    return true;
}

tenon_status tn_execute(const tn_schedule *schedule, const tn_arguments *arguments, tn_team *team,
                        bool cancel_anytime, tn_pool *pool, tn_scratch *scratch) {
    execution e; /* its passes need no clearing */
    e.arguments = arguments;
    e.scratch = scratch;
    e.team = team;
    e.threads = team->limit;
    e.cancel_anytime = cancel_anytime;
    e.unasked_cycles = 0;
    e.later = 0;
    tn_begin_stage(team, TENON_STAGE_CONTRACT, schedule->cycles);
    const bool done = run_until(&e, schedule->first, NULL);
    if (done)
        tn_end_stage(team);
    if (scratch->start != scratch->stack)
        tn_pool_give(pool, scratch->start);
    if (done && schedule->materializations)
        tn_pool_count_materializations(pool, schedule->materializations);
    return done ? TENON_OK : tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
}
