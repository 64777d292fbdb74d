/* Sorts the words of the command line, or of a line in a file, into options and plain words. */
#ifndef TENON_BENCH_ARGUMENTS_H
#define TENON_BENCH_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum argument_kind {
    UNKNOWN_OPTION,
    PLAIN_WORD,
    /* The options of a case. */
    OPTION_DTYPE,
    OPTION_THREADS,
    OPTION_ALPHA,
    OPTION_BETA,
    OPTION_LAYOUT,
    OPTION_ENGINE,
    OPTION_NAME,
    /* The options of the program. */
    OPTION_SEED,
    OPTION_COUNT,
    OPTION_MATCH,
    OPTION_TIME,
    OPTION_PLUGIN,
    OPTION_LIST,
    OPTION_CSV,
    OPTION_HELP
} argument_kind;

typedef struct argument {
    argument_kind kind;
    const char *word;  /* as it was written, with any "=value" */
    const char *value; /* NULL if it has none */
} argument;

typedef struct argument_list {
    argument *items;
    int count;
} argument_list;

/* Skips argv[0]. It refuses nothing, so that --help works beside a mistake. The caller frees
 * `items`, which point into the words. */
argument_list read_arguments(int argc, char **argv);

/* Both refuse bad input, which they say is at `where`. */
const char *value_of(const argument *option, const char *where);
int64_t parse_integer(const char *text, int64_t least, int64_t most, const char *what,
                      const char *where);

static inline bool is_case_option(const argument *a) {
    return a->kind >= OPTION_DTYPE && a->kind <= OPTION_NAME;
}

#endif
