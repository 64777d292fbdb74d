/* TAPP's errors and their causes. */
#include "objects.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each thread's latest error hangs on a key. If this library came from dlopen, glibc would allocate
 * a _Thread_local on its first use, and end the process if it could not. */
typedef struct failure {
    TAPP_error error;
    char cause[600];
} failure;

static pthread_key_t key;
static bool have_key;

__attribute__((constructor)) static void make_key(void) {
    have_key = pthread_key_create(&key, free) == 0;
}

static failure *latest_failure(void) {
    return have_key ? pthread_getspecific(key) : NULL;
}

void tapp_set_cause(TAPP_error error, const char *format, ...) {
    failure *latest = latest_failure();
    if (!latest) {
        latest = have_key ? malloc(sizeof *latest) : NULL;
        if (!latest || pthread_setspecific(key, latest) != 0) {
            free(latest);
            return;
        }
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(latest->cause, sizeof latest->cause, format, arguments);
    va_end(arguments);
    latest->error = error;
}

bool TAPP_check_success(TAPP_error error) {
    return error == TENON_OK;
}

size_t TAPP_explain_error(TAPP_error error, size_t maxlen, char *message) {
    static const char *const kinds[] = {"success",
                                        "a bad argument",
                                        "an unsupported type or precision",
                                        "extents or labels that do not agree",
                                        "an index out of range",
                                        "an output that addresses an element twice",
                                        "out of memory",
                                        "an unsupported request"};
    const char *text = error >= 0 && error < (int)(sizeof kinds / sizeof *kinds)
                           ? kinds[error]
                           : "an unknown error";
    const failure *latest = latest_failure();
    if (error && latest && error == latest->error)
        text = latest->cause;
    size_t length = strlen(text);
    if (maxlen == 0 || !message)
        return length;
    length = length < maxlen ? length : maxlen - 1;
    memcpy(message, text, length);
    message[length] = '\0';
    return length;
}
