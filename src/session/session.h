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
    tenon_executor executor; /* its size is 0 for OpenMP */
    atomic_long references;  /* one for the host, and one for each plan */
    tn_cache cache;
};

void tn_session_release(tenon_session *session);

/* Checks a call's options, and copies them with the fields that an older host's lack. */
tenon_status tn_read_call_options(const tenon_call_options *given, tenon_call_options *options);

/* The team of a call with these options, which may be NULL. */
static inline tenon_status tn_session_team(const tenon_session *s, const tenon_call_options *given,
                                           tn_team *team, bool *cancel_anytime) {
    const tenon_executor *usual = s->executor.size ? &s->executor : NULL;
    *cancel_anytime = false;
    if (!given) {
        tn_team_start(team, s->budget, 0, usual);
        return TENON_OK;
    }
    tenon_call_options options;
    const tenon_status status = tn_read_call_options(given, &options);
    if (status)
        return status;
    tn_team_start(team, s->budget, options.max_threads,
                  options.executor ? options.executor : usual);
    team->cancel = options.cancel;
    team->cancel_context = options.cancel_context;
    team->progress = options.progress;
    team->progress_context = options.progress_context;
    *cancel_anytime = options.flags & TENON_CANCEL_ANYTIME;
    return TENON_OK;
}

#endif
