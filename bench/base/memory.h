/* Allocation that ends the program if it fails. */
#ifndef TENON_BENCH_MEMORY_H
#define TENON_BENCH_MEMORY_H

#include <stddef.h>

/* These never return NULL. A buffer is aligned for vectors and, if large, lies in huge pages. */
void *new_buffer(size_t bytes);
void *resize(void *memory, size_t bytes);

#endif
