/* The one session that serves the process, since programs may pass a handle that they never made.
 */
#ifndef TENON_TAPP_SESSION_H
#define TENON_TAPP_SESSION_H

#include <stdbool.h>
#include <tenon.h>

tenon_status tapp_find_session(tenon_session **session);

/* Its pool keeps every idle block, so that a batch finds its scratch again for each entry. This
 * enforces the pool limit of the settings instead, at the end of a call. */
void tapp_limit_pool(void);

/* Waits a moment for other threads to give memory back. `patience` starts as 0. False once none has
 * held any for a while. */
bool tapp_await_memory(int *patience);

#endif
