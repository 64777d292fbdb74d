/* Reads cases from a file or a text, one on each line. */
#ifndef TENON_BENCH_SOURCE_H
#define TENON_BENCH_SOURCE_H

#include "base/arguments.h"
#include "cases/case.h"

/* Appends to `list`, with `overrides` as in parse_case. The path "-" is standard input. */
void read_file(const char *path, argument_list overrides, case_list *list);

/* The same for a text, whose errors are reported as `origin`:LINE. */
void read_text(const char *text, const char *origin, argument_list overrides, case_list *list);

#endif
