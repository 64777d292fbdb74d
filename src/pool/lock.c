/* The fork handlers, and the list of locks that they walk. */
#include "pool/lock.h"

#include <stdatomic.h>

static tn_link locks = {&locks, &locks};
static pthread_mutex_t locks_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool forking;

static void before_fork(void) {
    pthread_mutex_lock(&locks_mutex);
    forking = true;
    for (tn_link *link = locks.next; link != &locks; link = link->next)
        pthread_mutex_lock(&((tn_lock *)link)->mutex);
}

static void after_fork(void) {
    for (tn_link *link = locks.next; link != &locks; link = link->next)
        tn_lock_release((tn_lock *)link);
    forking = false;
    pthread_mutex_unlock(&locks_mutex);
}

static void after_fork_in_child(void) {
    for (tn_link *link = locks.next; link != &locks; link = link->next) {
        const tn_lock *lock = (tn_lock *)link;
        if (lock->in_child)
            lock->in_child(lock->context);
    }
    after_fork();
}

/* At load time, since a fork in the middle of a later registration could repeat it in the child. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* Mutexes are not fair: threads that keep retaking one would hold a fork off for ever. */
static void yield_to_fork(void) {
    if (atomic_load_explicit(&forking, memory_order_relaxed)) {
        pthread_mutex_lock(&locks_mutex);
        pthread_mutex_unlock(&locks_mutex);
    }
}

void tn_lock_init(tn_lock *lock, void (*in_child)(void *context), void *context) {
    *lock = (tn_lock){.mutex = PTHREAD_MUTEX_INITIALIZER, .in_child = in_child, .context = context};
    pthread_mutex_lock(&locks_mutex);
    tn_list_push(&locks, &lock->link);
    pthread_mutex_unlock(&locks_mutex);
}

void tn_lock_destroy(tn_lock *lock) {
    pthread_mutex_lock(&locks_mutex);
    tn_list_remove(&lock->link);
    pthread_mutex_unlock(&locks_mutex);
    pthread_mutex_destroy(&lock->mutex);
}

void tn_lock_acquire(tn_lock *lock) {
    yield_to_fork();
    pthread_mutex_lock(&lock->mutex);
}

bool tn_lock_try(tn_lock *lock) {
    yield_to_fork();
    return pthread_mutex_trylock(&lock->mutex) == 0;
}

void tn_lock_release(tn_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}
