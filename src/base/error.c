#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 512 };

static _Thread_local char message[MESSAGE_BYTES];

tenon_status tn_fail(tenon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

tenon_status tn_fail_in(const char *context, tenon_status status) {
    char cause[MESSAGE_BYTES];
    memcpy(cause, message, sizeof cause);
    return tn_fail(status, "%s: %s", context, cause);
}

const char *tn_last_error(void) {
    return message;
}
