#include "kernels/map.h"

#include "threads/watch.h"

/* More items let a worker that is ahead relieve one that is behind; each restarts the prefetch. */
enum { ITEMS_PER_WORKER = 16 };

/* Longer stretches make longer tracks, but put off the answer to a cancel. */
enum { MOST_JOINED_BOXES = 256 };

typedef struct map_call {
    const tn_map *map;
    const tn_operands *data;
    tn_scaling scaling;
    bool bypass;
    int64_t items;
    char *scratch;
    int64_t worker_bytes;
} map_call;

/* A worker's buffers, and which box of each input they hold. */
typedef struct held {
    char *buffers;
    const char *box[TN_INPUTS], *ready[TN_INPUTS];
    int variant;
} held;

static const int64_t origin = 0;
static const tn_table one_plane = {.count = 1, .offset = &origin, .stretch = 1};

static int64_t turns_of(const tn_map *map, const tn_map_box *box) {
    const int64_t rows = box->rows[TN_D].count, vectors = box->vectors[TN_D].count;
    if (map->kind != TN_MAP_VECTORS)
        return map->kind == TN_MAP_BYTES ? rows
                                         : tn_stretch_turns(rows, box->length, map->kernels->lanes);
    return box->order.vector_block ? rows * tn_ceil_div(vectors, box->order.vector_block)
                                   : tn_ceil_div(rows, box->order.row_block) * vectors;
}

static int64_t buffer_bytes(const tn_map *map, int operand) {
    return (map->staging[operand] ? map->staging[operand]->bytes : 0) +
           (operand == TN_D ? 0 : map->panel_bytes[operand]);
}

/* Converts and packs an input's box, as far as it needs either, and returns the result. */
static const char *bring_input(const tn_map *map, const tn_spot *spot, int input, const char *from,
                               char *buffer) {
    static const tn_scaling unchanged = {.kind = TN_COPY};
    const tn_map_panel *panel = map->boxes[spot->variant].panel[input];
    if (map->staging[input]) {
        tn_stage_in(map->staging[input], &spot->variant, from, buffer + map->panel_bytes[input]);
        from = buffer + map->panel_bytes[input];
    }
    if (!panel)
        return from;
    map->kernels->move(&(tn_move){.from = from,
                                  .c = buffer,
                                  .to = buffer,
                                  .source = {&panel->from_vectors, &panel->from_rows, &one_plane},
                                  .target = {&panel->to_vectors, &panel->to_rows, &one_plane},
                                  .row_block = panel->order.row_block,
                                  .vector_block = panel->order.vector_block,
                                  .scaling = &unchanged});
    return buffer;
}

/* Returns the first buffer that the inputs leave free. */
static char *hold_inputs(const map_call *call, const tn_spot *spot, held *h) {
    char *buffer = h->buffers;
    for (int input = 0; input < TN_INPUTS; input++) {
        const char *box = (input == TN_A ? call->data->a : call->data->b) + spot->offset[input];
        const int64_t bytes = buffer_bytes(call->map, input);
        if (box != h->box[input] || spot->variant != h->variant)
            h->ready[input] = bytes ? bring_input(call->map, spot, input, box, buffer) : box;
        h->box[input] = box;
        buffer += bytes;
    }
    h->variant = spot->variant;
    return buffer;
}

static void move_vectors(const tn_map *map, const tn_map_box *box, const tn_stretches *at) {
    /* Blocks of vectors pace the prefetches. With none to pace, a row is best written in one go. */
    const int64_t vector_block =
        box->order.vector_block && !at->ahead ? box->vectors[TN_D].count : box->order.vector_block;
    const tn_move move = {.from = at->a,
                          .c = at->c,
                          .to = at->d,
                          .source = {&box->vectors[TN_A], &box->rows[TN_A], &one_plane},
                          .target = {&box->vectors[TN_D], &box->rows[TN_D], &one_plane},
                          .row_block = box->order.row_block,
                          .vector_block = vector_block,
                          .scaling = at->scaling,
                          .ahead = at->ahead,
                          .by = map->multiplies ? at->b : NULL,
                          .factor = {&box->vectors[TN_B], &box->rows[TN_B], &one_plane},
                          .conjugate_factor = at->conjugate_b};
    map->kernels->move(&move);
}

static void map_box(const map_call *call, const tn_spot *spot, int64_t length, tn_ahead *ahead,
                    held *h) {
    const tn_map *map = call->map;
    const tn_map_box *box = &map->boxes[spot->variant];
    const tn_operands *data = call->data;
    char *buffers = hold_inputs(call, spot, h);
    const char *c = data->c + spot->offset[TN_D];
    char *d = data->d + spot->offset[TN_D];
    const tn_stretches stretches = {
        .a = h->ready[TN_A],
        .b = h->ready[TN_B],
        .factors = NULL,
        .c = map->staging[TN_D] ? buffers : c,
        .d = map->staging[TN_D] ? buffers : d,
        .rows = box->rows,
        .length = length,
        .a_lies = map->a_lies,
        .b_lies = map->b_lies,
        .conjugate_b = map->conjugate[TN_B],
        .tracks = map->tracks,
        .bypass = call->bypass,
        .scaling = &call->scaling,
        .ahead = ahead,
    };
    if (map->kind == TN_MAP_STRETCHES)
        map->kernels->move_stretches(&stretches);
    else if (map->kind == TN_MAP_BYTES)
        tn_copy_bytes(&map->copy, &stretches);
    else
        move_vectors(map, box, &stretches);
    if (map->staging[TN_D])
        tn_stage_out(map->staging[TN_D], &spot->variant, buffers, data, c, d);
}

/* How many boxes from this one on make one stretch; `length` gets that of a row of them all. */
static int64_t join_boxes(const tn_map *map, int64_t box, int64_t end, int variant,
                          int64_t *length) {
    *length = map->boxes[variant].length;
    if (!map->joins)
        return 1;
    const tn_loop *loop = map->loops.loop;
    const int64_t left = loop->count - box % loop->count;
    const int64_t count = tn_min(tn_min(left, end - box), MOST_JOINED_BOXES);
    *length =
        (count - 1) * *length + map->boxes[count == left ? variant | loop->edge : variant].length;
    return count;
}

/* Returns the box at which the deadline stopped it, or 0. */
static int64_t map_boxes(const map_call *call, int64_t box, int64_t end, char *buffers,
                         tn_deadline deadline) {
    const tn_map *map = call->map;
    const char *const base[TN_OPERANDS] = {call->data->a, call->data->b, call->data->d};
    tn_spot spots[2] = {tn_locate(&map->loops, box)}, *spot = spots, *next = spots + 1;
    _Alignas(TN_CACHE_LINE) char own[TN_MAP_STACK_BYTES];
    held h = {.buffers = call->worker_bytes ? buffers : own, .variant = -1};
    do {
        tn_ahead entries[TN_OPERANDS], *ahead = call->data->ahead;
        int64_t length;
        box += join_boxes(map, box, end, spot->variant, &length);
        if (box < end)
            *next = tn_locate(&map->loops, box);
        for (int operand = 0; box < end && operand < (call->bypass ? TN_D : TN_OPERANDS); operand++)
            if (map->lines[operand].count)
                ahead = tn_ahead_add(ahead, &entries[operand], &map->lines[operand],
                                     base[operand] + next->offset[operand],
                                     turns_of(map, &map->boxes[spot->variant]));
        map_box(call, spot, length, ahead, &h);
        spot = next;
        next = spots + (spot == spots);
    } while (box < end && !tn_is_past(deadline));
    if (call->bypass)
        map->kernels->fence();
    return box < end ? box : 0;
}

static int64_t map_item(void *context, int worker, int64_t item, int64_t cursor,
                        tn_deadline deadline) {
    const map_call *call = context;
    const int64_t boxes = call->map->loops.boxes;
    return map_boxes(call, cursor ? cursor : tn_share_start(boxes, call->items, item),
                     tn_share_start(boxes, call->items, item + 1),
                     call->scratch + worker * call->worker_bytes, deadline);
}

/* A map's workers have no input in common and each brings a cache, so they pay off sooner. */
int tn_map_workers(const tn_map *map, int limit) {
    return tn_workers_for(2 * map->cycles, map->loops.boxes, limit);
}

int64_t tn_map_turns(const tn_map *map) {
    return map->feeds ? 0 : map->loops.boxes * turns_of(map, map->boxes);
}

int64_t tn_map_buffers(const tn_map *map) {
    return buffer_bytes(map, TN_A) + buffer_bytes(map, TN_B) + buffer_bytes(map, TN_D);
}

int64_t tn_map_scratch(const tn_map *map) {
    const int64_t bytes = tn_map_buffers(map);
    return bytes > TN_MAP_STACK_BYTES ? bytes : 0;
}

/* alpha*op(B), for a B of one element. A real factor scales each part on its own. */
static tn_scalar times_b(const tn_map *map, tn_scalar alpha, const char *b) {
    _Alignas(double) char converted[sizeof(tenon_scalar)];
    if (map->staging[TN_B]) {
        tn_stage_in(map->staging[TN_B], NULL, b, converted);
        b = converted;
    }
    const tn_dtype_row *row = &tn_dtypes[map->b_dtype];
    const tn_rows parts = {(char *)b, tn_dtype_bytes(row->part), 0};
    if (tn_is_integer(map->dtype)) {
        int64_t factor;
        row->load[TN_I64](&(tn_conversion){parts, {(char *)&factor, 0, 0}, 1, 1});
        return tn_scalar_times(alpha, factor);
    }
    const bool is_complex = tn_is_complex(map->dtype);
    double x[2] = {0, 0};
    row->load[TN_F64](&(tn_conversion){parts, {(char *)x, sizeof *x, 0}, 1, 1 + is_complex});
    const double re = x[0], im = map->conjugate[TN_B] ? -x[1] : x[1];
    if (alpha.im == 0)
        return (tn_scalar){alpha.re * re, is_complex ? alpha.re * im : 0, 0};
    return (tn_scalar){alpha.re * re - alpha.im * im, alpha.re * im + alpha.im * re, 0};
}

bool tn_map_run(const tn_map *map, const tn_operands *data, tn_team *team, char *scratch) {
    tn_operands scaled;
    if (map->b_scales) {
        scaled = (tn_operands){.a = data->a,
                               .b = data->b,
                               .c = data->c,
                               .d = data->d,
                               .alpha = times_b(map, data->alpha, data->b),
                               .beta = data->beta,
                               .ahead = data->ahead};
        data = &scaled;
    }
    map_call call = {.map = map,
                     .data = data,
                     .scaling = tn_first_scaling(data, map->dtype, map->staging[TN_D]),
                     .items = 1,
                     .scratch = scratch,
                     .worker_bytes = tn_map_scratch(map)};
    call.scaling.conjugate = map->conjugate[TN_A];
    if (call.scaling.kind == TN_COPY && map->multiplies && tn_is_complex(map->dtype) &&
        (map->conjugate[TN_A] || map->conjugate[TN_B]))
        call.scaling.kind = TN_SCALE;
    call.scaling.in_place |= data->a == data->d;
    call.bypass = map->bypass && !call.scaling.in_place;
    const int workers = tn_map_workers(map, team->limit);
    if (workers == 1 && !tn_is_watched(team, map->cycles)) {
        map_boxes(&call, 0, map->loops.boxes, scratch, 0);
        return true;
    }
    call.items = workers;
    if (map->cycles > 32.0 * TN_CYCLES_PER_WORKER * workers)
        call.items = tn_min(map->loops.boxes, (int64_t)workers * ITEMS_PER_WORKER);
    return tn_team_run_watched(team, workers, call.items, map->cycles, map_item, &call);
}
