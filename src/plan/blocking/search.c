#include "plan/blocking/search.h"

#include "plan/blocking/block.h"
#include "plan/blocking/cost.h"
#include "plan/model/model.h"
#include "plan/tables/staging.h"

#include <string.h>

/* Shorter vectors are priced only if this much of the time is not arithmetic. */
enum { LEAST_SHORTER_GAIN_CYCLES = 8192 };

typedef struct search {
    tn_engine engine; /* that the blocking must serve, or TN_ENGINE_AUTO */
    tn_choice *best;
    bool found;
} search;

/* Whether a blocking and tiling count as this engine. */
static bool serves(tn_engine engine, const tn_blocking *blocking, const tn_tiling *tiling) {
    const bool outer = blocking->kind == TN_TILE_OUTER;
    const bool packed = tiling->pack[TN_A] && tiling->pack[TN_B];
    switch (engine) {
    case TN_ENGINE_PACKED:
        return outer && packed;
    case TN_ENGINE_DIRECT:
        return outer && !packed;
    case TN_ENGINE_STREAM:
        return blocking->lanes_group != TN_K &&
               (!outer || blocking->total[TN_N] == 1 || blocking->total[TN_K] == 1);
    case TN_ENGINE_REDUCE:
        return blocking->lanes_group == TN_K;
    default:
        return true;
    }
}

/* Skips the entries of axes that the nest lacks, which are most of the bytes. */
static void copy_blocking(tn_blocking *to, const tn_blocking *from) {
    const size_t rank = (size_t)from->view->nest.rank;
    memcpy(to, from, offsetof(tn_blocking, cuts) + rank * sizeof *from->cuts);
    memcpy(to->blocksize, from->blocksize, rank * sizeof *from->blocksize);
    memcpy(to->size, from->size, sizeof *from - offsetof(tn_blocking, size));
}

/* With each choice of what to pack. */
static void try_tiling(search *s, const tn_blocking *blocking, tn_tiling *tiling) {
    const tn_costs costs = tn_estimate(blocking, tiling);
    for (int packs = 0; packs < (tiling->is_small ? 1 : 4); packs++) {
        tiling->pack[TN_A] = packs & 1;
        tiling->pack[TN_B] = packs & 2;
        bool possible = serves(s->engine, blocking, tiling);
        for (int input = 0; input < TN_INPUTS; input++)
            possible &=
                tiling->pack[input] ? !tn_must_stay(blocking, input) : costs.can_stay[input];
        if (!possible)
            continue;
        tn_total_cost(blocking, &costs, tiling);
        if (s->found && tiling->cycles >= s->best->tiling.cycles)
            continue;
        s->found = true;
        s->best->tiling = *tiling;
        copy_blocking(&s->best->blocking, blocking);
    }
}

static void try_tilings(search *s, const tn_blocking *blocking) {
    const tn_walk lanes = tn_blocking_walk(blocking, blocking->lanes_group);
    /* Vectors go through the whole block, or stop where an operand's run does. */
    for (int operand = 0, tried = 0; operand <= TN_OPERANDS; operand++) {
        tn_tiling tiling = {.run_depth = operand == TN_OPERANDS
                                             ? lanes.axes->count
                                             : tn_walk_depth(&lanes, operand, 1)};
        const int64_t run = tn_walk_elements(&lanes, tiling.run_depth);
        const int bit = 1 << tn_min(tiling.run_depth, 30);
        if (tried & bit || (2 * run < blocking->view->kernels->lanes + 1 && operand < TN_OPERANDS))
            continue;
        tried |= bit;
        try_tiling(s, blocking, &tiling);
    }
    if (tn_suits_small(blocking))
        try_tiling(s, blocking, &(tn_tiling){true, .run_depth = lanes.axes->count});
}

/* The group of the nest that a kind of tile walks as `group`. */
static int walked_as(tn_tile_kind kind, int group) {
    return tn_is_paired(kind) && group <= TN_M ? TN_M - group : group;
}

static int largest_operand(const tn_view *view, tn_tile_kind kind, int group) {
    int largest = -1;
    for (int operand = 0; operand < TN_OPERANDS; operand++)
        if (tn_spans(kind, operand) >> group & 1 &&
            (largest < 0 || view->bytes[operand] > view->bytes[largest]))
            largest = operand;
    return largest;
}

static void try_kind(search *s, const tn_view *view, tn_tile_kind kind, int lanes_group) {
    /* A narrow dtype's tiles take B directly if they are paired, and only then. */
    if (!view->kernels->tile[kind][0][0] ||
        (view->direct && tn_is_paired(kind) != (view->direct >> TN_B)))
        return;
    tn_blocking blocking;
    blocking.view = view;
    blocking.kind = kind;
    blocking.lanes_group = lanes_group;
    for (int group = 0; group < TN_GROUPS; group++) {
        tn_nest_group_order(&view->nest, walked_as(kind, group), largest_operand(view, kind, group),
                            &blocking.walk[group]);
        blocking.total[group] = view->total[walked_as(kind, group)];
    }
    /* The lanes follow each operand that has their group, where that makes a new order. */
    tn_axis_list tried[TN_OPERANDS], *lanes = &blocking.walk[lanes_group];
    for (int lead = 0, count = 0; lead < TN_OPERANDS; lead++) {
        if (!(tn_spans(kind, lead) >> lanes_group & 1))
            continue;
        tn_nest_group_order(&view->nest, walked_as(kind, lanes_group), lead, lanes);
        bool fresh = true;
        for (int i = 0; i < count; i++)
            fresh &= memcmp(tried[i].axis, lanes->axis, (size_t)lanes->count) != 0;
        if (!fresh)
            continue;
        tried[count++] = *lanes;
        for (blocking.style = 0; blocking.style < TN_BLOCK_STYLES; blocking.style++)
            if (tn_choose_block(&blocking))
                try_tilings(s, &blocking);
    }
}

/* Where no group can fill a vector, shorter ones save the packing and the masked stores. */
static const tn_kernels *choose_kernels(const tn_view *view, const tn_target *target) {
    const tn_isa isa = target->isa;
    const tn_kernels *kernels = tn_kernels_in(target->semiring, isa, view->nest.dtype);
    if (view->direct)
        return tn_narrow_kernels(tn_isa_shorter(isa), view->nest.of[TN_A].stored, view->nest.dtype);
    if (view->nest.of[TN_A].second)
        return tn_dot_kernels(isa, view->nest.dtype);
    for (int group = 0; group < TN_GROUPS; group++)
        if (view->total[group] >= kernels->lanes)
            return kernels;
    return view->shorter;
}

static const tn_kernels *packer_of(const tn_nest *nest, int input, const tn_kernels *tiles,
                                   tn_isa isa) {
    const tn_kernels *narrow = tn_narrow_kernels(isa, nest->of[input].stored, nest->dtype);
    if (narrow && narrow->lanes > tiles->lanes)
        narrow = tn_narrow_kernels(tn_isa_shorter(isa), nest->of[input].stored, nest->dtype);
    return narrow && narrow->lanes == tiles->lanes ? narrow : NULL;
}

/* `direct` inputs are the view's A, and then its B. */
static void make_view(const tn_nest *nest, bool swapped, int direct, bool a_alone,
                      const tn_target *target, tn_view *view) {
    view->direct = (1U << direct) - 1;
    const unsigned as_given = direct == 1 ? 1U << swapped : view->direct;
    tn_staged_nest(nest, as_given, NULL, &view->nest, NULL);
    if (swapped)
        tn_nest_swap_inputs(&view->nest);
    view->prices = target->prices;
    view->swapped = swapped;
    view->a_alone = a_alone;
    tn_nest_totals(&view->nest, view->total);
    view->shorter = tn_kernels_in(target->semiring, tn_isa_shorter(target->isa), nest->dtype);
    view->kernels = choose_kernels(view, target);
    for (int operand = 0; operand < TN_OPERANDS; operand++) {
        const int given = operand == TN_D ? TN_D : operand ^ swapped;
        view->staging_cycles[operand] = tn_staging_cycles(nest, as_given, given, target->isa);
        if (operand != TN_D)
            view->packer[operand] = packer_of(nest, given, view->kernels, target->isa);
        tn_nest_order(&view->nest, operand, &view->orders[operand]);
        view->bytes[operand] = tn_nest_bytes(&view->nest, operand);
        const bool cold = view->nest.of[operand].cold;
        view->reach[operand] = tn_nest_reach(&view->nest, operand) +
                               (cold && view->bytes[operand] > TN_L1_BYTES ? TN_L3_BYTES : 0);
    }
}

static void try_outer_tiles(search *s, const tn_view *view, int views) {
    for (int i = 0; i < views; i++)
        if (view[i].total[TN_M] > 1 || (i == 0 && view[i].total[TN_N] == 1))
            try_kind(s, &view[i], TN_TILE_OUTER, TN_M);
}

/* The other tiles treat their inputs alike, and are taller than wide. */
static const tn_view *taller_view(const tn_view *view, int views) {
    return view + (views > 1 && view->total[TN_N] > view->total[TN_M]);
}

static void try_vector_tiles(search *s, const tn_view *view) {
    const bool paired = view->total[TN_M] == 1 && view->total[TN_N] == 1 && view->total[TN_G] > 1;
    if (view->total[TN_G] > 1 && !paired)
        try_kind(s, view, TN_TILE_BATCH, TN_G);
    if (view->total[TN_G] > 1 && view->total[TN_N] == 1)
        try_kind(s, view, TN_TILE_PAIRED, TN_M);
    if (view->total[TN_K] > 1)
        try_kind(s, view, paired ? TN_TILE_PAIRED_SUM : TN_TILE_SUM, TN_K);
}

static void try_all(search *s, int views) {
    try_outer_tiles(s, s->best->views, views);
    try_vector_tiles(s, taller_view(s->best->views, views));
}

/* Tiles that convert a narrow input as they load it. */
static void try_direct(search *s, const tn_nest *nest, int views, const tn_target *target) {
    tn_view *view = s->best->direct_views;
    const bool a_alone = views == 1, taller = taller_view(s->best->views, views)->swapped;
    for (int input = 0; input < views; input++) {
        if (!tn_narrow_kernels(target->isa, nest->of[input].stored, nest->dtype))
            continue;
        make_view(nest, input, 1, a_alone, target, &view[input]);
        try_outer_tiles(s, &view[input], 1);
        if (view[input].total[TN_M] >= view[input].total[TN_N])
            try_vector_tiles(s, &view[input]);
        if (input == taller && nest->of[TN_A].stored == nest->of[TN_B].stored) {
            make_view(nest, input, 2, a_alone, target, &view[TN_INPUTS]);
            try_vector_tiles(s, &view[TN_INPUTS]);
        }
    }
}

/* Where the widest vectors need packing, shorter ones may fit the runs as they lie. */
static void try_shorter(search *s, int views) {
    const tn_view *own = s->best->views;
    const tn_tiling *best = &s->best->tiling;
    const double fmas = (double)tn_nest_volume(&own->nest) *
                        (tn_is_complex(own->nest.dtype) ? 2 : 1) / own->kernels->lanes;
    if (!tn_is_wide(own->kernels) || !(best->pack[TN_A] || best->pack[TN_B]) ||
        best->cycles < fmas + LEAST_SHORTER_GAIN_CYCLES)
        return;
    tn_view *view = s->best->shorter_views;
    for (int i = 0; i < views; i++) {
        view[i] = own[i];
        view[i].kernels = own->shorter;
    }
    try_outer_tiles(s, view, views);
    try_vector_tiles(s, taller_view(view, views));
}

void tn_choose_blocking(const tn_nest *nest, bool a_alone, const tn_target *target,
                        tn_choice *choice) {
    static const tn_engine by_precedence[] = {TN_ENGINE_REDUCE, TN_ENGINE_STREAM, TN_ENGINE_PACKED,
                                              TN_ENGINE_DIRECT};
    const int views = a_alone ? 1 : 2;
    for (int i = 0; i < views; i++)
        make_view(nest, i, 0, a_alone, target, &choice->views[i]);
    const bool forced = target->engine >= TN_ENGINE_PACKED && target->engine <= TN_ENGINE_REDUCE;
    search s = {forced ? target->engine : TN_ENGINE_AUTO, choice, false};
    try_all(&s, views);
    if (!s.found) {
        s.engine = TN_ENGINE_AUTO;
        try_all(&s, views);
    }
    const bool has_dots = nest->of[TN_A].second;
    if (!has_dots && tn_nest_converts_any(nest))
        try_direct(&s, nest, views, target);
    else if (!has_dots && !forced)
        try_shorter(&s, views);
    choice->engine = s.engine;
    for (int i = 0; choice->engine == TN_ENGINE_AUTO; i++)
        if (serves(by_precedence[i], &choice->blocking, &choice->tiling))
            choice->engine = by_precedence[i];
}
