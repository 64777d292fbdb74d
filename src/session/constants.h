/* Plans with constants. The steps among those are done once, and a run is that of the einsum that
 * is left. */
#ifndef TENON_SESSION_CONSTANTS_H
#define TENON_SESSION_CONSTANTS_H

#include "session/restate.h"

typedef struct tn_folded {
    tenon_plan *order; /* of the whole network; it cannot run */
    tenon_plan *rest;
    tenon_einsum_spec spec; /* of the rest */
    int variables;          /* its first inputs. The others lie in blocks of the pool. */
    int32_t *variable;      /* the number of each among the network's inputs */
    tn_restated *inputs;
    tenon_slice slices[TENON_MAX_SLICES]; /* the rest's, on the network's inputs */
} tn_folded;

/* For a request that has constants. No cache has the plan. */
tenon_status tn_plan_with_constants(tenon_session *session, const tn_request *request,
                                    const tenon_call_options *options, tenon_plan **plan);

/* As tenon_plan_run. */
tenon_status tn_run_folded(const tenon_plan *plan, tenon_scalar alpha, const void *const *inputs,
                           tenon_scalar beta, void *output, const tenon_call_options *options);

#endif
