#include "plan/problem/problem.h"

#include "base/arith.h"

int64_t tn_make_compact(tn_problem *problem, int operand, int64_t *old) {
    int64_t elements = 1;
    for (int i = 0; i < problem->rank; i++) {
        old[i] = problem->axes[i].stride[operand];
        problem->axes[i].stride[operand] = 0;
    }
    for (;;) {
        int fastest = -1;
        for (int i = 0; i < problem->rank; i++)
            if (old[i] && !problem->axes[i].stride[operand] &&
                (fastest < 0 || tn_abs(old[i]) < tn_abs(old[fastest])))
                fastest = i;
        if (fastest < 0)
            return elements;
        problem->axes[fastest].stride[operand] = elements;
        elements *= problem->axes[fastest].extent;
    }
}
