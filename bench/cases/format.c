/* Writes a case in the syntax that parse.c reads. */
#include "cases/format.h"

#include "base/messages.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(2, 3) static void append(char *line, const char *format, ...) {
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, MAX_CASE_LINE - length, format, arguments);
    va_end(arguments);
}

static void append_subscripts(char *line, const bench_case *c) {
    for (int operand = 0; operand < OPERANDS; operand++) {
        if (operand == INPUT_B && c->inputs == 2)
            append(line, ",");
        if (operand == OUTPUT)
            append(line, "->");
        for (int axis = 0; axis < c->rank[operand]; axis++)
            append(line, "%c", label_letters[c->labels[operand][axis]]);
    }
}

static void append_scalar(char *line, const char *option, tenon_scalar x) {
    append(line, " %s %.15g", option, x.re);
    if (x.im != 0)
        append(line, "%+.15gi", x.im);
}

static void append_text(char *line, const char *option, const char *text) {
    bool plain = true;
    for (const char *at = text; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("-_./", *at));
    if (*text)
        append(line, plain ? " %s %s" : " %s '%s'", option, text);
}

void format_case(const bench_case *c, char *line) {
    snprintf(line, MAX_CASE_LINE, "'");
    append_subscripts(line, c);
    append(line, "'");
    for (int label = 0; label < LABELS; label++)
        if (c->extent[label])
            append(line, " %c=%" PRId64, label_letters[label], c->extent[label]);
    append(line, " --dtype %s", dtype_names[c->dtype]);
    if (c->alpha.re != 1 || c->alpha.im != 0)
        append_scalar(line, "--alpha", c->alpha);
    if (!is_zero(c->beta))
        append_scalar(line, "--beta", c->beta);
    if (c->layout != ROW_MAJOR)
        append_text(line, "--layout", layout_names[c->layout]);
    append_text(line, "--engine", c->engine);
    for (int i = 0; i < c->thread_counts; i++)
        append(line, i ? ",%d" : " --threads %d", c->threads[i]);
    append_text(line, "--name", c->name);
}

void format_title(const bench_case *c, char *title) {
    snprintf(title, MAX_CASE_LINE, "%s", c->name);
    if (!*title)
        append_subscripts(title, c);
}
