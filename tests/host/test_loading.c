/* A host that links neither Tenon nor OpenMP, and loads the plugin with dlopen. */
#include "host/product.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>

static void *library;
static const tenon_api *api;

static void load(void) {
    library = dlopen(TENON_PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    api = ((tenon_get_api_fn)dlsym(library, "tenon_get_api"))(TENON_ABI_MAJOR);
}

/* Makes a session, multiplies in it and returns its budget. */
static int use(int threads) {
    const tenon_session_options options = {.size = sizeof options, .threads = threads};
    tenon_session *session;
    ck_assert_int_eq(api->session_create(&options, &session), TENON_OK);
    ck_assert(multiplies_correctly(api, session));
    tenon_session_info info = {.size = sizeof info};
    ck_assert_int_eq(api->session_query(session, &info), TENON_OK);
    api->session_destroy(session);
    return info.threads;
}

START_TEST(loading_starts_no_thread_and_opens_no_blas) {
    const long before = thread_count();
    load();
    use(1);
    ck_assert_int_eq(thread_count(), before);
    ck_assert_ptr_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
}
END_TEST

static void cycle(int times) {
    for (int i = 0; i < times; i++) {
        load();
        use(4);
        ck_assert_int_eq(dlclose(library), 0);
    }
}

START_TEST(loading_and_unloading_does_not_grow_the_process) {
    cycle(20);
    const long threads = thread_count(), resident_kib = process_status("VmRSS:");
    cycle(100);
    assert_threads_fall_to(threads);
    assert_resident_growth_under(resident_kib, 4096);
}
END_TEST

/* Of GCC's and LLVM's runtimes, the one that Tenon was not built with. Both have GCC's entry. */
#ifdef __clang__
#define OTHER_OPENMP "libgomp.so.1"
#else
#define OTHER_OPENMP "libomp.so.5"
#endif

static void count_member(void *count) {
    ++*(atomic_int *)count;
}

static void run_other_region(int scope) {
    void *runtime = dlopen(OTHER_OPENMP, RTLD_NOW | scope);
    ck_assert_msg(runtime, "%s", dlerror());
    typedef void parallel_fn(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    atomic_int members = 0;
    ((parallel_fn *)dlsym(runtime, "GOMP_parallel"))(count_member, &members, 3, 0);
    ck_assert_int_eq(members, 3);
}

START_TEST(a_second_openmp_runtime_may_come_before_or_after) {
    const int scope = _i / 2 ? RTLD_GLOBAL : RTLD_LOCAL;
    if (_i % 2)
        run_other_region(scope);
    load();
    for (int i = 0; i < 3; i++) {
        use(4);
        run_other_region(scope);
    }
}
END_TEST

START_TEST(a_mask_of_one_cpu_gives_a_budget_of_1_inside_it) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    unsetenv("OMP_NUM_THREADS");
    setenv("TENON_BIND", "cores", 1);
    const long before = thread_count();
    load();
    ck_assert_int_eq(use(0), 1);
    ck_assert_int_eq(thread_count(), before);
    assert_affinity(one);
}
END_TEST

static atomic_bool first_use_done;

/* Check's assertions take a lock, which a child could inherit. */
static bool works_in_a_new_session(void) {
    tenon_session *session;
    return api->session_create(NULL, &session) == TENON_OK && multiplies_correctly(api, session);
}

static void *use_first(void *right) {
    *(bool *)right = works_in_a_new_session();
    first_use_done = true;
    return NULL;
}

/* The libraries are OpenMP, hwloc and OpenBLAS. */
START_TEST(a_child_works_after_a_fork_amid_the_first_use_of_a_library) {
    enum { MOST_CHILDREN = 200 };
    setenv("TENON_ENGINE", "blas", 1);
    setenv("TENON_NUM_THREADS", "2", 1);
    load();
    int gate[2], count = 0;
    ck_assert_int_eq(pipe(gate), 0);
    bool right = false;
    pthread_t first;
    ck_assert_int_eq(pthread_create(&first, NULL, use_first, &right), 0);
    /* The children wait at the gate, so that the forks come close together. */
    for (; count < MOST_CHILDREN && !first_use_done; count++) {
        if (fork() == 0) {
            (void)signal(SIGALRM, SIG_DFL);
            alarm(60);
            close(gate[1]);
            _exit(read(gate[0], &right, 1) == 0 && works_in_a_new_session() ? 0 : 1);
        }
        usleep(100);
    }
    pthread_join(first, NULL);
    close(gate[1]);
    ck_assert(right);
    for (int status = 0; count > 0; count--) {
        ck_assert_int_gt(wait(&status), 0);
        ck_assert_int_eq(status, 0);
    }
}
END_TEST

#ifndef TEST_ADDRESS_SANITIZER
/* Takes all that malloc can give, as a list. */
static void **exhaust_heap(void) {
    void **list = NULL;
    for (size_t bytes = 1 << 20; bytes >= sizeof list; bytes -= bytes > 1024 ? bytes / 2 : 8)
        for (void **block; (block = malloc(bytes)); list = block)
            *block = list;
    return list;
}

/* This thread has not called Tenon before, so nothing of its own has been allocated. */
static void *call_with_no_heap(void *session) {
    DLManagedTensor *tensor = NULL;
    limit_address_space(0);
    void **hoard = exhaust_heap();
    const tenon_status status = api->allocate(session, FLOAT64, 1, INTS(10), NULL, &tensor);
    const bool explained = strstr(api->last_error(), "memory") != NULL;
    for (void **next; hoard; hoard = next) {
        next = *hoard;
        free(hoard);
    }
    lift_address_limit();
    ck_assert_int_eq(status, TENON_ERROR_MEMORY);
    ck_assert(explained);
    ck_assert(multiplies_correctly(api, session));
    return NULL;
}

START_TEST(a_threads_first_call_may_find_the_heap_exhausted) {
    load();
    tenon_session *session;
    ck_assert_int_eq(api->session_create(NULL, &session), TENON_OK);
    on_threads(1, call_with_no_heap, session);
    api->session_destroy(session);
}
END_TEST
#endif

static int *plain_budget;

static bool record_budget(void *unused) {
    (void)unused;
    load();
    *plain_budget = use(0);
    return true;
}

static void *use_from_an_unbound_thread(void *cpus) {
    ck_assert_int_eq(sched_setaffinity(0, sizeof(cpu_set_t), cpus), 0);
    ck_assert_int_eq(use(0), *plain_budget);
    use(4);
    assert_affinity(*(cpu_set_t *)cpus);
    return NULL;
}

START_TEST(omp_proc_bind_changes_neither_the_budget_nor_a_callers_affinity) {
    plain_budget =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    unsetenv("OMP_NUM_THREADS");
    assert_in_child(record_budget, NULL);

    cpu_set_t cpus = affinity();
    setenv("OMP_PROC_BIND", "true", 1);
    /* In the global scope, the runtime counts as the host's own. */
    if (_i)
        ck_assert_ptr_nonnull(dlopen(TENON_PLUGIN_PATH, RTLD_NOW | RTLD_GLOBAL));
    load();
    ck_assert_int_eq(use(0), *plain_budget);
    on_threads(1, use_from_an_unbound_thread, &cpus);
}
END_TEST

static void *open_library(const char *path, int scope) {
    void *opened = dlopen(path, RTLD_LAZY | scope);
    ck_assert_msg(opened, "%s", dlerror());
    return opened;
}

static bool leads_a_whole_team(void *regions) {
    return ((int (*)(void))dlsym(regions, "count_members"))() == 3;
}

static bool leads_in_time(void *regions) {
    alarm(20);
    return leads_a_whole_team(regions);
}

static void *use_and_fork(void *regions) {
    for (int round = 0; round < 3; round++) {
        use(4);
        assert_in_child(leads_in_time, regions);
    }
    ck_assert(leads_a_whole_team(regions));
    return NULL;
}

/* On a new thread, since Tenon leads no team on one that came from a fork, as this test's did. */
START_TEST(a_child_leads_a_team_though_its_parent_called_tenon) {
    void *regions = open_library(REGIONS_PATH, RTLD_GLOBAL);
    load();
    on_threads(1, use_and_fork, regions);
}
END_TEST

static void *lead_and_use(void *regions) {
    ck_assert(leads_a_whole_team(regions));
    const long before = thread_count();
    const tenon_session_options options = {.size = sizeof options, .threads = 3};
    tenon_session *session;
    ck_assert_int_eq(api->session_create(&options, &session), TENON_OK);
    ck_assert(multiplies_correctly(api, session));
    assert_threads_fall_to(before);
    api->session_destroy(session);
    return NULL;
}

START_TEST(a_hosts_team_is_shared) {
    void *regions = open_library(REGIONS_PATH, RTLD_GLOBAL);
    load();
    on_threads(1, lead_and_use, regions);
}
END_TEST

START_TEST(loading_and_calling_pin_no_thread) {
    static const char *const bindings[][2] = {{"OMP_PROC_BIND", "true"}, {"OMP_PLACES", "threads"}};
    const cpu_set_t cpus = affinity();
    setenv(bindings[_i % 2][0], bindings[_i % 2][1], 1);
    setenv("TENON_ENGINE", "blas", 1);
    open_library(_i < 4 ? TENON_PLUGIN_PATH : TAPP_PATH, _i / 2 == 1 ? RTLD_GLOBAL : RTLD_LOCAL);
    assert_affinity(cpus);
    load();
    use(4);
    assert_affinity(cpus);
    ck_assert(leads_a_whole_team(open_library(REGIONS_PATH, RTLD_GLOBAL)));
}
END_TEST

static bool record_affinity(void *cpus) {
    open_library(REGIONS_PATH, RTLD_LOCAL);
    *(cpu_set_t *)cpus = affinity();
    return true;
}

START_TEST(a_host_with_openmp_of_its_own_is_pinned_as_without_tenon) {
    cpu_set_t *cpus =
        mmap(NULL, sizeof *cpus, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    setenv("OMP_PROC_BIND", "true", 1);
    assert_in_child(record_affinity, cpus);
    open_library(_i ? REGIONS_WITH_TENON_PATH : REGIONS_PATH, RTLD_LOCAL);
    load();
    use(4);
    assert_affinity(*cpus);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("loading");
    tcase_add_test(tests, loading_starts_no_thread_and_opens_no_blas);
    tcase_add_test(tests, loading_and_unloading_does_not_grow_the_process);
    tcase_add_loop_test(tests, a_second_openmp_runtime_may_come_before_or_after, 0, 4);
    tcase_add_test(tests, a_mask_of_one_cpu_gives_a_budget_of_1_inside_it);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(tests, a_child_works_after_a_fork_amid_the_first_use_of_a_library);
#ifndef TEST_ADDRESS_SANITIZER
    tcase_add_test(tests, a_threads_first_call_may_find_the_heap_exhausted);
#endif
    tcase_add_loop_test(tests, omp_proc_bind_changes_neither_the_budget_nor_a_callers_affinity, 0,
                        2);
    if (TEST_FORKS_AMID_THREADS)
        tcase_add_test(tests, a_child_leads_a_team_though_its_parent_called_tenon);
    tcase_add_test(tests, a_hosts_team_is_shared);
    tcase_add_loop_test(tests, loading_and_calling_pin_no_thread, 0, 6);
    tcase_add_loop_test(tests, a_host_with_openmp_of_its_own_is_pinned_as_without_tenon, 0, 2);
    Suite *suite = suite_create("loading");
    suite_add_tcase(suite, tests);
    return suite;
}
