/* The built-in suites. */
#ifndef TENON_BENCH_SUITES_H
#define TENON_BENCH_SUITES_H

typedef struct suite {
    const char *name;
    const char *text;
} suite;

/* The files of suites/, embedded by the build. A NULL name ends the list. */
extern const suite suites[];

#endif
