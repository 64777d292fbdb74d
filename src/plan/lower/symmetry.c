#include "plan/lower/symmetry.h"

enum {
    /* More grains would save little more, and take more passes to mirror. */
    MOST_GRAINS = 64,
    /* With fewer places where work can be left out, most of it is done anyway. */
    FEWEST_CUTS = 3,
    /* From this time on, a symmetric product pays for the passes that mirror it. */
    LEAST_HALVED_CYCLES = 100000,
};

/* The column axis along which B is what A is along a row axis, unless it is taken; or -1. */
static int find_twin(const tn_nest *nest, const tn_symmetry *symmetry, const tn_axis *row) {
    for (int i = 0; i < nest->rank; i++) {
        const tn_axis *axis = &nest->axes[i];
        if (tn_group_of(axis) == TN_N && symmetry->twin[i] == i && axis->extent == row->extent &&
            axis->stride[TN_B] == row->stride[TN_A])
            return i;
    }
    return -1;
}

static bool pair_axes(const tn_nest *nest, tn_symmetry *symmetry) {
    for (int i = 0; i < nest->rank; i++)
        symmetry->twin[i] = (uint8_t)i;
    for (int i = 0; i < nest->rank; i++) {
        const tn_axis *axis = &nest->axes[i];
        const int twin = tn_group_of(axis) == TN_M ? find_twin(nest, symmetry, axis) : -1;
        if (twin >= 0) {
            symmetry->twin[i] = (uint8_t)twin;
            symmetry->twin[twin] = (uint8_t)i;
        }
    }
    for (int i = 0; i < nest->rank; i++)
        if (symmetry->twin[i] == i && nest->axes[i].stride[TN_A] != nest->axes[i].stride[TN_B])
            return false;
    return true;
}

static tn_twin_axis twin_axis(const tn_blocking *blocking, int group, int axis) {
    const tn_cut *cut = &blocking->cuts[axis];
    tn_twin_axis twin = {1, cut->count, cut->blocksize, cut->last};
    for (const uint8_t *inner = blocking->walk[group].axis; *inner != axis; inner++)
        twin.period *= blocking->cuts[*inner].count;
    return twin;
}

bool tn_find_symmetry(const tn_nest *nest, const tn_choice *choice, tn_symmetry *symmetry) {
    const tn_blocking *blocking = &choice->blocking;
    if (choice->tiling.cycles < LEAST_HALVED_CYCLES || choice->engine == TN_ENGINE_BLAS ||
        choice->tiling.is_small || tn_is_paired(blocking->kind) || tn_nest_converts(nest, TN_D) ||
        nest->stored[TN_A] != nest->stored[TN_B] || nest->origin[TN_A] != nest->origin[TN_B] ||
        !pair_axes(nest, symmetry))
        return false;
    const tn_axis_list *rows = &blocking->walk[TN_M];
    const int lanes = blocking->lanes_group == TN_M ? blocking->view->kernels->lanes : 1;
    const int tile = (int)tn_max((int64_t)lanes * choice->tiling.rows, choice->tiling.columns);
    int64_t most = FEWEST_CUTS - 1;
    for (int i = 0; i < rows->count; i++) {
        const int axis = rows->axis[i], twin = symmetry->twin[axis];
        const int64_t extent = nest->axes[axis].extent;
        const int64_t cuts = rows->count == 1
                                 ? extent / tile
                                 : tn_min(blocking->cuts[axis].count, blocking->cuts[twin].count);
        if (cuts <= most || twin == axis)
            continue;
        most = cuts;
        symmetry->axis = axis;
        symmetry->half = (tn_half){twin_axis(blocking, TN_M, axis), twin_axis(blocking, TN_N, twin),
                                   rows->count == 1 ? lanes : 1, rows->count == 1 ? lanes : 0};
        while (symmetry->half.grain * MOST_GRAINS < extent)
            symmetry->half.grain *= 2;
    }
    return most >= FEWEST_CUTS;
}

bool tn_mirror_nest(const tn_nest *product, const tn_symmetry *symmetry, int64_t side, bool cut,
                    tn_nest *mirror) {
    const int i = symmetry->axis, j = symmetry->twin[i];
    const int64_t extent = product->axes[i].extent, whole = extent / (2 * side);
    const int64_t rows = cut ? extent - whole * 2 * side - side : side;
    if (cut ? rows <= 0 : whole == 0)
        return false;
    const int64_t down = product->axes[i].stride[TN_D], across = product->axes[j].stride[TN_D];
    const int64_t diagonal = 2 * side * (down + across), start = cut ? whole * diagonal : 0;
    tn_nest_start(mirror, product->dtype);
    mirror->conjugate[TN_A] = product->conjugate[TN_A] != product->conjugate[TN_B];
    mirror->origin[TN_A] = product->origin[TN_D] + (start + side * across) * mirror->bytes[TN_A];
    mirror->origin[TN_D] = product->origin[TN_D] + (start + side * down) * mirror->bytes[TN_D];
    tn_nest_add(mirror, cut ? 1 : whole, diagonal, 0, diagonal);
    for (int axis = 0; axis < product->rank; axis++) {
        const tn_axis *own = &product->axes[axis];
        if (own->stride[TN_D])
            tn_nest_add(mirror,
                        axis == i   ? rows
                        : axis == j ? side
                                    : own->extent,
                        product->axes[symmetry->twin[axis]].stride[TN_D], 0, own->stride[TN_D]);
    }
    return true;
}
