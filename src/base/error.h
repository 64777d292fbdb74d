/* The per-thread message that goes with a failed call. */
#ifndef TENON_BASE_ERROR_H
#define TENON_BASE_ERROR_H

#include "tenon.h"

__attribute__((cold, format(printf, 1, 2))) void tn_set_message(const char *format, ...);
__attribute__((cold)) void tn_prefix_message(const char *context);

/* Sets this thread's message and yields `status`. A macro, so that analyzers can see the latter. */
#define tn_fail(status, ...) (tn_set_message(__VA_ARGS__), (tenon_status)(status))

/* Puts "context: " before this thread's message and returns `status`. */
static inline tenon_status tn_fail_in(const char *context, tenon_status status) {
    tn_prefix_message(context);
    return status;
}

/* The same for one of a list, as in "input 3: ". */
__attribute__((cold)) void tn_prefix_numbered(const char *name, int64_t number);

static inline tenon_status tn_fail_at(const char *name, int64_t number, tenon_status status) {
    tn_prefix_numbered(name, number);
    return status;
}

/* Returns `status`. If it is a failure, the name of a function or an operand goes before the
 * message. */
static inline tenon_status tn_finish(const char *name, tenon_status status) {
    if (__builtin_expect(status, TENON_OK))
        tn_prefix_message(name);
    return status;
}

const char *tn_last_error(void);

#endif
