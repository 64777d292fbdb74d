/* Fatal errors and the status line. */
#include "base/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void show_progress(const char *text) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%.70s", text);
}

static void complain(const char *where, const char *format, va_list arguments) {
    fflush(stdout);
    show_progress("");
    fprintf(stderr, "tenon-bench: %s%s", where ? where : "", where ? ": " : "");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(NULL, format, arguments);
    va_end(arguments);
    exit(1);
}

void refuse(const char *where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(where, format, arguments);
    va_end(arguments);
    exit(2);
}
