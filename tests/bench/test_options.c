/* The forms that tenon-bench takes on its command line, and what it says of the others. */
#include "program.h"

static const char *const accepted[][2] = {
    {"--list --dtype=f32 'i->i' --beta -1 i=2", "'i->i' i=2 --dtype f32 --beta -1\n"},
    {"--name regret regret 'i->i' i=2 --list", "'i->i' i=2 --dtype f64 --name regret\n"},
    {"'i->i' i=2 --dtype f32 --dtype c64 --list", "'i->i' i=2 --dtype c64\n"},
    {"'i->i' i=2 --name=--csv --list", "'i->i' i=2 --dtype f64 --name --csv\n"},
    {"'i->i' i=2 --name=a-h --match -h --list", "'i->i' i=2 --dtype f64 --name a-h\n"},
    {"'i->i' i=2 --alpha --list -3", "'i->i' i=2 --dtype f64 --alpha -3\n"},
    {"'->h' h=2 --list", "'->h' h=2 --dtype f64\n"},
};

START_TEST(options_may_stand_anywhere_in_either_form) {
    ck_assert_str_eq(bench(accepted[_i][0], 0).out, accepted[_i][1]);
}
END_TEST

static const char *const refused[][2] = {
    {"gemm --dt f32", "'--dt' is not an option"},
    {"gemm --lis", "'--lis' is not an option"},
    {"--typo 3 gemm", "'--typo' is not an option"},
    {"gemm -threads 2", "'-threads' is not an option"},
    {"gemm --csv=1", "'--csv=1' is not an option"},
    {"gemm --", "'--' is not an option"},
    {"gemm --time", "--time needs a value"},
    {"gemm --match --list", "--match needs a value"},
    {"gemm --name --dtype f32", "--name needs a value"},
    {"gemm --time 1 --time=2", "--time is given twice"},
};

START_TEST(a_bad_option_is_named_in_one_line) {
    const char *message = bench(refused[_i][0], 2).err;
    ASSERT_CONTAINS(message, refused[_i][1]);
    ck_assert_int_eq(count_lines(message), 1);
}
END_TEST

static const char *const asking_for_help[] = {"-h", "--typo --help", "--dtype --help",
                                              "--dtype -h"};

START_TEST(help_is_given_beside_a_mistake) {
    const char *text = bench(asking_for_help[_i], 0).out;
    ASSERT_CONTAINS(text, "Usage: ");
}
END_TEST

START_TEST(a_file_may_not_hold_the_options_of_the_program) {
    static const char text[] = "i->i i=2 --time 1\n";
    output o = bench_with_input("- --list", text, strlen(text), 2);
    ASSERT_CONTAINS(o.err, "stdin:1: '--time' is not an option of a case");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("options");
    tcase_add_loop_test(tests, options_may_stand_anywhere_in_either_form, 0, COUNT(accepted));
    tcase_add_loop_test(tests, a_bad_option_is_named_in_one_line, 0, COUNT(refused));
    tcase_add_loop_test(tests, help_is_given_beside_a_mistake, 0, COUNT(asking_for_help));
    tcase_add_test(tests, a_file_may_not_hold_the_options_of_the_program);
    Suite *suite = suite_create("tenon-bench options");
    suite_add_tcase(suite, tests);
    return suite;
}
