/* A region grows from its last step down through large intermediates, for as long as the labels
 * that they all have can cut them into blocks that fit a cache. Then a few blocks and layouts are
 * priced against the same steps one after another. Like all that decides the order of a sum, this
 * goes by the model's caches, not the machine's. */
#include "einsum/fusion.h"

#include "einsum/layouts.h"
#include "einsum/links.h"
#include "plan/lower/lower.h"
#include "plan/model/model.h"

#include <math.h>
#include <string.h>

enum {
    MOST_STEPS = TN_MAX_FACTORS - 1,
    /* A smaller intermediate stays in the workers' own caches anyway. */
    LARGE_BYTES = TN_L2_BYTES,
    /* The blocks of an intermediate that are tried: from one that leaves room in L1 for its
     * neighbours, to one that does in L2. */
    LEAST_BLOCK_BYTES = TN_L1_BYTES / 2,
    MOST_BLOCK_BYTES = TN_L2_BYTES / 2,
    BLOCK_GROWTH = 4,
    /* Enough to keep 64 workers evenly busy. */
    ENOUGH_PASSES = 256,
    /* Blocks of a label are a multiple of this, so that vectors along it are whole. */
    BLOCK_UNIT = 16,
    /* A split's passes are added one after another, so rounding errors grow with them. */
    MOST_PASSES_IN_SPLIT = 128,
    SPLITS_BYTES = 1 << 20,
    MOST_SPLITS_BYTES = 8 << 20,
};

typedef struct fuser {
    tn_arena *arena, *trial;
    tn_steps *steps;
    const tn_sequence *sequence;
    const tn_target *target;
    double *apart; /* each step's cycles outside a region, once they are known */
} fuser;

/* A region with room for its lists. */
typedef struct candidate {
    tn_region region;
    int32_t nodes[MOST_STEPS], labels[TENON_MAX_RANK];
    int shared;     /* the labels that may be cut; the region has the first few */
    double largest; /* intermediate, in bytes */
    double gain;    /* in cycles */
} candidate;

static double bytes_of(const tn_steps *steps, int32_t node) {
    return tn_term_size(steps, node) * tn_dtype_bytes(steps->terms[node].stored);
}

/* Whether a result is worth keeping local, and is made in the same loops as it is read. */
static bool may_be_local(const fuser *f, int32_t node) {
    const tn_steps *steps = f->steps;
    const tn_placed_step *placed = f->sequence->steps;
    if (tn_is_factor(steps, node) || placed[node].homed ||
        placed[node].loop != placed[steps->terms[node].reader].loop)
        return false;
    const double bytes = bytes_of(steps, node);
    const tn_node *nodes = f->sequence->tree->nodes;
    const double fmas = (nodes[node].volume + nodes[steps->terms[node].reader].volume) /
                        tn_set_size(&steps->labels->graph, nodes[node].set);
    return bytes >= LARGE_BYTES && fmas <= tn_model.fusion.most_element_fmas;
}

/* Adds a factor of one of the candidate's steps, if enough labels are left to cut it. */
static void try_to_add(const fuser *f, candidate *c, int32_t node) {
    if (c->region.count == MOST_STEPS || !may_be_local(f, node))
        return;
    const double largest = fmax(c->largest, bytes_of(f->steps, node));
    int32_t left[TENON_MAX_RANK];
    int count = 0;
    double passes = 1;
    for (int i = 0; i < c->shared; i++) {
        if (tn_set_find(f->steps->terms[node].set, c->labels[i]) < 0)
            continue;
        left[count++] = c->labels[i];
        passes *= (double)f->steps->extents[c->labels[i]];
    }
    if (largest / passes > MOST_BLOCK_BYTES)
        return;
    memcpy(c->labels, left, (size_t)count * sizeof *left);
    c->shared = count;
    c->largest = largest;
    c->nodes[c->region.count++] = node;
}

/* For a candidate that has its last step and the labels to choose from. */
static void grow(const fuser *f, candidate *c) {
    for (int i = 0; i < c->region.count; i++) {
        try_to_add(f, c, f->steps->terms[c->nodes[i]].factors.x);
        try_to_add(f, c, f->steps->terms[c->nodes[i]].factors.y);
    }
    /* The tree numbers each node after its factors. */
    const int count = c->region.count;
    int32_t grown[MOST_STEPS];
    memcpy(grown, c->nodes, sizeof grown);
    for (int i = 0; i < count; i++)
        tn_set_insert((tn_label_set){i, c->nodes}, grown[i]);
}

/* The least stride in bytes that a label has in the large tensors around a candidate. Cutting it
 * leaves stretches that long. */
static double least_stride(const fuser *f, const candidate *c, int32_t label) {
    const tn_steps *steps = f->steps;
    const tn_label_set inner = {c->region.count - 1, (int32_t *)c->nodes};
    double least = INFINITY;
    for (int i = 0; i <= 2 * c->region.count; i++) {
        const tn_pair pair = steps->terms[c->nodes[tn_min(i / 2, inner.count)]].factors;
        const int32_t node = i / 2 > inner.count ? c->nodes[inner.count] : i % 2 ? pair.y : pair.x;
        const tn_term *term = &steps->terms[node];
        const int index = tn_set_find(term->set, label);
        if (index >= 0 && term->strides[index] && tn_set_find(inner, node) < 0 &&
            bytes_of(steps, node) > MOST_BLOCK_BYTES)
            least = fmin(least, fabs((double)term->strides[index]) * tn_dtype_bytes(term->stored));
    }
    return least;
}

static void put_slowest_labels_first(const fuser *f, candidate *c) {
    double strides[TENON_MAX_RANK];
    for (int i = 0; i < c->shared; i++) {
        const int32_t label = c->labels[i];
        const double stride = least_stride(f, c, label);
        int at = i;
        for (; at > 0 && strides[at - 1] < stride; at--) {
            strides[at] = strides[at - 1];
            c->labels[at] = c->labels[at - 1];
        }
        strides[at] = stride;
        c->labels[at] = label;
    }
}

/* Sets the region's labels and block for about so many passes. */
static void cut(const fuser *f, candidate *c, double passes) {
    tn_region *region = &c->region;
    region->labels = (tn_label_set){0, c->labels};
    int64_t extent;
    do {
        extent = f->steps->extents[c->labels[region->labels.count++]];
        passes /= (double)extent;
    } while (passes > 1 && region->labels.count < c->shared);
    const int64_t block = tn_max(1, (int64_t)(1 / passes));
    const int64_t even = tn_ceil_div(extent, tn_ceil_div(extent, block));
    region->block = 2 * even > BLOCK_UNIT ? tn_min(tn_round_up(even, BLOCK_UNIT), extent) : even;
}

/* NULL takes the steps out of the region again. */
static void enter(const fuser *f, const tn_region *steps_of, tn_region *region) {
    for (int i = 0; i < steps_of->count; i++)
        f->steps->terms[steps_of->nodes[i]].region = region;
    for (int i = 0; i < steps_of->count; i++)
        tn_lay_out_for_writer(f->steps, steps_of->nodes[i]);
}

static double cycles_apart(const fuser *f, const tn_region *region) {
    double cycles = 0;
    for (int i = 0; i < region->count; i++) {
        const int32_t node = region->nodes[i];
        if (f->apart[node] == 0)
            f->apart[node] = tn_step_cycles(f->steps, node, f->target, f->trial);
        cycles += f->apart[node];
        if (i < region->count - 1)
            cycles += bytes_of(f->steps, node) * tn_model.fusion.shared_cycles_per_byte;
    }
    return cycles;
}

int64_t tn_region_splits(const tn_steps *steps, const tn_region *region, int64_t passes) {
    const double room = SPLITS_BYTES / bytes_of(steps, tn_region_root(region));
    return tn_max(tn_min(tn_min(passes, ENOUGH_PASSES), (int64_t)room),
                  tn_ceil_div(passes, MOST_PASSES_IN_SPLIT));
}

/* For one pass. */
static double links_cycles(const fuser *f, const tn_links *links) {
    double cycles = 0;
    for (int i = 0; i < links->count; i++) {
        tn_problem problem;
        tn_step_problem(f->steps, links->nodes[i], &problem);
        tn_link_problem(f->steps, links, i, &problem);
        cycles += tn_problem_cycles(f->trial, &problem, f->target);
    }
    return cycles;
}

static double cycles_fused(const fuser *f, tn_region *region) {
    const double passes = tn_region_passes(f->steps, region);
    double cycles = passes * region->count * tn_model.fusion.operation_cycles, items = passes;
    if (region->sums) {
        items = (double)tn_region_splits(f->steps, region, (int64_t)passes);
        const double bytes = items * bytes_of(f->steps, tn_region_root(region));
        if (bytes > MOST_SPLITS_BYTES)
            return INFINITY;
        cycles += bytes * tn_model.fusion.split_cycles_per_byte;
    }
    enter(f, region, region);
    tn_links links;
    for (int i = 0; i < region->count; i += links.count) {
        tn_find_links(f->steps, region->nodes + i, region->count - i, &links);
        cycles += passes * links_cycles(f, &links);
    }
    enter(f, region, NULL);
    return cycles * (1 + tn_model.fusion.idle_passes / items);
}

/* Tries the regions that end in a step and cut some of these labels. */
static void try_labels(const fuser *f, int32_t root, tn_label_set labels, bool sums,
                       candidate *best) {
    candidate c = {.region = {.count = 1, .sums = sums}, .nodes = {root}};
    c.region.nodes = c.nodes;
    /* A label that slices have cut to one index would only deepen the loops, past their limit. */
    for (int i = 0; i < labels.count; i++)
        if (f->steps->extents[labels.label[i]] > 1)
            c.labels[c.shared++] = labels.label[i];
    grow(f, &c);
    if (c.region.count == 1)
        return;
    put_slowest_labels_first(f, &c);
    const double apart = cycles_apart(f, &c.region);
    double tried = 0;
    for (int bytes = LEAST_BLOCK_BYTES; bytes <= MOST_BLOCK_BYTES; bytes *= BLOCK_GROWTH) {
        cut(f, &c, c.largest / bytes);
        if (tn_region_passes(f->steps, &c.region) == tried)
            continue;
        tried = tn_region_passes(f->steps, &c.region);
        for (int first = 0; first <= (c.region.block >= BLOCK_UNIT); first++) {
            c.region.label_first = first;
            c.region.cycles = cycles_fused(f, &c.region);
            c.gain = apart - c.region.cycles;
            if (c.gain > best->gain)
                *best = c;
        }
    }
}

/* The longest label that both factors of a step have and its result lacks, or -1. */
static int32_t longest_summed(const tn_steps *steps, const tn_term *term) {
    const tn_label_set x = steps->terms[term->factors.x].set;
    int32_t longest = -1;
    for (int i = 0; i < x.count; i++)
        if (tn_set_find(term->set, x.label[i]) < 0 &&
            tn_set_find(steps->terms[term->factors.y].set, x.label[i]) >= 0 &&
            (longest < 0 || steps->extents[x.label[i]] > steps->extents[longest]))
            longest = x.label[i];
    return longest;
}

static void fuse_at(const fuser *f, int32_t root) {
    const tn_term *term = &f->steps->terms[root];
    if (term->region || (!may_be_local(f, term->factors.x) && !may_be_local(f, term->factors.y)))
        return;
    candidate best = {0};
    int32_t summed = longest_summed(f->steps, term);
    try_labels(f, root, term->set, false, &best);
    if (summed >= 0)
        try_labels(f, root, (tn_label_set){1, &summed}, true, &best);
    if (best.gain == 0)
        return;
    candidate *kept = TN_NEW(f->arena, candidate, 1);
    *kept = best;
    kept->region.nodes = kept->nodes;
    kept->region.labels.label = kept->labels;
    enter(f, &kept->region, &kept->region);
}

void tn_fuse_steps(tn_arena *arena, tn_arena *trial, tn_steps *steps, const tn_sequence *sequence,
                   const tn_target *target) {
    if (sequence->peak_bytes < LARGE_BYTES)
        return;
    const int32_t root = tn_tree_root(sequence->tree);
    const fuser f = {arena, trial, steps, sequence, target, TN_NEW(arena, double, root + 1)};
    memset(f.apart, 0, (size_t)(root + 1) * sizeof *f.apart);
    for (int32_t node = root; !tn_is_factor(steps, node); node--)
        fuse_at(&f, node);
}
