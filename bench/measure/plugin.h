/* The Tenon library under test, reached through its function table alone. */
#ifndef TENON_BENCH_PLUGIN_H
#define TENON_BENCH_PLUGIN_H

#include <tenon.h>

/* Both are set by load_plugin. */
extern const tenon_api *api;
extern const char *plugin_path;

/* A NULL path means the library that was built or installed with this program. */
void load_plugin(const char *path);

/* Exits with Tenon's message if a call has failed. */
void require(tenon_status status);

/* 0 threads, an empty engine and a NULL executor leave each to its default. */
tenon_status try_session(int threads, const char *engine, const tenon_executor *executor,
                         tenon_session **session);
tenon_session *new_session(int threads, const char *engine, const tenon_executor *executor);
tenon_session_info query_session(tenon_session *session);

/* The settings of a session with no options. */
tenon_session_info default_settings(void);

#endif
