/* A case as text. */
#ifndef TENON_BENCH_FORMAT_H
#define TENON_BENCH_FORMAT_H

#include "cases/case.h"

enum { MAX_CASE_LINE = 2048 };

/* Each fills a buffer of MAX_CASE_LINE bytes. The title is the name, or else the subscripts. */
void format_case(const bench_case *c, char *line);
void format_title(const bench_case *c, char *title);

#endif
