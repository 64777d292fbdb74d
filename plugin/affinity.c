/* Undoes what loading Tenon does to the loading thread. With OMP_PROC_BIND or OMP_PLACES set,
 * libgomp's constructor pins that thread, and so every later thread and child of the host.
 *
 * It runs before the constructors of this library. Only the resolver of an indirect function runs
 * earlier, while the loader relocates, so one of those notes the affinity. */
#include "threads/os.h"

#include <link.h>
#include <omp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static tn_cpus unpinned;

static bool links_libgomp(const struct link_map *object) {
    const char *names = NULL;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            names = (const char *)entry->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
    /* The loader leaves it an offset in a section that is read-only. */
    if ((uintptr_t)names < object->l_addr)
        names += object->l_addr;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && names && strstr(names + entry->d_un.d_val, "libgomp"))
            return true;
    return false;
}

/* Whether the runtime would have been loaded without Tenon. */
static bool host_links_libgomp(void) {
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_ld && object->l_ld != _DYNAMIC && links_libgomp(object))
            return true;
    return false;
}

static void unpin(void) {
    const tn_cpus now = tn_os_affinity();
    if (memcmp(&now, &unpinned, sizeof now) != 0 && omp_get_proc_bind() != omp_proc_bind_false &&
        !host_links_libgomp())
        tn_os_set_affinity(&unpinned);
}

/* Neither the PLT nor a sanitizer is ready yet, hence the pointer and the bare system call. */
static __attribute__((used)) void (*note_affinity(void))(void) {
    long (*volatile call)(long, ...) = syscall;
    call(SYS_sched_getaffinity, 0, sizeof unpinned, &unpinned);
    return unpin;
}

void tn_unpin_loader(void) __attribute__((ifunc("note_affinity"), visibility("hidden")));

__attribute__((constructor)) static void after_libgomp(void) {
    tn_unpin_loader();
}
