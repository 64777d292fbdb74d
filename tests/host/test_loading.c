/* A host that links neither Tenon nor OpenMP, and loads the plugin with dlopen. */
#include "host/product.h"

#include <dlfcn.h>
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

static long after_cycles(int cycles, const char *key) {
    for (int i = 0; i < cycles; i++) {
        load();
        use(4);
        ck_assert_int_eq(dlclose(library), 0);
    }
    return process_status(key);
}

START_TEST(loading_and_unloading_does_not_grow_the_process) {
    const long threads = after_cycles(20, "Threads:");
    const long resident_kib = process_status("VmRSS:");
    const long growth_kib = after_cycles(100, "VmRSS:") - resident_kib;
    assert_threads_fall_to(threads);
#ifdef __SANITIZE_ADDRESS__
    (void)growth_kib; /* it holds freed memory back, and reports leaks itself */
#else
    ck_assert_int_lt(growth_kib, 4096);
#endif
}
END_TEST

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

Suite *test_suite(void) {
    TCase *tests = tcase_create("loading");
    tcase_add_test(tests, loading_starts_no_thread_and_opens_no_blas);
    tcase_add_test(tests, loading_and_unloading_does_not_grow_the_process);
    tcase_add_loop_test(tests, omp_proc_bind_changes_neither_the_budget_nor_a_callers_affinity, 0,
                        2);
    Suite *suite = suite_create("loading");
    suite_add_tcase(suite, tests);
    return suite;
}
