#include "kernels/pass.h"

/* Longer rows make longer streams, but put off the answer to a cancel. */
enum { MOST_JOINED_BLOCKS = 256 };

typedef struct pass_call {
    const tn_pass *pass;
    const char *const *start; /* of the first block, as in tn_program_call */
    char *d, *scratch;
    const tn_scalar *coefficients;
    const tn_operands *data;
    tn_scaling scaling;
    bool nontemporal;
    int64_t items;
} pass_call;

typedef struct spot {
    int variant;
    int64_t offset[TN_PASS_INPUTS + 1];
} spot;

/* A worker's buffers, and which block of each input they hold. */
typedef struct held {
    char *buffers;
    int variant;
    const char *block[TN_PASS_INPUTS], *ready[TN_PASS_INPUTS + 1]; /* the last is C */
} held;

static void locate(const tn_pass *pass, int64_t block, spot *at) {
    at->variant = tn_locate(&pass->loops, block, pass->program.inputs + 1, at->offset);
}

// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): the count of inputs is constant
static void pack(const tn_pass *pass, const tn_series *series, const char *from, char *panel,
                 tn_ahead *ahead) {
    static const tn_scaling unchanged = {.kind = TN_COPY};
    pass->kernels->run_program(&(tn_program_call){tn_copy_program(), NULL,
                                                  (const char *[]){from, panel}, panel, &unchanged,
                                                  ahead, .series = series, .rows = 1});
}

/* Converts each input's block and moves it to its panel, unless the buffers hold it already. */
static void hold_inputs(const pass_call *call, const spot *at, tn_ahead *ahead, held *h) {
    const tn_pass *pass = call->pass;
    for (int i = 0; i < pass->program.inputs; i++) {
        const tn_pass_operand *input = &pass->of[i];
        const tn_series *packing = pass->blocks[at->variant].packing[i];
        const int own = i ^ pass->swapped;
        const char *from = call->start[own] + at->offset[i], **ready = &h->ready[own];
        if (at->variant == h->variant && from == h->block[i])
            continue;
        h->block[i] = *ready = from;
        if (input->staging) {
            tn_stage_in(input->staging, &at->variant, from, h->buffers + input->staged);
            *ready = h->buffers + input->staged;
        }
        if (packing) {
            pack(pass, packing, *ready, h->buffers + input->panel, ahead);
            *ready = h->buffers + input->panel;
        }
    }
    h->variant = at->variant;
}

static inline void compute(const pass_call *call, const tn_pass_block *block,
                           const char *const *ready, char *to, int64_t length, tn_ahead *ahead) {
    const tn_pass *pass = call->pass;
    const tn_program_call run = {
        &pass->program, call->coefficients, ready,      to,          &call->scaling,
        ahead,          block->series,      block->row, block->rows, length,
        pass->streams,  call->nontemporal,  0};
    if (pass->kernel == TN_PASS_BYTES)
        tn_copy_bytes(&pass->copy, &run);
    else
        pass->kernels->run_program(&run);
}

static void run_block(const pass_call *call, const spot *at, int64_t length, tn_ahead *ahead,
                      held *h) {
    const tn_pass *pass = call->pass;
    const int inputs = pass->program.inputs;
    const tn_pass_operand *output = &pass->of[inputs];
    const char *c = call->start[inputs] + at->offset[inputs];
    char *d = call->d + at->offset[inputs];
    char *to = output->staging ? h->buffers + output->staged : d;
    hold_inputs(call, at, ahead, h);
    h->ready[inputs] = output->staging ? to : c;
    compute(call, &pass->blocks[at->variant], h->ready, to, length, ahead);
    if (output->staging)
        tn_stage_out(output->staging, &at->variant, to, call->data, c, d);
}

/* How many blocks from this one on are joined into one row; `length` gets that row's. */
static int64_t join_blocks(const tn_pass *pass, int64_t block, int64_t end, int variant,
                           int64_t *length) {
    *length = pass->blocks[variant].length;
    if (!pass->joins)
        return 1;
    const tn_loop *loop = pass->loops.loop;
    const int64_t left = loop->count - block % loop->count;
    const int64_t count = tn_min(tn_min(left, end - block), MOST_JOINED_BLOCKS);
    *length =
        (count - 1) * *length + pass->blocks[count == left ? variant | loop->edge : variant].length;
    return count;
}

/* Puts the lines of the next block before `ahead`, to be fetched during so many turns. */
static tn_ahead *list_lines(const pass_call *call, const spot *at, const spot *next, int64_t turns,
                            tn_ahead *entries, tn_ahead *ahead) {
    const tn_pass *pass = call->pass;
    for (int i = 0; i < pass->program.inputs + !call->nontemporal; i++) {
        const char *start = i < pass->program.inputs ? call->start[i ^ pass->swapped] : call->d;
        if (pass->of[i].lines.count && next->offset[i] != at->offset[i])
            ahead = tn_ahead_add(ahead, &entries[i], &pass->of[i].lines, start + next->offset[i],
                                 turns);
    }
    return ahead;
}

// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)

/* A tn_item_fn, whose cursor is the block at which the deadline stopped it. */
static int64_t run_blocks(void *context, int worker, int64_t item, int64_t cursor,
                          tn_deadline deadline) {
    const pass_call *call = context;
    const tn_pass *pass = call->pass;
    const int64_t end = tn_share_start(pass->loops.blocks, call->items, item + 1);
    int64_t block = cursor ? cursor : tn_share_start(pass->loops.blocks, call->items, item);
    _Alignas(TN_CACHE_LINE) char own[TN_PASS_STACK_BYTES];
    spot spots[2], *at = spots;
    held h; /* its lists need no clearing */
    h.buffers = tn_pass_scratch(pass) ? call->scratch + worker * pass->buffer_bytes : own;
    h.variant = -1;
    locate(pass, block, at);
    do {
        tn_ahead entries[TN_PASS_INPUTS + 1], *ahead = call->data->ahead;
        spot *next = spots + (at == spots);
        int64_t length;
        block += join_blocks(pass, block, end, at->variant, &length);
        if (block < end) {
            locate(pass, block, next);
            ahead = list_lines(call, at, next, pass->blocks[at->variant].turns, entries, ahead);
        }
        run_block(call, at, length, ahead, &h);
        at = next;
    } while (block < end && !tn_is_past(deadline));
    if (call->nontemporal)
        pass->kernels->fence();
    return block < end ? block : 0;
}

/* A pass's workers have no input in common and each brings a cache, so they pay off sooner. */
int tn_pass_workers(const tn_pass *pass, int limit) {
    return tn_workers_for(2 * pass->cycles, pass->loops.blocks, limit);
}

bool tn_pass_run(const tn_pass *pass, const char *const *inputs, const tn_scalar *coefficients,
                 const tn_operands *data, tn_team *team, char *scratch) {
    const int last = pass->program.inputs;
    const char *start[TN_PASS_INPUTS + 1];
    char *d = data->d + pass->of[last].origin;
    pass_call call = {pass, start, d, scratch, coefficients, .data = data};
    call.scaling = tn_first_scaling(data, pass->dtype, pass->of[last].staging);
    for (int i = 0; i < last; i++) {
        call.scaling.in_place |= inputs[i] == data->d;
        start[i ^ pass->swapped] = inputs[i] + pass->of[i].origin;
    }
    start[last] = data->c + pass->of[last].origin;
    call.nontemporal = pass->nontemporal && !call.scaling.in_place;
    if (!pass->loops.depth && !pass->buffer_bytes && !call.nontemporal) {
        compute(&call, pass->blocks, start, d, pass->blocks->length, data->ahead);
        return true;
    }
    const int workers = tn_pass_workers(pass, team->limit);
    const bool is_brief = workers == 1 && !tn_is_watched(team, pass->cycles);
    call.items = is_brief ? 1 : tn_items_for(pass->cycles, pass->loops.blocks, workers);
    if (is_brief)
        return !run_blocks(&call, 0, 0, 0, 0);
    return tn_team_run(team, workers, call.items, pass->cycles, run_blocks, &call);
}
