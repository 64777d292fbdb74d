/* Runs a plan's programs on checked addresses, with a detour for inputs that overlap the output. */
#ifndef TENON_SESSION_COMPUTE_H
#define TENON_SESSION_COMPUTE_H

#include "session/run.h"

/* One run of a plan. */
typedef struct tn_run {
    const tenon_plan *plan;
    const tn_call *call;
    const void *const *inputs;
    void *output;
    tn_team team;
} tn_run;

static inline tenon_status tn_ask_cancel(const tenon_call_options *options) {
    if (options && options->cancel && options->cancel(options->cancel_context))
        return tn_fail(TENON_ERROR_CANCELLED, "cancelled by the caller");
    return TENON_OK;
}

/* The plan's last step, with the `data` of that step's inputs. */
tenon_status tn_compute_last(tn_run *r, const void *const *data);

/* All steps of a plan that has a network. */
tenon_status tn_compute_network(tn_run *r);

#endif
