/* An OpenBLAS with a pthread pool reads how long its threads spin when it starts them. So this has
 * it read the environment again, and ends the threads as it does itself before a fork. Its next
 * call starts new ones.
 *
 * Its callback for running jobs on another pool is no way out. LU decompositions bypass that, and
 * then share their threads' buffers with the jobs of any call that runs meanwhile. */
#include "openblas.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An idle thread of OpenBLAS spins for some 100 ms. */
enum { TRIES = 30, PAUSE_MICROSECONDS = 10000 };

static bool is_asleep(const char *thread) {
    char path[64], line[512];
    (void)snprintf(path, sizeof path, "/proc/self/task/%.20s/stat", thread);
    FILE *file = fopen(path, "re");
    const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        (void)fclose(file);
    return !name_end || (name_end[2] != 'R' && name_end[2] != 'D');
}

static bool are_others_asleep(void) {
    DIR *threads = opendir("/proc/self/task");
    bool asleep = threads != NULL;
    for (const struct dirent *entry; asleep && (entry = readdir(threads));)
        asleep = *entry->d_name == '.' || strtol(entry->d_name, NULL, 10) == syscall(SYS_gettid) ||
                 is_asleep(entry->d_name);
    if (threads)
        closedir(threads);
    return asleep;
}

/* No call of OpenBLAS may be under way. A thread within one does not sleep, and while this one
 * holds the GIL, none that sleeps can begin another. The second look is for one that was being
 * woken. */
static bool await_quiet(void) {
    if (!PyThreadState_Next(PyInterpreterState_ThreadHead(PyInterpreterState_Get())))
        return true;
    for (int tries = 0, looks = 0; tries < TRIES; tries++) {
        looks = are_others_asleep() ? looks + 1 : 0;
        if (looks == 2)
            return true;
        if (!looks)
            usleep(PAUSE_MICROSECONDS);
    }
    return false;
}

static int list_library(struct dl_phdr_info *library, size_t size, void *paths) {
    (void)size;
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || !strstr(name, "openblas"))
        return 0;
    PyObject *path = PyBytes_FromString(library->dlpi_name);
    const int status = path ? PyList_Append(paths, path) : -1;
    Py_XDECREF(path);
    return status;
}

/* Only a build with a pool of its own has the last of these functions. */
static void restart(const char *path) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    void (*read_environment)(void) = (void (*)(void))dlsym(library, "openblas_read_env");
    int (*end_threads)(void) = (int (*)(void))dlsym(library, "blas_thread_shutdown_");
    if (read_environment && end_threads && dlsym(library, "exec_blas_async")) {
        read_environment();
        end_threads();
    }
    dlclose(library);
}

PyObject *tn_restart_openblas(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *paths = PyList_New(0);
    if (!paths || dl_iterate_phdr(list_library, paths) != 0) {
        Py_XDECREF(paths);
        return NULL;
    }
    const bool quiet = !PyList_GET_SIZE(paths) || await_quiet();
    for (Py_ssize_t i = 0; quiet && i < PyList_GET_SIZE(paths); i++)
        restart(PyBytes_AS_STRING(PyList_GET_ITEM(paths, i)));
    Py_DECREF(paths);
    return PyBool_FromLong(quiet);
}
