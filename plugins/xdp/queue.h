/* An AF_XDP socket on one queue of an interface, with its frames and rings. */
#ifndef WB_PLUGINS_XDP_QUEUE_H
#define WB_PLUGINS_XDP_QUEUE_H

#include "xdp/route.h"

#include <xdp/xsk.h>

enum {
    QUEUE_SEND_FRAMES = 1024,
    /* Frames go back to the kernel in runs, which spares the cache lines that it shares. */
    QUEUE_RETURN_FRAMES = 32
};

typedef struct queue_config {
    const xdp_route *route;
    uint32_t number;
    uint32_t receive_frames; /* a power of two */
    bool sends;
    uint16_t copy_flags; /* XDP_COPY, XDP_ZEROCOPY, or 0 for zero-copy where it can be had */
} queue_config;

typedef struct xdp_queue {
    struct xsk_ring_cons received;
    struct xsk_ring_prod fill;
    struct xsk_ring_prod transmit;
    struct xsk_ring_cons completed;
    uint8_t *memory;
    size_t memory_bytes;
    uint32_t frame_bytes;
    int fd;
    bool zero_copy;
    bool looks_ahead;
    uint32_t taken; /* received frames that the kernel has not got back */
    uint32_t held;  /* frames to send that it has not been told of */
    uint64_t send_drops;
    struct xsk_umem *umem;
    struct xsk_socket *socket;
    uint32_t spare_count;
    uint32_t spare[QUEUE_SEND_FRAMES]; /* a stack, so that few frames are used and stay cached */
} xdp_queue;

/* `self` starts as all zeros. Call queue_close() in any case. */
wb_status queue_open(xdp_queue *self, const queue_config *wanted, const wb_config *config);
void queue_close(xdp_queue *self);

/* Lends the next frame that has arrived, until the next call. False when there is none. */
bool queue_receive(xdp_queue *self, wb_message *frame);

/* Ends every loan now. Until then poll() finds the socket readable. */
void queue_return_frames(xdp_queue *self);

/* A frame to write, or NULL while all are on their way. queue_commit() adds it to those held. */
uint8_t *queue_claim(xdp_queue *self);
void queue_commit(xdp_queue *self, size_t length);

/* Sends what is held. WB_AGAIN when some is left; WB_FAILED leaves the cause in errno. */
wb_status queue_flush(xdp_queue *self);

/* Frames that came for this socket, and found no room. */
uint64_t queue_drops(const xdp_queue *self);

#endif
