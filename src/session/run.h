/* Runs plans on data. */
#ifndef TENON_SESSION_RUN_H
#define TENON_SESSION_RUN_H

#include "session/plan.h"

/* What a call has beside its descriptors. */
typedef struct tn_call {
    const char *function; /* the public one, less its prefix */
    tenon_scalar alpha, beta;
    const tenon_call_options *options;
    const tn_scalar *coefficients; /* that have been read, or NULL */
    void *result;                  /* takes the output of a request that has no operand for it */
} tn_call;

/* Checks the addresses of the request's operands, and runs its plan. */
tenon_status tn_run_operands(const tenon_plan *plan, const tn_request *request,
                             const tn_call *call);

/* The same, after finding or making the plan. */
tenon_status tn_run_request(tenon_session *session, const tn_request *request, const tn_call *call);

/* The same for a plan, as tenon_plan_run_all does. */
tenon_status tn_run_all(const tenon_plan *plan, const tn_call *call, const void *const *inputs,
                        void *const *outputs);

#endif
