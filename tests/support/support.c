/* Status assertions and sessions for tests. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

const char *const test_engines[TEST_ENGINES] = {"auto",   "map",    "packed", "direct",
                                                "stream", "reduce", "blas"};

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

bool test_isa_usable(const char *isa) {
    tenon_session_options options = {.size = sizeof options, .isa = isa};
    tenon_session *session = NULL;
    tenon_status status = tenon_session_create(&options, &session);
    tenon_session_destroy(session);
    return status == TENON_OK;
}

test_sessions test_sessions_new(int vary) {
    static const char *const isas[] = {"generic", "neon", "avx2", "avx512"};
    static const int budgets[] = {2, 1, 5};
    const char *only = getenv("TENON_TEST_ISA");
    test_sessions sessions = {0};
    for (int i = 0; i < COUNT(isas); i++) {
        if (!test_isa_usable(isas[i]) || (only && strcmp(only, isas[i]) != 0))
            continue;
        for (int j = 0; j < (vary & TEST_EACH_ENGINE ? TEST_ENGINES : 1); j++)
            for (int k = 0; k < (vary & TEST_EACH_BUDGET ? COUNT(budgets) : 1); k++)
                sessions.at[sessions.count++] = test_session(budgets[k], isas[i], test_engines[j]);
    }
    ck_assert_msg(sessions.count > 0, "no ISA is usable: %s", tenon_last_error());
    return sessions;
}

void test_sessions_free(test_sessions *sessions) {
    for (int i = 0; i < sessions->count; i++)
        tenon_session_destroy(sessions->at[i]);
}
