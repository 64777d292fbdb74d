#include "session.h"

#include <stdatomic.h>
#include <time.h>

enum { PATIENCE_MILLISECONDS = 100 };

static _Atomic(tenon_session *) shared;
static _Atomic uint64_t pool_limit;

static tenon_session_info info_of(tenon_session *session) {
    tenon_session_info info = {.size = sizeof info};
    (void)tenon_session_query(session, &info);
    return info;
}

static tenon_status make_session(tenon_session **made) {
    tenon_session *plain = NULL;
    const tenon_status status = tenon_session_create(NULL, &plain);
    if (status)
        return status;
    pool_limit = info_of(plain).pool_limit;
    tenon_session_destroy(plain);
    const tenon_session_options options = {.size = sizeof options, .pool_limit = "none"};
    return tenon_session_create(&options, made);
}

tenon_status tapp_find_session(tenon_session **session) {
    tenon_session *found = shared, *made = NULL;
    const tenon_status status = found ? TENON_OK : make_session(&made);
    if (made && atomic_compare_exchange_strong(&shared, &found, made))
        found = made;
    else
        tenon_session_destroy(made);
    *session = found;
    return status;
}

void tapp_limit_pool(void) {
    if (info_of(shared).bytes_idle > pool_limit)
        tenon_session_trim(shared);
}

bool tapp_await_memory(int *patience) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    *patience += info_of(shared).bytes_in_use == 0;
    return *patience < PATIENCE_MILLISECONDS;
}
