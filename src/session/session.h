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

void tn_session_release(tenon_session *session);

/* Checks a call's options, and copies them with the fields that an older host's lack. */
tenon_status tn_read_call_options(const tenon_call_options *given, tenon_call_options *options);

#endif
