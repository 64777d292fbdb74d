/* The default budget and the limits, on synthetic machines with made-up cgroup trees. */
#include "threads/machine.h"
#include "threads/process.h"
#include "threads/topology.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char root[PATH_MAX / 2];
static tn_machine machine;

/* 64 cores of 2 CPUs each, on 2 nodes. */
static void set_up(void) {
    const char *directory = getenv("TMPDIR");
    (void)snprintf(root, sizeof root, "%s/tenon-XXXXXX", directory ? directory : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(root));
    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] l3:1(size=50331648) l2:32(size=2097152) core:1 pu:2",
           1);
    tn_machine_load(&machine);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void tear_down(void) {
    ck_assert_int_eq(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    (void)fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
}

static tn_cpus cpu_range(int begin, int end) {
    tn_cpus cpus = {0};
    for (int cpu = begin; cpu < end; cpu++)
        tn_cpus_add(&cpus, cpu);
    return cpus;
}

static tn_topology on_cpus(int begin, int end) {
    const tn_cpus cpus = cpu_range(begin, end);
    return tn_topology_of(&machine, &cpus, root);
}

static void mount_v2(void) {
    put("proc/self/cgroup", "0::/jobs/one\n");
    put("proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                               "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
}

START_TEST(the_default_budget_is_the_physical_cores_in_the_mask) {
    ck_assert_int_eq(on_cpus(0, 128).threads, 64);
    ck_assert_int_eq(on_cpus(0, 2).threads, 1);
    ck_assert_int_eq(on_cpus(1, 3).threads, 2);
    ck_assert_int_eq(on_cpus(0, 0).threads, 1);
    ck_assert_int_eq(on_cpus(0, TN_MAX_CPUS).threads, TENON_MAX_THREADS);
}
END_TEST

START_TEST(cache_sizes_come_from_hwloc) {
    ck_assert_int_eq(on_cpus(0, 128).l2_bytes, 2 << 20);
    ck_assert_int_eq(on_cpus(0, 128).l3_bytes, 48 << 20);
}
END_TEST

START_TEST(binding_picks_cores_of_the_node_inside_the_mask) {
    const tn_cpus cpus = cpu_range(60, 67);
    int16_t cores[TENON_MAX_THREADS];
    ck_assert_int_eq(tn_machine_cores(&machine, &cpus, 2, cores), 0);
    ck_assert_int_eq(tn_machine_cores(&machine, &cpus, 1, cores), 2);
    const tn_cpus chosen[] = {tn_machine_core_cpus(&machine, &cpus, cores[0]),
                              tn_machine_core_cpus(&machine, &cpus, cores[1])};
    const tn_cpus expected[] = {cpu_range(64, 66), cpu_range(66, 67)};
    ck_assert_mem_eq(chosen, expected, sizeof expected);
}
END_TEST

START_TEST(the_family_is_the_one_that_hwloc_names) {
    unsetenv("HWLOC_SYNTHETIC");
    char path[] = "/tmp/tenon-topology-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    ck_assert_ptr_nonnull(file);
#define SETS "cpuset=\"0x1\" complete_cpuset=\"0x1\" nodeset=\"0x1\" complete_nodeset=\"0x1\""
    (void)fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n"
                "<object type=\"Machine\" " SETS
                " allowed_cpuset=\"0x1\" allowed_nodeset=\"0x1\">\n"
                "<object type=\"NUMANode\" os_index=\"0\" " SETS "/>\n"
                "<object type=\"Package\" " SETS ">\n"
                "<info name=\"CPUVendor\" value=\"AuthenticAMD\"/>\n"
                "<info name=\"CPUFamilyNumber\" value=\"23\"/>\n"
                "<object type=\"PU\" os_index=\"0\" " SETS "/>\n"
                "</object>\n</object>\n</topology>\n",
                file);
    ck_assert_int_eq(fclose(file), 0);
    setenv("HWLOC_XMLFILE", path, 1);
    tn_machine_load(&machine);
    unsetenv("HWLOC_XMLFILE");
    ck_assert_int_eq(remove(path), 0);
    ck_assert_str_eq(machine.vendor, "AuthenticAMD");
    ck_assert_int_eq(machine.family, 23);
}
END_TEST

START_TEST(every_cpu_counts_when_hwloc_fails) {
    unsetenv("HWLOC_SYNTHETIC");
    setenv("HWLOC_COMPONENTS", "stop", 1);
    setenv("HWLOC_HIDE_ERRORS", "2", 1);
    tn_machine_load(&machine);
    ck_assert_int_eq(on_cpus(0, 6).threads, 6);
    ck_assert_int_eq(on_cpus(0, 6).l2_bytes, 512 << 10);
    unsetenv("HWLOC_COMPONENTS");
}
END_TEST

static const struct {
    const char *text;
    int threads;
} quotas[] = {{"200000 100000\n", 2},
              {"150000 100000\n", 2},
              {"1000 100000\n", 1},
              {"9900000 100000\n", 64},
              {"max 100000\n", 64},
              {"200000 0\n", 64},
              {"", 64}};

START_TEST(a_v2_quota_caps_the_budget) {
    mount_v2();
    put("sys/fs/cgroup/jobs/one/cpu.max", quotas[_i].text);
    ck_assert_int_eq(on_cpus(0, 128).threads, quotas[_i].threads);
}
END_TEST

START_TEST(the_tightest_ancestor_counts) {
    mount_v2();
    put("sys/fs/cgroup/jobs/one/cpu.max", "800000 100000\n");
    put("sys/fs/cgroup/jobs/two/cpu.max", "100000 100000\n");
    put("sys/fs/cgroup/jobs/cpu.max", "300000 100000\n");
    put("sys/fs/cgroup/jobs/one/memory.max", "max\n");
    put("sys/fs/cgroup/memory.max", "1048576\n");
    ck_assert_int_eq(on_cpus(0, 128).threads, 3);
    ck_assert_uint_eq(on_cpus(0, 128).memory_bytes, 1048576);
}
END_TEST

START_TEST(v1_limits_are_found_where_a_container_mounts_its_own_group) {
    put("proc/self/cgroup", "5:cpuset:/\n4:memory:/box/7/job\n3:cpu,cpuacct:/box/7\n0::/\n");
    put("proc/self/mountinfo", "31 20 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                               "32 20 0:28 /box/7 /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                               "33 20 0:29 /box/7 /cg/memory rw - cgroup cgroup rw,memory\n");
    put("cg/cpu/cpu.cfs_period_us", "100000\n");
    put("cg/cpu/cpu.cfs_quota_us", "-1\n");
    ck_assert_int_eq(on_cpus(0, 128).threads, 64);
    put("cg/cpu/cpu.cfs_quota_us", "200000\n");
    put("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("cg/memory/job/memory.limit_in_bytes", "4194304\n");
    ck_assert_int_eq(on_cpus(0, 128).threads, 2);
    ck_assert_uint_eq(on_cpus(0, 128).memory_bytes, 4194304);
}
END_TEST

START_TEST(memory_high_is_a_limit) {
    mount_v2();
    put("sys/fs/cgroup/jobs/one/memory.max", "4194304\n");
    put("sys/fs/cgroup/jobs/memory.high", "1048576\n");
    ck_assert_uint_eq(on_cpus(0, 128).memory_bytes, 1048576);
}
END_TEST

START_TEST(a_v1_limit_on_a_parent_counts_though_it_is_not_mounted) {
    put("proc/self/cgroup", "4:memory:/box/7\n");
    put("proc/self/mountinfo", "33 20 0:29 /box/7 /cg rw - cgroup cgroup rw,memory\n");
    put("cg/memory.limit_in_bytes", "9223372036854771712\n");
    put("cg/memory.stat", "cache 0\nhierarchical_memory_limit 2097152\ntotal_cache 0\n");
    ck_assert_uint_eq(on_cpus(0, 128).memory_bytes, 2097152);
}
END_TEST

START_TEST(paths_in_mountinfo_are_unescaped) {
    put("proc/self/cgroup", "0::/a\\x2db.scope\n");
    put("proc/self/mountinfo", "30 20 0:26 /a\\134x2db.scope /my\\040cg rw - cgroup2 cgroup2 rw\n");
    put("my cg/cpu.max", "300000 100000\n");
    ck_assert_int_eq(on_cpus(0, 128).threads, 3);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("topology");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_default_budget_is_the_physical_cores_in_the_mask);
    tcase_add_test(tests, cache_sizes_come_from_hwloc);
    tcase_add_test(tests, the_family_is_the_one_that_hwloc_names);
    tcase_add_test(tests, binding_picks_cores_of_the_node_inside_the_mask);
    tcase_add_test(tests, every_cpu_counts_when_hwloc_fails);
    tcase_add_loop_test(tests, a_v2_quota_caps_the_budget, 0, COUNT(quotas));
    tcase_add_test(tests, the_tightest_ancestor_counts);
    tcase_add_test(tests, v1_limits_are_found_where_a_container_mounts_its_own_group);
    tcase_add_test(tests, memory_high_is_a_limit);
    tcase_add_test(tests, a_v1_limit_on_a_parent_counts_though_it_is_not_mounted);
    tcase_add_test(tests, paths_in_mountinfo_are_unescaped);
    Suite *suite = suite_create("topology");
    suite_add_tcase(suite, tests);
    return suite;
}
