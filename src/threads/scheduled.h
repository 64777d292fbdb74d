/* A parallel loop on a host's pool that only schedules. */
#ifndef TENON_THREADS_SCHEDULED_H
#define TENON_THREADS_SCHEDULED_H

#include "tenon.h"

#include <stdbool.h>

/* Equals the `run` that this executor lacks. False, with no task run, if there is no memory. */
bool tn_run_scheduled(const tenon_executor *executor, int count,
                      void (*task)(void *argument, uint64_t index), void *argument);

#endif
