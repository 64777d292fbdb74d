/* The best order for a few tensors, by dynamic programming over their subsets. */
#include "einsum/path.h"

#include <math.h>
#include <string.h>

/* The search takes 3^n steps: some milliseconds at most. */
enum { MOST_TENSORS = 12, MOST_KINDS = 64 };

/* Labels that the same tensors have act as one. Bit i stands for tensor i, and the bit after the
 * last for the output. */
typedef struct kinds {
    int count;
    unsigned holders[MOST_KINDS];
    double extent[MOST_KINDS];
} kinds;

/* The product of a subset of the tensors. */
typedef struct subset {
    uint64_t kinds; /* that it keeps */
    double size, cost;
    unsigned part; /* one of the two subsets that it is best made of */
} subset;

static bool find_kinds(tn_arena *arena, const tn_graph *graph, kinds *all) {
    unsigned *holders = TN_NEW(arena, unsigned, graph->label_count);
    memset(holders, 0, (size_t)graph->label_count * sizeof *holders);
    for (int i = 0; i < graph->count; i++)
        for (int j = 0; j < graph->inputs[i].count; j++)
            holders[graph->inputs[i].label[j]] |= 1U << i;
    all->count = 0;
    for (int label = 0; label < graph->label_count; label++) {
        if (!holders[label])
            continue;
        const unsigned own = holders[label] | (unsigned)graph->labels[label].in_output
                                                  << graph->count;
        int kind = 0;
        while (kind < all->count && all->holders[kind] != own)
            kind++;
        if (kind == MOST_KINDS)
            return false;
        if (kind == all->count) {
            all->holders[all->count] = own;
            all->extent[all->count++] = 1;
        }
        all->extent[kind] *= (double)graph->labels[label].extent;
    }
    return true;
}

static double size_of(const kinds *all, uint64_t set) {
    double size = 1;
    for (; set; set &= set - 1)
        size *= all->extent[__builtin_ctzll(set)];
    return size;
}

static subset solve(const kinds *all, const subset *known, unsigned members) {
    const unsigned lowest = members & -members, others = members ^ lowest;
    subset best = {0, 0, others ? INFINITY : 0, lowest};
    for (int kind = 0; kind < all->count; kind++)
        if (all->holders[kind] & members && all->holders[kind] & ~members)
            best.kinds |= (uint64_t)1 << kind;
    best.size = size_of(all, best.kinds);
    for (unsigned part = others; part; part = (part - 1) & others) {
        const subset *x = &known[members ^ part], *y = &known[part];
        if (x->cost + y->cost + best.size >= best.cost)
            continue;
        const double cost = x->cost + y->cost + x->size * size_of(all, y->kinds & ~x->kinds);
        if (cost < best.cost) {
            best.cost = cost;
            best.part = part;
        }
    }
    return best;
}

/* Appends the pairs that make a subset, and returns its tensor's number. */
static int32_t write_pairs(const subset *known, unsigned members, int count, tn_pair *pairs,
                           int *written) {
    if (!(members & (members - 1)))
        return __builtin_ctz(members);
    const int32_t x = write_pairs(known, members ^ known[members].part, count, pairs, written);
    const int32_t y = write_pairs(known, known[members].part, count, pairs, written);
    pairs[*written] = (tn_pair){x, y};
    return count + (*written)++;
}

bool tn_search_optimal(tn_arena *arena, const tn_graph *graph, tn_pair *pairs) {
    kinds all;
    if (graph->count > MOST_TENSORS || !find_kinds(arena, graph, &all))
        return false;
    const unsigned everyone = (1U << graph->count) - 1;
    subset *known = TN_NEW(arena, subset, everyone + 1);
    for (unsigned members = 1; members <= everyone; members++)
        known[members] = solve(&all, known, members);
    int written = 0;
    write_pairs(known, everyone, graph->count, pairs, &written);
    return true;
}
