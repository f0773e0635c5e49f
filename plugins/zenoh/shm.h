/* `path=shm`: a publisher's pool of shared memory. */
#ifndef WB_PLUGINS_ZENOH_SHM_H
#define WB_PLUGINS_ZENOH_SHM_H

#include "zenoh/settings.h"

typedef struct zenoh_pool zenoh_pool;

/* The size of a pool that has room for `messages`, and as many again that are being read. */
size_t zenoh_pool_bytes(size_t payload_bytes, uint32_t messages);

/* WB_UNSUPPORTED says which limit of the host it exceeds. */
wb_status zenoh_pool_open(zenoh_pool **pool, const wb_config *config, size_t payload_bytes,
                          uint32_t messages);
/* Copies a message into the pool. False when that is full. */
bool zenoh_pool_copy(zenoh_pool *pool, const void *bytes, size_t length, z_owned_bytes_t *payload);
/* Takes NULL. */
void zenoh_pool_close(zenoh_pool *pool);

bool zenoh_is_in_shm(const z_loaned_bytes_t *payload);

/* Has the segments that this process has mapped removed once it ends, even by a kill. Call it
 * before any message arrives, which would map the sender's. */
wb_status zenoh_sweep_segments(const wb_config *config);

#endif
