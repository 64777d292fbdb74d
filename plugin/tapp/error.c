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
    TAPP_error error, refusal;
    char cause[600], refusal_cause[600];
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
        latest = have_key ? calloc(1, sizeof *latest) : NULL;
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

void tapp_keep_refusal(void) {
    failure *latest = latest_failure();
    if (latest) {
        latest->refusal = latest->error;
        memcpy(latest->refusal_cause, latest->cause, sizeof latest->cause);
    }
}

TAPP_error tapp_refuse_again(void) {
    const failure *latest = latest_failure();
    if (!latest || !latest->refusal)
        return tapp_fail(ERROR_ARGUMENT, "the product was never created");
    return tapp_fail(latest->refusal, "the product was never created: %s", latest->refusal_cause);
}

static const char *kind_of(TAPP_error error) {
    static const char *const kinds[] = {
        [0] = "success",
        [ERROR_EXTENTS_AB] = "A and B disagree on an extent",
        [ERROR_EXTENTS_AD] = "A and D disagree on an extent",
        [ERROR_EXTENTS_BD] = "B and D disagree on an extent",
        [ERROR_RANK_OF_C] = "C and D differ in their number of modes",
        [ERROR_LABELS_OF_C] = "C and D differ in their labels",
        [ERROR_EXTENTS_CD] = "C and D disagree on an extent",
        [ERROR_D_ALIASES] = "an output that addresses an element twice",
        [ERROR_TWO_EXTENTS_IN_A] = "a label with two extents in A",
        [ERROR_TWO_EXTENTS_IN_B] = "a label with two extents in B",
        [ERROR_TWO_EXTENTS_IN_D] = "a label with two extents in D",
        [ERROR_NO_C] = "C is NULL, but beta is not 0",
        [ERROR_NEGATIVE_RANK] = "a negative number of modes",
        [ERROR_NEGATIVE_EXTENT] = "a negative extent",
        [ERROR_KEY] = "an attribute key that is not defined",
        [ERROR_ARGUMENT] = "a bad argument",
        [ERROR_DTYPE] = "an unsupported type or precision",
        [ERROR_OF_TENON + TENON_ERROR_SHAPE] = "extents that are past a limit",
        [ERROR_MEMORY] = "out of memory",
        [ERROR_OF_TENON + TENON_ERROR_UNSUPPORTED] = "an unsupported request"};
    const bool is_known = error >= 0 && error < (int)(sizeof kinds / sizeof *kinds) && kinds[error];
    return is_known ? kinds[error] : "an unknown error";
}

bool TAPP_check_success(TAPP_error error) {
    return error == TENON_OK;
}

size_t TAPP_explain_error(TAPP_error error, size_t maxlen, char *message) {
    const char *text = kind_of(error);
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
