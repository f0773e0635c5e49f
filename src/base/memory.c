#include "base/memory.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *wb_alloc_resident(size_t bytes)
{
    const size_t alignment = bytes >= WB_HUGE_PAGE / 2 ? WB_HUGE_PAGE : WB_PAGE;
    const size_t rounded = wb_round_up(WB_MAX(bytes, 1), alignment);
    void *memory = aligned_alloc(alignment, rounded);
    if (memory == NULL) {
        return NULL;
    }
    if (alignment == WB_HUGE_PAGE) {
        madvise(memory, rounded, MADV_HUGEPAGE);
    }
    /* A plain memset may be folded into calloc, which touches nothing. */
    explicit_bzero(memory, bytes);
    return memory;
}
