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

void tn_path_read(tn_arena *arena, const int32_t *path, int steps, int count, tn_pair *pairs) {
    roster r = start_roster(arena, count);
    for (int step = 0; step < steps; step++, path += 2) {
        pairs[step] = tn_sorted_pair(r.tensor[path[0]], r.tensor[path[1]]);
        replace_pair(&r, path);
    }
}
