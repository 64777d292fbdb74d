/* Threads that meet in the one load of a library. */
#include "threads/loader.h"
#include "threads/process.h"

static tn_load_state state;
static atomic_int runs, served;
static atomic_bool may_end;

static void load_slowly(void) {
    runs++;
    usleep(50000);
}

static void load_until_told(void) {
    runs++;
    while (!may_end)
        usleep(1000);
}

static void *ask(void *blocks) {
    served += tn_load_once(&state, blocks ? load_until_told : load_slowly);
    return NULL;
}

START_TEST(all_wait_for_one_load) {
    on_threads(8, ask, NULL);
    ck_assert_int_eq(runs, 1);
    ck_assert_int_eq(served, 8);
}
END_TEST

/* As when the caller is in a constructor, and holds the loader's lock. */
START_TEST(a_caller_that_the_load_waits_for_does_without) {
    pthread_t loader;
    ck_assert_int_eq(pthread_create(&loader, NULL, ask, &may_end), 0);
    while (runs == 0)
        usleep(1000);
    ck_assert(!tn_load_once(&state, load_slowly));
    may_end = true;
    pthread_join(loader, NULL);
    ck_assert(tn_load_once(&state, load_slowly));
    ck_assert_int_eq(runs, 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("loader");
    tcase_add_test(tests, all_wait_for_one_load);
    tcase_add_test(tests, a_caller_that_the_load_waits_for_does_without);
    Suite *suite = suite_create("loader");
    suite_add_tcase(suite, tests);
    return suite;
}
