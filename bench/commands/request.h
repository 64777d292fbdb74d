/* What the command line asks for. */
#ifndef TENON_BENCH_REQUEST_H
#define TENON_BENCH_REQUEST_H

#include "base/arguments.h"

typedef enum command { RUN, REGRET, SIMULATE, OVERHEAD, GROUP, INFO, COMMANDS } command;
extern const char *const command_names[COMMANDS];

typedef struct request {
    command command;
    const char *source; /* a suite or a file */
    const char *seed, *count, *match, *time, *plugin;
    bool list, csv, help;
    bool has_case;
    argument_list rest; /* the case, or the options that replace those of every case */
} request;

/* The caller frees `rest.items`. */
request read_request(int argc, char **argv);

#endif
