/* Memory from the operating system. */
#ifndef TENON_POOL_PAGES_H
#define TENON_POOL_PAGES_H

#include <stddef.h>

enum { TN_HEADER_BYTES = 64, TN_HUGE_PAGE_BYTES = 2 << 20 };

/* Below this, a mapping's system calls and its page for the header cost more than they save. */
enum { TN_MAPPED_BYTES = 128 << 10 };

/* `bytes` (a multiple of 64) of untouched memory, 64-byte aligned, with TN_HEADER_BYTES more just
 * before it. From TN_HUGE_PAGE_BYTES up it starts on a huge page. NULL if the system refuses. */
void *tn_pages_get(size_t bytes);
void tn_pages_free(void *data, size_t bytes);

/* As tn_pages_get, but with the pages of `old`, which it frees. Both are large enough to be
 * mapped. Its contents are undefined. */
void *tn_pages_reuse(void *old, size_t old_bytes, size_t bytes);

/* Asks for huge pages wherever whole ones fit in this memory, which may be anyone's. */
void tn_pages_prefer_huge(void *data, size_t bytes);

/* Lets the system take the pages back whenever it likes, until they are written again. Their
 * contents are undefined from now on. */
void tn_pages_offer(void *data, size_t bytes);

/* Tell AddressSanitizer that memory is out of bounds, or no longer is. No-ops without it. */
void tn_pages_poison(void *data, size_t bytes);
void tn_pages_unpoison(void *data, size_t bytes);

#endif
