#include "plan/blocking/blocking.h"

/* Starting on a plane takes as long as moving so many vectors. */
enum { PLANE_VECTORS = 16 };

/* Whether packing can transpose along a group, without making many planes that are too small. */
static bool is_worth_transposing(const tn_blocking *blocking, int input, int vectors, int rows,
                                 int planes) {
    const tn_walk walk = tn_blocking_walk(blocking, rows);
    const int64_t *size = blocking->size;
    const int64_t at_once = tn_max(2, 16 / blocking->view->nest.of[input].bytes);
    const int64_t least = (int64_t)PLANE_VECTORS * blocking->view->kernels->lanes / size[vectors];
    return tn_walk_run(&walk, input) >= at_once && size[rows] >= tn_min(least, size[planes]);
}

tn_packing tn_packing_of(const tn_blocking *blocking, int input) {
    const bool scalars = input == TN_B && blocking->kind == TN_TILE_OUTER;
    tn_packing packing = {
        .vectors = scalars ? TN_K : blocking->lanes_group, .rows = -1, .planes = -1};
    for (int group = 0; group < TN_GROUPS; group++)
        if (tn_spans(blocking->kind, input) >> group & 1 && group != packing.vectors)
            *(packing.planes < 0 ? &packing.planes : &packing.rows) = group;
    /* The rows are the group that can be transposed along, or else the longer one. */
    const bool rows_adjacent =
        is_worth_transposing(blocking, input, packing.vectors, packing.rows, packing.planes);
    const bool planes_adjacent =
        is_worth_transposing(blocking, input, packing.vectors, packing.planes, packing.rows);
    if (planes_adjacent ||
        (!rows_adjacent && blocking->size[packing.planes] > blocking->size[packing.rows])) {
        const int other = packing.rows;
        packing.rows = packing.planes;
        packing.planes = other;
    }
    return packing;
}

/* The stride is that of the first axis of which the block has more than one index. */
int64_t tn_sum_run(const tn_walk *sum, const bool pack[TN_INPUTS]) {
    int depth = sum->axes->count, first = 0;
    while (first < depth && sum->blocksize[sum->axes->axis[first]] == 1)
        first++;
    for (int input = 0; input < TN_INPUTS && first < depth; input++) {
        const int64_t stride = sum->nest->of[input].stride[sum->axes->axis[first]];
        depth = pack[input] ? depth : (int)tn_min(depth, tn_walk_depth(sum, input, stride));
    }
    return tn_walk_elements(sum, depth);
}

bool tn_suits_small(const tn_blocking *blocking) {
    const tn_view *view = blocking->view;
    bool suits = blocking->kind == TN_TILE_OUTER && !view->a_alone && view->kernels->small &&
                 blocking->size[TN_M] > 1;
    for (int group = 0; suits && group < TN_GROUPS; group++) {
        const tn_walk walk = tn_blocking_walk(blocking, group);
        for (int operand = 0; walk.axes->count && operand < TN_OPERANDS; operand++) {
            const int64_t stride =
                group == TN_M ? operand != TN_B : view->nest.of[operand].stride[walk.axes->axis[0]];
            suits &= tn_walk_depth(&walk, operand, stride) == walk.axes->count;
        }
    }
    return suits;
}
