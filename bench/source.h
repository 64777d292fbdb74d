/* Where cases come from: files, the built-in suites and the random generator. */
#ifndef TENON_BENCH_SOURCE_H
#define TENON_BENCH_SOURCE_H

#include "case.h"

typedef struct suite {
    const char *name;
    const char *text;
} suite;

/* The files of suites/, embedded by the build. A NULL name ends the list. */
extern const suite suites[];

/* Each appends to `list`, with `overrides` as in parse_case. The path "-" is standard input. */
void read_file(const char *path, word_list overrides, case_list *list);
void read_random(uint64_t seed, int count, word_list overrides, case_list *list);

/* The cases of a text, whose errors are reported as `origin`:LINE. */
void read_text(const char *text, const char *origin, word_list overrides, case_list *list);

#endif
