#include "group/sectors.h"

#include "einsum/tensor.h"

static int axis_of(const tn_structure *s, int64_t label) {
    const int axis = s ? tn_labels_find(s->labels, s->rank, label) : -1;
    return s && axis < s->rank ? axis : -1;
}

static double size_of(const tn_sectors *sectors, const int64_t *block, int rank) {
    double size = 1;
    for (int axis = 0; axis < rank; axis++)
        size *= (double)sectors->extents[block[axis]];
    return size;
}

static void write_shared(const tn_matching *m, int side, const int64_t *block, int64_t *key) {
    for (int i = 0; i < m->shared; i++)
        key[i] = block[m->axes[side][i]];
}

void tn_match(tn_arena *arena, const tn_sectors *sectors, const tn_structure *x,
              const tn_structure *y, tn_matching *m) {
    *m = (tn_matching){.x = x, .y = y};
    if (!y) {
        m->pairs = (double)x->count;
        m->multiply_adds = tn_structure_size(sectors, x);
        return;
    }
    for (int axis = 0; axis < x->rank; axis++) {
        m->axes[0][m->shared] = (uint8_t)axis;
        m->axes[1][m->shared] = (uint8_t)axis_of(y, x->labels[axis]);
        m->shared += axis_of(y, x->labels[axis]) >= 0;
    }
    /* For each block of y: how many it and the next ones are, and their elements. */
    double *counts = TN_NEW(arena, double, 2 * y->count), *sizes = counts + y->count;
    int64_t key[TENON_MAX_RANK];
    tn_index index = {.arena = arena};
    m->first = TN_NEW(arena, int64_t, x->count + y->count);
    m->next = m->first + x->count;
    for (int64_t j = y->count - 1; j >= 0; j--) {
        write_shared(m, 1, y->sectors + j * y->rank, key);
        const int64_t number = tn_index_add(&index, key, m->shared);
        const int64_t next = m->next[j] = index.entries[number].value - 1;
        index.entries[number].value = j + 1;
        counts[j] = 1 + (next < 0 ? 0 : counts[next]);
        sizes[j] =
            size_of(sectors, y->sectors + j * y->rank, y->rank) + (next < 0 ? 0 : sizes[next]);
    }
    for (int64_t i = 0; i < x->count; i++) {
        write_shared(m, 0, x->sectors + i * x->rank, key);
        const int64_t number = index.entries ? tn_index_find(&index, key, m->shared) : -1;
        const int64_t j = m->first[i] = number < 0 ? -1 : index.entries[number].value - 1;
        const double size = j < 0 ? 0 : size_of(sectors, x->sectors + i * x->rank, x->rank);
        m->pairs += j < 0 ? 0 : counts[j];
        m->multiply_adds += size > 0 ? size / size_of(sectors, key, m->shared) * sizes[j] : 0;
    }
}

int tn_kept_labels(const tn_sectors *sectors, const tn_structure *x, const tn_structure *y,
                   int64_t *labels) {
    int count = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (sectors->holders[x->labels[axis]] > 1 + (axis_of(y, x->labels[axis]) >= 0))
            labels[count++] = x->labels[axis];
    for (int axis = 0; y && axis < y->rank; axis++)
        if (sectors->holders[y->labels[axis]] > 1 && axis_of(x, y->labels[axis]) < 0)
            labels[count++] = y->labels[axis];
    return count;
}

void tn_list_result(tn_arena *arena, const tn_matching *m, tn_structure *result, int64_t *numbers) {
    const tn_structure *x = m->x, *y = m->y;
    const int rank = result->rank;
    int in_x[TENON_MAX_RANK], in_y[TENON_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        in_x[axis] = axis_of(x, result->labels[axis]);
        in_y[axis] = in_x[axis] < 0 ? axis_of(y, result->labels[axis]) : -1;
    }
    tn_index index = {.arena = arena};
    for (int64_t i = 0; i < x->count; i++) {
        for (int64_t j = y ? m->first[i] : 0; j >= 0; j = y ? m->next[j] : -1) {
            int64_t key[TENON_MAX_RANK];
            for (int axis = 0; axis < rank; axis++)
                key[axis] = y && in_y[axis] >= 0 ? y->sectors[j * y->rank + in_y[axis]]
                                                 : x->sectors[i * x->rank + in_x[axis]];
            const int64_t block = tn_index_add(&index, key, rank);
            if (!numbers)
                continue;
            *numbers++ = i;
            if (y)
                *numbers++ = j;
            *numbers++ = block;
        }
    }
    int64_t *sectors = TN_NEW(arena, int64_t, index.count * rank);
    for (int64_t block = 0; block < index.count; block++) {
        tn_beat(arena->pulse, 1);
        for (int axis = 0; axis < rank; axis++)
            sectors[block * rank + axis] = index.entries[block].words[axis];
    }
    result->count = index.count;
    result->sectors = sectors;
}

double tn_structure_size(const tn_sectors *sectors, const tn_structure *s) {
    double size = 0;
    for (int64_t block = 0; block < s->count; block++)
        size += size_of(sectors, s->sectors + block * s->rank, s->rank);
    return size;
}

void tn_count_holders(tn_sectors *sectors, const tn_structure *s, int change) {
    for (int axis = 0; s && axis < s->rank; axis++)
        sectors->holders[s->labels[axis]] += change;
}
