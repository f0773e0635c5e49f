/* Many datagrams in one system call: the two halves of a batching wb_datagram. */
#ifndef WB_TRANSPORT_SOCKET_BATCH_H
#define WB_TRANSPORT_SOCKET_BATCH_H

#include "transport/socket/gso.h"
#include "transport/socket/io.h"

typedef struct wb_batch_slot wb_batch_slot;

/* Both halves are arrays for the mmsg calls over one block of bytes. Zeroed, it may be freed. */
typedef struct wb_batch {
    uint8_t *bytes;
    struct mmsghdr *packets;
    wb_batch_slot *slots;
    uint32_t capacity; /* packets */
    uint32_t count;    /* those filled */
    uint32_t next;     /* the first that is not yet sent, or not yet read to its end */
    uint32_t held;     /* sending: datagrams in those packets */
    size_t offset;     /* sending: bytes filled; receiving: bytes read of the next packet */
    bool coalesces;    /* a packet may hold a run of equal datagrams: GSO or GRO */
    size_t counted_header_bytes; /* sending with GSO: see gso.h */
} wb_batch;

/* Room for `capacity` packets of `packet_bytes`. False when memory is short. */
bool wb_batch_init(wb_batch *batch, uint32_t capacity, size_t packet_bytes, bool coalesces);
void wb_batch_free(wb_batch *batch);

/* Sending. Write a datagram at the tail, then append it; `held` must be below `capacity`. */
static inline uint8_t *wb_batch_tail(const wb_batch *batch)
{
    return batch->bytes + batch->offset;
}
void wb_batch_append(wb_batch *batch, size_t length);
/* True once all is sent and the batch is empty again; otherwise errno says why not. */
bool wb_batch_send(wb_batch *batch, const wb_io *io);

/* Receiving. Replaces the contents with what has arrived; when false, errno says why not. */
bool wb_batch_receive(wb_batch *batch, int fd, int flags);
/* Lends the next datagram, if any is left. One that did not fit comes with a length of 0. */
bool wb_batch_next(wb_batch *batch, wb_message *message);

#endif
