/* Dispatch: a fallback to slower kernels gives right answers, so only this test would notice it. */
#include "kernels/openblas.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

/* Whoever emulates a CPU knows the answer without asking the compiler's builtin, which knows only
 * some vendors. */
static const char *best_isa(void) {
    const char *known = getenv("TENON_TEST_BEST_ISA");
    if (known)
        return known;
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return "generic";
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl")
               ? "avx512"
               : "avx2";
#else
    return "neon";
#endif
}

static bool cpu_has_avx512(void) {
    return strcmp(best_isa(), "avx512") == 0;
}

static bool cpu_has_avx2(void) {
    return strcmp(best_isa(), "avx2") == 0 || cpu_has_avx512();
}

START_TEST(a_session_picks_the_best_isa_of_the_cpu) {
    tenon_session *session = test_session(0, _i ? "auto" : NULL, NULL);
    ck_assert_str_eq(test_session_info(session).isa, best_isa());
    tenon_session_destroy(session);
}
END_TEST

START_TEST(the_usable_isas_are_those_of_the_cpu) {
    ck_assert(test_isa_usable("generic"));
    ck_assert_int_eq(test_isa_usable("avx2"), cpu_has_avx2());
    ck_assert_int_eq(test_isa_usable("avx512"), cpu_has_avx512());
}
END_TEST

#ifdef __x86_64__
START_TEST(the_kernels_of_openblas_are_judged_by_the_cpu) {
    const bool avx = cpu_has_avx2() || __builtin_cpu_supports("avx");
    ck_assert_int_eq(tn_openblas_fit("Prescott"), avx ? TN_BLAS_FALLBACK : TN_BLAS_TUNED);
    ck_assert_int_eq(tn_openblas_fit("Sandybridge"), avx ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE);
    ck_assert_int_eq(tn_openblas_fit("HASWELL"), cpu_has_avx2() ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE);
    ck_assert_int_eq(tn_openblas_fit("SkylakeX"),
                     cpu_has_avx512() ? TN_BLAS_TUNED : TN_BLAS_UNUSABLE);
    ck_assert_int_eq(tn_openblas_fit("NewerThanTenon"), TN_BLAS_TUNED);
}
END_TEST

START_TEST(openblas_stays_closed_if_told_to_run_kernels_beyond_the_cpu) {
    setenv("OPENBLAS_CORETYPE", "Haswell", 0); /* a value that the machine sets stays */
    const bool usable = tn_openblas_fit(getenv("OPENBLAS_CORETYPE")) != TN_BLAS_UNUSABLE;
    ck_assert_int_eq(tn_openblas_open(), usable);
}
END_TEST
#endif

Suite *test_suite(void) {
    Suite *suite = suite_create("ISA");
    TCase *tcase = tcase_create("dispatch");
    tcase_add_loop_test(tcase, a_session_picks_the_best_isa_of_the_cpu, 0, 2);
    tcase_add_test(tcase, the_usable_isas_are_those_of_the_cpu);
#ifdef __x86_64__
    tcase_add_test(tcase, the_kernels_of_openblas_are_judged_by_the_cpu);
    if (!cpu_has_avx2())
        tcase_add_test(tcase, openblas_stays_closed_if_told_to_run_kernels_beyond_the_cpu);
#endif
    suite_add_tcase(suite, tcase);
    return suite;
}
