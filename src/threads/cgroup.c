/* Finds the process's groups through /proc/self/cgroup and /proc/self/mountinfo. */
#include "threads/cgroup.h"

#include "base/arith.h"
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One group's own limit, or INT64_MAX. */
typedef int64_t limit_fn(const char *directory);

static FILE *open_in(const char *directory, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", directory, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Number `index` in a file. Not positive if the file is missing or says "no limit". */
static int64_t read_number(const char *directory, const char *name, int index) {
    FILE *file = open_in(directory, name);
    if (!file)
        return 0;
    char line[64];
    char *rest = fgets(line, sizeof line, file);
    (void)fclose(file);
    int64_t number = 0;
    for (int i = 0; rest && i <= index; i++)
        number = strtoll(rest, &rest, 10);
    return number;
}

static int64_t ratio(int64_t amount, int64_t unit) {
    return amount > 0 && unit > 0 ? tn_ceil_div(amount, unit) : INT64_MAX;
}

static int64_t cpu_limit(const char *directory) {
    return tn_min(ratio(read_number(directory, "cpu.max", 0), read_number(directory, "cpu.max", 1)),
                  ratio(read_number(directory, "cpu.cfs_quota_us", 0),
                        read_number(directory, "cpu.cfs_period_us", 0)));
}

/* In v1 this tells the limit of an ancestor too, which a container may have no way to see. */
static int64_t inherited_memory_limit(const char *directory) {
    static const char name[] = "hierarchical_memory_limit ";
    FILE *file = open_in(directory, "memory.stat");
    int64_t limit = 0;
    for (char line[128]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, name, strlen(name)) == 0)
            limit = strtoll(line + strlen(name), NULL, 10);
    if (file)
        (void)fclose(file);
    return ratio(limit, 1);
}

/* Above memory.high a process is throttled, and its pages are taken away. */
static int64_t memory_limit(const char *directory) {
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    int64_t limit = inherited_memory_limit(directory);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        limit = tn_min(limit, ratio(read_number(directory, names[i], 0), 1));
    return limit;
}

/* mountinfo writes a space, tab, newline or backslash as a backslash and 3 octal digits. */
static const char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        const bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ =
            (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + from[3] - '0' : *from);
        from += escaped ? 3 : 0;
    }
    *to = '\0';
    return path;
}

/* Whether a comma-separated list has this word. */
static bool has_word(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = strstr(list, word); at; at = strstr(at + 1, word))
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

/* The tightest limit from `group` up to `top`, the group that is mounted at `mount`. */
static int64_t walk_up(const char *root, const char *mount, const char *top, const char *group,
                       limit_fn *limit_of) {
    const size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0'))
        return INT64_MAX;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s/", root, mount, group + hidden) >= (int)sizeof path)
        return INT64_MAX;
    char *below_mount = path + strlen(root) + strlen(mount);
    int64_t limit = INT64_MAX;
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        limit = tn_min(limit, limit_of(path));
    }
    return limit;
}

/* The limit on `group` in the hierarchy of a v1 controller, or for NULL in that of v2. */
static int64_t group_limit(const char *root, const char *controller, const char *group,
                           limit_fn *limit_of) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char line[1024];
    while (fgets(line, sizeof line, mounts)) {
        char top[sizeof line];
        char mount[sizeof line];
        char type[16];
        char options[128];
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount) != 2 ||
            sscanf(tail, " - %15s %*s %127s", type, options) != 2)
            continue;
        if (controller ? strcmp(type, "cgroup") == 0 && has_word(options, controller)
                       : strcmp(type, "cgroup2") == 0)
            limit = tn_min(limit, walk_up(root, unescape(mount), unescape(top), group, limit_of));
    }
    (void)fclose(mounts);
    return limit;
}

static int64_t process_limit(const char *root, const char *controller, limit_fn *limit_of) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char line[1024];
    while (fgets(line, sizeof line, groups)) {
        /* id:controllers:group, with no controllers for v2 */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (group && (!*controllers || has_word(controllers, controller)))
            limit =
                tn_min(limit, group_limit(root, *controllers ? controller : NULL, group, limit_of));
    }
    (void)fclose(groups);
    return limit;
}

int64_t tn_cgroup_cpus(const char *root) {
    return process_limit(root, "cpu", cpu_limit);
}

int64_t tn_cgroup_memory(const char *root) {
    return process_limit(root, "memory", memory_limit);
}
