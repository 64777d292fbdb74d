/* A session: its settings, thread budget, buffer pool and plan cache. */
#ifndef TENON_SESSION_SESSION_H
#define TENON_SESSION_SESSION_H

#include "base/error.h"
#include "pool/pool.h"
#include "session/cache.h"
#include "session/settings.h"

#include <stdatomic.h>

struct tenon_session {
    tn_settings settings;
    tn_budget *budget;
    tn_pool *pool;
    tenon_executor executor; /* `run` is NULL for OpenMP */
    atomic_long references;  /* one for the host, and one for each plan */
    tn_cache cache;
};

/* Returns `status`. If it is a failure, the name of a function or an operand goes before the
 * message. */
static inline tenon_status tn_finish(const char *name, tenon_status status) {
    if (status)
        tn_fail_in(name, status);
    return status;
}

void tn_session_release(tenon_session *session);

/* Checks a call's options, which may be NULL, and makes its team. */
tenon_status tn_session_team(tenon_session *session, const tenon_call_options *options,
                             tn_team *team);

/* After a request for memory has failed: drops the cached plans if they count against a limit, and
 * tells whether it is worth another try. */
bool tn_session_reclaim(tenon_session *session);

/* tn_pool_take, at the cost of the cached plans if need be. */
void *tn_session_take(tenon_session *session, int64_t bytes);

#endif
