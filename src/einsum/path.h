/* A path: an order's steps as NumPy writes them, by positions in the list of what is left. */
#ifndef TENON_EINSUM_PATH_H
#define TENON_EINSUM_PATH_H

#include "order/graph.h"
#include "tenon.h"

/* Each is for `count` inputs. */

tenon_status tn_path_check(const int32_t *path, int steps, int count);

/* Of a checked path, which may be short. */
void tn_path_read(tn_arena *arena, const int32_t *path, int steps, int count, tn_pair *pairs);

/* Of all count - 1 steps. */
void tn_path_write(tn_arena *arena, const tn_pair *pairs, int count, int32_t *path);

#endif
