/* The random suite. */
#ifndef TENON_BENCH_RANDOM_H
#define TENON_BENCH_RANDOM_H

#include "base/arguments.h"
#include "cases/case.h"

/* Appends to `list`, with `overrides` as in parse_case. */
void read_random(uint64_t seed, int count, argument_list overrides, case_list *list);

#endif
