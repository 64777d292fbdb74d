/* The only user of OpenMP. */
#include "threads/openmp.h"

#include "base/arith.h"
#include "pool/lock.h"
#include <ctype.h>
#include <dlfcn.h>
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

typedef enum role { UNDECIDED, OWNER, UNFIT } role;

static _Thread_local struct {
    role role;
    int helpers;     /* in the last region that this thread led */
    int until_probe; /* regions */
} self;

static atomic_bool owned;
static pthread_key_t owner_key; /* its destructor passes the ownership on */
static bool have_owner_key;
static tn_lock fork_watch;

static bool binds_threads(void) {
    return omp_get_proc_bind() != omp_proc_bind_false && omp_get_num_places() > 0;
}

/* The CPUs of the first `places` places. */
static tn_cpus place_cpus(int places) {
    tn_cpus cpus = {0};
    for (int place = 0; place < places; place++) {
        const int count = omp_get_place_num_procs(place);
        int numbers[count + 1];
        omp_get_place_proc_ids(place, numbers);
        for (int i = 0; i < count; i++)
            tn_cpus_add(&cpus, numbers[i]);
    }
    return cpus;
}

tn_cpus tn_openmp_cpus(void) {
    const tn_cpus affinity = tn_os_affinity();
    if (!binds_threads())
        return affinity;
    const tn_cpus places = place_cpus(omp_get_num_places());
    tn_os_set_affinity(&affinity); /* LLVM's runtime pins a thread that asks about places */
    return places;
}

bool tn_openmp_in_parallel(void) {
    return omp_in_parallel();
}

/* Whether leading a region would pin the calling thread somewhere new. */
static bool would_be_moved(void) {
    const tn_cpus affinity = tn_os_affinity();
    if (!binds_threads())
        return false;
    const tn_cpus first_place = place_cpus(1);
    tn_os_set_affinity(&affinity);
    return memcmp(&affinity, &first_place, sizeof affinity) != 0;
}

/* Programs that use OpenMP, PyTorch among them, have its runtime in their global scope. */
static bool host_has_openmp(void) {
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program)
        return false;
    const bool found = dlsym(program, "omp_get_level") != NULL;
    dlclose(program);
    return found;
}

static void give_up_team(void *unused) {
    (void)unused;
    self.role = UNFIT;
    owned = false;
}

/* In a forked child, libgomp would wait for ever for the team that the forking thread had. */
static void watch_owner(void) {
    have_owner_key = pthread_key_create(&owner_key, give_up_team) == 0;
    tn_lock_init(&fork_watch, give_up_team, NULL);
}

static role decide_role(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_owner);
    /* The fork may have come before this library was loaded, and the team be the host's. */
    if (!have_owner_key || !host_has_openmp() || tn_os_thread_was_forked() || would_be_moved())
        return UNFIT;
    if (atomic_exchange(&owned, true))
        return UNDECIDED;
    if (pthread_setspecific(owner_key, &owned) == 0)
        return OWNER;
    owned = false;
    return UNDECIDED;
}

bool tn_openmp_should_lead(void) {
    /* Inside a region, even of one thread, libgomp would start a new team every time. */
    if (omp_get_level() > 0)
        return false;
    if (self.role == UNDECIDED && !atomic_load_explicit(&owned, memory_order_relaxed))
        self.role = decide_role();
    return self.role == OWNER;
}

/* OMP_STACKSIZE in bytes, or 0. It counts KiB unless a letter says otherwise. */
static size_t stack_bytes(void) {
    static const char units[] = "BKMG";
    const char *text = getenv("OMP_STACKSIZE");
    if (!text)
        return 0;
    char *rest;
    const size_t size = strtoull(text, &rest, 10);
    rest += strspn(rest, " \t");
    const char *unit = strchr(units, *rest ? toupper((unsigned char)*rest) : 'K');
    return unit ? size << 10 * (unit - units) : 0;
}

/* How many of `wanted` helpers the next region can have. libgomp ends the process if it cannot
 * start one, so a team grows only after a probe, and near the limit by half of what is left. */
static int safe_helpers(int wanted) {
    if (wanted <= self.helpers)
        return wanted;
    if (self.until_probe > 0) {
        self.until_probe--;
        return self.helpers;
    }
    const int missing = wanted - self.helpers;
    const int found = tn_os_probe_threads(missing + SPARE_THREADS, stack_bytes());
    if (found == missing + SPARE_THREADS)
        return wanted;
    self.until_probe = PROBE_INTERVAL;
    return self.helpers + (int)tn_min(missing, found / 2);
}

void tn_openmp_run(int threads, int count, tn_task_fn *task, void *argument) {
    const int helpers = safe_helpers(threads - 1);
    if (helpers == 0) {
        for (int i = 0; i < count; i++)
            task(argument, i);
        return;
    }
    self.helpers = helpers;
#pragma omp parallel num_threads(helpers + 1) firstprivate(count, task, argument)
    for (int i = omp_get_thread_num(); i < count; i += omp_get_num_threads())
        task(argument, i);
}

bool tn_openmp_waits_passively(void) {
    const char *policy = getenv("OMP_WAIT_POLICY");
    return policy && strcasestr(policy, "passive");
}
