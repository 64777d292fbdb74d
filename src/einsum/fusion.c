/* A region grows from its last step down through large intermediates, for as long as the labels
 * that they all have can cut them into blocks that fit a cache. Then a few blocks and layouts are
 * priced against the same steps one after another. Like all that decides the order of a sum, this
 * goes by the model's caches, not the machine's. */
#include "einsum/fusion.h"

#include "einsum/adjoints.h"
#include "einsum/chains.h"
#include "einsum/layouts.h"
#include "plan/blocking/split.h"
#include "plan/lower/lower.h"
#include "plan/model/model.h"
#include "plan/pass/make.h"

#include <math.h>
#include <string.h>

/* With more multiply-adds for each of its elements, in the steps that write and read it, an
 * intermediate's trip to memory costs next to nothing. */
static const double MOST_ELEMENT_FMAS = 1024;
/* Of one that is whole, and so goes from core to core. The prices, fitted on one, leave that out.
 */
static const double SHARED_CYCLES_PER_BYTE = 0.12;
static const double OPERATION_CYCLES = 300;      /* to start an operation, in each iteration */
static const double SPLIT_CYCLES_PER_BYTE = 0.2; /* to write and add up the splits' results */
static const double IDLE_ITERATIONS = 2;         /* that workers lose waiting for the last */

enum {
    MOST_STEPS = 16,
    /* A smaller intermediate stays in the workers' own caches anyway. */
    LARGE_BYTES = TN_L2_BYTES,
    /* The blocks of an intermediate that are tried: from one that leaves room in L1 for its
     * neighbours, to one that does in L2. */
    LEAST_BLOCK_BYTES = TN_L1_BYTES / 2,
    MOST_BLOCK_BYTES = TN_L2_BYTES / 2,
    BLOCK_GROWTH = 4,
    /* Enough to keep 64 workers evenly busy. */
    ENOUGH_ITERATIONS = 256,
    /* Blocks of a label are a multiple of this, so that vectors along it are whole. */
    BLOCK_UNIT = 16,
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
    int32_t nodes[MOST_STEPS], backward[3 * MOST_STEPS], labels[TENON_MAX_RANK];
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
    return bytes >= LARGE_BYTES && fmas <= MOST_ELEMENT_FMAS;
}

/* Adds a factor of one of the candidate's steps, if enough labels are left to cut it. */
static void try_to_add(const fuser *f, candidate *c, int32_t node) {
    if (c->region.forward.count == MOST_STEPS || !may_be_local(f, node))
        return;
    const double largest = fmax(c->largest, bytes_of(f->steps, node));
    int32_t left[TENON_MAX_RANK];
    int count = 0;
    double iterations = 1;
    for (int i = 0; i < c->shared; i++) {
        if (tn_set_find(f->steps->terms[node].set, c->labels[i]) < 0)
            continue;
        left[count++] = c->labels[i];
        iterations *= (double)f->steps->extents[c->labels[i]];
    }
    if (largest / iterations > MOST_BLOCK_BYTES)
        return;
    memcpy(c->labels, left, (size_t)count * sizeof *left);
    c->shared = count;
    c->largest = largest;
    c->nodes[c->region.forward.count++] = node;
}

/* For a candidate that has its last step and the labels to choose from. */
static void grow(const fuser *f, candidate *c) {
    for (int i = 0; i < c->region.forward.count; i++) {
        try_to_add(f, c, f->steps->terms[c->nodes[i]].factors.x);
        try_to_add(f, c, f->steps->terms[c->nodes[i]].factors.y);
    }
    /* The tree numbers each node after its factors. */
    const int count = c->region.forward.count;
    int32_t grown[MOST_STEPS];
    memcpy(grown, c->nodes, sizeof grown);
    for (int i = 0; i < count; i++)
        tn_set_insert((tn_label_set){i, c->nodes}, grown[i]);
}

/* The least stride in bytes that a label has in the large tensors around a candidate. Cutting it
 * leaves runs that long. */
static double least_stride(const fuser *f, const candidate *c, int32_t label) {
    const tn_steps *steps = f->steps;
    const tn_label_set inner = {c->region.forward.count - 1, (int32_t *)c->nodes};
    double least = INFINITY;
    for (int i = 0; i <= 2 * c->region.forward.count; i++) {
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

/* Sets the region's labels and block for about so many iterations. */
static void cut(const fuser *f, candidate *c, double iterations) {
    tn_region *region = &c->region;
    region->labels = (tn_label_set){0, c->labels};
    int64_t extent;
    do {
        extent = f->steps->extents[c->labels[region->labels.count++]];
        iterations /= (double)extent;
    } while (iterations > 1 && region->labels.count < c->shared);
    const int64_t block = tn_max(1, (int64_t)(1 / iterations));
    const int64_t even = tn_ceil_div(extent, tn_ceil_div(extent, block));
    region->block = 2 * even > BLOCK_UNIT ? tn_min(tn_round_up(even, BLOCK_UNIT), extent) : even;
}

/* The backward pass makes the local results that it needs, and then the adjoints. */
static void list_backward(const tn_steps *steps, candidate *c) {
    tn_body *body = &c->region.backward;
    const int count = c->region.forward.count;
    for (int i = 0; i < count - 1; i++)
        if (steps->terms[c->nodes[i]].is_needed)
            body->nodes[body->count++] = c->nodes[i];
    const int remade = body->count;
    for (int i = count - 1; i >= 0; i--)
        body->count += tn_list_adjoints(steps, c->nodes[i], body->nodes + body->count);
    body->count = body->count > remade ? body->count : 0;
}

/* NULL takes the steps out of the region again. */
static void enter(const fuser *f, const tn_region *steps_of, tn_region *region) {
    const tn_body *forward = &steps_of->forward, *backward = &steps_of->backward;
    tn_term *terms = f->steps->terms;
    for (int i = 0; i < backward->count; i++)
        terms[backward->nodes[i]].region = region;
    for (int i = 0; i < forward->count; i++) {
        tn_term *term = &terms[forward->nodes[i]];
        term->region = region;
        term->is_local = region && i < forward->count - 1;
        if (f->steps->expression->gradients)
            terms[tn_adjoint(f->steps, forward->nodes[i])].is_local = term->is_local;
    }
    for (int i = 0; i < forward->count; i++)
        tn_lay_out_for_writer(f->steps, forward->nodes[i]);
}

static bool runs_forward(const tn_steps *steps, const tn_region *region) {
    const tn_gradients *gradients = steps->expression->gradients;
    return !gradients || gradients->has_forward || steps->terms[tn_region_root(region)].is_needed;
}

/* Of a step outside a region, and of passing on its result if it could have been local. */
static double step_cycles(const fuser *f, const tn_region *region, int32_t node) {
    const tn_label_set inner = {region->forward.count - 1, region->forward.nodes};
    if (f->apart[node] == 0)
        f->apart[node] = tn_step_cycles(f->steps, node, f->target, f->trial);
    const bool is_inner = tn_set_find(inner, node % (f->steps->output + 1)) >= 0;
    return f->apart[node] + (is_inner ? bytes_of(f->steps, node) * SHARED_CYCLES_PER_BYTE : 0);
}

static double cycles_apart(const fuser *f, const tn_region *region) {
    const bool forward = runs_forward(f->steps, region);
    double cycles = 0;
    for (int i = 0; forward && i < region->forward.count; i++)
        cycles += step_cycles(f, region, region->forward.nodes[i]);
    for (int i = 0; i < region->backward.count; i++)
        if (!forward || region->backward.nodes[i] > f->steps->output)
            cycles += step_cycles(f, region, region->backward.nodes[i]);
    return cycles;
}

/* For one block of a step, or of a chain of so many. */
static double chain_cycles(const fuser *f, const int32_t *nodes, int count) {
    if (count == 1) {
        tn_problem problem;
        tn_step_problem(f->steps, *nodes, &problem);
        return tn_problem_cycles(f->trial, &problem, f->target);
    }
    tn_product_chain *chain = tn_make_product_chain(f->trial, f->steps, nodes, count);
    const double cycles = tn_pass_cycles(&chain->nest, f->target);
    tn_arena_clear(f->trial);
    return cycles;
}

double tn_fused_cycles(double cycles, double operations, double items) {
    return (cycles + operations * OPERATION_CYCLES) * (1 + IDLE_ITERATIONS / items);
}

/* Sets the body's cycles and splits. */
static void price_body(const fuser *f, const tn_region *region, tn_body *body) {
    const double iterations = tn_region_iterations(f->steps, region);
    double cycles = 0, split_bytes = 0;
    for (int i = 0, count; i < body->count; i += count) {
        count = tn_chain_length(f->steps, body->nodes + i,
                                body == &region->forward ? body->count - i : 1);
        cycles += iterations * chain_cycles(f, body->nodes + i, count);
        split_bytes +=
            tn_is_split(f->steps, body->nodes[i]) ? bytes_of(f->steps, body->nodes[i]) : 0;
    }
    body->splits =
        split_bytes == 0
            ? 0
            : tn_max(tn_min(tn_min((int64_t)iterations, ENOUGH_ITERATIONS),
                            tn_affordable_splits(cycles, split_bytes)),
                     tn_needed_splits((int64_t)ceil(iterations), f->steps->expression->dtype));
    split_bytes *= (double)body->splits;
    body->cycles = split_bytes > MOST_SPLITS_BYTES
                       ? INFINITY
                       : tn_fused_cycles(cycles + split_bytes * SPLIT_CYCLES_PER_BYTE,
                                         iterations * body->count,
                                         body->splits ? (double)body->splits : iterations);
}

static double cycles_fused(const fuser *f, tn_region *region) {
    enter(f, region, region);
    price_body(f, region, &region->forward);
    price_body(f, region, &region->backward);
    enter(f, region, NULL);
    return (runs_forward(f->steps, region) ? region->forward.cycles : 0) + region->backward.cycles;
}

/* Tries the regions that end in a step and cut some of these labels. */
static void try_labels(const fuser *f, int32_t root, tn_label_set labels, candidate *best) {
    candidate c = {.nodes = {root}};
    c.region = (tn_region){.forward = {.nodes = c.nodes, .count = 1}, .backward.nodes = c.backward};
    /* A label that slices have cut to one index would only deepen the loops, past their limit. */
    for (int i = 0; i < labels.count; i++)
        if (f->steps->extents[labels.label[i]] > 1)
            c.labels[c.shared++] = labels.label[i];
    grow(f, &c);
    if (c.region.forward.count == 1)
        return;
    if (f->steps->expression->gradients)
        list_backward(f->steps, &c);
    put_slowest_labels_first(f, &c);
    const double apart = cycles_apart(f, &c.region);
    double tried = 0;
    for (int bytes = LEAST_BLOCK_BYTES; bytes <= MOST_BLOCK_BYTES; bytes *= BLOCK_GROWTH) {
        cut(f, &c, c.largest / bytes);
        if (tn_region_iterations(f->steps, &c.region) == tried)
            continue;
        tried = tn_region_iterations(f->steps, &c.region);
        for (int first = 0; first <= (c.region.block >= BLOCK_UNIT); first++) {
            c.region.label_first = first;
            c.gain = apart - cycles_fused(f, &c.region);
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
    /* A loop adds up splits along one label alone, and gradients may lack any. */
    const int each = f->steps->expression->gradients ? 1 : term->set.count;
    for (int i = 0; i < term->set.count; i += each)
        try_labels(f, root, (tn_label_set){each, term->set.label + i}, &best);
    if (summed >= 0)
        try_labels(f, root, (tn_label_set){1, &summed}, &best);
    if (best.gain == 0)
        return;
    candidate *kept = TN_NEW(f->arena, candidate, 1);
    *kept = best;
    kept->region.forward.nodes = kept->nodes;
    kept->region.backward.nodes = kept->backward;
    kept->region.labels.label = kept->labels;
    enter(f, &kept->region, &kept->region);
}

void tn_fuse_steps(tn_arena *arena, tn_arena *trial, tn_steps *steps, const tn_sequence *sequence,
                   const tn_target *target) {
    if (sequence->peak_bytes < LARGE_BYTES)
        return;
    const int32_t root = tn_tree_root(sequence->tree);
    const fuser f = {
        arena,    trial,  steps,
        sequence, target, tn_arena_zeros(arena, 2 * (size_t)(steps->output + 1) * sizeof(double))};
    for (int32_t node = root; !tn_is_factor(steps, node); node--)
        fuse_at(&f, node);
}
