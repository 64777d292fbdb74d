/* Lets a host cancel long planning. Planning holds nothing but arenas, so it simply jumps out. */
#ifndef TENON_POOL_PULSE_H
#define TENON_POOL_PULSE_H

#include <setjmp.h>
#include <stdint.h>

/* A beat is at most a microsecond or so of work. The clock is read after so many. */
enum { TN_BEATS_PER_LOOK = 4096 };

/* It starts with its hook, and zeros. */
typedef struct tn_pulse {
    int32_t (*cancel)(void *context);
    void *context;
    jmp_buf cancelled;
    int64_t beats, due;
} tn_pulse;

/* Asks the host if it is time to, and jumps to `cancelled` if it says so. */
void tn_pulse_look(tn_pulse *pulse);

/* `pulse` may be NULL. */
static inline void tn_beat(tn_pulse *pulse, int beats) {
    if (pulse && (pulse->beats += beats) >= TN_BEATS_PER_LOOK)
        tn_pulse_look(pulse);
}

#endif
