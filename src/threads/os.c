/* The system calls behind os.h. */
#include "threads/os.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void tn_cpus_add(tn_cpus *cpus, int cpu) {
    CPU_SET_S(cpu, sizeof *cpus, cpus->parts);
}

void tn_cpus_remove(tn_cpus *cpus, int cpu) {
    CPU_CLR_S(cpu, sizeof *cpus, cpus->parts);
}

bool tn_cpus_has(const tn_cpus *cpus, int cpu) {
    return CPU_ISSET_S(cpu, sizeof *cpus, cpus->parts);
}

tn_cpus tn_os_affinity(void) {
    tn_cpus cpus = {0};
    sched_getaffinity(0, sizeof cpus, cpus.parts);
    return cpus;
}

void tn_os_set_affinity(const tn_cpus *cpus) {
    sched_setaffinity(0, sizeof *cpus, cpus->parts);
}

void tn_os_restore_affinity(const tn_cpus *cpus) {
    const tn_cpus now = tn_os_affinity();
    if (memcmp(&now, cpus, sizeof now) != 0)
        tn_os_set_affinity(cpus);
}

void tn_os_sleep(atomic_uint *word, unsigned value) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

void tn_os_wake(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

int64_t tn_os_clock(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool tn_os_start_thread(pthread_t *thread, size_t stack_bytes, void *(*run)(void *),
                        void *context) {
    /* Signals that a thread brings on itself must still reach the host's handlers. */
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigset_t saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(&blocked, own[i]);

    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved);
    const bool started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static void *wait_until_set(void *word) {
    while (!atomic_load((atomic_uint *)word))
        tn_os_sleep(word, 0);
    return NULL;
}

int tn_os_probe_threads(int count, size_t stack_bytes) {
    pthread_t *threads = malloc(count * sizeof *threads);
    if (!threads)
        return 0;
    atomic_uint over = 0;
    int started = 0;
    while (started < count &&
           tn_os_start_thread(&threads[started], stack_bytes, wait_until_set, &over))
        started++;
    over = 1;
    tn_os_wake(&over);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return started;
}

bool tn_os_thread_was_forked(void) {
    /* In proc(5) the task's flags are the seventh field after its name in parentheses. */
    enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
    if (syscall(SYS_gettid) != getpid())
        return false;
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return true; /* the safe guess */
    char line[256];
    const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    (void)fclose(file);
    for (int i = 0; field && i < FLAGS_FIELD; i++)
        field = strchr(field + 1, ' ');
    return !field || (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

int64_t tn_os_physical_memory(void) {
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : INT64_MAX;
}

int64_t tn_os_mapping_limit(void) {
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    const rlim_t limit = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    return limit < INT64_MAX ? (int64_t)limit : INT64_MAX;
}
