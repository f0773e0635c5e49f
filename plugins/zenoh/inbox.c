#include "zenoh/inbox.h"

#include <stdlib.h>

void zenoh_inbox_start(zenoh_inbox *inbox)
{
    *inbox = (zenoh_inbox){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .arrived = PTHREAD_COND_INITIALIZER,
                           .has_room = PTHREAD_COND_INITIALIZER};
}

void zenoh_inbox_wait(zenoh_inbox *inbox, int64_t timeout_ns)
{
    if (timeout_ns == 0 || inbox->waiting > 0) {
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until = plugin_timespec(until.tv_sec * PLUGIN_SECOND + until.tv_nsec + timeout_ns);
    pthread_mutex_lock(&inbox->lock);
    if (inbox->waiting == 0) {
        pthread_cond_clockwait(&inbox->arrived, &inbox->lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&inbox->lock);
}

void zenoh_inbox_close(zenoh_inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->closed = true;
    pthread_mutex_unlock(&inbox->lock);
    pthread_cond_broadcast(&inbox->has_room);
}

bool zenoh_queue_start(zenoh_queue *queue, zenoh_inbox *inbox, uint32_t capacity,
                       zenoh_when_full when_full)
{
    *queue = (zenoh_queue){.inbox = inbox,
                           .when_full = when_full,
                           .slots = calloc(capacity, sizeof *queue->slots),
                           .capacity = capacity};
    for (uint32_t at = 0; queue->slots != NULL && at < capacity; at++) {
        z_internal_null(&queue->slots[at]); /* faults the pages in */
    }
    return queue->slots != NULL;
}

static void pop(zenoh_queue *queue, z_owned_bytes_t *bytes)
{
    z_take(bytes, z_move(queue->slots[queue->first]));
    queue->first = (queue->first + 1) % queue->capacity;
    queue->count--;
    queue->inbox->waiting--;
}

void zenoh_queue_put(z_loaned_sample_t *sample, void *context)
{
    zenoh_queue *queue = context;
    zenoh_inbox *inbox = queue->inbox;
    pthread_mutex_lock(&inbox->lock);
    while (queue->count == queue->capacity && queue->when_full == ZENOH_WAIT && !inbox->closed) {
        pthread_cond_wait(&inbox->has_room, &inbox->lock);
    }
    if (queue->count == queue->capacity && queue->when_full == ZENOH_DROP_OLDEST) {
        z_owned_bytes_t oldest;
        pop(queue, &oldest);
        z_drop(z_move(oldest));
    }
    bool wakes = false;
    if (queue->count < queue->capacity && !inbox->closed) {
        z_bytes_clone(&queue->slots[(queue->first + queue->count) % queue->capacity],
                      z_sample_payload(sample));
        queue->count++;
        wakes = inbox->waiting++ == 0;
    }
    pthread_mutex_unlock(&inbox->lock);
    if (wakes) {
        pthread_cond_signal(&inbox->arrived);
    }
}

bool zenoh_queue_take(zenoh_queue *queue, z_owned_bytes_t *bytes)
{
    /* Only this thread can leave a queue empty once the lock is free. */
    if (queue->count == 0) {
        return false;
    }
    pthread_mutex_lock(&queue->inbox->lock);
    const bool was_full = queue->count == queue->capacity;
    pop(queue, bytes);
    pthread_mutex_unlock(&queue->inbox->lock);
    if (was_full) {
        pthread_cond_broadcast(&queue->inbox->has_room);
    }
    return true;
}

void zenoh_queue_free(zenoh_queue *queue)
{
    for (uint32_t at = 0; queue->slots != NULL && at < queue->capacity; at++) {
        z_drop(z_move(queue->slots[at]));
    }
    free(queue->slots);
}
