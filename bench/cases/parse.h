/* Reads a case from its arguments. */
#ifndef TENON_BENCH_PARSE_H
#define TENON_BENCH_PARSE_H

#include "base/arguments.h"
#include "cases/case.h"

/* Refuses anything but valid options of a case. */
void check_case_options(argument_list options);

/* Appends a case for each dtype that the arguments ask for. `overrides` beat their options. */
void parse_case(argument_list arguments, argument_list overrides, const char *where,
                case_list *list);

#endif
