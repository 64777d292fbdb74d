#include "kernels/tiled.h"

#include "kernels/position.h"
#include "kernels/product.h"
#include "threads/team.h"

#include <stdatomic.h>

/* Up to this size, scratch does not follow the grid, so that one block of the pool serves many
 * shapes. */
enum { STEADY_BYTES = 32 << 20 };

typedef struct tiled_call {
    const tn_tiled *tiled;
    int64_t round;
    const tn_operands *data;
    tn_scaling first, later; /* for the first block of a sum, and for those that add to it */
    tn_grid grid;
    tn_buffers buffers;
    char *scratch;
    atomic_bool *expands; /* some worker has met data that are not ordinary */
} tiled_call;

static bool revisits_d(const tn_tiled *tiled) {
    return tiled->loops[TN_K].blocks > 1;
}

/* The most blocks of a group that an item has. */
static int64_t share_of(const tn_tiled *tiled, const tn_grid *grid, int group) {
    return tn_ceil_div(tiled->loops[group].blocks, grid->parts[group]);
}

tn_buffers tn_tiled_buffers(const tn_tiled *tiled, const tn_grid *grid) {
    tn_buffers at;
    at.columns = tn_min(tiled->n_superblock, share_of(tiled, grid, TN_N));
    at.reuses_b =
        !tn_is_paired(tiled->kind) && tn_min(tiled->m_superblock, share_of(tiled, grid, TN_M)) > 1;
    at.b = tiled->gemm_bytes + tn_held_bytes(tiled, TN_A);
    at.staging =
        at.b + tn_held_bytes(tiled, TN_B) * (at.reuses_b ? at.columns * tiled->k_superblock : 1);
    at.d = at.staging;
    for (int input = 0; input < TN_INPUTS; input++)
        if (tiled->staging[input] && tiled->packing[input].panel_bytes)
            at.d = tn_max(at.d, at.staging + tiled->staging[input]->bytes);
    at.end = at.d;
    if (tiled->staging[TN_D])
        at.end += tiled->staging[TN_D]->bytes *
                  (revisits_d(tiled) ? tiled->m_superblock * at.columns : 1);
    return at;
}

/* Which of a superblock's blocks the position is at, in N and one more group. */
static int64_t slot_of(const tiled_call *call, const tn_position *p, int group) {
    return (p->at[group] - p->superblock[group]) * call->buffers.columns + p->at[TN_N] -
           p->superblock[TN_N];
}

static void find_offsets(const tn_tiled *tiled, const tn_position *p, int64_t offset[TN_OPERANDS]) {
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        offset[operand] = p->offset[TN_G][operand] + p->offset[TN_M][operand] +
                          p->offset[TN_N][operand] + p->offset[TN_K][operand];
    offset[TN_D] += p->split * tiled->split_bytes;
}

/* Whether this is the first product in its superblock to use this block of the input. */
static bool is_fresh(const tn_tiled *tiled, const tn_position *p, int input) {
    const int group = input == TN_A || tn_is_paired(tiled->kind) ? TN_N : TN_M;
    return p->at[group] == p->superblock[group];
}

/* Converts and packs an input's block if that is not done yet, and has the product read the result.
 */
static void hold_input(const tiled_call *call, const tn_position *p, int input, char *scratch,
                       tn_product *product) {
    const tn_tiled *tiled = call->tiled;
    char *held = input == TN_A ? scratch : scratch + call->buffers.b;
    if (input == TN_B && call->buffers.reuses_b)
        held += slot_of(call, p, TN_K) * tn_held_bytes(tiled, TN_B);
    if (is_fresh(tiled, p, input)) {
        const bool packs = tiled->packing[input].panel_bytes;
        if (tiled->staging[input]) {
            char *buffer = packs ? scratch + call->buffers.staging : held;
            tn_stage_in(tiled->staging[input], product->variant, product->input[input], buffer);
            product->input[input] = buffer;
        }
        if (packs)
            tn_pack(tiled, product, input, held);
    }
    product->input[input] = held;
}

/* The kernels that are right for the product's inputs. A worker has seen each block when it was
 * fresh, and what other workers have seen changes no bit. */
static const tn_kernels *scan_inputs(const tiled_call *call, const tn_position *p,
                                     const tn_product *product) {
    const tn_tiled *tiled = call->tiled;
    for (int input = 0; input < TN_INPUTS && !*call->expands; input++)
        if (is_fresh(tiled, p, input) &&
            !tn_block_is_ordinary(tiled->scanned[input], product->variant, product->input[input],
                                  tiled->kernels))
            *call->expands = true;
    return *call->expands ? tiled->kernels->expanded : tiled->kernels;
}

/* Fills in the product at a position. */
static void start_product(const tiled_call *call, const tn_position *p, const int64_t *offset,
                          char *scratch, tn_product *product) {
    const tn_tiled *tiled = call->tiled;
    const tn_operands *data = call->data;
    const bool first = p->at[TN_K] == p->begin[TN_K];
    for (int group = 0; group < TN_GROUPS; group++) {
        product->variant[group] = p->variant[group];
        product->block[group] = &tiled->blocks[group][p->variant[group]];
    }
    product->input[TN_A] = data->a + offset[TN_A];
    product->input[TN_B] = data->b + offset[TN_B];
    product->kernels = tiled->scanned[TN_A] ? scan_inputs(call, p, product) : tiled->kernels;
    product->d = data->d + offset[TN_D];
    product->c = first ? data->c + offset[TN_D] : product->d;
    if (tiled->staging[TN_D])
        product->c = product->d =
            scratch + call->buffers.d +
            (revisits_d(tiled) ? slot_of(call, p, TN_M) * tiled->staging[TN_D]->bytes : 0);
    product->scaling = first ? &call->first : &call->later;
    product->ahead = data->ahead;
    if (tiled->half) {
        const int64_t columns = tn_block_number(tiled, TN_N, p->at[TN_N]);
        product->i = tn_twin_start(&tiled->half->i, tn_block_number(tiled, TN_M, p->at[TN_M]));
        product->j = tn_twin_start(&tiled->half->j, columns);
        product->j_end = tn_twin_end(&tiled->half->j, columns);
    }
    for (int input = 0; input < TN_INPUTS; input++)
        if (tn_held_bytes(tiled, input))
            hold_input(call, p, input, scratch, product);
}

/* A tn_item_fn for the share that `p` has. */
static int64_t run_share(const tiled_call *call, tn_position *p, char *scratch, int64_t cursor,
                         tn_deadline deadline) {
    const tn_tiled *tiled = call->tiled;
    const tn_operands *data = call->data;
    const char *const base[TN_OPERANDS] = {data->a, data->b, data->d};
    int64_t offset[TN_OPERANDS];
    p->round = call->round;
    tn_start_at(tiled, p, cursor);
    find_offsets(tiled, p, offset);
    for (;;) {
        tn_product product;
        tn_ahead ahead[TN_OPERANDS];
        start_product(call, p, offset, scratch, &product);
        const int64_t d = offset[TN_D];
        const bool ends_sum = p->at[TN_K] + 1 == p->end[TN_K], more = tn_advance(tiled, p);
        if (more) {
            find_offsets(tiled, p, offset);
            for (int operand = 0; operand < TN_OPERANDS; operand++)
                if (tiled->lines[operand].count &&
                    (operand == TN_D ? offset[TN_D] != d : is_fresh(tiled, p, operand)))
                    product.ahead = tn_ahead_add(
                        product.ahead, &ahead[operand], &tiled->lines[operand],
                        base[operand] + offset[operand], tn_product_turns(tiled, &product));
        }
        if (tiled->gemm)
            tn_multiply_blas(tiled, &product, scratch);
        else
            tn_multiply(tiled, &product);
        if (tiled->staging[TN_D] && ends_sum)
            tn_stage_out(tiled->staging[TN_D], product.variant, product.d, data, data->c + d,
                         data->d + d);
        if (!more)
            return 0;
        if (tn_is_past(deadline))
            return tn_cursor_of(tiled, p);
    }
}

static int64_t run_item(void *context, int worker, int64_t item, int64_t cursor,
                        tn_deadline deadline) {
    static const int fastest_first[] = {TN_M, TN_N, TN_G};
    const tiled_call *call = context;
    tn_position p;
    for (int i = 0; i < TN_K; i++) {
        const int group = fastest_first[i];
        const int64_t range = tn_grid_range(call->tiled, group), parts = call->grid.parts[group];
        p.begin[group] = tn_share_start(range, parts, item % parts);
        p.end[group] = tn_share_start(range, parts, item % parts + 1);
        item /= parts;
    }
    return run_share(call, &p, call->scratch + worker * call->buffers.end, cursor, deadline);
}

int64_t tn_tiled_turns(const tn_tiled *tiled) {
    tn_product product;
    int64_t blocks = 1;
    for (int group = 0; group < TN_GROUPS; group++) {
        product.block[group] = tiled->blocks[group];
        blocks *= tiled->loops[group].blocks;
    }
    return tiled->gemm ? 0 : blocks * tn_product_turns(tiled, &product);
}

int tn_tiled_workers(const tn_tiled *tiled, int limit) {
    const int64_t items =
        tn_grid_range(tiled, TN_G) * tn_grid_range(tiled, TN_M) * tn_grid_range(tiled, TN_N);
    return tn_workers_for(tiled->cycles, items, limit);
}

int64_t tn_tiled_scratch(const tn_tiled *tiled, int limit) {
    const int workers = tn_tiled_workers(tiled, limit);
    if (workers == 1 || workers * tiled->buffers.end <= STEADY_BYTES)
        return workers * tiled->buffers.end;
    const tn_grid grid = tn_grid_choose(tiled, workers);
    return workers * tn_tiled_buffers(tiled, &grid).end;
}

bool tn_tiled_run(const tn_tiled *tiled, int64_t round, const tn_operands *data, tn_team *team,
                  char *scratch) {
    const tn_scaling first = tn_first_scaling(data, tiled->dtype, tiled->staging[TN_D]);
    atomic_bool expands = false;
    tiled_call call = {.tiled = tiled,
                       .round = round,
                       .data = data,
                       .first = first,
                       .later = tn_scaling_of(first.alpha, TN_ONE, true),
                       .grid = {{1, 1, 1}},
                       .buffers = tiled->buffers,
                       .scratch = scratch,
                       .expands = &expands};
    const int workers = tn_tiled_workers(tiled, team->limit);
    if (workers > 1) {
        call.grid = tn_grid_choose(tiled, workers);
        call.buffers = tn_tiled_buffers(tiled, &call.grid);
    }
    if (workers > 1 || tn_is_watched(team, tiled->cycles)) {
        const int64_t items = tn_grid_items(&call.grid);
        return tn_team_run(team, (int)tn_min(workers, items), items, tiled->cycles, run_item,
                           &call);
    }
    tn_position p;
    for (int group = 0; group < TN_K; group++) {
        p.begin[group] = 0;
        p.end[group] = tn_grid_range(tiled, group);
    }
    run_share(&call, &p, scratch, 0, 0);
    return true;
}
