/* The entry point of every C test. Check's CK_RUN_CASE, CK_FORK and CK_VERBOSITY apply. */
#include "support/support.h"

#include <stdlib.h>

int main(void) {
    /* A user's own settings must not change what a test sees. */
    static const char *const settings[] = {"TENON_NUM_THREADS",  "TENON_BIND", "TENON_POOL_LIMIT",
                                           "TENON_MEMORY_LIMIT", "TENON_ISA",  "TENON_ENGINE"};
    for (int i = 0; i < COUNT(settings); i++)
        unsetenv(settings[i]);

    /* The limit is there to end a hang, so it leaves room for a slow or busy machine. */
    setenv("CK_DEFAULT_TIMEOUT", "600", 0);

    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
