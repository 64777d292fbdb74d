#include "einsum/path.h"

#include "base/error.h"

#include <string.h>

tenon_status tn_path_check(const int32_t *path, int steps, int count) {
    for (int step = 0; step < steps; step++, path += 2) {
        for (int i = 0; i < 2; i++)
            if (path[i] < 0 || path[i] >= count - step)
                return tn_fail(TENON_ERROR_ARGUMENT,
                               "step %d of the path names position %d, but %d tensors are left",
                               step, path[i], count - step);
        if (path[0] == path[1])
            return tn_fail(TENON_ERROR_ARGUMENT, "step %d of the path names position %d twice",
                           step, path[0]);
    }
    return TENON_OK;
}

/* The numbers of the tensors that are left, which rise. */
typedef struct roster {
    int32_t *tensor;
    int left, next;
} roster;

static roster start_roster(tn_arena *arena, int count) {
    const roster r = {TN_NEW(arena, int32_t, count), count, count};
    for (int i = 0; i < count; i++)
        r.tensor[i] = i;
    return r;
}

static void strike(roster *r, int position) {
    r->left--;
    memmove(r->tensor + position, r->tensor + position + 1,
            (size_t)(r->left - position) * sizeof *r->tensor);
}

static void replace_pair(roster *r, const int32_t positions[2]) {
    strike(r, (int)tn_max(positions[0], positions[1]));
    strike(r, (int)tn_min(positions[0], positions[1]));
    r->tensor[r->left++] = r->next++;
}

static int32_t position_of(const roster *r, int32_t tensor) {
    int low = 0;
    for (int high = r->left - 1; low < high;) {
        const int middle = (low + high) / 2;
        if (r->tensor[middle] < tensor)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void tn_path_write(tn_arena *arena, const tn_pair *pairs, int count, int32_t *path) {
    roster r = start_roster(arena, count);
    for (int step = 0; step < count - 1; step++, path += 2) {
        path[0] = position_of(&r, pairs[step].x);
        path[1] = position_of(&r, pairs[step].y);
        replace_pair(&r, path);
    }
}

/* The graph of the tensors on the roster, once these pairs are multiplied. */
static tn_graph graph_after(tn_arena *arena, const tn_graph *graph, const tn_pair *pairs, int steps,
                            const roster *r) {
    tn_label_set *sets = TN_NEW(arena, tn_label_set, graph->count + steps);
    memcpy(sets, graph->inputs, (size_t)graph->count * sizeof *sets);
    int *holders = tn_graph_holders(arena, graph);
    for (int step = 0; step < steps; step++) {
        const tn_label_set x = sets[pairs[step].x], y = sets[pairs[step].y];
        double volume;
        tn_label_set *product = &sets[graph->count + step];
        *product = tn_set_product(graph, holders, x, y, TN_NEW(arena, int32_t, x.count + y.count),
                                  &volume);
        /* The network will be refused for this tensor, so its further labels do not matter. */
        product->count = (int)tn_min(product->count, TENON_MAX_RANK);
        tn_set_replace(holders, x, y, *product);
    }
    tn_graph rest = *graph;
    rest.count = r->left;
    rest.inputs = TN_NEW(arena, tn_label_set, r->left);
    rest.labels = TN_NEW(arena, tn_graph_label, graph->label_count);
    for (int i = 0; i < r->left; i++)
        rest.inputs[i] = sets[r->tensor[i]];
    for (int i = 0; i < graph->label_count; i++) {
        rest.labels[i] = graph->labels[i];
        rest.labels[i].holders = holders[i];
    }
    return rest;
}

/* A step's plan depends on which factor comes first, and a path does not say. */
static tn_pair sorted_pair(int32_t x, int32_t y) {
    return x < y ? (tn_pair){x, y} : (tn_pair){y, x};
}

const tn_pair *tn_path_complete(tn_arena *arena, const tn_graph *graph, const int32_t *path,
                                int steps) {
    tn_pair *pairs = TN_NEW(arena, tn_pair, graph->count - 1);
    roster r = start_roster(arena, graph->count);
    for (int step = 0; step < steps; step++, path += 2) {
        pairs[step] = sorted_pair(r.tensor[path[0]], r.tensor[path[1]]);
        replace_pair(&r, path);
    }
    if (r.left == 1)
        return pairs;
    const tn_graph rest = graph_after(arena, graph, pairs, steps, &r);
    if (!tn_search_optimal(arena, &rest, pairs + steps))
        tn_search_greedy(arena, &rest, pairs + steps);
    for (tn_pair *pair = pairs + steps; pair < pairs + graph->count - 1; pair++) {
        *pair = sorted_pair(pair->x < r.left ? r.tensor[pair->x] : pair->x - r.left + r.next,
                            pair->y < r.left ? r.tensor[pair->y] : pair->y - r.left + r.next);
    }
    return pairs;
}
