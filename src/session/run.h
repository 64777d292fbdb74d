/* Runs plans on data. */
#ifndef TENON_SESSION_RUN_H
#define TENON_SESSION_RUN_H

#include "session/plan.h"

/* What a call has beside its descriptors. */
typedef struct tn_call {
    const char *function; /* the public one, less its prefix */
    tenon_scalar alpha, beta;
    const tenon_call_options *options;
    void *result; /* takes the output of a request that has no operand for it */
} tn_call;

/* Finds or makes the request's plan, checks the operands' addresses, and runs it. */
tenon_status tn_run_request(tenon_session *session, const tn_request *request, const tn_call *call);

/* The same for a plan, as tenon_plan_run_all does. */
tenon_status tn_run_all(const tenon_plan *plan, const tn_call *call, const void *const *inputs,
                        void *const *outputs);

#endif
