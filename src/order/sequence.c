#include "order/sequence.h"

#include <math.h>

typedef struct loop {
    int outer;      /* or -1 */
    double repeats; /* of its body */
    /* The results that are made just before it, and their bytes. Making them takes `peak`. */
    int32_t first;
    double held, peak;
} loop;

typedef struct arranging {
    tn_sequence *s;
    const tn_slicing *slicing;
    loop loops[TENON_MAX_SLICES];
} arranging;

/* An event that stands for all those that make a node. */
enum { MAKE = TN_END_LOOP + 1 };

void tn_sequence_start(tn_arena *arena, const tn_tree *tree, tn_sequence *sequence) {
    const tn_graph *graph = tree->graph;
    const int events = graph->count + 2 * (int)tn_min(graph->label_count, TENON_MAX_SLICES);
    *sequence = (tn_sequence){.tree = tree,
                              .steps = TN_NEW(arena, tn_placed_step, tree->count),
                              .events = TN_NEW(arena, tn_event, events),
                              .stack = TN_NEW(arena, tn_event, events),
                              .extents = TN_NEW(arena, int64_t, graph->label_count),
                              .slices = TN_NEW(arena, int8_t, graph->label_count)};
    for (int i = 0; i < graph->label_count; i++) {
        sequence->extents[i] = graph->labels[i].extent;
        sequence->slices[i] = -1;
    }
}

static void measure_nodes(tn_sequence *s) {
    const tn_tree *tree = s->tree;
    for (int32_t node = 0; node < tree->count; node++) {
        const tn_label_set set = tree->nodes[node].set;
        tn_placed_step *own = &s->steps[node];
        *own = (tn_placed_step){.size = 1, .loop = -1, .next = -1};
        for (int i = 0; i < set.count; i++) {
            const int slice = (int)s->slices[set.label[i]];
            own->size = tn_times(own->size, (double)s->extents[set.label[i]]);
            own->sliced |= slice < 0 ? 0 : UINT64_C(1) << slice;
        }
        s->work += set.count;
        if (tn_is_leaf(tree, node)) {
            own->element_bytes = tree->graph->element_bytes[node];
            continue;
        }
        const tn_placed_step *x = &s->steps[tree->nodes[node].factors.x],
                             *y = &s->steps[tree->nodes[node].factors.y];
        own->element_bytes = (int)tn_max(x->element_bytes, y->element_bytes);
        own->homed = (x->sliced | y->sliced) & ~(node == tn_tree_root(tree) ? 0 : own->sliced);
    }
}

static double iterations(const arranging *a, int slice) {
    const tn_slice own = a->slicing->of[slice];
    return (double)a->s->tree->graph->labels[own.label].extent / (double)own.block;
}

/* Takes a factor out of the loops, from the innermost on, whose labels it lacks. */
static void place_factor(arranging *a, int32_t node, int innermost) {
    tn_placed_step *own = &a->s->steps[node];
    own->loop = innermost;
    while (own->loop >= 0 && !(own->sliced >> own->loop & 1))
        own->loop = a->loops[own->loop].outer;
}

/* The elements of a far factor that a step reads beyond its first reading. A small block stays in a
 * cache while the innermost loops, whose labels it lacks, go by. */
static double reads_again(const arranging *a, int32_t factor, int around) {
    const tn_graph *graph = a->s->tree->graph;
    const tn_placed_step *own = &a->s->steps[factor];
    if (around < 0 || !tn_is_leaf(a->s->tree, factor))
        return 0;
    const double elements = graph->far_elements[factor];
    double times = 1;
    for (bool is_held = own->size<TN_FAR_ELEMENTS; elements> 0 && around >= 0;
         around = a->loops[around].outer) {
        const tn_slice slice = a->slicing->of[around];
        const double run = (double)slice.block * (double)graph->labels[slice.label].far_stride;
        const bool has = own->sliced >> around & 1;
        is_held &= !has;
        if (!is_held)
            times =
                tn_times(times, fmin(iterations(a, around),
                                     has ? fmax(1, TN_PAGE_ELEMENTS / fmax(run, 1)) : INFINITY));
    }
    return (times - 1) * elements;
}

static void count_cost(arranging *a, int32_t node) {
    tn_sequence *s = a->s;
    tn_placed_step *own = &s->steps[node];
    double volume = s->tree->nodes[node].volume;
    for (uint64_t left = own->sliced | own->homed; left; left &= left - 1)
        volume /= iterations(a, __builtin_ctzll(left));
    const double repeats = own->loop < 0 ? 1 : a->loops[own->loop].repeats;
    own->cost = fmin((volume + TN_WRITE_COST * own->size) * repeats, TN_HOPELESS);
    const tn_node *step = &s->tree->nodes[node];
    own->cost *= tn_share_of_run(step->is_constant);
    s->cost += own->cost + TN_WRITE_COST * (reads_again(a, step->factors.x, own->loop) +
                                            reads_again(a, step->factors.y, own->loop));
    s->longest = fmax(s->longest, volume * repeats);
    s->multiply_adds += fmin(volume * repeats, TN_HOPELESS);
}

static void nest_loops(arranging *a) {
    tn_sequence *s = a->s;
    for (int32_t node = tn_tree_root(s->tree); !tn_is_leaf(s->tree, node); node--) {
        tn_placed_step *own = &s->steps[node];
        for (uint64_t left = own->homed; left; left &= left - 1) {
            const int slice = __builtin_ctzll(left), outer = own->loop;
            const double repeats =
                tn_times(outer < 0 ? 1 : a->loops[outer].repeats, iterations(a, slice));
            a->loops[own->loop = slice] = (loop){outer, repeats, -1, 0, 0};
        }
        count_cost(a, node);
        place_factor(a, s->tree->nodes[node].factors.x, own->loop);
        place_factor(a, s->tree->nodes[node].factors.y, own->loop);
    }
}

/* None for a factor of the network, or for the output. */
static double bytes_of(const tn_sequence *s, int32_t node) {
    if (tn_is_leaf(s->tree, node) || node == tn_tree_root(s->tree))
        return 0;
    return s->steps[node].size * s->steps[node].element_bytes;
}

/* The loop that a node's factor is made just before, or -1 if it is made in the node's own. */
static int loop_after(const arranging *a, int32_t node, int32_t factor) {
    const tn_placed_step *steps = a->s->steps;
    int after = -1;
    for (int around = steps[node].loop; around >= 0 && !(steps[factor].sliced >> around & 1);)
        around = a->loops[after = around].outer;
    return after;
}

/* A node's factors that are made in its own loop, or -1. The one that rises higher goes first. */
static tn_pair factors_in_turn(const arranging *a, int32_t node) {
    const tn_sequence *s = a->s;
    const tn_pair pair = s->tree->nodes[node].factors;
    const int32_t x = tn_is_leaf(s->tree, pair.x) || loop_after(a, node, pair.x) >= 0 ? -1 : pair.x;
    const int32_t y = tn_is_leaf(s->tree, pair.y) || loop_after(a, node, pair.y) >= 0 ? -1 : pair.y;
    return x < 0 || (y >= 0 && s->steps[y].rise > s->steps[x].rise) ? (tn_pair){y, x}
                                                                    : (tn_pair){x, y};
}

/* The list is made from its end, so its first entry is made last. */
static void hoist(arranging *a, int32_t node, int32_t factor) {
    tn_sequence *s = a->s;
    const int after = tn_is_leaf(s->tree, factor) ? -1 : loop_after(a, node, factor);
    if (after < 0)
        return;
    loop *own = &a->loops[after];
    int32_t *link = &own->first;
    for (int i = 0; i < 4 && *link >= 0 && s->steps[*link].rise < s->steps[factor].rise; i++)
        link = &s->steps[*link].next;
    s->steps[factor].next = *link;
    *link = factor;
    own->held += bytes_of(s, factor);
    own->peak = fmax(own->peak, s->steps[factor].rise + bytes_of(s, factor));
}

static void estimate_rises(arranging *a) {
    tn_sequence *s = a->s;
    for (int32_t node = s->tree->graph->count; node < s->tree->count; node++) {
        tn_placed_step *own = &s->steps[node];
        hoist(a, node, s->tree->nodes[node].factors.x);
        hoist(a, node, s->tree->nodes[node].factors.y);
        const tn_pair pair = factors_in_turn(a, node);
        const double x = pair.x < 0 ? 0 : bytes_of(s, pair.x),
                     y = pair.y < 0 ? 0 : bytes_of(s, pair.y);
        const double making = fmax(pair.x < 0 ? 0 : x + s->steps[pair.x].rise,
                                   pair.y < 0 ? 0 : x + y + s->steps[pair.y].rise);
        own->rise = fmax(x + y, making - (own->homed ? 0 : bytes_of(s, node)));
        for (int slice = own->loop; slice >= 0 && own->homed >> slice & 1;
             slice = a->loops[slice].outer)
            own->rise =
                fmax(own->rise + a->loops[slice].held, a->loops[slice].peak - bytes_of(s, node));
    }
}

/* Pushes the events that make a node, the last one first. */
static tn_event *push_making(const arranging *a, int32_t node, tn_event *top) {
    const tn_placed_step *steps = a->s->steps;
    const tn_pair pair = factors_in_turn(a, node);
    for (uint64_t left = steps[node].homed; left; left &= left - 1)
        *top++ = (tn_event){TN_END_LOOP, node, __builtin_ctzll(left), 0};
    *top++ = (tn_event){TN_STEP, node, -1, 0};
    if (pair.y >= 0)
        *top++ = (tn_event){(tn_event_kind)MAKE, pair.y, -1, 0};
    if (pair.x >= 0)
        *top++ = (tn_event){(tn_event_kind)MAKE, pair.x, -1, 0};
    for (int slice = steps[node].loop; slice >= 0 && steps[node].homed >> slice & 1;
         slice = a->loops[slice].outer) {
        *top++ = (tn_event){TN_BEGIN_LOOP, node, slice, 0};
        for (int32_t before = a->loops[slice].first; before >= 0; before = steps[before].next)
            *top++ = (tn_event){(tn_event_kind)MAKE, before, -1, 0};
    }
    return top;
}

static void list_events(const arranging *a) {
    tn_sequence *s = a->s;
    for (tn_event *top = push_making(a, tn_tree_root(s->tree), s->stack); top > s->stack;) {
        const tn_event event = *--top;
        if ((int)event.kind == MAKE)
            top = push_making(a, event.node, top);
        else
            s->events[s->event_count++] = event;
    }
}

/* A result that was made before a loop is alive to its end. */
static void count_bytes(const arranging *a) {
    tn_sequence *s = a->s;
    double alive = 0;
    for (tn_event *event = s->events; event < s->events + s->event_count; event++) {
        if (tn_starts_result(s, event))
            alive += bytes_of(s, event->node);
        event->bytes = alive;
        s->peak_bytes = fmax(s->peak_bytes, alive);
        if (event->kind == TN_END_LOOP)
            alive -= a->loops[event->slice].held;
        if (event->kind != TN_STEP)
            continue;
        const tn_pair pair = factors_in_turn(a, event->node);
        alive -= (pair.x < 0 ? 0 : bytes_of(s, pair.x)) + (pair.y < 0 ? 0 : bytes_of(s, pair.y));
        if (event->node != tn_tree_root(s->tree))
            s->largest = fmax(s->largest, s->steps[event->node].size);
    }
}

static void mark_slices(tn_sequence *s, const tn_slicing *slicing, bool clear) {
    for (int i = 0; i < slicing->count; i++) {
        const int32_t label = slicing->of[i].label;
        s->extents[label] = clear ? s->tree->graph->labels[label].extent : slicing->of[i].block;
        s->slices[label] = (int8_t)(clear ? -1 : i);
    }
}

void tn_sequence_arrange(tn_sequence *sequence, const tn_slicing *slicing) {
    arranging a; /* its loops need no clearing */
    a.s = sequence;
    a.slicing = slicing;
    sequence->cost = sequence->multiply_adds = sequence->longest = 0;
    sequence->peak_bytes = sequence->largest = 0;
    sequence->event_count = 0;
    sequence->work = 0;
    mark_slices(sequence, slicing, false);
    measure_nodes(sequence);
    mark_slices(sequence, slicing, true);
    nest_loops(&a);
    estimate_rises(&a);
    list_events(&a);
    count_bytes(&a);
}
