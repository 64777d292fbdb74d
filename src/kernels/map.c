#include "kernels/map.h"

/* More items let a worker that is ahead relieve one that is behind; each restarts the prefetch. */
enum { ITEMS_PER_WORKER = 16 };

typedef struct map_call {
    const tn_map *map;
    const tn_operands *data;
    tn_scaling scaling;
    bool bypass;
    int64_t items;
} map_call;

static int64_t turns_of(const tn_map *map, const tn_map_box *box) {
    const int64_t rows = box->rows[TN_D].count;
    if (map->kind != TN_MAP_VECTORS)
        return rows;
    return tn_ceil_div(rows, map->row_block) * box->to_vectors.count;
}

static void map_box(const map_call *call, const tn_spot *spot, tn_ahead *ahead) {
    static const int64_t origin = 0;
    static const tn_table one_plane = {.count = 1, .offset = &origin, .stretch = 1};
    const tn_map *map = call->map;
    const tn_map_box *box = &map->boxes[spot->variant];
    const tn_stretches stretches = {
        .a = call->data->a + spot->offset[TN_A],
        .b = call->data->b + spot->offset[TN_B],
        .c = call->data->c + spot->offset[TN_D],
        .d = call->data->d + spot->offset[TN_D],
        .rows = box->rows,
        .length = box->length,
        .a_lies = map->a_lies,
        .b_lies = map->b_lies,
        .conjugate_b = map->conjugate[TN_B],
        .bypass = call->bypass,
        .scaling = &call->scaling,
        .ahead = ahead,
    };
    if (map->kind == TN_MAP_STRETCHES) {
        map->kernels->move_stretches(&stretches);
    } else if (map->kind == TN_MAP_CONVERT) {
        tn_convert_stretches(&map->conversion, &stretches);
    } else {
        const tn_side source = {&box->from_vectors, &box->rows[TN_A], &one_plane};
        const tn_side target = {&box->to_vectors, &box->rows[TN_D], &one_plane};
        map->kernels->move(&(tn_move){stretches.a, stretches.c, stretches.d, source, target,
                                      map->row_block, &call->scaling, ahead});
    }
}

static void map_boxes(const map_call *call, int64_t begin, int64_t end) {
    const tn_map *map = call->map;
    const char *const base[TN_OPERANDS] = {call->data->a, call->data->b, call->data->d};
    tn_spot spot = tn_locate(&map->loops, begin);
    for (int64_t box = begin + 1; box < end; box++) {
        const tn_spot next = tn_locate(&map->loops, box);
        tn_ahead entries[TN_OPERANDS], *ahead = NULL;
        for (int operand = 0; operand < (call->bypass ? TN_D : TN_OPERANDS); operand++)
            if (map->lines[operand].count)
                ahead = tn_ahead_add(ahead, &entries[operand], &map->lines[operand],
                                     base[operand] + next.offset[operand],
                                     turns_of(map, &map->boxes[spot.variant]));
        map_box(call, &spot, ahead);
        spot = next;
    }
    map_box(call, &spot, NULL);
    if (call->bypass)
        map->kernels->fence();
}

static void map_item(void *context, int worker, int64_t item) {
    (void)worker;
    const map_call *call = context;
    const int64_t boxes = call->map->loops.boxes;
    map_boxes(call, tn_share_start(boxes, call->items, item),
              tn_share_start(boxes, call->items, item + 1));
}

void tn_map_run(const tn_map *map, const tn_operands *data, tn_team *team) {
    map_call call = {map, data, tn_scaling_of(data->alpha, data->beta, data->c == data->d), false,
                     1};
    call.scaling.conjugate = map->conjugate[TN_A];
    call.scaling.in_place |= data->a == data->d;
    call.bypass = map->bypass && !call.scaling.in_place;
    /* A map's workers have no input in common and each brings a cache, so they pay off sooner. */
    const int workers = tn_workers_for(2 * map->cycles, map->loops.boxes, team->limit);
    if (workers == 1) {
        map_boxes(&call, 0, map->loops.boxes);
        return;
    }
    call.items = workers;
    if (map->cycles > 32.0 * TN_CYCLES_PER_WORKER * workers)
        call.items = tn_min(map->loops.boxes, (int64_t)workers * ITEMS_PER_WORKER);
    tn_team_run(team, workers, call.items, map_item, &call);
}
