/* Any text as a setting. It means the same in a field as in its variable, and is refused by name.
 */
#include "fuzz.h"

#include <stddef.h>

static const struct {
    const char *variable;
    size_t field; /* 0 if it has none for text */
} settings[] = {
    {"TENON_NUM_THREADS", 0},
    {"OMP_NUM_THREADS", 0},
    {"TENON_BIND", offsetof(tenon_session_options, bind)},
    {"TENON_POOL_LIMIT", offsetof(tenon_session_options, pool_limit)},
    {"TENON_MEMORY_LIMIT", offsetof(tenon_session_options, memory_limit)},
    {"TENON_ISA", offsetof(tenon_session_options, isa)},
    {"TENON_ENGINE", offsetof(tenon_session_options, engine)},
    {"TENON_VERBOSE", offsetof(tenon_session_options, verbose)},
};

/* Zeros if it is refused. */
static tenon_session_info outcome(const tenon_session_options *options, const char *variable) {
    tenon_session_info info = {.size = sizeof info};
    tenon_session *session = NULL;
    if (succeeds(tenon_session_create(options, &session), "session_create")) {
        REQUIRE(tenon_session_query(session, &info) == TENON_OK);
        REQUIRE(info.threads >= 1 && info.threads <= TENON_MAX_THREADS);
    } else {
        REQUIRE(!session && *variable == 'T' && strstr(tenon_last_error(), variable));
    }
    tenon_session_destroy(session);
    return info;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* setenv would keep every value for ever. */
    static char entry[4096];
    source s = {data, data + size};
    draw_session(&(source){0}); /* so that OpenMP has read its own variables already */
    const unsigned which = draw_byte(&s) % (sizeof settings / sizeof *settings);
    const char *variable = settings[which].variable;
    char *text = strndup((const char *)s.next, (size_t)(s.end - s.next) % 4000);
    REQUIRE(text);
    (void)snprintf(entry, sizeof entry, "%s=%s", variable, text);

    tenon_session_options options = {.size = sizeof options};
    putenv(entry);
    const tenon_session_info by_variable = outcome(&options, variable);
    unsetenv(variable);
    if (settings[which].field) {
        memcpy((char *)&options + settings[which].field, (void *)&text, sizeof text);
        const tenon_session_info by_field = outcome(&options, variable);
        REQUIRE(by_field.isa == by_variable.isa && by_field.engine == by_variable.engine &&
                by_field.pool_limit == by_variable.pool_limit &&
                by_field.memory_limit == by_variable.memory_limit);
    }
    free(text);
    return 0;
}
