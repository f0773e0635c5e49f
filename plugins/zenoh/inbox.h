/* Hands messages from Zenoh's threads to the harness's. Zenoh's own channels cannot be waited for
 * with a timeout, nor several at once. As those do, it queues references and copies no bytes. */
#ifndef WB_PLUGINS_ZENOH_INBOX_H
#define WB_PLUGINS_ZENOH_INBOX_H

#include "common/plugin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <zenoh.h>

/* One for each process's queues. */
typedef struct zenoh_inbox {
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    pthread_cond_t has_room;
    atomic_uint waiting; /* messages in all queues */
    bool closed;
} zenoh_inbox;

typedef enum zenoh_when_full { ZENOH_WAIT, ZENOH_DROP_NEWEST, ZENOH_DROP_OLDEST } zenoh_when_full;

typedef struct zenoh_queue {
    zenoh_inbox *inbox;
    zenoh_when_full when_full;
    z_owned_bytes_t *slots;
    uint32_t capacity;
    uint32_t first;
    atomic_uint count;
} zenoh_queue;

void zenoh_inbox_start(zenoh_inbox *inbox);
/* Sleeps until any queue has a message, or up to the timeout. */
void zenoh_inbox_wait(zenoh_inbox *inbox, int64_t timeout_ns);
/* From now on nothing is queued, and none of Zenoh's threads waits. */
void zenoh_inbox_close(zenoh_inbox *inbox);

/* False when memory is out. */
bool zenoh_queue_start(zenoh_queue *queue, zenoh_inbox *inbox, uint32_t capacity,
                       zenoh_when_full when_full);
/* A subscriber's callback, with the queue as its context. */
void zenoh_queue_put(z_loaned_sample_t *sample, void *context);
bool zenoh_queue_take(zenoh_queue *queue, z_owned_bytes_t *bytes);
void zenoh_queue_free(zenoh_queue *queue);

#endif
