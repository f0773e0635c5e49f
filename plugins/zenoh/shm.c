#include "zenoh/shm.h"

#include "common/sweeper.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { ALLOCATOR_BYTES = 64 * 1024, CHUNK_OVERHEAD_BYTES = 64 };

size_t zenoh_pool_bytes(size_t payload_bytes, uint32_t messages)
{
    return ALLOCATOR_BYTES + (2 * (size_t)messages + 2) * (payload_bytes + CHUNK_OVERHEAD_BYTES);
}

wb_status zenoh_sweep_segments(const wb_config *config)
{
    char *paths = NULL;
    size_t length = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    FILE *list = maps != NULL ? open_memstream(&paths, &length) : NULL;
    for (char line[512]; list != NULL && fgets(line, sizeof line, maps) != NULL;) {
        const char *path = strstr(line, "/dev/shm/");
        if (path != NULL && strstr(path, ".zenoh\n") != NULL && strchr(path, ' ') == NULL) {
            fputs(path, list);
        }
    }
    if (maps != NULL) {
        fclose(maps);
    }
    wb_status status = WB_FAILED;
    if (list != NULL && fclose(list) == 0) {
        status = sweeper_remove_later(config, paths);
    } else {
        plugin_explain(config, "cannot read /proc/self/maps");
    }
    free(paths);
    return status;
}

#if ZENOH_HAS_SHM

struct zenoh_pool {
    z_owned_shm_provider_t provider;
    uint32_t count;
    uint32_t next;
    /* The last messages sent. Zenoh's watchdog takes back a buffer that no process has held for
     * 100 ms, which would lose a message that a starved receiver has not read from its socket. */
    z_owned_bytes_t held[];
};

/* Zenoh locks every segment that it maps: its own, the other end's, and some for book-keeping. */
static wb_status check_limits(const wb_config *config, size_t pool_bytes)
{
    const size_t bytes = 2 * pool_bytes + 4 * PLUGIN_MIB;
    struct statvfs folder;
    if (statvfs("/dev/shm", &folder) != 0 || folder.f_bavail * folder.f_frsize < bytes) {
        return plugin_fail(config, WB_UNSUPPORTED, "path=shm needs %zu MiB free in /dev/shm",
                           bytes / PLUGIN_MIB + 1);
    }
    void *trial = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool locks = trial != MAP_FAILED && mlock2(trial, bytes, MLOCK_ONFAULT) == 0;
    munmap(trial, bytes);
    return locks ? WB_OK
                 : plugin_fail(config, WB_UNSUPPORTED,
                               "path=shm must lock %zu MiB of memory; raise `ulimit -l`",
                               bytes / PLUGIN_MIB + 1);
}

wb_status zenoh_pool_open(zenoh_pool **pool, const wb_config *config, size_t payload_bytes,
                          uint32_t messages)
{
    const size_t bytes = zenoh_pool_bytes(payload_bytes, messages);
    const wb_status status = check_limits(config, bytes);
    if (status != WB_OK) {
        return status;
    }
    zenoh_pool *self = *pool = calloc(1, sizeof *self + messages * sizeof *self->held);
    if (self == NULL) {
        return plugin_fail(config, WB_FAILED, "out of memory");
    }
    z_internal_null(&self->provider);
    for (; self->count < messages; self->count++) {
        z_internal_null(&self->held[self->count]);
    }
    /* With its first segment, a process removes all that nobody has locked, even one that another
     * has only just made. So processes take turns here. */
    const int folder = open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return plugin_fail(config, WB_FAILED, "cannot open /dev/shm");
    }
    flock(folder, LOCK_EX);
    const z_result_t result = z_shm_provider_default_new(&self->provider, bytes);
    /* The first buffer makes the segment of book-keeping. */
    z_owned_bytes_t first;
    if (result == Z_OK && zenoh_pool_copy(self, "", 1, &first)) {
        z_drop(z_move(first));
    }
    close(folder);
    return zenoh_check(config, result, "make a pool of shared memory");
}

bool zenoh_pool_copy(zenoh_pool *pool, const void *bytes, size_t length, z_owned_bytes_t *payload)
{
    z_buf_layout_alloc_result_t result;
    z_drop(z_move(pool->held[pool->next]));
    z_shm_provider_alloc_gc_defrag(&result, z_loan(pool->provider), length);
    if (result.status != ZC_BUF_LAYOUT_ALLOC_STATUS_OK) {
        return false;
    }
    memcpy(z_shm_mut_data_mut(z_loan_mut(result.buf)), bytes, length);
    z_bytes_from_shm_mut(payload, z_move(result.buf));
    z_bytes_clone(&pool->held[pool->next], z_loan(*payload));
    pool->next = (pool->next + 1) % pool->count;
    return true;
}

void zenoh_pool_close(zenoh_pool *pool)
{
    if (pool != NULL) {
        for (uint32_t at = 0; at < pool->count; at++) {
            z_drop(z_move(pool->held[at]));
        }
        z_drop(z_move(pool->provider));
        free(pool);
    }
}

bool zenoh_is_in_shm(const z_loaned_bytes_t *payload)
{
    const z_loaned_shm_t *buffer;
    return z_bytes_as_loaned_shm(payload, &buffer) == Z_OK;
}

#else /* zenoh_settings_read() refuses path=shm */

#pragma GCC diagnostic ignored "-Wunused-parameter"

wb_status zenoh_pool_open(zenoh_pool **pool, const wb_config *config, size_t payload_bytes,
                          uint32_t messages)
{
    return plugin_fail(config, WB_UNSUPPORTED, "this zenoh-c has no shared memory");
}

bool zenoh_pool_copy(zenoh_pool *pool, const void *bytes, size_t length, z_owned_bytes_t *payload)
{
    return false;
}

void zenoh_pool_close(zenoh_pool *pool)
{
}

bool zenoh_is_in_shm(const z_loaned_bytes_t *payload)
{
    return false;
}

#endif
