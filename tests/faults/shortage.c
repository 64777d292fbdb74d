#include "faults/shortage.h"

#include <dlfcn.h>
#include <errno.h>
#include <hwloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

shortage_outage shortage_missing;
_Atomic int shortage_outage_hits;

static atomic_bool watching, refused, lasting;
static atomic_int requests, first_refused;

/* Heap blocks and mappings. A mapping is given back in pieces. */
static struct {
    char *start;
    size_t bytes, left;
} held[1024];
static int held_count;
static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;

void shortage_begin(int first, bool lasts) {
    requests = 0;
    first_refused = first;
    lasting = lasts;
    refused = false;
    watching = true;
}

bool shortage_end(void) {
    watching = false;
    return refused;
}

bool shortage_all_returned(void) {
    return held_count == 0;
}

static bool refuses(void) {
    if (!watching || first_refused < 0)
        return false;
    const int request = requests++;
    if (lasting ? request < first_refused : request != first_refused)
        return false;
    errno = ENOMEM;
    refused = true;
    return true;
}

static bool is_missing(shortage_outage what) {
    shortage_outage_hits += shortage_missing == what;
    return shortage_missing == what;
}

static void *hold(void *start, size_t bytes) {
    if (!watching || !start || start == MAP_FAILED)
        return start;
    pthread_mutex_lock(&held_mutex);
    if (held_count == sizeof held / sizeof *held)
        abort();
    held[held_count].start = start;
    held[held_count].bytes = held[held_count].left = bytes;
    held_count++;
    pthread_mutex_unlock(&held_mutex);
    return start;
}

/* The newest entry first: it may lie in a piece that an older mapping has given back. */
static void release(const char *start, size_t bytes) {
    pthread_mutex_lock(&held_mutex);
    for (int i = held_count - 1; i >= 0; i--) {
        if (start < held[i].start || start >= held[i].start + held[i].bytes)
            continue;
        if ((held[i].left -= bytes) == 0)
            memmove(&held[i], &held[i + 1], (size_t)(--held_count - i) * sizeof *held);
        break;
    }
    pthread_mutex_unlock(&held_mutex);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker sets the names
#define REAL(name) __typeof__(name) __real_##name
REAL(malloc);
REAL(calloc);
REAL(aligned_alloc);
REAL(free);
REAL(mmap);
REAL(munmap);
REAL(pthread_create);
REAL(fopen);
REAL(dlopen);
REAL(hwloc_topology_init);
REAL(hwloc_topology_load);

void *__wrap_malloc(size_t bytes) {
    return refuses() ? NULL : hold(__real_malloc(bytes), 1);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return refuses() ? NULL : hold(__real_calloc(count, bytes), 1);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return refuses() ? NULL : hold(__real_aligned_alloc(alignment, bytes), 1);
}

void __wrap_free(void *block) {
    release(block, 1);
    __real_free(block);
}

void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t from) {
    return refuses() ? MAP_FAILED : hold(__real_mmap(at, bytes, access, flags, file, from), bytes);
}

int __wrap_munmap(void *start, size_t bytes) {
    release(start, bytes);
    return __real_munmap(start, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context) {
    return refuses() || is_missing(NO_THREADS)
               ? EAGAIN
               : __real_pthread_create(thread, attributes, run, context);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    return refuses() || is_missing(NO_FILES) ? NULL : __real_fopen(path, mode);
}

void *__wrap_dlopen(const char *path, int flags) {
    return path && strstr(path, "openblas") && is_missing(NO_OPENBLAS) ? NULL
                                                                       : __real_dlopen(path, flags);
}

int __wrap_hwloc_topology_init(hwloc_topology_t *topology) {
    return is_missing(NO_HWLOC_INIT) ? -1 : __real_hwloc_topology_init(topology);
}

int __wrap_hwloc_topology_load(hwloc_topology_t topology) {
    return is_missing(NO_HWLOC_LOAD) ? -1 : __real_hwloc_topology_load(topology);
}
// NOLINTEND(bugprone-reserved-identifier)
