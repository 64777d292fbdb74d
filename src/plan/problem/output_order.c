#include "plan/problem/output_order.h"

#include "plan/problem/nest.h"

/* A group with fewer elements does not fill a tile's rows. */
enum { LONG_GROUP = 16 };

static int group_of(const tn_problem *problem, const tn_label_axis *axis) {
    if (axis->summed)
        return TN_K;
    if (!problem->has_b || !axis->stride[TN_B])
        return TN_M;
    return axis->stride[TN_A] ? TN_G : TN_N;
}

/* The group of an input's fastest axis. */
static int fastest_group(const tn_problem *problem, int input) {
    const tn_label_axis *fastest = NULL;
    for (const tn_label_axis *axis = problem->axes; axis < problem->axes + problem->rank; axis++)
        if (axis->extent > 1 && axis->stride[input] &&
            (!fastest || tn_abs(axis->stride[input]) < tn_abs(fastest->stride[input])))
            fastest = axis;
    return fastest ? group_of(problem, fastest) : TN_K;
}

/* D follows the inputs' own order, starting with the group that vectors can lie along in place. */
int tn_best_output_order(const tn_problem *problem, int *order) {
    double total[TN_GROUPS] = {1, 1, 1, 1};
    for (int i = 0; i < problem->rank; i++)
        total[group_of(problem, &problem->axes[i])] *= (double)problem->axes[i].extent;
    const int large = total[TN_N] > total[TN_M] ? TN_B : TN_A, small = TN_B - large;
    int first = large;
    if (total[TN_M + small] >= LONG_GROUP && fastest_group(problem, large) == TN_K &&
        fastest_group(problem, small) == TN_M + small)
        first = small;
    /* Batch axes go last, unless they are the fast ones or there is no other input to reuse. */
    const bool batch_with_first = total[TN_M + small] == 1 || fastest_group(problem, large) == TN_G;

    uint64_t keys[TN_MAX_AXES];
    int count = 0;
    for (int i = 0; i < problem->rank; i++) {
        const int group = group_of(problem, &problem->axes[i]);
        if (group == TN_K)
            continue;
        const int input = group == TN_G ? large : group - TN_M;
        const uint64_t tier = group == TN_G ? (batch_with_first ? 0 : 2) : input != first;
        keys[i] = tier << 62 | (tn_stride_key(problem->axes[i].stride[input]) & ~UINT64_C(0) >> 2);
        int at = count++;
        for (; at > 0 && keys[order[at - 1]] >= keys[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    return count;
}
