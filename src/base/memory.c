#include "base/memory.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES (4 * WB_KIB)
#define HUGE_PAGE_BYTES (2 * WB_MIB)

void *wb_alloc_resident(size_t bytes)
{
    const size_t alignment = bytes >= HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : PAGE_BYTES;
    const size_t rounded = wb_round_up(WB_MAX(bytes, 1), alignment);
    void *memory = aligned_alloc(alignment, rounded);
    if (memory == NULL) {
        return NULL;
    }
    if (alignment == HUGE_PAGE_BYTES) {
        madvise(memory, rounded, MADV_HUGEPAGE);
    }
    /* A plain memset may be folded into calloc, which touches nothing. */
    explicit_bzero(memory, bytes);
    return memory;
}
