/* Status assertions and sessions for tests. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

void test_assert_status(tenon_status actual, tenon_status expected, const char *text,
                        const char *file, int line) {
    const char *message = actual == TENON_OK ? "" : tenon_last_error();
    if (actual != expected || !strstr(message, text))
        ck_abort_msg("%s:%d: expected status %d \"%s\", got %d \"%s\"", file, line, expected, text,
                     actual, message);
}

void *test_allocate(size_t count, size_t bytes) {
    void *memory = calloc(count ? count : 1, bytes);
    if (!memory)
        abort();
    return memory;
}

tenon_session *test_session(int threads, const char *isa, const char *engine) {
    tenon_session_options options = {
        .size = sizeof options, .threads = threads, .isa = isa, .engine = engine};
    tenon_session *session = NULL;
    ASSERT_OK(tenon_session_create(&options, &session));
    return session;
}

tenon_session_info test_session_info(tenon_session *session) {
    tenon_session_info info = {.size = sizeof info};
    ASSERT_OK(tenon_session_query(session, &info));
    return info;
}

tenon_plan_info test_plan_info(const tenon_plan *plan) {
    tenon_plan_info info = {.size = sizeof info};
    ASSERT_OK(tenon_plan_query(plan, &info));
    return info;
}
