/* The limits that control groups, v1 and v2, put on the process. */
#ifndef TENON_THREADS_CGROUP_H
#define TENON_THREADS_CGROUP_H

#include <stdint.h>

/* Each is the tightest limit of the process's group and its ancestors, or INT64_MAX for none.
 * `root` goes before every path that is read: "" for the real system. */
int64_t tn_cgroup_cpus(const char *root); /* rounded up */
int64_t tn_cgroup_memory(const char *root);

#endif
