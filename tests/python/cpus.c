/* Preloaded, this has a process see CPUS processors, whatever the machine has. OpenBLAS and OpenMP
 * size their pools by that number, and some of their faults need more threads than two. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static int fill(size_t size, cpu_set_t *set) {
    CPU_ZERO_S(size, set);
    for (int cpu = 0; cpu < CPUS; cpu++)
        CPU_SET_S(cpu, size, set);
    return 0;
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *set) {
    return fill(size, set);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set) {
    return fill(size, set);
}

long sysconf(int name) {
    if (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN)
        return CPUS;
    return ((long (*)(int))dlsym(RTLD_NEXT, "sysconf"))(name);
}
