/* A session's settings: from its options, else from the environment, else the defaults. */
#ifndef TENON_SESSION_SETTINGS_H
#define TENON_SESSION_SETTINGS_H

#include "kernels/target.h"
#include "threads/budget.h"

typedef struct tn_settings {
    int threads;
    tn_bind bind;
    uint64_t pool_limit, memory_limit;
    uint64_t memory_bytes; /* what the process may use */
    tn_target target;
    bool verbose;
} tn_settings;

/* Reads all of the options but their size and the executor. */
tenon_status tn_settings_read(const tenon_session_options *options, tn_settings *settings);

#endif
