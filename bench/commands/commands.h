/* The commands. Each prints its results and returns the exit status. */
#ifndef TENON_BENCH_COMMANDS_H
#define TENON_BENCH_COMMANDS_H

#include "cases/case.h"

/* Every case has its thread counts filled in. `seconds` is the time to spend on each. */
int run_cases(const case_list *list, double seconds);
int measure_regret(const case_list *list, double seconds);
int simulate(const case_list *list, double seconds);
int measure_overhead(double seconds);
int measure_group(double seconds, int budget);
int show_info(const tenon_session_info *settings);

/* Notes the machine's FMA peak and bandwidth at each thread count that the cases use. */
void describe_limits(const case_list *list);

#endif
