/* Writes out the problem that is running. */
#include "support/report.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction earlier_actions[COUNT(crashes)];

/* Ready before the call, since a signal handler cannot format text. Check's messages hold 4 KiB. */
static char report[3000];
static size_t length;

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(report + length, sizeof report - length, format, arguments);
    va_end(arguments);
    length = length + (size_t)added < sizeof report ? length + (size_t)added : sizeof report - 1;
}

static void append_view(char name, const test_view *view) {
    const char *kind = view->dtype.code == kDLComplex ? "complex" : "float";
    append("  %c: %s%d [", name, view->dtype.code == kDLUInt ? "uint" : kind, view->dtype.bits);
    for (int i = 0; i < view->rank; i++)
        append("%s%c=%" PRId64 ":%" PRId64, i ? " " : "", (int)('a' + view->labels[i]),
               view->shape[i], view->strides[i]);
    append("]%s", view->conjugate ? " conjugated" : "");
    if (view->is_output)
        append(", D's own view\n");
    else
        append(", %d parts from the %s guard, byte_offset %d\n", view->margin,
               view->low ? "low" : "high", view->byte_offset);
}

/* On return the fault happens again, and takes its usual course. */
static void print_report(int number) {
    for (int i = 0; i < COUNT(crashes); i++)
        if (crashes[i] == number)
            sigaction(number, &earlier_actions[i], NULL);
    if (write(STDERR_FILENO, report, length) < 0)
        _exit(EXIT_FAILURE);
}

void test_report_on(const test_problem *problem, tenon_session *session) {
    static const char *const calls[] = {"contract", "axpby", "copy"};
    for (int i = 0; i < COUNT(crashes) && length == 0; i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = print_report}, &earlier_actions[i]);

    tenon_session_info info = test_session_info(session);
    length = 0;
    append("\nTENON_TEST_SEED=%" PRIu64 " replays this: isa %s, engine %s, budget %d\n",
           problem->seed, info.isa, info.engine, info.threads);
    append("  %s, alpha %g%+gi, beta %g%+gi; axes are label=extent:stride\n", calls[problem->call],
           problem->alpha.re, problem->alpha.im, problem->beta.re, problem->beta.im);
    for (int i = 0; i < TEST_OPERANDS; i++)
        if (problem->views[i].present)
            append_view("ABCD"[i], &problem -> views[i]);
}

const char *test_report(void) {
    return report;
}
