#include "threads/loader.h"

#include "threads/os.h"
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

enum { UNTRIED, LOADING, OVERDUE, LOADED };
enum { PATIENCE_MILLISECONDS = 5000 };

static void *program;
static atomic_int loads; /* under way */
static bool interrupted;

static void after_fork_in_child(void) {
    interrupted = loads > 0;
}

__attribute__((constructor)) static void watch_loads(void) {
    program = dlopen(NULL, RTLD_LAZY);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* A library may bring an OpenMP runtime along, which pins the thread that loads it. */
static void load_in_place(void (*load)(void)) {
    const tn_cpus before = tn_os_affinity();
    load();
    tn_os_restore_affinity(&before);
}

bool tn_load_once(tn_load_state *state, void (*load)(void)) {
    if (*state == LOADED || interrupted)
        return *state == LOADED;
    loads++;
    if (atomic_compare_exchange_strong(state, &(int){UNTRIED}, LOADING)) {
        load_in_place(load);
        *state = LOADED;
    }
    loads--;
    for (int waited = 0; *state == LOADING && waited < PATIENCE_MILLISECONDS; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    atomic_compare_exchange_strong(state, &(int){LOADING}, OVERDUE);
    return *state == LOADED;
}

void *tn_loader_program(void) {
    return program;
}
