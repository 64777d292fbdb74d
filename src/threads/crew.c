/* The caller offers each task to one helper, and takes back those that are still on offer when it
 * has done its own. So it never waits for a helper to wake. */
#include "threads/crew.h"

#include "base/arith.h"
#include "tenon.h"
#include "threads/cpu.h"
#include "threads/machine.h"
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Spins before a wait turns into sleep, about half a millisecond: long enough to bridge the gap
 * between calls in a loop, short enough to give the core back to the host soon after. */
enum { SPINS = 20000 };

/* A leader that waits for work offers its core to any other thread after each so many. */
enum { SPINS_TO_YIELD = 500 };

/* A count that one thread waits on. */
typedef struct counter {
    atomic_uint value;
    atomic_bool sleeping;
    _Atomic int16_t cpu; /* where it was last incremented, counting from 1 */
} counter;

struct tn_crew {
    /* What a run passes to and fro shares a cache line, as far as it fits. */
    alignas(TN_CACHE_LINE) counter posted; /* runs */
    counter finished;                      /* tasks of this run that helpers have done */
    atomic_int threads;
    tn_task_fn *task; /* valid for whoever has taken a task, as is `argument` */
    void *argument;
    atomic_bool offered[TENON_MAX_THREADS];

    alignas(TN_CACHE_LINE) atomic_bool hired;
    bool started;
    atomic_bool ending;
    pthread_t leader;

    alignas(TN_CACHE_LINE) int cpu_count;
    bool passive, pinned;
    tn_cpus cpus;
    int16_t cores[TENON_MAX_THREADS];
};

/* A crew at one size. OpenMP may move or swap its threads when the size changes. */
typedef struct lineup {
    tn_crew *crew;
    int helpers;
    /* The thread that was last given each member's CPUs. */
    pthread_t settled[TENON_MAX_THREADS];
} lineup;

static void increment(counter *count) {
    atomic_store_explicit(&count->cpu, (int16_t)(sched_getcpu() + 1), memory_order_relaxed);
    count->value++;
    if (count->sleeping)
        tn_os_wake(&count->value);
}

/* Returns the value of `count` once it is no longer `old`. */
static unsigned await_change(const tn_crew *crew, counter *count, unsigned old) {
    /* On a CPU that it shares with the awaited thread, spinning would keep that from running. After
     * a sleep, the scheduler looks for an idle one. */
    const bool shares = crew->threads > crew->cpu_count || count->cpu == sched_getcpu() + 1;
    const int spins = crew->passive || shares ? 0 : SPINS;
    for (int i = 1; i <= spins && count->value == old; i++) {
        tn_cpu_relax();
        if (i % SPINS_TO_YIELD == 0 && count == &crew->posted)
            sched_yield();
    }
    while (count->value == old) {
        count->sleeping = true;
        tn_os_sleep(&count->value, old);
        count->sleeping = false;
    }
    return count->value;
}

static bool take(tn_crew *crew, int task) {
    return crew->offered[task] && atomic_exchange(&crew->offered[task], false);
}

/* Moves the calling helper off the CPUs that it inherited or OpenMP chose for it. */
static void settle(const tn_crew *crew, int task) {
    const tn_cpus cpus =
        crew->pinned ? tn_machine_core_cpus(tn_this_machine(), &crew->cpus, crew->cores[task])
                     : crew->cpus;
    tn_os_set_affinity(&cpus);
}

/* The scheduler may wake a helper on the caller's CPU though another is idle, and leave the two
 * there for many calls. */
static void step_aside(const tn_crew *crew) {
    const int cpu = sched_getcpu();
    if (cpu + 1 != crew->posted.cpu || crew->pinned || crew->threads > crew->cpu_count)
        return;
    const tn_cpus all = tn_os_affinity();
    tn_cpus others = all;
    tn_cpus_remove(&others, cpu);
    tn_os_set_affinity(&others);
    tn_os_set_affinity(&all);
}

static void help(void *context, uint64_t member) {
    lineup *members = context;
    tn_crew *crew = members->crew;
    const int task = (int)member + 1;
    if (!pthread_equal(members->settled[member], pthread_self())) {
        settle(crew, task);
        members->settled[member] = pthread_self();
    }
    step_aside(crew);
    if (take(crew, task)) {
        crew->task(crew->argument, task);
        increment(&crew->finished);
    }
}

static void unpin(void *cpus, uint64_t member) {
    (void)member;
    tn_os_set_affinity(cpus);
}

static void resize(lineup *members, tn_leader *leader, int helpers) {
    /* LLVM's runtime hands the threads that a team sheds to others, such as the host's. */
    if (members->crew->pinned && members->helpers > 0)
        tn_openmp_run(leader, members->helpers, members->helpers, unpin, &members->crew->cpus);
    *members = (lineup){.crew = members->crew, .helpers = helpers};
}

/* It leads at least one region, however late it gets to run. So the threads that the runtime keeps
 * afterwards do not depend on how busy the machine is. */
static void *lead(void *context) {
    tn_leader leader = {0};
    tn_crew *crew = context;
    lineup members = {.crew = crew};
    unsigned seen = await_change(crew, &crew->posted, 0);
    do {
        const int helpers = crew->threads - 1;
        if (helpers != members.helpers)
            resize(&members, &leader, helpers);
        tn_openmp_run(&leader, helpers, helpers, help, &members);
        if (!crew->ending)
            seen = await_change(crew, &crew->posted, seen);
    } while (!crew->ending);
    resize(&members, &leader, 0);
    return NULL;
}

tn_crew *tn_crew_create(const tn_cpus *cpus, const int16_t *cores, int core_count) {
    tn_crew *crew = aligned_alloc(alignof(tn_crew), sizeof *crew);
    if (!crew)
        return NULL;
    *crew = (tn_crew){.cpu_count = CPU_COUNT_S(sizeof *cpus, cpus->parts),
                      .passive = tn_openmp_waits_passively(),
                      .pinned = core_count > 0,
                      .cpus = *cpus};
    memcpy(crew->cores, cores, core_count * sizeof *cores);
    return crew;
}

void tn_crew_destroy(tn_crew *crew) {
    if (crew->started) {
        crew->ending = true;
        increment(&crew->posted);
        pthread_join(crew->leader, NULL);
    }
    free(crew);
}

bool tn_crew_hire(tn_crew *crew) {
    if (atomic_exchange(&crew->hired, true))
        return false;
    if (!crew->started)
        crew->started = tn_os_start_thread(&crew->leader, 0, lead, crew);
    if (crew->started)
        return true;
    crew->hired = false;
    return false;
}

void tn_crew_run(tn_crew *crew, int threads, int count, tn_task_fn *task, void *argument) {
    crew->task = task;
    crew->argument = argument;
    atomic_store_explicit(&crew->threads, threads, memory_order_relaxed);
    atomic_store_explicit(&crew->finished.value, 0, memory_order_relaxed);
    for (int i = 1; i < count; i++)
        atomic_store_explicit(&crew->offered[i], true, memory_order_release);
    increment(&crew->posted);

    task(argument, 0);
    unsigned taken_by_helpers = 0;
    for (int i = 1; i < count; i++) {
        if (take(crew, i))
            task(argument, i);
        else
            taken_by_helpers++;
    }
    for (unsigned finished = 0; finished < taken_by_helpers;)
        finished = await_change(crew, &crew->finished, finished);
    atomic_store_explicit(&crew->hired, false, memory_order_release);
}

void tn_crew_forget_threads(tn_crew *crew) {
    memset(crew, 0, offsetof(tn_crew, cpu_count));
}
