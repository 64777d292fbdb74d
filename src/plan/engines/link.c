#include "plan/engines/link.h"

#include "plan/engines/map.h"
#include "plan/model/fetch.h"

static tn_stretch_input lies(const tn_nest *nest, int input) {
    if (nest->linked[input])
        return TN_PRODUCT;
    return nest->axes->stride[input] ? TN_ADJACENT : TN_CONSTANT;
}

const tn_map *tn_make_link(tn_arena *arena, const tn_nest *nest, const tn_target *target) {
    tn_order axes = {0};
    int64_t extents[TN_NEST_RANK];
    for (int axis = 1; axis < nest->rank; axis++) {
        tn_order_add(&axes, axis);
        extents[axis] = nest->axes[axis].extent;
    }
    tn_map_box *box = TN_NEW(arena, tn_map_box, 1);
    tn_map *map = TN_NEW(arena, tn_map, 1);
    *box = (tn_map_box){.length = nest->axes->extent};
    *map = (tn_map){.kernels = tn_kernels_for(target->isa, nest->dtype),
                    .dtype = nest->dtype,
                    .kind = TN_MAP_LINK,
                    .a_lies = lies(nest, TN_A),
                    .b_lies = lies(nest, TN_B),
                    .feeds = nest->linked[TN_D],
                    .bypass = tn_bypass_pays(nest, box->length, &target->tuning),
                    .loops.boxes = 1,
                    .boxes = box};
    map->cycles =
        tn_model.map.stretch_vector_cycles * (double)tn_nest_volume(nest) / map->kernels->lanes;
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        if (nest->linked[operand])
            continue;
        const double bytes = (double)tn_nest_elements(nest, operand) * nest->bytes[operand];
        box->rows[operand] = tn_element_table(arena, &(tn_walk){nest, &axes, extents}, operand);
        map->cycles += tn_fetch_cycles(bytes, tn_nest_reach(nest, operand), bytes, false);
    }
    return map;
}
