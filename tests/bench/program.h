/* Runs tenon-bench as a user would, and reads what it prints. */
#ifndef TENON_TESTS_BENCH_PROGRAM_H
#define TENON_TESTS_BENCH_PROGRAM_H

#include "support/support.h"
#include <string.h>

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "no \"%s\" in: %.1500s", part, text)

/* Both stay valid until the next run. */
typedef struct output {
    const char *out, *err;
} output;

/* Each fails the test unless the program exits with `status`. A shell splits `arguments`. */
output bench(const char *arguments, int status);
output bench_with_input(const char *arguments, const char *input, size_t bytes, int status);

int count_lines(const char *text);

/* A cell of CSV, by row (0 is the first after the header) and column name. The text stays valid
 * until the next call. */
const char *cell(const char *csv, int row, const char *column);
double number(const char *csv, int row, const char *column);

#endif
