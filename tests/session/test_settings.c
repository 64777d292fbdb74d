/* The settings' syntax, and which source of a setting wins. */
#include "session/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tenon_session_info info_with(const char *variable, const char *value) {
    ck_assert_int_eq(setenv(variable, value, 1), 0);
    reopen_session((tenon_session_options){0});
    ck_assert_int_eq(unsetenv(variable), 0);
    return test_session_info(session);
}

static const struct {
    const char *text;
    uint64_t bytes;
} sizes[] = {{"0", 0},
             {"100", 100},
             {"7 B", 7},
             {"64k", 64 << 10},
             {"512M", 512 << 20},
             {" \"2 GiB\"\r", UINT64_C(2) << 30},
             {"1.5MB", 3 << 19},
             {"1e9", 1000000000},
             {"2.5E+3k", 2500 << 10},
             {".5G", 1 << 29},
             {"357913941.3333", 357913941},
             {"18446744073709551614", UINT64_MAX - 1},
             {"None", UINT64_MAX},
             {"'1t'", UINT64_C(1) << 40}};

START_TEST(sizes_take_binary_units) {
    ck_assert_uint_eq(info_with("TENON_POOL_LIMIT", sizes[_i].text).pool_limit, sizes[_i].bytes);
    ck_assert_uint_eq(info_with("TENON_MEMORY_LIMIT", sizes[_i].text).memory_limit,
                      sizes[_i].bytes);
}
END_TEST

START_TEST(case_and_padding_make_no_difference_and_empty_is_unset) {
    ck_assert_int_eq(info_with("TENON_NUM_THREADS", " '7' \r").threads, 7);
    ck_assert_str_eq(info_with("TENON_ISA", "Generic\r").isa, "generic");
    ck_assert_str_eq(info_with("TENON_ENGINE", "\"BLAS\"").engine, "blas");
    ck_assert_str_eq(info_with("TENON_ENGINE", " \"\" ").engine, "auto");
    ck_assert_uint_eq(info_with("TENON_MEMORY_LIMIT", "None").memory_limit, UINT64_MAX);
    uint64_t pool_limit = info_with("TENON_POOL_LIMIT", "").pool_limit;
    ck_assert(pool_limit > 0 && pool_limit <= UINT64_C(2) << 30);
}
END_TEST

static const char *const bad[][2] = {
    {"TENON_NUM_THREADS", "0"},
    {"TENON_NUM_THREADS", "1025"},
    {"TENON_NUM_THREADS", "-1"},
    {"TENON_NUM_THREADS", "4,2"},
    {"TENON_NUM_THREADS", "18446744073709551617"},
    {"TENON_BIND", "numa:"},
    {"TENON_BIND", "sockets"},
    {"TENON_POOL_LIMIT", "12Q"},
    {"TENON_POOL_LIMIT", "1.5"},
    {"TENON_POOL_LIMIT", "99999999T"},
    {"TENON_POOL_LIMIT", "1,5G"},
    {"TENON_POOL_LIMIT", ".G"},
    {"TENON_POOL_LIMIT", "1e"},
    {"TENON_POOL_LIMIT", "1e-3"},
    {"TENON_POOL_LIMIT", "1e99999"},
    {"TENON_POOL_LIMIT", "18446744073709551616"},
    {"TENON_MEMORY_LIMIT", "0x10"},
    {"TENON_MEMORY_LIMIT", "inf"},
    {"TENON_MEMORY_LIMIT", "nan"},
    {"TENON_MEMORY_LIMIT", "-0"},
    {"TENON_MEMORY_LIMIT", "-1"},
    {"TENON_ISA", "sse2"},
    {"TENON_ENGINE", "fast"},
    {"TENON_VERBOSE", "2"},
};

START_TEST(a_bad_value_is_named_with_what_is_allowed) {
    char text[128];
    (void)snprintf(text, sizeof text, "%s is \"%s\"; allowed: ", bad[_i][0], bad[_i][1]);
    tenon_session *none = NULL;
    ck_assert_int_eq(setenv(bad[_i][0], bad[_i][1], 1), 0);
    ASSERT_REFUSED(tenon_session_create(NULL, &none), TENON_ERROR_ARGUMENT, text);
    ck_assert_int_eq(unsetenv(bad[_i][0]), 0);
    ck_assert_ptr_null(none);
}
END_TEST

START_TEST(what_this_machine_lacks_is_refused) {
    tenon_session *none = NULL;
    tenon_session_options options = {.size = sizeof options,
                                     .isa = test_isa_usable("neon") ? "avx2" : "neon"};
    ASSERT_REFUSED(tenon_session_create(&options, &none), TENON_ERROR_UNSUPPORTED,
                   "the option isa (TENON_ISA)");
    options = (tenon_session_options){.size = sizeof options, .bind = "numa:9999"};
    ASSERT_REFUSED(tenon_session_create(&options, &none), TENON_ERROR_ARGUMENT, "TENON_BIND");
}
END_TEST

START_TEST(openmps_count_is_a_default_and_ignored_if_bad) {
    ck_assert_int_eq(unsetenv("OMP_NUM_THREADS"), 0);
    const int usual = info_with("TENON_ENGINE", "auto").threads;
    ck_assert_int_eq(info_with("OMP_NUM_THREADS", "").threads, usual);
    ck_assert_int_eq(info_with("OMP_NUM_THREADS", "41,3,2").threads, 41);
    ck_assert_int_eq(info_with("OMP_NUM_THREADS", "5000").threads, TENON_MAX_THREADS);
    ck_assert_int_eq(info_with("OMP_NUM_THREADS", "41x").threads, usual);
    ck_assert_int_eq(info_with("OMP_NUM_THREADS", "0").threads, usual);
    ck_assert_int_eq(setenv("OMP_NUM_THREADS", "9", 1), 0);
    ck_assert_int_eq(info_with("TENON_NUM_THREADS", "3").threads, 3);
    ck_assert_int_eq(unsetenv("OMP_NUM_THREADS"), 0);
}
END_TEST

START_TEST(an_option_beats_the_environment_and_the_budget_can_change) {
    ck_assert(!setenv("TENON_NUM_THREADS", "bad", 1) && !setenv("TENON_POOL_LIMIT", "1M", 1));
    reopen_session((tenon_session_options){.threads = 3, .pool_limit = "0"});
    ck_assert(!unsetenv("TENON_NUM_THREADS") && !unsetenv("TENON_POOL_LIMIT"));
    ck_assert_uint_eq(test_session_info(session).pool_limit, 0);
    ASSERT_OK(tenon_session_set_threads(session, 5));
    ASSERT_REFUSED(tenon_session_set_threads(session, 1025), TENON_ERROR_ARGUMENT, "is 1025");
    ck_assert_int_eq(test_session_info(session).threads, 5);
    ASSERT_OK(tenon_session_set_threads(session, 0));
    ck_assert_int_eq(test_session_info(session).threads, 3);
}
END_TEST

START_TEST(only_a_verbose_session_prints_and_one_line_a_call) {
    test_tensor *x = filled("ij", INTS(2, 3), 1, 0);
    FILE *log = tmpfile();
    int saved = dup(STDERR_FILENO);
    ck_assert(log && saved >= 0 && dup2(fileno(log), STDERR_FILENO) >= 0);
    for (int verbose = 0; verbose < 2; verbose++) {
        reopen_session((tenon_session_options){.verbose = verbose ? "On" : "0"});
        ASSERT_OK(assign(x, x));
    }
    ck_assert(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
    char line[1024];
    rewind(log);
    ck_assert_ptr_nonnull(fgets(line, sizeof line, log));
    ck_assert_ptr_eq(strstr(line, "tenon: axpby float64 (2,3) -> (2,3)"), line);
    ck_assert_ptr_nonnull(strstr(line, "engine=map threads=1 time="));
    ck_assert_ptr_null(fgets(line, sizeof line, log));
    ck_assert_int_eq(fclose(log), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("settings");
    TCase *all = case_with_session(suite);
    tcase_add_loop_test(all, sizes_take_binary_units, 0, COUNT(sizes));
    tcase_add_loop_test(all, a_bad_value_is_named_with_what_is_allowed, 0, COUNT(bad));
    tcase_add_test(all, case_and_padding_make_no_difference_and_empty_is_unset);
    tcase_add_test(all, what_this_machine_lacks_is_refused);
    tcase_add_test(all, openmps_count_is_a_default_and_ignored_if_bad);
    tcase_add_test(all, an_option_beats_the_environment_and_the_budget_can_change);
    tcase_add_test(all, only_a_verbose_session_prints_and_one_line_a_call);
    return suite;
}
