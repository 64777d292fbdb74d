/* One call, or a few, for each route by which a public function takes resources. */
#ifndef TENON_TESTS_FAULTS_CALLS_H
#define TENON_TESTS_FAULTS_CALLS_H

#include "support/support.h"

/* Square matrices, large enough for helpers and mapped blocks. Every call writes `out`. */
typedef struct stage {
    tenon_session *session;
    test_tensor *a, *b, *real, *flipped, *bias, *out;
} stage;

stage stage_new(void);
void stage_free(stage *s);

typedef struct staged_call {
    const char *name, *engine;
    tenon_status (*run)(const stage *s); /* asserts nothing, and so takes no memory of its own */
} staged_call;

enum { STAGED_CALLS = 24 };
extern const staged_call staged_calls[STAGED_CALLS];

#endif
