/* A mutex that survives fork: fork waits for its holder, so the child finds it free and the data
 * behind it whole. A thread holds at most one at a time, or it could deadlock with a fork. */
#ifndef TENON_POOL_LOCK_H
#define TENON_POOL_LOCK_H

#include "pool/list.h"
#include <pthread.h>
#include <stdbool.h>

typedef struct tn_lock {
    tn_link link; /* among all the locks of the process */
    pthread_mutex_t mutex;
    void (*in_child)(void *context);
    void *context;
} tn_lock;

/* `in_child`, unless NULL, runs in each forked child: it forgets the threads that were left behind.
 */
void tn_lock_init(tn_lock *lock, void (*in_child)(void *context), void *context);
void tn_lock_destroy(tn_lock *lock);

void tn_lock_acquire(tn_lock *lock);
bool tn_lock_try(tn_lock *lock);
void tn_lock_release(tn_lock *lock);

#endif
