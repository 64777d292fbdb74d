/* The only place that leads OpenMP regions. */
#include "threads/openmp.h"

#include "base/arith.h"
#include "pool/lock.h"
#include "threads/loader.h"
#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A probe asks for this many more, since its threads count against limits for a moment after
     * they are joined. */
    SPARE_THREADS = 4,
    /* Regions from a probe that fell short to the next: a shortage may pass, but probes are slow.
     */
    PROBE_INTERVAL = 1024
};

/* A thread's value of the key is NULL until its role is decided, and then &owner or &unfit. The
 * key's destructor passes the ownership on. */
static pthread_key_t role_key;
static bool have_role_key;
static tn_leader owner;
static char unfit;
static atomic_bool owned;
static tn_lock fork_watch;

/* The CPUs of up to `most` places; false if OpenMP does not bind threads. Not inlined, because
 * Clang moves these queries to the start of the function that they end up in. */
static __attribute__((noinline)) bool read_places(int most, tn_cpus *cpus) {
    const int places = omp_get_proc_bind() == omp_proc_bind_false ? 0 : omp_get_num_places();
    *cpus = (tn_cpus){0};
    for (int place = 0; place < places && place < most; place++) {
        const int count = omp_get_place_num_procs(place);
        int numbers[count + 1];
        omp_get_place_proc_ids(place, numbers);
        for (int i = 0; i < count; i++)
            tn_cpus_add(cpus, numbers[i]);
    }
    return places > 0;
}

/* The same CPUs, or else the calling thread's affinity. */
static tn_cpus place_cpus(int most, const tn_cpus *affinity) {
    tn_cpus cpus;
    if (!read_places(most, &cpus))
        return *affinity;
    tn_os_restore_affinity(affinity); /* LLVM's runtime pins a thread that asks about places */
    return cpus;
}

/* A function of the runtime that serves this library, or NULL. A process may have several. */
static void *find_in_runtime(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info found, runtime;
    return function && dladdr(function, &found) && dladdr((void *)omp_get_level, &runtime) &&
                   found.dli_fbase == runtime.dli_fbase
               ? function
               : NULL;
}

typedef int pause_fn(int kind);
static pause_fn *pause_runtime; /* libgomp has it from GCC 9 on */
static bool survives_forks;     /* as LLVM's and Intel's runtimes do */

static bool team_would_hang_child(void) {
    return pthread_getspecific(role_key) == &owner && owner.helpers > 0 && !survives_forks;
}

/* libgomp knows nothing of forks: a child would wait for ever for the team of the thread that
 * forked. Tenon may have been the first to lead that team, so it ends it. The next region, in the
 * parent or the child, starts another. */
static void end_team_before_fork(void) {
    enum { SOFT_PAUSE = 1 };
    if (team_would_hang_child() && pause_runtime && pause_runtime(SOFT_PAUSE) == 0)
        owner = (tn_leader){0};
}

static void start_runtime(void) {
    tn_cpus cpus;
    read_places(1, &cpus);
    survives_forks = find_in_runtime("kmp_get_blocktime") != NULL;
    pause_runtime = (pause_fn *)find_in_runtime("omp_pause_resource_all");
    /* Registered late, it runs before the handlers that take locks, which ending threads need. */
    if (have_role_key)
        (void)pthread_atfork(end_team_before_fork, NULL, NULL);
}

/* LLVM's runtime sets itself up at the first call, under a lock that a child forked meanwhile would
 * wait on for ever. Such a child does without OpenMP, so every way into the runtime asks here. */
static bool have_runtime(void) {
    static tn_load_state state;
    return tn_load_once(&state, start_runtime);
}

tn_cpus tn_openmp_cpus(void) {
    const tn_cpus affinity = tn_os_affinity();
    return have_runtime() ? place_cpus(INT_MAX, &affinity) : affinity;
}

bool tn_openmp_in_parallel(void) {
    return have_runtime() && omp_in_parallel();
}

/* Whether leading a region would pin the calling thread somewhere new. */
static bool would_be_moved(void) {
    const tn_cpus affinity = tn_os_affinity(), first_place = place_cpus(1, &affinity);
    return memcmp(&affinity, &first_place, sizeof affinity) != 0;
}

/* Programs that use OpenMP, PyTorch among them, have its runtime in their global scope. */
static bool host_has_openmp(void) {
    void *program = tn_loader_program();
    return program && dlsym(program, "omp_get_level");
}

static void give_up_team(void *role) {
    if (role == &owner)
        owned = false;
}

/* In a forked child. If the team could not be ended, regions get one thread, which waits for none.
 * Tenon leads no more on this thread in any case, since the host may have left a team behind. */
static void forget_team(void *unused) {
    (void)unused;
    if (team_would_hang_child())
        omp_set_max_active_levels(0);
    if (pthread_getspecific(role_key))
        (void)pthread_setspecific(role_key, &unfit);
    owned = false;
}

__attribute__((constructor)) static void watch_owner(void) {
    have_role_key = pthread_key_create(&role_key, give_up_team) == 0;
    if (have_role_key)
        tn_lock_init(&fork_watch, forget_team, NULL);
}

static void decide_role(void) {
    /* The fork may have come before this library was loaded, and the team be the host's. */
    if (!host_has_openmp() || tn_os_thread_was_forked() || would_be_moved()) {
        (void)pthread_setspecific(role_key, &unfit);
    } else if (!atomic_exchange(&owned, true)) {
        owner = (tn_leader){0};
        if (pthread_setspecific(role_key, &owner) != 0)
            owned = false;
    }
}

tn_leader *tn_openmp_own_team(void) {
    /* Inside a region, even of one thread, libgomp would start a new team every time. */
    if (!have_role_key || !have_runtime() || omp_get_level() > 0)
        return NULL;
    if (!pthread_getspecific(role_key) && !atomic_load_explicit(&owned, memory_order_relaxed))
        decide_role();
    return pthread_getspecific(role_key) == &owner ? &owner : NULL;
}

static size_t stack_bytes; /* of the runtime's threads, or 0 for the default */

/* OMP_STACKSIZE counts KiB unless a letter says otherwise. It is read at load time, as the runtime
 * does: during a call, the host may be changing the environment. */
__attribute__((constructor)) static void read_stack_size(void) {
    static const char units[] = "BKMG";
    const char *text = getenv("OMP_STACKSIZE");
    if (!text)
        return;
    char *rest;
    const size_t size = strtoull(text, &rest, 10);
    rest += strspn(rest, " \t");
    const char *unit = strchr(units, *rest ? toupper((unsigned char)*rest) : 'K');
    stack_bytes = unit ? size << 10 * (unit - units) : 0;
}

/* How many of `wanted` helpers the next region can have. libgomp ends the process if it cannot
 * start one, so a team grows only after a probe, and near the limit by half of what is left. */
static int safe_helpers(tn_leader *leader, int wanted) {
    if (wanted <= leader->helpers)
        return wanted;
    if (leader->until_probe > 0) {
        leader->until_probe--;
        return leader->helpers;
    }
    const int missing = wanted - leader->helpers;
    const int found = tn_os_probe_threads(missing + SPARE_THREADS, stack_bytes);
    if (found == missing + SPARE_THREADS)
        return wanted;
    leader->until_probe = PROBE_INTERVAL;
    return leader->helpers + (int)tn_min(missing, found / 2);
}

/* Not inlined, because Clang enters the runtime at the start of a function that has a region. */
static __attribute__((noinline)) void run_region(int threads, int count, tn_task_fn *task,
                                                 void *argument) {
#pragma omp parallel num_threads(threads) firstprivate(count, task, argument)
    for (int i = omp_get_thread_num(); i < count; i += omp_get_num_threads())
        task(argument, i);
}

void tn_openmp_run(tn_leader *leader, int threads, int count, tn_task_fn *task, void *argument) {
    const int helpers = have_runtime() ? safe_helpers(leader, threads - 1) : 0;
    if (helpers == 0) {
        for (int i = 0; i < count; i++)
            task(argument, i);
        return;
    }
    leader->helpers = helpers;
    run_region(helpers + 1, count, task, argument);
}

bool tn_openmp_waits_passively(void) {
    const char *policy = getenv("OMP_WAIT_POLICY");
    return policy && strcasestr(policy, "passive");
}
