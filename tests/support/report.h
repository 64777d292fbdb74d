/* What a seeded test prints when it fails or crashes. */
#ifndef TENON_TESTS_REPORT_H
#define TENON_TESTS_REPORT_H

#include "support/problem.h"

/* Notes what is about to run. A crash from now on prints the report. */
void test_report_on(const test_problem *problem, tenon_session *session);

/* The seed, the session's settings and the whole problem, on several lines. */
const char *test_report(void);

#endif
