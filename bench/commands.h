/* The commands. Each prints a table and a summary line, and returns the exit status. */
#ifndef TENON_BENCH_COMMANDS_H
#define TENON_BENCH_COMMANDS_H

#include "case.h"

/* Every case has its thread counts filled in. `seconds` is the time to spend on each. */
int run_cases(const case_list *list, double seconds);
int measure_regret(const case_list *list, double seconds);
int simulate(const case_list *list, double seconds);
int measure_overhead(double seconds);

#endif
