/* Using the dynamic loader inside a host, which may fork at any time and call from a constructor.
 */
#ifndef TENON_THREADS_LOADER_H
#define TENON_THREADS_LOADER_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_int tn_load_state; /* starts as 0 */

/* pthread_once for a function that opens libraries. The thread keeps its affinity. False if the
 * caller must do without:
 * - in a child that was forked in the middle of any load, where the loader would abort or hang.
 *   The fork cannot wait instead, since libraries register their handlers under its lock;
 * - if another thread's load takes seconds. It may be waiting for the loader's lock, which a caller
 *   inside a library's constructor holds. */
bool tn_load_once(tn_load_state *state, void (*load)(void));

/* The dlsym handle of the program's global symbols, or NULL. */
void *tn_loader_program(void);

#endif
