/* An order for many tensors: always multiply the pair that looks best now. No one measure of that
 * suits all networks, so several are tried and the fewest multiply-adds win. */
#include "einsum/path.h"

#include <math.h>
#include <string.h>

enum {
    /* Partners looked at through one label, which thousands of tensors may have. */
    PARTNERS_PER_LABEL = 48,
    /* The first trials use plain measures, the later ones add noise. A trial is worth so many
     * multiply-adds for each tensor, and all together visit at most so many tensors. */
    PLAIN_TRIALS = 4,
    MOST_TRIALS = 64,
    TRIAL_WORTH = 50000,
    MOST_VISITS = 6000,
    /* Labels compared, about a second's worth, after which the search hurries to its end. Only
     * thousands of tensors that each share dozens of labels with hundreds of others get there. */
    MOST_EFFORT = 200000000,
};

typedef struct tensor {
    tn_label_set set;
    double size;
    bool used;
} tensor;

typedef struct candidate {
    double score; /* the least is best */
    tn_pair pair;
} candidate;

typedef struct search {
    const tn_graph *graph;
    int trial, made; /* tensors, the inputs included */
    tensor *tensors;
    int32_t *kept; /* the labels of the products */
    int *holders;
    int32_t **holder; /* for each label, the tensors that have it */
    candidate *heap;
    int heap_count;
    tn_pair *pairs;
    double cost;
    int64_t effort; /* of all trials */
} search;

static bool precedes(const candidate *p, const candidate *q) {
    if (p->score != q->score)
        return p->score < q->score;
    return p->pair.x != q->pair.x ? p->pair.x < q->pair.x : p->pair.y < q->pair.y;
}

static void push(search *s, candidate c) {
    int at = s->heap_count++;
    for (; at > 0 && precedes(&c, &s->heap[(at - 1) / 2]); at = (at - 1) / 2)
        s->heap[at] = s->heap[(at - 1) / 2];
    s->heap[at] = c;
}

static tn_pair pop(search *s) {
    const tn_pair first = s->heap[0].pair;
    const candidate last = s->heap[--s->heap_count];
    int at = 0;
    for (int child; (child = 2 * at + 1) < s->heap_count; at = child) {
        child += child + 1 < s->heap_count && precedes(&s->heap[child + 1], &s->heap[child]);
        if (!precedes(&s->heap[child], &last))
            break;
        s->heap[at] = s->heap[child];
    }
    s->heap[at] = last;
    return first;
}

/* From 0 to below 1; fixed by the trial and the pair. */
static double noise(int trial, int32_t x, int32_t y) {
    uint64_t bits = (uint64_t)trial << 40 | (uint64_t)tn_min(x, y) << 20 | (uint64_t)tn_max(x, y);
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return (double)(bits >> 11) * 0x1p-53;
}

static double score_of(const search *s, int32_t x, int32_t y) {
    int32_t kept[2 * TENON_MAX_RANK];
    double volume;
    const tensor *p = &s->tensors[x], *q = &s->tensors[y];
    const double size =
        tn_set_size(s->graph, tn_set_product(s->graph, s->holders, p->set, q->set, kept, &volume));
    const double inputs = p->size + q->size;
    const double weight = s->trial < PLAIN_TRIALS ? 1 : 0.5 + noise(s->trial, x, y);
    switch (s->trial % PLAIN_TRIALS) {
    case 0: /* the memory that it frees */
        return size * weight - inputs;
    case 1: /* the same, as a share */
        return size * weight / inputs;
    case 2: /* small results first */
        return size * weight - inputs / 4;
    default: /* cheap products first, and those that shrink */
        return volume * weight * size / inputs;
    }
}

/* Offers a tensor's best partner among those that it shares a summed label with. */
static void offer(search *s, int32_t x) {
    candidate best = {0, {x, -1}};
    const tn_label_set set = s->tensors[x].set;
    for (int i = 0; i < set.count; i++) {
        const int32_t label = set.label[i];
        if (s->graph->labels[label].in_output)
            continue;
        const int count = s->holders[label], seen = (int)tn_min(count, PARTNERS_PER_LABEL);
        for (int j = 0, start = seen < count ? x : 0; j < seen; j++) {
            if (best.pair.y >= 0 && s->effort > MOST_EFFORT)
                break;
            const int32_t y = s->holder[label][(start + j) % count];
            if (y == x)
                continue;
            s->effort += set.count + s->tensors[y].set.count;
            const candidate c = {score_of(s, x, y), {x, y}};
            if (best.pair.y < 0 || precedes(&c, &best))
                best = c;
        }
    }
    if (best.pair.y >= 0)
        push(s, best);
}

static void enter(search *s, tn_label_set set) {
    s->tensors[s->made] = (tensor){set, tn_set_size(s->graph, set), false};
    for (int i = 0; i < set.count; i++)
        s->holder[set.label[i]][s->holders[set.label[i]]++] = s->made;
    s->made++;
}

static void retire(search *s, int32_t x) {
    const tn_label_set set = s->tensors[x].set;
    s->tensors[x].used = true;
    for (int i = 0; i < set.count; i++) {
        int32_t *holder = s->holder[set.label[i]];
        while (*holder != x)
            holder++;
        *holder = s->holder[set.label[i]][--s->holders[set.label[i]]];
    }
}

static int32_t multiply(search *s, tn_pair pair) {
    const int step = s->made - s->graph->count;
    double volume;
    tn_label_set set =
        tn_set_product(s->graph, s->holders, s->tensors[pair.x].set, s->tensors[pair.y].set,
                       s->kept + (size_t)step * TENON_MAX_RANK, &volume);
    /* With more labels than this, the cost alone rules the order out. */
    set.count = (int)tn_min(set.count, TENON_MAX_RANK);
    s->pairs[step] = pair;
    s->cost += volume;
    retire(s, pair.x);
    retire(s, pair.y);
    enter(s, set);
    return s->made - 1;
}

static void run_trial(search *s) {
    const tn_graph *graph = s->graph;
    memset(s->holders, 0, (size_t)graph->label_count * sizeof *s->holders);
    s->made = s->heap_count = 0;
    s->cost = 0;
    for (int i = 0; i < graph->count; i++)
        enter(s, graph->inputs[i]);
    for (int i = 0; i < graph->count; i++)
        offer(s, i);
    while (s->heap_count > 0) {
        const tn_pair pair = pop(s);
        if (!s->tensors[pair.x].used)
            offer(s, s->tensors[pair.y].used ? pair.x : multiply(s, pair));
    }
    /* What is left shares no sum: the two smallest go first. */
    for (int32_t x = 0; x < s->made; x++)
        if (!s->tensors[x].used)
            push(s, (candidate){s->tensors[x].size, {x, x}});
    while (s->heap_count > 1) {
        const int32_t x = pop(s).x, y = pop(s).x, product = multiply(s, (tn_pair){x, y});
        push(s, (candidate){s->tensors[product].size, {product, product}});
    }
}

void tn_search_greedy(tn_arena *arena, const tn_graph *graph, tn_pair *pairs) {
    const int count = graph->count;
    search s = {.graph = graph};
    s.tensors = TN_NEW(arena, tensor, 2 * count);
    s.kept = TN_NEW(arena, int32_t, (count + 1) * TENON_MAX_RANK);
    s.holders = TN_NEW(arena, int, graph->label_count);
    s.holder = TN_NEW(arena, int32_t *, graph->label_count);
    s.heap = TN_NEW(arena, candidate, count);
    s.pairs = TN_NEW(arena, tn_pair, count);
    for (int i = 0; i < graph->label_count; i++)
        s.holder[i] = TN_NEW(arena, int32_t, graph->labels[i].holders);

    double best = INFINITY;
    for (; s.trial < MOST_TRIALS && s.effort <= MOST_EFFORT; s.trial++) {
        const double visits = (double)s.trial * count;
        if (s.trial >= PLAIN_TRIALS && (visits > MOST_VISITS || visits * TRIAL_WORTH > best))
            break;
        run_trial(&s);
        if (s.trial == 0 || s.cost < best) {
            best = s.cost;
            memcpy(pairs, s.pairs, (size_t)(count - 1) * sizeof *pairs);
        }
    }
}
