/* What threads need from Linux: affinity, sleeping, starting threads and resource limits. */
#ifndef TENON_THREADS_OS_H
#define TENON_THREADS_OS_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { TN_MAX_CPUS = 8192 }; /* the most that Linux can be built for */

typedef struct tn_cpus {
    cpu_set_t parts[TN_MAX_CPUS / CPU_SETSIZE];
} tn_cpus;

void tn_cpus_add(tn_cpus *cpus, int cpu);
void tn_cpus_remove(tn_cpus *cpus, int cpu);
bool tn_cpus_has(const tn_cpus *cpus, int cpu);

/* The calling thread's affinity. It is empty if the system will not tell, and stays as it is if
 * the system refuses a change. */
tn_cpus tn_os_affinity(void);
void tn_os_set_affinity(const tn_cpus *cpus);

/* The same only if the affinity differs: one that was never set follows a cpuset that grows. */
void tn_os_restore_affinity(const tn_cpus *cpus);

/* Sleeps if `word` holds `value`, until tn_os_wake or for no reason. */
void tn_os_sleep(atomic_uint *word, unsigned value);
void tn_os_wake(atomic_uint *word);

/* Nanoseconds of the monotonic clock. */
int64_t tn_os_clock(void);

/* Starts a joinable thread that receives none of the signals sent to the process. A `stack_bytes`
 * of 0 is the default size. */
bool tn_os_start_thread(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *context);

/* How many more threads, up to `count`, can exist at once: it starts them and ends them again. */
int tn_os_probe_threads(int count, size_t stack_bytes);

/* Whether the calling thread came into being by a fork with no exec after it. */
bool tn_os_thread_was_forked(void);

int64_t tn_os_physical_memory(void);

/* The lesser of `ulimit -v` and `ulimit -d` in bytes; INT64_MAX if neither is set. */
int64_t tn_os_mapping_limit(void);

#endif
