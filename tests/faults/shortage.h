/* Makes the library's requests for memory, threads and files fail, and counts what it holds. */
#ifndef TENON_TESTS_FAULTS_SHORTAGE_H
#define TENON_TESTS_FAULTS_SHORTAGE_H

#include <stdbool.h>

/* Until shortage_end, request `first` (from 0) fails, and if the shortage `lasts`, all later ones.
 * With a negative `first` none does. */
void shortage_begin(int first, bool lasts);

/* True if a request was refused. */
bool shortage_end(void);

/* Whether all memory that was granted between those two calls has come back since. */
bool shortage_all_returned(void);

/* These last as long as the process. */
typedef enum shortage_outage {
    NO_OUTAGE,
    NO_OPENBLAS,
    NO_HWLOC_INIT,
    NO_HWLOC_LOAD,
    NO_FILES,
    NO_THREADS,
    OUTAGES
} shortage_outage;
extern shortage_outage shortage_missing;

/* How often the outage has been met. */
extern _Atomic int shortage_outage_hits;

#endif
