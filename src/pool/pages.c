/* Small blocks come from malloc. Larger ones are mapped, so that freeing them shrinks the process.
 */
#include "pool/pages.h"

#include "base/arith.h"
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes) ((void)(data), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes) ((void)(data), (void)(bytes))
#endif

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t bytes) {
    return (size_t)tn_round_up((int64_t)bytes, (int64_t)page_bytes());
}

/* The header has a page of its own, so the thread that uses the data is the first to touch it. */
static void *map(size_t bytes) {
    const size_t page = page_bytes();
    const size_t alignment = bytes >= TN_HUGE_PAGE_BYTES ? TN_HUGE_PAGE_BYTES : page;
    char *start =
        mmap(NULL, alignment + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    const size_t before = -((uintptr_t)start + page) & (alignment - 1);
    const size_t after = alignment - page - before;
    char *data = start + before + page;
    if (before)
        munmap(start, before);
    if (after)
        munmap(data + bytes, after);
    return data;
}

static void *with_huge_pages(char *data, size_t bytes) {
    if (data && bytes >= TN_HUGE_PAGE_BYTES)
        madvise(data - page_bytes(), page_bytes() + whole_pages(bytes), MADV_HUGEPAGE);
    return data;
}

void *tn_pages_get(size_t bytes) {
    if (bytes >= TN_MAPPED_BYTES)
        return with_huge_pages(map(whole_pages(bytes)), bytes);
    char *start = aligned_alloc(TN_CACHE_LINE, TN_HEADER_BYTES + bytes);
    return start ? start + TN_HEADER_BYTES : NULL;
}

void tn_pages_free(void *data, size_t bytes) {
    tn_pages_unpoison(data, bytes);
    if (bytes >= TN_MAPPED_BYTES)
        munmap((char *)data - page_bytes(), page_bytes() + whole_pages(bytes));
    else
        free((char *)data - TN_HEADER_BYTES);
}

/* A move that fails may have unmapped its target, or the tail of its source. Neither would then be
 * safe to unmap again. */
void *tn_pages_reuse(void *old, size_t old_bytes, size_t bytes) {
    const size_t page = page_bytes(), size = whole_pages(bytes);
    tn_pages_unpoison(old, old_bytes);
    if (whole_pages(old_bytes) > size) {
        munmap((char *)old + size, whole_pages(old_bytes) - size);
        old_bytes = size;
    }
    char *data = map(size);
    if (data && mremap((char *)old - page, page + whole_pages(old_bytes), page + size,
                       MREMAP_MAYMOVE | MREMAP_FIXED, data - page) != MAP_FAILED)
        return with_huge_pages(data, bytes);
    tn_pages_free(old, old_bytes);
    return tn_pages_get(bytes);
}

void tn_pages_prefer_huge(void *data, size_t bytes) {
    const size_t skipped = -(uintptr_t)data % TN_HUGE_PAGE_BYTES;
    if (bytes >= skipped + TN_HUGE_PAGE_BYTES)
        madvise((char *)data + skipped, (bytes - skipped) & -(size_t)TN_HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
}

void tn_pages_offer(void *data, size_t bytes) {
    if (bytes >= TN_MAPPED_BYTES)
        madvise(data, whole_pages(bytes), MADV_FREE);
}

void tn_pages_poison(void *data, size_t bytes) {
    ASAN_POISON_MEMORY_REGION(data, bytes);
}

void tn_pages_unpoison(void *data, size_t bytes) {
    ASAN_UNPOISON_MEMORY_REGION(data, bytes);
}
