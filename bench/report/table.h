/* Output: a table for people or CSV, with notes before it and a summary after it. */
#ifndef TENON_BENCH_TABLE_H
#define TENON_BENCH_TABLE_H

#include "base/messages.h"
#include "cases/case.h"

typedef struct column {
    const char *title;    /* NULL for a column that only CSV has */
    const char *csv_name; /* NULL ends a list of columns */
    int width;            /* negative to align on the left */
} column;

/* With CSV, stdout has the rows alone and notes go to stderr. */
void use_csv(void);
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Cells are then put from left to right. With `cases`, a row begins with put_case, ahead of
 * `columns`. NaN is an empty cell. */
void begin_table(const column *columns, const case_list *cases);
void put_case(const bench_case *c);
void put_text(const char *text);
void put_number(double value, int decimals);
void put_seconds(double seconds);
void end_row(bool correct);

/* Prints the last line, adding the outcome of the checks, and returns the exit status. */
int summarize(const char *format, ...) PRINTF_LIKE(1, 2);

void show_case_progress(const case_list *list, int index);

#endif
