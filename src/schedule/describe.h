/* A schedule in words. */
#ifndef TENON_SCHEDULE_DESCRIBE_H
#define TENON_SCHEDULE_DESCRIBE_H

#include "schedule/schedule.h"

/* Text that is cut where its room ends. */
typedef struct tn_text {
    char *next;
    size_t room; /* at least 1, for the final NUL */
} tn_text;

__attribute__((format(printf, 2, 3))) void tn_append(tn_text *text, const char *format, ...);

/* One line for people: each operation in turn, or the main one if there are many. */
void tn_describe_schedule(const tn_schedule *schedule, tn_text *text);

#endif
