/* Ways for a test to watch and arrange the threads and memory of its own process. */
#ifndef TENON_TESTS_THREADS_PROCESS_H
#define TENON_TESTS_THREADS_PROCESS_H

#include "support/support.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The number after `key` in a file under /proc. Sizes are in KiB. */
static inline long number_in(const char *path, const char *key) {
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    long value = -1;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    (void)fclose(file);
    ck_assert_int_ge(value, 0);
    return value;
}

static inline long process_status(const char *key) {
    return number_in("/proc/self/status", key);
}

static inline long thread_count(void) {
    return process_status("Threads:");
}

/* AddressSanitizer holds freed memory back, and reports leaks itself. */
static inline void assert_resident_growth_under(long before_kib, long most_kib) {
#ifdef TEST_ADDRESS_SANITIZER
    (void)before_kib, (void)most_kib;
#else
    ck_assert_int_lt(process_status("VmRSS:") - before_kib, most_kib);
#endif
}

/* Threads that were told to end take a moment to go. */
static inline void assert_threads_fall_to(long most) {
    for (int i = 0; i < 30000 && thread_count() > most; i++)
        usleep(1000);
    ck_assert_int_le(thread_count(), most);
}

static inline cpu_set_t affinity(void) {
    cpu_set_t cpus;
    ck_assert_int_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    return cpus;
}

static inline void assert_affinity(cpu_set_t expected) {
    const cpu_set_t cpus = affinity();
    ck_assert(CPU_EQUAL(&cpus, &expected));
}

/* Lets the process map only `bytes` more, until lift_address_limit. */
static inline void limit_address_space(rlim_t bytes) {
    const rlim_t limit = (rlim_t)process_status("VmSize:") * 1024 + bytes;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) ||
        setrlimit(RLIMIT_AS, &(struct rlimit){limit, space.rlim_max}))
        ck_abort_msg("cannot limit the address space");
}

static inline void lift_address_limit(void) {
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) ||
        setrlimit(RLIMIT_AS, &(struct rlimit){space.rlim_max, space.rlim_max}))
        abort();
}

/* Runs `count` new threads at once, and waits for them. */
static inline void on_threads(int count, void *(*run)(void *), void *context) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run, context), 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Asserts that `holds` returns true in a forked child, rather than false or never. */
static inline void assert_in_child(bool (*holds)(void *), void *context) {
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        (void)signal(SIGALRM, SIG_DFL);
        alarm(120);
        _exit(holds(context) ? 0 : 1);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

#endif
