#include "pool/pulse.h"

#include "base/clock.h"

/* A host's hook may take milliseconds, as Python's does when it waits for the GIL. */
enum { PERIOD_NANOSECONDS = 30000000 };

void tn_pulse_look(tn_pulse *pulse) {
    pulse->beats = 0;
    if (pulse->due && tn_coarse_clock() < pulse->due)
        return;
    if (pulse->due && pulse->cancel(pulse->context))
        longjmp(pulse->cancelled, 1);
    pulse->due = tn_coarse_clock() + PERIOD_NANOSECONDS;
}
