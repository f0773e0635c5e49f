/* Memory that two processes share. It has no name in any file system, so it goes with its last
 * process however that ends, and only its owner's user can reach it. */
#ifndef WB_BASE_SHARED_H
#define WB_BASE_SHARED_H

#include "base/error.h"

/* All zeros holds nothing. */
typedef struct wb_shared {
    void *bytes; /* aligned to a page, and resident */
    size_t length;
    int fd; /* kept by the creator alone, for others to find it by; else 0 */
} wb_shared;

/* Makes at least `length` zeroed bytes, on huge pages when they are many and the host has some.
 * `address` lets another process of this user attach while this one holds them. */
wb_status wb_shared_create(size_t length, wb_shared *shared, char address[WB_ADDRESS_MAX],
                           wb_error *error);

/* Maps what `address` names, which must be at least `length` bytes. */
wb_status wb_shared_attach(const char *address, size_t length, wb_shared *shared, wb_error *error);

/* The same pair for a process that maps many: less than a huge page is not rounded up to one. The
 * creator's process and `fd` name the memory. WB_AGAIN when that process has ended. */
wb_status wb_shared_create_compact(size_t length, wb_shared *shared, wb_error *error);
wb_status wb_shared_attach_compact(int process, int fd, size_t length, wb_shared *shared,
                                   wb_error *error);

void wb_shared_release(wb_shared *shared);

#endif
