/* The per-thread message that goes with a failed call. */
#ifndef TENON_BASE_ERROR_H
#define TENON_BASE_ERROR_H

#include "tenon.h"

/* Sets this thread's message and returns `status`. */
__attribute__((cold, format(printf, 2, 3))) tenon_status tn_fail(tenon_status status,
                                                                 const char *format, ...);

/* Puts "context: " before this thread's message and returns `status`. */
__attribute__((cold)) tenon_status tn_fail_in(const char *context, tenon_status status);

const char *tn_last_error(void);

#endif
