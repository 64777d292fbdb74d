#include "kernels/tiled.h"

#include "kernels/grid.h"
#include "kernels/product.h"

typedef struct tiled_call {
    const tn_tiled *tiled;
    int64_t round;
    const tn_operands *data;
    tn_scaling first, later; /* for the first box of a sum, and for those that add to it */
    tn_grid grid;
    char *scratch;
} tiled_call;

/* A position in the loops of one item, which are, from the outside in: batch boxes and splits,
 * chunks of N, chunks of K, then the boxes of M, of K in the chunk, and of N in the chunk. */
typedef struct walk {
    int64_t begin[TN_GROUPS], end[TN_GROUPS], at[TN_GROUPS];
    int64_t n_chunk, k_chunk; /* where the present chunks begin */
    int64_t round, split;
    tn_spot spot[TN_GROUPS];
} walk;

static void walk_to(const tn_tiled *tiled, walk *w, int group, int64_t box) {
    if (w->at[group] != box)
        w->spot[group] = tn_locate(&tiled->loops[group], box);
    w->at[group] = box;
}

static void start_chunk(const tn_tiled *tiled, walk *w, int64_t n, int64_t k) {
    w->n_chunk = n;
    w->k_chunk = k;
    walk_to(tiled, w, TN_M, w->begin[TN_M]);
    walk_to(tiled, w, TN_N, n);
    walk_to(tiled, w, TN_K, k);
}

static void start_batch(const tn_tiled *tiled, walk *w, int64_t index) {
    const int64_t sum_boxes = tiled->loops[TN_K].boxes;
    w->at[TN_G] = index;
    w->split = 0;
    w->begin[TN_K] = 0;
    w->end[TN_K] = sum_boxes;
    const int64_t shares = tiled->rounds * tiled->splits;
    if (shares > 1) {
        w->split = index % tiled->splits;
        index /= tiled->splits;
        const int64_t share = w->round * tiled->splits + w->split;
        w->begin[TN_K] = tn_share_start(sum_boxes, shares, share);
        w->end[TN_K] = tn_share_start(sum_boxes, shares, share + 1);
    }
    w->spot[TN_G] = tn_locate(&tiled->loops[TN_G], index);
    start_chunk(tiled, w, w->begin[TN_N], w->begin[TN_K]);
}

/* Moves to the next product; false after the last. */
static bool advance(const tn_tiled *tiled, walk *w) {
    const int64_t n_stop = tn_min(w->n_chunk + tiled->n_chunk, w->end[TN_N]);
    const int64_t k_stop = tn_min(w->k_chunk + tiled->k_chunk, w->end[TN_K]);
    if (w->at[TN_N] + 1 < n_stop) {
        walk_to(tiled, w, TN_N, w->at[TN_N] + 1);
    } else if (w->at[TN_K] + 1 < k_stop) {
        walk_to(tiled, w, TN_N, w->n_chunk);
        walk_to(tiled, w, TN_K, w->at[TN_K] + 1);
    } else if (w->at[TN_M] + 1 < w->end[TN_M]) {
        walk_to(tiled, w, TN_N, w->n_chunk);
        walk_to(tiled, w, TN_K, w->k_chunk);
        walk_to(tiled, w, TN_M, w->at[TN_M] + 1);
    } else if (k_stop < w->end[TN_K]) {
        start_chunk(tiled, w, w->n_chunk, k_stop);
    } else if (n_stop < w->end[TN_N]) {
        start_chunk(tiled, w, n_stop, w->begin[TN_K]);
    } else if (w->at[TN_G] + 1 < w->end[TN_G]) {
        start_batch(tiled, w, w->at[TN_G] + 1);
    } else {
        return false;
    }
    return true;
}

static void find_offsets(const tn_tiled *tiled, const walk *w, int64_t offset[TN_OPERANDS]) {
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        offset[operand] = w->spot[TN_G].offset[operand] + w->spot[TN_M].offset[operand] +
                          w->spot[TN_N].offset[operand] + w->spot[TN_K].offset[operand];
    offset[TN_D] += w->split * tiled->split_bytes;
}

/* Whether this is the first product in its chunk to use this box of the input. */
static bool is_fresh(const tn_tiled *tiled, const walk *w, int input) {
    if (input == TN_A || tn_is_paired(tiled->kind))
        return w->at[TN_N] == w->n_chunk;
    return w->at[TN_M] == w->begin[TN_M];
}

static int64_t b_panels(const tn_tiled *tiled) {
    return tn_is_paired(tiled->kind) || tiled->loops[TN_M].boxes == 1
               ? 1
               : tiled->n_chunk * tiled->k_chunk;
}

static char *panel_of(const tn_tiled *tiled, const walk *w, int input, char *scratch) {
    if (input == TN_A)
        return scratch;
    char *first = scratch + tiled->packing[TN_A].panel_bytes;
    if (tn_is_paired(tiled->kind) || w->end[TN_M] - w->begin[TN_M] == 1)
        return first; /* no box of B is used twice */
    const int64_t slot = (w->at[TN_K] - w->k_chunk) * tiled->n_chunk + w->at[TN_N] - w->n_chunk;
    return first + slot * tiled->packing[TN_B].panel_bytes;
}

/* Fills in the product at the walk's position, and packs what is not packed yet. */
static void prepare(const tiled_call *call, const walk *w, const int64_t *offset, char *scratch,
                    tn_product *product) {
    const tn_tiled *tiled = call->tiled;
    const tn_operands *data = call->data;
    const bool first = w->at[TN_K] == w->begin[TN_K];
    for (int group = 0; group < TN_GROUPS; group++)
        product->box[group] = &tiled->boxes[group][w->spot[group].variant];
    product->input[TN_A] = data->a + offset[TN_A];
    product->input[TN_B] = data->b + offset[TN_B];
    product->d = data->d + offset[TN_D];
    product->c = first ? data->c + offset[TN_D] : product->d;
    product->scaling = first ? &call->first : &call->later;
    product->ahead = NULL;
    for (int input = 0; input < TN_INPUTS; input++) {
        if (!tiled->packing[input].panel_bytes)
            continue;
        char *panel = panel_of(tiled, w, input, scratch);
        if (is_fresh(tiled, w, input))
            tn_pack(tiled, product, input, panel);
        product->input[input] = panel;
    }
}

static void run_walk(const tiled_call *call, walk *w, char *scratch) {
    const tn_tiled *tiled = call->tiled;
    const char *const base[TN_OPERANDS] = {call->data->a, call->data->b, call->data->d};
    int64_t offset[TN_OPERANDS];
    w->round = call->round;
    w->at[TN_M] = w->at[TN_N] = w->at[TN_K] = -1;
    start_batch(tiled, w, w->begin[TN_G]);
    find_offsets(tiled, w, offset);
    for (bool more = true; more;) {
        tn_product product;
        tn_ahead ahead[TN_OPERANDS];
        prepare(call, w, offset, scratch, &product);
        more = advance(tiled, w);
        if (more) {
            find_offsets(tiled, w, offset);
            for (int operand = 0; operand < TN_OPERANDS; operand++) {
                const char *next = base[operand] + offset[operand];
                if (tiled->lines[operand].count &&
                    (operand == TN_D ? next != product.d : is_fresh(tiled, w, operand)))
                    product.ahead =
                        tn_ahead_add(product.ahead, &ahead[operand], &tiled->lines[operand], next,
                                     tn_product_turns(tiled, &product));
            }
        }
        if (tiled->gemm)
            tn_multiply_blas(tiled, &product, scratch);
        else
            tn_multiply(tiled, &product);
    }
}

static void run_item(void *context, int worker, int64_t item) {
    static const int fastest_first[] = {TN_M, TN_N, TN_G};
    const tiled_call *call = context;
    walk w;
    for (int i = 0; i < TN_K; i++) {
        const int group = fastest_first[i];
        const int64_t range = tn_grid_range(call->tiled, group), parts = call->grid.parts[group];
        w.begin[group] = tn_share_start(range, parts, item % parts);
        w.end[group] = tn_share_start(range, parts, item % parts + 1);
        item /= parts;
    }
    run_walk(call, &w, call->scratch + worker * tn_tiled_scratch(call->tiled));
}

int tn_tiled_workers(const tn_tiled *tiled, int limit) {
    const int64_t items =
        tn_grid_range(tiled, TN_G) * tn_grid_range(tiled, TN_M) * tn_grid_range(tiled, TN_N);
    return tn_workers_for(tiled->cycles, items, limit);
}

int64_t tn_tiled_scratch(const tn_tiled *tiled) {
    return tiled->gemm_bytes + tiled->packing[TN_A].panel_bytes +
           b_panels(tiled) * tiled->packing[TN_B].panel_bytes;
}

void tn_tiled_run(const tn_tiled *tiled, int64_t round, const tn_operands *data, tn_team *team,
                  char *scratch) {
    tiled_call call = {tiled,
                       round,
                       data,
                       tn_scaling_of(data->alpha, data->beta, data->c == data->d),
                       tn_scaling_of(data->alpha, (tenon_scalar){1, 0}, true),
                       {{1, 1, 1}},
                       scratch};
    const int workers = tn_tiled_workers(tiled, team->limit);
    if (workers > 1) {
        call.grid = tn_grid_choose(tiled, workers);
        const int64_t items = tn_grid_items(&call.grid);
        tn_team_run(team, (int)tn_min(workers, items), items, run_item, &call);
        return;
    }
    walk w;
    for (int group = 0; group < TN_K; group++) {
        w.begin[group] = 0;
        w.end[group] = tn_grid_range(tiled, group);
    }
    run_walk(&call, &w, scratch);
}
