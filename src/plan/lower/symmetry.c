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
static int find_twin(const tn_nest *nest, const tn_symmetry *symmetry, int row) {
    for (int i = 0; i < nest->rank; i++)
        if (tn_group_of(nest, i) == TN_N && symmetry->twin[i] == i &&
            nest->extent[i] == nest->extent[row] &&
            nest->of[TN_B].stride[i] == nest->of[TN_A].stride[row])
            return i;
    return -1;
}

static bool pair_axes(const tn_nest *nest, tn_symmetry *symmetry) {
    for (int i = 0; i < nest->rank; i++)
        symmetry->twin[i] = (uint8_t)i;
    for (int i = 0; i < nest->rank; i++) {
        const int twin = tn_group_of(nest, i) == TN_M ? find_twin(nest, symmetry, i) : -1;
        if (twin >= 0) {
            symmetry->twin[i] = (uint8_t)twin;
            symmetry->twin[twin] = (uint8_t)i;
        }
    }
    for (int i = 0; i < nest->rank; i++)
        if (symmetry->twin[i] == i && nest->of[TN_A].stride[i] != nest->of[TN_B].stride[i])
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
        nest->of[TN_A].stored != nest->of[TN_B].stored ||
        nest->of[TN_A].origin != nest->of[TN_B].origin || !pair_axes(nest, symmetry))
        return false;
    const tn_axis_list *rows = &blocking->walk[TN_M];
    const int lanes = blocking->lanes_group == TN_M ? blocking->view->kernels->lanes : 1;
    const int tile = (int)tn_max((int64_t)lanes * choice->tiling.rows, choice->tiling.columns);
    int64_t most = FEWEST_CUTS - 1;
    for (int i = 0; i < rows->count; i++) {
        const int axis = rows->axis[i], twin = symmetry->twin[axis];
        const int64_t extent = nest->extent[axis];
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
    const int64_t extent = product->extent[i], whole = extent / (2 * side);
    const int64_t rows = cut ? extent - whole * 2 * side - side : side;
    if (cut ? rows <= 0 : whole == 0)
        return false;
    const int64_t down = product->of[TN_D].stride[i], across = product->of[TN_D].stride[j];
    const int64_t diagonal = 2 * side * (down + across), start = cut ? whole * diagonal : 0;
    tn_nest_start(mirror, product->dtype);
    mirror->of[TN_A].conjugate = product->of[TN_A].conjugate != product->of[TN_B].conjugate;
    mirror->of[TN_A].origin =
        product->of[TN_D].origin + (start + side * across) * mirror->of[TN_A].bytes;
    mirror->of[TN_D].origin =
        product->of[TN_D].origin + (start + side * down) * mirror->of[TN_D].bytes;
    tn_nest_add(mirror, cut ? 1 : whole, diagonal, 0, diagonal);
    const int64_t *stride = product->of[TN_D].stride;
    for (int axis = 0; axis < product->rank; axis++) {
        const int64_t own = axis == i ? rows : axis == j ? side : product->extent[axis];
        tn_nest_add(mirror, stride[axis] ? own : 1, stride[symmetry->twin[axis]], 0, stride[axis]);
    }
    return true;
}
