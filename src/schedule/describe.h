/* A schedule in words. */
#ifndef TENON_SCHEDULE_DESCRIBE_H
#define TENON_SCHEDULE_DESCRIBE_H

#include "schedule/schedule.h"

#include <stdio.h>

/* A text that lacks memory is cut short, which does no harm. */
#define tn_say(...) ((void)fprintf(__VA_ARGS__))

/* One line for people: each operation in turn, or the main one if there are very many. */
void tn_describe_schedule(const tn_schedule *schedule, FILE *text);

#endif
