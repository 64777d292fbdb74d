/* Using the dynamic loader in a process that may fork. A child that was forked in the middle of a
 * load finds the loader and the library half way, and would abort or hang if it loaded anything.
 * Nor can a fork wait for the load: libraries register fork handlers, under fork's own lock. */
#ifndef TENON_THREADS_LOADER_H
#define TENON_THREADS_LOADER_H

#include <stdbool.h>

/* Begins something that may open or close libraries. False in such a child, which must do without.
 */
bool tn_loader_enter(void);
void tn_loader_leave(void);

/* The dlsym handle of the program's global symbols, or NULL. */
void *tn_loader_program(void);

#endif
