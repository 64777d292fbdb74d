/* Fatal errors, the status line and memory. */
#include "util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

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

void *new_buffer(size_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        fail("cannot allocate %zu bytes", bytes);
    if (bytes >= HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *resize(void *memory, size_t bytes) {
    void *moved = realloc(memory, bytes);
    if (!moved)
        fail("cannot allocate %zu bytes", bytes);
    return moved;
}
