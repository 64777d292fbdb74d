#include "kernels/map.h"

/* More items let a worker that is ahead relieve one that is behind; each restarts the prefetch. */
enum { ITEMS_PER_WORKER = 16 };

typedef struct map_call {
    const tn_map *map;
    const tn_step_data *data;
    tn_scaling scaling;
    bool stream;
    int64_t items;
} map_call;

static int64_t turns_of(const tn_map *map, const tn_map_box *box) {
    if (map->kind != TN_MAP_VECTORS)
        return box->from_rows.count;
    return tn_ceil_div(box->from_rows.count, map->row_block) * box->from_vectors.count;
}

static void map_box(const map_call *call, const tn_spot *spot, tn_ahead *ahead) {
    static const int64_t origin = 0;
    static const tn_table one_plane = {1, &origin, NULL, 1};
    const tn_map *map = call->map;
    const tn_map_box *box = &map->boxes[spot->variant];
    const char *from = call->data->a + spot->offset[TN_A], *c = call->data->c + spot->offset[TN_D];
    char *to = call->data->d + spot->offset[TN_D];
    if (map->kind == TN_MAP_VECTORS) {
        const tn_side source = {&box->from_vectors, &box->from_rows, &one_plane};
        const tn_side target = {&box->to_vectors, &box->to_rows, &one_plane};
        map->kernels->move(
            &(tn_move){from, c, to, source, target, map->row_block, &call->scaling, ahead});
        return;
    }
    const tn_runs runs = {from,
                          c,
                          to,
                          &box->from_rows,
                          &box->to_rows,
                          box->length,
                          map->broadcast,
                          call->stream,
                          &call->scaling,
                          ahead};
    if (map->kind == TN_MAP_RUNS)
        map->kernels->move_runs(&runs);
    else
        tn_convert_runs(&map->conversion, &runs);
}

static void map_boxes(const map_call *call, int64_t begin, int64_t end) {
    const tn_map *map = call->map;
    tn_spot spot = tn_locate(&map->loops, begin);
    for (int64_t box = begin + 1; box < end; box++) {
        const tn_spot next = tn_locate(&map->loops, box);
        const int64_t turns = turns_of(map, &map->boxes[spot.variant]);
        tn_ahead from, to;
        tn_ahead *ahead =
            tn_ahead_add(NULL, &from, &map->from_lines, call->data->a + next.offset[TN_A], turns);
        if (!call->stream)
            ahead =
                tn_ahead_add(ahead, &to, &map->to_lines, call->data->d + next.offset[TN_D], turns);
        map_box(call, &spot, ahead);
        spot = next;
    }
    map_box(call, &spot, NULL);
    if (call->stream)
        map->kernels->fence();
}

static void map_item(void *context, int worker, int64_t item) {
    (void)worker;
    const map_call *call = context;
    const int64_t boxes = call->map->loops.boxes;
    map_boxes(call, tn_share_start(boxes, call->items, item),
              tn_share_start(boxes, call->items, item + 1));
}

void tn_map_run(const tn_map *map, const tn_step_data *data, tn_team *team) {
    map_call call = {map, data, tn_scaling_of(data->alpha, data->beta, data->c == data->d), false,
                     1};
    call.scaling.conjugate = map->conjugate;
    call.scaling.in_place |= data->a == data->d;
    call.stream = map->stream && !call.scaling.in_place;
    const int workers = tn_workers_for(map->cycles, map->loops.boxes, team->limit);
    if (workers == 1) {
        map_boxes(&call, 0, map->loops.boxes);
        return;
    }
    call.items = workers;
    if (map->cycles > 64.0 * TN_CYCLES_PER_WORKER * workers)
        call.items = tn_min(map->loops.boxes, (int64_t)workers * ITEMS_PER_WORKER);
    tn_team_run(team, workers, call.items, map_item, &call);
}
