/* Aligned buffers and growing arrays. */
#include "base/memory.h"

#include "base/messages.h"
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *new_buffer(size_t bytes) {
    void *memory = NULL;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        fail("cannot allocate %zu bytes", bytes);
    if (bytes >= HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *resize(void *memory, size_t bytes) {
    void *moved = realloc(memory, bytes);
    if (!moved)
        fail("cannot allocate %zu bytes", bytes);
    return moved;
}
