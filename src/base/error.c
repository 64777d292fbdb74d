/* Messages hang on a pthread key. In a library that came from dlopen, glibc allocates a thread's
 * _Thread_local variables on their first use, and ends the process if it cannot. */
#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_BYTES = 512 };

/* Stands for the message of a thread that has no buffer for one. */
static char no_buffer[] = "out of memory, even for the message that says what failed";

static pthread_key_t key;
static bool have_key;

static void free_message(void *message) {
    if (message != no_buffer)
        free(message);
}

__attribute__((constructor)) static void make_key(void) {
    have_key = pthread_key_create(&key, free_message) == 0;
}

void tn_prefix_numbered(const char *name, int64_t number) {
    char context[48];
    (void)snprintf(context, sizeof context, "%s %lld", name, (long long)number);
    tn_prefix_message(context);
}

const char *tn_last_error(void) {
    const char *message = have_key ? pthread_getspecific(key) : no_buffer;
    return message ? message : "";
}

/* NULL if there is no memory for it. */
static char *own_buffer(void) {
    if (!have_key)
        return NULL;
    char *buffer = pthread_getspecific(key);
    if (buffer && buffer != no_buffer)
        return buffer;
    buffer = calloc(1, MESSAGE_BYTES);
    if (pthread_setspecific(key, buffer ? buffer : no_buffer) == 0)
        return buffer;
    free(buffer);
    return NULL;
}

void tn_set_message(const char *format, ...) {
    char *message = own_buffer();
    if (!message)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, MESSAGE_BYTES, format, arguments);
    va_end(arguments);
}

void tn_prefix_message(const char *context) {
    char cause[MESSAGE_BYTES];
    (void)snprintf(cause, sizeof cause, "%s", tn_last_error());
    tn_set_message("%s: %s", context, cause);
}
