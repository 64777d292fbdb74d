#include "threads/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static void *program;
static atomic_int loads;
static bool interrupted;

static void after_fork_in_child(void) {
    interrupted = loads > 0;
}

__attribute__((constructor)) static void watch_loads(void) {
    program = dlopen(NULL, RTLD_LAZY);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

bool tn_loader_enter(void) {
    if (interrupted)
        return false;
    loads++;
    return true;
}

void tn_loader_leave(void) {
    loads--;
}

void *tn_loader_program(void) {
    return program;
}
