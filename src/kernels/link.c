#include "kernels/link.h"

void tn_link_run(const tn_map *map, const tn_operands *data, tn_factors *factors) {
    const tn_map_box *box = map->boxes;
    if (map->a_lies != TN_PRODUCT && map->b_lies != TN_PRODUCT)
        factors->count = 0;
    if (map->a_lies != TN_PRODUCT)
        factors->of[factors->count++] = (tn_factor){data->a, box->rows[TN_A].offset, map->a_lies};
    if (map->b_lies != TN_PRODUCT)
        factors->of[factors->count++] = (tn_factor){data->b, box->rows[TN_B].offset, map->b_lies};
    if (map->feeds)
        return;
    const tn_scaling scaling = tn_first_scaling(data, map->dtype, false);
    const bool bypass = map->bypass && !scaling.in_place;
    map->kernels->move_stretches(&(tn_stretches){.factors = factors,
                                                 .c = data->c,
                                                 .d = data->d,
                                                 .rows = box->rows,
                                                 .length = box->length,
                                                 .a_lies = TN_PRODUCT,
                                                 .tracks = 1,
                                                 .bypass = bypass,
                                                 .scaling = &scaling,
                                                 .ahead = data->ahead});
    if (bypass)
        map->kernels->fence();
}
