/* What the commands of tenon-bench report. Figures are compared with each other, never with a
 * speed. */
#include "program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define QUICK " --time 0 --csv"

/* CSV has six digits. */
static void assert_close(double found, double expected) {
    ck_assert_double_eq_tol(found, expected, 1e-4 * expected);
}

START_TEST(rates_and_ratios_follow_from_the_times) {
    output o = bench("'ik,kj->ij' i=10 j=20 k=30 --dtype c64 --beta 1 --threads 1,2" QUICK, 0);
    ck_assert_int_eq(count_lines(o.out), 3);
    double seconds = number(o.out, 1, "seconds");
    ck_assert_str_eq(cell(o.out, 1, "threads"), "2");
    assert_close(number(o.out, 1, "gflops"), 8 * 10 * 20 * 30 * 1e-9 / seconds);
    assert_close(number(o.out, 1, "gbytes_per_second"), 8 * (300 + 600 + 2 * 200) * 1e-9 / seconds);
    assert_close(number(o.out, 1, "ratio"), number(o.out, 1, "baseline_seconds") / seconds);
    assert_close(number(o.out, 1, "speed_up"), number(o.out, 0, "seconds") / seconds);
    ck_assert_double_gt(number(o.out, 1, "roofline_percent"), 0);
    ASSERT_CONTAINS(o.err, "0 of 2 results wrong");
    ck_assert_ptr_null(strchr(o.err, '\r')); /* progress is for terminals */
}
END_TEST

static const char *const routes[][2] = {
    {"ij->ij i=7 j=5001", "axpby"},
    {"ij->ji i=131 j=277", "permute"},
    {"ijk->jik i=3 j=5 k=2500", "permute"},
    {"abcdefg->gcafbed abc=3 def=5 g=37", "permute"},
    {"i->ij i=70 j=90", "permute"},
    {"iij->ji i=40 j=9", "permute"},
    {"ik,kj->ij i=33 j=17 k=9", "gemm"},
    {"ki,jk->ji i=33 j=17 k=9", "gemm"},
    {"ibk,bjk->bij b=50 i=13 j=17 k=9", "gemm"},
    {"ik,k->i ik=19", "gemm"},
    {"k,ki->i i=7 k=19", "gemm"},
    {"i,j->ij i=7 j=19", "gemm"},
    {"i,i-> i=100", "gemm"},
    {"ij->j i=50 j=7", "gemm"},
    {",->", "gemm"},
    {"akb,jk->ajb a=6 b=7 j=8 k=9", "permute+gemm"},
    {"ikb,kjb->ijb b=5 i=6 j=7 k=8", "permute+gemm"},
    {"aibk,kcjd->ixj abcd=3 ijk=4 x=2", "permute+gemm"},
};

static output run_routes(const char *options) {
    char text[2048] = "", arguments[256];
    for (int i = 0; i < COUNT(routes); i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s\n", routes[i][0]);
    snprintf(arguments, sizeof arguments, "- %s" QUICK, options);
    return bench_with_input(arguments, text, strlen(text), 0);
}

START_TEST(the_baseline_permutes_only_where_it_must) {
    output o = run_routes("--threads 1");
    for (int i = 0; i < COUNT(routes); i++)
        ck_assert_str_eq(cell(o.out, i, "baseline"), routes[i][1]);
}
END_TEST

static const char *const variations[] = {
    "--dtype f32,c128 --threads 2",
    "--dtype f32,f64 --alpha 0.3 --beta -1.7 --layout column --threads 1",
    "--dtype c64,c128 --alpha 0.3+2i --beta 1-0.1i --layout sliced --threads 3",
};

START_TEST(tenon_and_the_baseline_pass_the_check_on_every_route) {
    output o = run_routes(variations[_i]);
    for (int row = 0; row < 2 * COUNT(routes); row++) {
        ck_assert_str_ne(cell(o.out, row, "baseline"), "");
        ck_assert_str_eq(cell(o.out, row, "check"), "ok");
    }
}
END_TEST

static const char *const commands[] = {"", "regret", "simulate"};

START_TEST(a_wrong_result_fails_the_run) {
    char arguments[512];
    snprintf(arguments, sizeof arguments, "%s 'ik,kj->ij' ij=300 k=4 --plugin '%s'" QUICK,
             commands[_i], FAULTY_PLUGIN_PATH);
    output o = bench(arguments, 1);
    ck_assert_str_eq(cell(o.out, 0, "check"), "WRONG");
    ASSERT_CONTAINS(o.err, "element 89999 is");
}
END_TEST

START_TEST(one_unwritten_element_among_many_is_found) {
    setenv("FAULT", "nan", 1);
    output o = bench("'i,j->ij' ij=1000 --plugin '" FAULTY_PLUGIN_PATH "'" QUICK, 1);
    unsetenv("FAULT");
    ASSERT_CONTAINS(o.err, "element 500000 is nan");
}
END_TEST

START_TEST(a_missing_plugin_is_named) {
    output o = bench("info --plugin /nonexistent/libtenon.so", 1);
    ASSERT_CONTAINS(o.err, "cannot load the plugin: /nonexistent/libtenon.so");
}
END_TEST

START_TEST(the_demo_shows_materializations_from_a_warm_pool) {
    output o = bench("demo --match blas- --threads 1" QUICK, 0);
    ck_assert_str_eq(cell(o.out, 0, "engine"), "blas");
    ck_assert_double_ge(number(o.out, 0, "materializations"), 1);
    ck_assert_double_ge(number(o.out, 0, "pool_hits"), 1);
    ck_assert_str_eq(cell(o.out, 1, "materializations"), "0");
}
END_TEST

START_TEST(info_reports_the_settings_and_the_machine) {
    setenv("TENON_ISA", "generic", 1);
    output o = bench("info", 0);
    unsetenv("TENON_ISA");
    ASSERT_CONTAINS(o.out, "generic kernels");
    ASSERT_CONTAINS(o.out, "baseline  OpenBLAS");
    ASSERT_CONTAINS(o.out, "machine   1 thread: ");
}
END_TEST

#if defined(__x86_64__)
START_TEST(fallback_kernels_are_never_the_baseline) {
    setenv("OPENBLAS_CORETYPE", "Prescott", 1);
    output o = bench("overhead" QUICK, 0);
    unsetenv("OPENBLAS_CORETYPE");
    ck_assert_int_eq(strstr(o.err, "Prescott kernels") == NULL, !!__builtin_cpu_supports("avx2"));
}
END_TEST
#endif

START_TEST(overhead_is_relative_to_dgemm) {
    output o = bench("overhead" QUICK, 0);
    ck_assert_str_eq(cell(o.out, 0, "call"), "cblas_dgemm");
    for (int row = 1; row < 4; row++)
        assert_close(number(o.out, row, "times_dgemm"),
                     number(o.out, row, "seconds") / number(o.out, 0, "seconds"));
    ASSERT_CONTAINS(o.err, "overhead: ");
}
END_TEST

START_TEST(a_group_is_relative_to_a_loop) {
    setenv("TENON_NUM_THREADS", "2", 1);
    output o = bench("group" QUICK, 0);
    unsetenv("TENON_NUM_THREADS");
    for (int row = 1; row < 3; row++) {
        ck_assert_double_eq(number(o.out, row, "threads"), row);
        assert_close(number(o.out, row, "ratio"),
                     number(o.out, 0, "seconds") / number(o.out, row, "seconds"));
    }
    ASSERT_CONTAINS(o.err, "group: ");
}
END_TEST

START_TEST(regret_counts_only_engines_that_serve) {
    output o = bench("regret 'ik,kj->ij' ijk=100" QUICK, 0);
    ck_assert_str_eq(cell(o.out, 0, "map_seconds"), "");
    char column[64];
    snprintf(column, sizeof column, "%s_seconds", cell(o.out, 0, "best"));
    double best = number(o.out, 0, column);
    ck_assert_double_le(best, number(o.out, 0, "packed_seconds"));
    ck_assert_double_le(best, number(o.out, 0, "blas_seconds"));
    assert_close(number(o.out, 0, "regret"), number(o.out, 0, "auto_seconds") / best);
    ASSERT_CONTAINS(o.err, "regret: geomean");
}
END_TEST

START_TEST(a_call_with_no_tasks_is_simulated_as_serial) {
    output o = bench("simulate 'i->i' i=4" QUICK, 0);
    assert_close(number(o.out, 0, "simulated_efficiency_percent"), 100.0 / 16);
    assert_close(number(o.out, 1, "simulated_efficiency_percent"), 100.0 / 64);
    ASSERT_CONTAINS(o.err, "simulated efficiency");
}
END_TEST

START_TEST(tasks_shorten_the_simulated_makespan) {
    output o = bench("simulate 'ik,kj->ij' ijk=600" QUICK, 0);
    double makespan = number(o.out, 0, "simulated_makespan_seconds");
    double total = number(o.out, 0, "total_seconds");
    ck_assert_double_gt(number(o.out, 0, "tasks"), number(o.out, 0, "phases"));
    ck_assert_double_lt(makespan, total);
    ck_assert_double_gt(makespan, number(o.out, 0, "serial_seconds"));
    assert_close(number(o.out, 0, "simulated_efficiency_percent"), 100 * total / (16 * makespan));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("commands");
    tcase_add_test(tests, rates_and_ratios_follow_from_the_times);
    tcase_add_test(tests, the_baseline_permutes_only_where_it_must);
    tcase_add_loop_test(tests, tenon_and_the_baseline_pass_the_check_on_every_route, 0,
                        COUNT(variations));
    tcase_add_loop_test(tests, a_wrong_result_fails_the_run, 0, COUNT(commands));
    tcase_add_test(tests, one_unwritten_element_among_many_is_found);
    tcase_add_test(tests, a_missing_plugin_is_named);
    tcase_add_test(tests, the_demo_shows_materializations_from_a_warm_pool);
    tcase_add_test(tests, info_reports_the_settings_and_the_machine);
#if defined(__x86_64__)
    /* Where the machine names OpenBLAS's kernels, others may not work. */
    if (!getenv("OPENBLAS_CORETYPE"))
        tcase_add_test(tests, fallback_kernels_are_never_the_baseline);
#endif
    tcase_add_test(tests, overhead_is_relative_to_dgemm);
    tcase_add_test(tests, a_group_is_relative_to_a_loop);
    tcase_add_test(tests, regret_counts_only_engines_that_serve);
    tcase_add_test(tests, a_call_with_no_tasks_is_simulated_as_serial);
    tcase_add_test(tests, tasks_shorten_the_simulated_makespan);
    Suite *suite = suite_create("tenon-bench commands");
    suite_add_tcase(suite, tests);
    return suite;
}
