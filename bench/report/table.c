/* Writes rows as they are measured. */
#include "report/table.h"

#include "base/arith.h"
#include "cases/format.h"
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WIDEST_TITLE = 40, DTYPE_WIDTH = 5 };

static struct {
    bool csv;
    const column *columns, *next;
    int title_width; /* 0 if rows do not begin with a case */
    int rows, wrong_rows;
} table;

void use_csv(void) {
    table.csv = true;
}

static FILE *note_file(void) {
    show_progress("");
    return table.csv ? stderr : stdout;
}

void note(const char *format, ...) {
    FILE *file = note_file();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
}

/* No text holds a double quote: names may not. */
static void write_cell(const char *text, int width) {
    if (table.csv)
        printf(strchr(text, ',') ? "\"%s\"," : "%s,", text);
    else
        printf("%*s ", width, *text ? text : "-");
}

void begin_table(const column *columns, const case_list *cases) {
    table.columns = table.next = columns;
    show_progress("");
    if (!table.csv)
        putchar('\n');
    if (cases) {
        table.title_width = (int)strlen("case");
        for (int i = 0; i < cases->count; i++) {
            char title[MAX_CASE_LINE];
            format_title(&cases->cases[i], title);
            if ((int)strlen(title) > table.title_width)
                table.title_width = (int)smaller((int)strlen(title), WIDEST_TITLE);
        }
        write_cell(table.csv ? "name" : "case", -table.title_width);
        if (table.csv)
            write_cell("case", 0);
        write_cell("dtype", -DTYPE_WIDTH);
    }
    for (const column *c = columns; c->csv_name; c++)
        if (table.csv || c->title)
            write_cell(table.csv ? c->csv_name : c->title, c->width);
    puts("check");
    fflush(stdout);
}

void put_case(const bench_case *c) {
    show_progress("");
    char text[MAX_CASE_LINE];
    format_title(c, text);
    write_cell(text, -table.title_width);
    if (table.csv) {
        format_case(c, text);
        write_cell(text, 0);
    }
    write_cell(dtype_names[c->dtype], -DTYPE_WIDTH);
}

void put_text(const char *text) {
    const column *c = table.next++;
    if (table.csv || c->title)
        write_cell(text, c->width);
}

void put_number(double value, int decimals) {
    char text[64] = "";
    if (!isnan(value) && table.csv)
        snprintf(text, sizeof text, "%.6g", value);
    else if (!isnan(value))
        snprintf(text, sizeof text, "%.*f", decimals, value);
    put_text(text);
}

void put_seconds(double seconds) {
    static const char *const units[] = {"s ", "ms", "us", "ns"};
    if (table.csv || isnan(seconds)) {
        put_number(seconds, 0);
        return;
    }
    int unit = 0;
    for (; seconds < 1 && unit < COUNT_OF(units) - 1; unit++)
        seconds *= 1000;
    char text[64];
    snprintf(text, sizeof text, "%.*f %s", (seconds < 10) + (seconds < 100), seconds, units[unit]);
    put_text(text);
}

void end_row(bool correct) {
    puts(correct ? "ok" : "WRONG");
    if (fflush(stdout) != 0)
        fail("cannot write the results");
    table.next = table.columns;
    table.rows++;
    table.wrong_rows += !correct;
}

int summarize(const char *format, ...) {
    char text[MAX_CASE_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    note("%s%s; %d of %d results wrong", table.csv ? "" : "\n", text, table.wrong_rows, table.rows);
    return table.wrong_rows > 0;
}

void show_case_progress(const case_list *list, int index) {
    char title[MAX_CASE_LINE], text[MAX_CASE_LINE + 64];
    format_title(&list->cases[index], title);
    snprintf(text, sizeof text, "[%d/%d] %s", index + 1, list->count, title);
    show_progress(text);
}
