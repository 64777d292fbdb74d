/* Choosing a pass's block and its kernel, and so each operand's access. */
#ifndef TENON_PLAN_PASS_ACCESS_H
#define TENON_PLAN_PASS_ACCESS_H

#include "kernels/pass.h"
#include "kernels/target.h"
#include "plan/pass/strips.h"

typedef struct tn_accesses {
    const tn_nest *nest;
    const tn_target *target;
    bool is_narrow;    /* the kernels take every operand in its narrow dtype */
    double reach;      /* of all operands together */
    tn_axis_list axes; /* D's, the fastest first */
    tn_cut cuts[TN_NEST_RANK];
    int64_t blocksize[TN_NEST_RANK];
    /* The nest in which an operand that is converted has the strides of its buffer. */
    tn_nest seen;
    tn_strided seen_of[TN_PASS_INPUTS + 1];

    tn_pass_kernel kernel;
    tn_dealing dealing; /* for any kernel but that of strips, `along` is a row */
    uint32_t panels;    /* a bit for each input that is packed first */
    int kept;           /* the input whose panel should serve many blocks in turn, or -1 */
    double cycles;      /* for one worker */
} tn_accesses;

/* The nest must outlive the result. */
void tn_choose_accesses(const tn_nest *nest, const tn_target *target, tn_accesses *chosen);

/* Packing a block of one input, which is a pass of its own. It points into itself. */
typedef struct tn_panel {
    tn_nest nest;
    tn_dealing dealing;
    int64_t bytes;
    double cycles;
} tn_panel;

/* A panel that is contiguous along these axes. */
void tn_choose_panel(const tn_accesses *chosen, int input, const tn_axis_list *along,
                     tn_panel *panel);

/* Whether D is large, and bypasses the caches if its rows have so many elements. */
bool tn_nontemporal_pays(const tn_accesses *chosen, int64_t length);

/* Whether D is likely in no cache. */
bool tn_pass_is_far(const tn_nest *nest);

#endif
