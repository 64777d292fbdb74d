/* tenon-bench: gathers the cases that the command line asks for, and starts a command. */
#include "baseline/blas.h"
#include "cases/format.h"
#include "cases/parse.h"
#include "cases/random.h"
#include "cases/source.h"
#include "cases/suites.h"
#include "commands/commands.h"
#include "commands/request.h"
#include "measure/machine.h"
#include "measure/plugin.h"
#include "report/table.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: tenon-bench [regret | simulate] (CASE | SUITE | FILE) [OPTION]...\n"
    "       tenon-bench (info | overhead | group) [OPTION]...\n"
    "\n"
    "Times Tenon beside OpenBLAS and this machine's roofline, and checks each result.\n"
    "  tenon-bench 'abk,kj->bja' a=168 b=160 k=168 j=24 --dtype f64 --threads 1,2\n"
    "\n"
    "Commands:\n"
    "  info       the library, its settings, the baseline, the FMA peak and the bandwidth\n"
    "  overhead   the cost of a 4x4x4 product through the ABI, against cblas_dgemm\n"
    "  group      10,000 products of mixed sizes in one call, against a loop over cblas_dgemm\n"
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
        parse_case(r->rest, (argument_list){0}, NULL, list);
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
    case GROUP:
        return measure_group(seconds, settings.threads);
    case REGRET:
        return measure_regret(list, seconds);
    case SIMULATE:
        return simulate(list, seconds);
    default:
        describe_limits(list);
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
    request r = read_request(argc, argv);
    bool names_cases = r.source || r.seed || r.count || r.match || r.rest.count;
    case_list list = {0};
    int status = 0;
    if (r.help) {
        fputs(help, stdout);
        print_suites(" ", "");
    } else if (r.command == INFO || r.command == OVERHEAD || r.command == GROUP) {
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
    free(r.rest.items);
    if (fflush(stdout) != 0)
        fail("cannot write the results");
    return status;
}
