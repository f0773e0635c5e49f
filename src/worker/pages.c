#include "worker/pages.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Before glibc 2.35, only the kernel's header has it, and only from Linux 5.14. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* From the linker: the bounds of this program's code. */
extern char __executable_start[], etext[];

typedef struct span {
    uintptr_t first;
    uintptr_t end;
} span;

static void release(span pages)
{
    if (pages.first < pages.end) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        madvise((void *)pages.first, pages.end - pages.first, MADV_DONTNEED);
    }
}

static int release_library(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                           void *kept_flags)
{
    const uintptr_t page = (uintptr_t)getpagesize();
    /* The segment that holds this very table goes last. Reading on would map it again. */
    span with_table = {0};
    for (size_t at = 0; library->dlpi_name[0] == '/' && at < library->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[at];
        if (segment->p_type != PT_LOAD || (segment->p_flags & *(ElfW(Word) *)kept_flags) != 0) {
            continue;
        }
        const uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        const span pages = {(start + page - 1) / page * page,
                            (start + segment->p_filesz) / page * page};
        if (segment->p_offset == 0) {
            with_table = pages;
        } else {
            release(pages);
        }
    }
    release(with_table);
    return 0;
}

void wb_pages_release_libraries(bool with_code)
{
    dl_iterate_phdr(release_library, &(ElfW(Word)){with_code ? PF_W : PF_W | PF_X});
}

void wb_pages_map_own_code(void)
{
    madvise(__executable_start, (size_t)(etext - __executable_start), MADV_POPULATE_READ);
}
