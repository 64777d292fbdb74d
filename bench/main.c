/* tenon-bench: reads the command line, gathers the cases and starts a command. */
#include "blas.h"
#include "commands.h"
#include "machine.h"
#include "plugin.h"
#include "report.h"
#include "source.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: tenon-bench [regret | simulate] (CASE | SUITE | FILE) [OPTION]...\n"
    "       tenon-bench (info | overhead) [OPTION]...\n"
    "\n"
    "Times Tenon beside OpenBLAS and this machine's roofline, and checks each result.\n"
    "  tenon-bench 'abk,kj->bja' a=168 b=160 k=168 j=24 --dtype f64 --threads 1,2\n"
    "\n"
    "Commands:\n"
    "  info       the library, its settings, the baseline, the FMA peak and the bandwidth\n"
    "  overhead   the cost of a 4x4x4 product through the ABI, against cblas_dgemm\n"
    "  regret     the planner's choice against each engine that can be forced\n"
    "  simulate   parallel efficiency on 16 and 64 simulated workers\n"
    "\n"
    "A case is subscripts with one or two inputs, then extents (i=64, or ijk=64), then options.\n"
    "A file has a case on each line, and # starts a comment; - is standard input.\n"
    "Given beside a suite or a file, these options replace those of every case:\n"
    "  --dtype LIST     f32, f64, c64, c128 (default f64)\n"
    "  --threads LIST   thread counts, such as 1,2 (default: Tenon's budget)\n"
    "  --alpha X        output = alpha*A*B + beta*output, such as 0.5 or 1-2i (default 1)\n"
    "  --beta X         (default 0)\n"
    "  --layout NAME    of the inputs: row, column or sliced (default row)\n"
    "  --engine NAME    as TENON_ENGINE\n"
    "  --name TEXT      what the table calls the case\n"
    "\n"
    "Other options:\n"
    "  --seed N         of the random suite (default 1)\n"
    "  --count N        cases in the random suite (default 50)\n"
    "  --match TEXT     only cases whose name, or else subscripts, contain TEXT\n"
    "  --list           print the cases as lines and stop; alone, print the suites\n"
    "  --time SECONDS   spent timing each case (default 1)\n"
    "  --csv            CSV on stdout, everything else on stderr\n"
    "  --plugin PATH    the libtenon.so to load (default: the one that came with this program)\n"
    "  --help\n"
    "\n"
    "Exit status: 0; 1 for a wrong result or a failure; 2 for bad input.\n"
    "Suites:";

enum { DEFAULT_COUNT = 50, MAX_COUNT = 100000, MAX_SECONDS = 3600 };
typedef enum command { RUN, REGRET, SIMULATE, OVERHEAD, INFO, COMMANDS } command;
static const char *const command_names[COMMANDS] = {"", "regret", "simulate", "overhead", "info"};

typedef struct request {
    command command;
    const char *source; /* a suite or a file */
    const char *seed, *count, *match, *time, *plugin;
    bool list, csv, help;
    bool has_case;
    word_list rest; /* the case, or the options that replace those of every case */
} request;

static bool take_option(request *r, word_list arguments, int *at) {
    const struct {
        const char *name;
        const char **value;
    } options[] = {{"--seed", &r->seed},
                   {"--count", &r->count},
                   {"--match", &r->match},
                   {"--time", &r->time},
                   {"--plugin", &r->plugin}};
    for (int i = 0; i < COUNT_OF(options); i++) {
        const char *value = option_value(arguments, at, options[i].name, NULL);
        if (value && *options[i].value)
            refuse(NULL, "%s is given twice", options[i].name);
        if (value) {
            *options[i].value = value;
            return true;
        }
    }
    return false;
}

static void take_word(request *r, char *word) {
    const char *last = r->rest.count ? r->rest.words[r->rest.count - 1] : "";
    bool is_option = word[0] == '-' && word[1] && word[1] != '>';
    bool is_value = strncmp(last, "--", 2) == 0 && !strchr(last, '=');
    if (!is_option && !is_value && !r->source && !r->has_case) {
        for (command c = REGRET; c < COMMANDS && r->command == RUN; c++) {
            if (strcmp(word, command_names[c]) == 0) {
                r->command = c;
                return;
            }
        }
        r->has_case = strstr(word, "->") != NULL;
        if (!r->has_case) {
            r->source = word;
            return;
        }
    }
    r->rest.words[r->rest.count++] = word;
}

/* The words that are left over move to the front of `arguments`. */
static request read_request(word_list arguments) {
    request r = {.rest.words = arguments.words};
    for (int at = 0; at < arguments.count; at++) {
        char *word = arguments.words[at];
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            r.help = true;
        else if (strcmp(word, "--list") == 0)
            r.list = true;
        else if (strcmp(word, "--csv") == 0)
            r.csv = true;
        else if (!take_option(&r, arguments, &at))
            take_word(&r, word);
    }
    return r;
}

static double parse_seconds(const char *text) {
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= MAX_SECONDS))
        refuse(NULL, "--time must be a number of seconds from 0 to %d, not '%s'", MAX_SECONDS,
               text);
    return seconds;
}

static void keep_matches(case_list *list, const char *text) {
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        char title[MAX_CASE_LINE];
        format_title(&list->cases[i], title);
        if (strstr(title, text))
            list->cases[kept++] = list->cases[i];
    }
    if (kept == 0)
        refuse(NULL, "no case matches '%s'", text);
    list->count = kept;
}

static void gather_cases(const request *r, case_list *list) {
    bool generated = r->source && strcmp(r->source, "random") == 0;
    const suite *built_in = suites;
    while (built_in->name && !(r->source && strcmp(r->source, built_in->name) == 0))
        built_in++;
    if (r->source && !generated && !built_in->name && strcmp(r->source, "-") != 0 &&
        access(r->source, F_OK) != 0)
        refuse(NULL,
               "'%s' is not a suite (see --list), a file, or subscripts such as 'ik,kj->ij', "
               "which need quotes in a shell",
               r->source);
    if ((r->seed || r->count) && !generated)
        refuse(NULL, "--seed and --count go with the suite random");
    if (r->source)
        check_case_options(r->rest);

    if (generated) {
        int64_t seed = r->seed ? parse_integer(r->seed, 0, INT64_MAX, "--seed", NULL) : 1;
        int64_t count =
            r->count ? parse_integer(r->count, 1, MAX_COUNT, "--count", NULL) : DEFAULT_COUNT;
        read_random((uint64_t)seed, (int)count, r->rest, list);
    } else if (built_in->name) {
        read_text(built_in->text, built_in->name, r->rest, list);
    } else if (r->source) {
        read_file(r->source, r->rest, list);
    } else {
        parse_case(r->rest, (word_list){0}, NULL, list);
    }
    if (r->match)
        keep_matches(list, r->match);
}

/* Fills in default thread counts, and refuses a bad engine before any time is spent. */
static void complete_cases(case_list *list, int budget) {
    for (int i = 0; i < list->count; i++) {
        bench_case *c = &list->cases[i];
        if (c->thread_counts == 0)
            c->threads[c->thread_counts++] = budget;
        tenon_session *session = NULL;
        if (*c->engine && try_session(0, c->engine, NULL, &session) != TENON_OK)
            refuse(*c->where ? c->where : NULL, "--engine %s: %s", c->engine, api->last_error());
        api->session_destroy(session);
    }
}

static void describe_machine(int threads) {
    show_progress("measuring the machine");
    double peak = peak_flops(threads), memory = bandwidth(threads, MEMORY_BYTES);
    note("machine   %d thread%s: %.1f GFLOP/s in f64 (%s), %.1f GB/s from memory", threads,
         threads == 1 ? "" : "s", 1e-9 * peak, widest_unit_name(), 1e-9 * memory);
}

static void describe_machines(const case_list *list) {
    bool used[TENON_MAX_THREADS + 1] = {0};
    for (int i = 0; i < list->count; i++)
        for (int t = 0; t < list->cases[i].thread_counts; t++)
            used[list->cases[i].threads[t]] = true;
    for (int threads = 1; threads <= TENON_MAX_THREADS; threads++)
        if (used[threads])
            describe_machine(threads);
}

static int show_info(const tenon_session_info *settings) {
    note("plugin    %s", plugin_path);
    note("pool      keeps up to %.0f MiB idle", 0x1p-20 * (double)settings->pool_limit);
    if (settings->memory_limit != UINT64_MAX)
        note("memory    limited to %.0f MiB", 0x1p-20 * (double)settings->memory_limit);
    describe_machine(1);
    if (settings->threads > 1)
        describe_machine(settings->threads);
    return 0;
}

static int measure(const request *r, case_list *list) {
    double seconds = r->time ? parse_seconds(r->time) : 1;
    if (r->csv)
        use_csv();
    open_blas();
    load_plugin(r->plugin);
    tenon_session_info settings = default_settings();
    complete_cases(list, settings.threads);
    note("Tenon     %s, %s kernels, engine %s, budget %d", api->version(), settings.isa,
         settings.engine, settings.threads);
    note("baseline  %s", blas_description());
    note("CPU       %s", cpu_name());
    switch (r->command) {
    case INFO:
        return show_info(&settings);
    case OVERHEAD:
        return measure_overhead(seconds);
    case REGRET:
        return measure_regret(list, seconds);
    case SIMULATE:
        return simulate(list, seconds);
    default:
        describe_machines(list);
        return run_cases(list, seconds);
    }
}

static void print_suites(const char *before, const char *after) {
    for (const suite *s = suites; s->name; s++)
        printf("%s%s%s", before, s->name, after);
    printf("%srandom\n", before);
}

static void print_cases(const case_list *list) {
    for (int i = 0; i < list->count; i++) {
        char line[MAX_CASE_LINE];
        format_case(&list->cases[i], line);
        puts(line);
    }
}

int main(int argc, char **argv) {
    request r = read_request((word_list){argv + 1, argc - 1});
    bool names_cases = r.source || r.seed || r.count || r.match || r.rest.count;
    case_list list = {0};
    int status = 0;
    if (r.help) {
        fputs(help, stdout);
        print_suites(" ", "");
    } else if (r.command == INFO || r.command == OVERHEAD) {
        if (names_cases || r.list || (r.command == INFO && (r.csv || r.time)))
            refuse(NULL, "%s takes only %s--plugin", command_names[r.command],
                   r.command == INFO ? "" : "--time, --csv and ");
        status = measure(&r, &list);
    } else if (r.list && !names_cases) {
        print_suites("", "\n");
    } else {
        gather_cases(&r, &list);
        if (r.list)
            print_cases(&list);
        else
            status = measure(&r, &list);
    }
    free(list.cases);
    if (fflush(stdout) != 0)
        fail("cannot write the results");
    return status;
}
