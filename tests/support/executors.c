#include "support/executors.h"

#include <pthread.h>
#include <stdlib.h>

typedef void task_fn(void *argument, uint64_t index);

const int test_budgets[TEST_BUDGETS] = {2, 3, 7, 64};

static void run_shuffled(void *context, uint64_t count, task_fn *task, void *argument) {
    test_shuffler *host = context;
    int order[TENON_MAX_THREADS];
    ck_assert_uint_le(count, TENON_MAX_THREADS);
    test_shuffle(&host->rng, (int)count, order);
    for (uint64_t i = 0; i < count; i++)
        task(argument, (uint64_t)order[i]);
    host->most_tasks = count > host->most_tasks ? count : host->most_tasks;
}

void test_shuffler_start(test_shuffler *shuffler, uint64_t seed) {
    *shuffler = (test_shuffler){
        .rng = {seed},
        .executor = {.size = sizeof(tenon_executor), .context = shuffler, .run = run_shuffled},
        .options = {.size = sizeof(tenon_call_options), .executor = &shuffler->executor}};
}

typedef struct errand {
    pthread_t thread;
    task_fn *task;
    void *argument;
    uint64_t index;
} errand;

static void *run_errand(void *context) {
    const errand *e = context;
    e->task(e->argument, e->index);
    return NULL;
}

static void run_on_pthreads(void *context, uint64_t count, task_fn *task, void *argument) {
    (void)context;
    errand *errands = test_allocate(count, sizeof *errands);
    for (uint64_t i = 0; i < count; i++) {
        errands[i] = (errand){.task = task, .argument = argument, .index = i};
        if (pthread_create(&errands[i].thread, NULL, run_errand, &errands[i]) != 0)
            abort();
    }
    for (uint64_t i = 0; i < count; i++)
        pthread_join(errands[i].thread, NULL);
    free(errands);
}

const tenon_executor test_pthreads = {.size = sizeof(tenon_executor), .run = run_on_pthreads};
