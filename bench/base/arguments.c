/* The table of options, and getopt_long over it. */
#include "base/arguments.h"

#include "base/memory.h"
#include "base/messages.h"
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct option options[] = {{"dtype", required_argument, NULL, OPTION_DTYPE},
                                        {"threads", required_argument, NULL, OPTION_THREADS},
                                        {"alpha", required_argument, NULL, OPTION_ALPHA},
                                        {"beta", required_argument, NULL, OPTION_BETA},
                                        {"layout", required_argument, NULL, OPTION_LAYOUT},
                                        {"engine", required_argument, NULL, OPTION_ENGINE},
                                        {"name", required_argument, NULL, OPTION_NAME},
                                        {"seed", required_argument, NULL, OPTION_SEED},
                                        {"count", required_argument, NULL, OPTION_COUNT},
                                        {"match", required_argument, NULL, OPTION_MATCH},
                                        {"time", required_argument, NULL, OPTION_TIME},
                                        {"plugin", required_argument, NULL, OPTION_PLUGIN},
                                        {"list", no_argument, NULL, OPTION_LIST},
                                        {"csv", no_argument, NULL, OPTION_CSV},
                                        {"help", no_argument, NULL, OPTION_HELP},
                                        {0}};

/* getopt_long also takes abbreviations, whose meaning any new option could change. */
static bool is_spelled_out(const char *word, int kind) {
    for (const struct option *o = options; o->name; o++)
        if (o->val == kind)
            return strcspn(word, "=") == strlen("--") + strlen(o->name);
    return false;
}

/* `code` is what getopt_long returned for the word. */
static argument_kind kind_of(const char *word, int code) {
    if (code == 1 || strncmp(word, "->", 2) == 0) /* subscripts whose input is a scalar */
        return PLAIN_WORD;
    if (strcmp(word, "-h") == 0)
        return OPTION_HELP;
    int kind = code == ':' ? optopt : code;
    return is_spelled_out(word, kind) ? (argument_kind)kind : UNKNOWN_OPTION;
}

argument_list read_arguments(int argc, char **argv) {
    argument_list list = {resize(NULL, (size_t)argc * sizeof(argument)), 0};
    optind = 0; /* starts afresh */
    for (int at = 1; at < argc; at = optind) {
        /* "-" keeps the words in order, and ":" silences getopt_long. It returns once for each
         * letter of a word with a single dash. */
        int code = 0;
        do
            code = getopt_long(argc, argv, "-:", options, NULL);
        while (optind == at);
        const char *value = optarg;
        if (optind == at + 2 && strncmp(argv[at + 1], "--", 2) == 0) {
            value = NULL; /* it took the next option for a value */
            optind--;
        }
        list.items[list.count++] = (argument){kind_of(argv[at], code), argv[at], value};
    }
    return list;
}

const char *value_of(const argument *option, const char *where) {
    if (!option->value)
        refuse(where, "%s needs a value", option->word);
    return option->value;
}

int64_t parse_integer(const char *text, int64_t least, int64_t most, const char *what,
                      const char *where) {
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        refuse(where, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", what,
               least, most, text);
    return value;
}
