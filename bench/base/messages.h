/* What goes to stderr: fatal errors and the status line. */
#ifndef TENON_BENCH_MESSAGES_H
#define TENON_BENCH_MESSAGES_H

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Both print one line and exit: `fail` with status 1, and `refuse`, for bad input, with status 2.
 * `where` names the input's file and line, or is NULL. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void refuse(const char *where, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces the status line if stderr is a terminal; "" clears it. */
void show_progress(const char *text);

#endif
