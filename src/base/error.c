#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 512 };

static _Thread_local char message[MESSAGE_BYTES];

void tn_set_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

void tn_prefix_message(const char *context) {
    char cause[MESSAGE_BYTES];
    memcpy(cause, message, sizeof cause);
    tn_set_message("%s: %s", context, cause);
}

const char *tn_last_error(void) {
    return message;
}
