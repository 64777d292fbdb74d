/* The pool may start a helper long after the loop has ended, or only once the caller is back. So
 * the caller takes tasks too, waits only for those that have begun, and shares the loop's memory.
 */
#include "threads/scheduled.h"

#include "threads/os.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

/* About what falling asleep and being woken takes. */
enum { SPIN_NANOSECONDS = 50000 };

typedef struct loop {
    void (*task)(void *argument, uint64_t index);
    void *argument;
    int count;
    atomic_int next, unfinished, holders;
    sem_t finished;
} loop;

static void take_tasks(loop *l) {
    for (int index; (index = l->next++) < l->count;) {
        l->task(l->argument, (uint64_t)index);
        if (--l->unfinished == 0)
            sem_post(&l->finished);
    }
}

static void leave(loop *l, int holders) {
    if (atomic_fetch_sub(&l->holders, holders) > holders)
        return;
    sem_destroy(&l->finished);
    free(l);
}

static void help(void *l) {
    take_tasks(l);
    leave(l, 1);
}

bool tn_run_scheduled(const tenon_executor *executor, int count,
                      void (*task)(void *argument, uint64_t index), void *argument) {
    loop *l = malloc(sizeof *l);
    if (!l)
        return false;
    *l = (loop){task, argument, count, .unfinished = count, .holders = count};
    sem_init(&l->finished, 0, 0);
    int helpers = 0;
    while (helpers < count - 1 && executor->schedule(executor->context, help, l) == 0)
        helpers++;
    take_tasks(l);
    for (const int64_t start = tn_os_clock(); l->unfinished;)
        if (tn_os_clock() - start > SPIN_NANOSECONDS)
            sem_wait(&l->finished); /* a signal may end it early */
    leave(l, count - helpers);
    return true;
}
