/* The order in which a network's tensors are multiplied, two at a time. */
#ifndef TENON_EINSUM_PATH_H
#define TENON_EINSUM_PATH_H

#include "einsum/graph.h"

/* Tensors by number: the inputs come first, then the result of each pair in turn. */
typedef struct tn_pair {
    int32_t x, y;
} tn_pair;

/* Checks a path as tenon_einsum_spec has it, for `count` inputs. */
tenon_status tn_path_check(const int32_t *path, int steps, int count);

/* The graph's count - 1 pairs: those of a checked path, then the best that are found for the rest.
 */
const tn_pair *tn_path_complete(tn_arena *arena, const tn_graph *graph, const int32_t *path,
                                int steps);

/* Writes all pairs as tenon_einsum_spec has them. */
void tn_path_write(tn_arena *arena, const tn_pair *pairs, int count, int32_t *path);

/* ---- The searches. Each fills in count - 1 pairs, and is deterministic. ---- */

/* The fewest multiply-adds. False if the graph is too large for this search. */
bool tn_search_optimal(tn_arena *arena, const tn_graph *graph, tn_pair *pairs);

void tn_search_greedy(tn_arena *arena, const tn_graph *graph, tn_pair *pairs);

#endif
