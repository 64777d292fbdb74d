/* How tenon-bench reads cases: from the command line, files, suites and the generator. */
#include "program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static output list_text(const char *text, int status) {
    return bench_with_input("- --list", text, strlen(text), status);
}

START_TEST(a_case_is_listed_with_all_its_options) {
    ck_assert_str_eq(bench("'ik, kj -> ij' ij=3 k=5 --dtype=complex64 --alpha 1-2i --beta -0.5 "
                           "--layout sliced --engine blas --threads 1,2 --name 'my case' --list",
                           0)
                         .out,
                     "'ik,kj->ij' i=3 j=3 k=5 --dtype c64 --alpha 1-2i --beta -0.5 --layout sliced "
                     "--engine blas --threads 1,2 --name 'my case'\n");
}
END_TEST

static const char *const spellings[] = {
    "i->i i=1\nij->j i=2 j=3\n",
    "i->i i=1\nij->j i=2 j=3",
    "\uFEFFi->i i=1\r\nij->j i=2 j=3\r\n",
    "i->i i=1\rij->j i=2 j=3\r",
    "\n# it's a comment\n  'i->i'\ti=1  # and another\n \t\n\"ij->j\" j=3 i=2 \n\n",
    "\u2018i->i\u2019\u00A0i=1\n\uFEFF\u201Cij->j\u201D i=2 j=3\n",
};

START_TEST(a_file_means_the_same_however_it_was_saved) {
    ck_assert_str_eq(list_text(spellings[_i], 0).out,
                     "'i->i' i=1 --dtype f64\n'ij->j' i=2 j=3 --dtype f64\n");
}
END_TEST

START_TEST(a_file_may_be_utf16) {
    static const char text[] = "\xff\xfei\0-\0>\0 \0i\0=\0\x37\0\r\0\n\0";
    ck_assert_str_eq(bench_with_input("- --list", text, sizeof text - 1, 0).out,
                     "'i->' i=7 --dtype f64\n");
}
END_TEST

static const char *const bad_lines[][2] = {
    {"ij,jk i=2", "expected subscripts"},
    {"--dtype f32", "no case"},
    {"i,i,i-> i=2", "more than two inputs"},
    {"i...->i i=2", "labels are the letters"},
    {"'ik\tkj->ij' ijk=2", "is a comma missing?"},
    {"i->ii i=2", "repeats label 'i'"},
    {"ij->i i=2", "label 'j' has no extent"},
    {"i->i i=2 k=2", "label 'k' has an extent but"},
    {"i->i i=2 i=3", "label 'i' is given two extents"},
    {"i->i i 2", "expected an extent"},
    {"i->i i=0", "the extent of 'i' must be a whole number"},
    {"i->i i=1,000", "not '1,000'"},
    {"i->i i=99999999999999999999", "the extent of 'i'"},
    {"ijk->i ijk=4000000000", "too large"},
    {"'i->i i=2", "quote ' is not closed"},
    {"i->i i=2 --dtype f16", "--dtype must be"},
    {"i->i i=2 --dtype", "--dtype needs a value"},
    {"i->i i=2 --threads 1,0", "--threads must be"},
    {"i->i i=2 --alpha 0,5", "--alpha must be"},
    {"i->i i=2 --beta nan", "--beta must be"},
    {"i->i i=2 --alpha 1+2i", "f64 needs a real"},
    {"i->i i=2 --layout diagonal", "--layout must be"},
    {"i->i i=2 --fast", "'--fast' is not an option"},
};

START_TEST(a_bad_case_names_its_line_and_cause) {
    char text[256];
    snprintf(text, sizeof text, "# cases\r\ni->i i=1\r\n\r\n%s\r\n", bad_lines[_i][0]);
    output o = list_text(text, 2);
    ASSERT_CONTAINS(o.err, "stdin:4: ");
    ASSERT_CONTAINS(o.err, bad_lines[_i][1]);
    ck_assert_str_eq(o.out, "");
}
END_TEST

static const char *const bad_commands[][2] = {
    {"", "no case"},
    {"-", "stdin: it has no cases"},
    {"/", "/: Is a directory"},
    {"ij,jk- i=2", "need quotes"},
    {"gemm i=2", "unexpected 'i=2'"},
    {"gemm --seed 2", "go with the suite random"},
    {"gemm --match nothing", "no case matches"},
    {"gemm --time -1", "--time must be"},
    {"gemm --engine warp", "--engine warp"},
    {"random --count 0", "--count must be"},
    {"overhead gemm", "overhead takes only"},
    {"'ij->' ij=20000000", "this machine has"},
};

START_TEST(a_bad_command_line_names_its_cause) {
    const char *message = bench(bad_commands[_i][0], 2).err;
    ASSERT_CONTAINS(message, bad_commands[_i][1]);
}
END_TEST

START_TEST(the_command_line_overrides_every_case) {
    static const char text[] = "i->i i=4 --dtype f32,c64 --beta 2 --alpha 3\n";
    ck_assert_str_eq(bench_with_input("--beta 1 - --dtype f64 --list", text, strlen(text), 0).out,
                     "'i->i' i=4 --dtype f64 --alpha 3 --beta 1\n");
}
END_TEST

START_TEST(every_suite_lists_lines_that_read_back_the_same) {
    char *names = strdup(bench("--list", 0).out);
    ck_assert_str_eq(
        names,
        "applications\naxpby\nchemistry\ndemo\nfem\ngemm\nlarge\nml\nnetworks\npermute\nrandom\n");
    for (char *name = strtok(names, "\n"); name; name = strtok(NULL, "\n")) {
        char arguments[64];
        snprintf(arguments, sizeof arguments, "%s --list", name);
        char *lines = strdup(bench(arguments, 0).out);
        ck_assert_int_gt(count_lines(lines), 10);
        ck_assert(strcmp(list_text(lines, 0).out, lines) == 0);
        free(lines);
    }
    free(names);
}
END_TEST

START_TEST(a_random_case_depends_on_its_seed_and_number_alone) {
    char *first = strdup(bench("random --seed 7 --count 3 --name x --list", 0).out);
    ck_assert_int_eq(count_lines(first), 3);
    const char *longer = bench("random --seed 7 --count 9 --name x --list", 0).out;
    ck_assert_int_eq(strncmp(longer, first, strlen(first)), 0);
    ck_assert_str_ne(bench("random --seed 8 --count 3 --name x --list", 0).out, first);
    free(first);
}
END_TEST

/* The product of the extents of the labels that `labels` begins with. */
static double product(const char *line, const char *labels) {
    double result = 1;
    for (; *labels >= 'a' && *labels <= 'z'; labels++)
        result *= strtod(strstr(line, (char[]){' ', *labels, '=', '\0'}) + 3, NULL);
    return result;
}

START_TEST(random_cases_span_all_sizes_within_their_limits) {
    enum { DECADES = 9 };
    int per_decade[DECADES] = {0};
    char *lines = strdup(bench("random --count 800 --list", 0).out);
    for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n")) {
        for (const char *at = line; *at != ' '; at++)
            if (strchr("',>", *at))
                ck_assert_double_lt(16 * product(line, at + 1), 128 << 20);
        double work = 1;
        for (const char *at = strchr(line, '='); at; at = strchr(at + 1, '='))
            work *= strtod(at + 1, NULL);
        ck_assert_double_le(work, 1e9);
        per_decade[(int)log10(work - 1)]++;
    }
    for (int decade = 1; decade < DECADES; decade++)
        ck_assert_int_gt(per_decade[decade], 60);
    free(lines);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("cases");
    tcase_add_test(tests, a_case_is_listed_with_all_its_options);
    tcase_add_loop_test(tests, a_file_means_the_same_however_it_was_saved, 0, COUNT(spellings));
    tcase_add_test(tests, a_file_may_be_utf16);
    tcase_add_loop_test(tests, a_bad_case_names_its_line_and_cause, 0, COUNT(bad_lines));
    tcase_add_loop_test(tests, a_bad_command_line_names_its_cause, 0, COUNT(bad_commands));
    tcase_add_test(tests, the_command_line_overrides_every_case);
    tcase_add_test(tests, every_suite_lists_lines_that_read_back_the_same);
    tcase_add_test(tests, a_random_case_depends_on_its_seed_and_number_alone);
    tcase_add_test(tests, random_cases_span_all_sizes_within_their_limits);
    Suite *suite = suite_create("tenon-bench cases");
    suite_add_tcase(suite, tests);
    return suite;
}
