#include "xdp/queue.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    CACHE_LINE_BYTES = 64,
    SMALL_FRAME_BYTES = 2048,
    LARGE_FRAME_BYTES = 4096,
    BIND_TRIES = 1500,
    BIND_PAUSE_NS = 2000000
};

static wb_status explain(const queue_config *wanted, const wb_config *config, int cause)
{
    const xdp_route *route = wanted->route;
    if (cause == EPERM || cause == ENOBUFS) {
        return plugin_fail(config, WB_UNSUPPORTED, "this user may not %s; run as root, or with %s",
                           cause == EPERM ? "open XDP sockets" : "lock enough memory for XDP",
                           cause == EPERM ? "CAP_NET_RAW" : "CAP_IPC_LOCK");
    }
    if (cause == EBUSY) {
        return plugin_fail(config, WB_UNSUPPORTED, "another XDP socket holds queue %u of %s",
                           wanted->number, route->interface);
    }
    if (wanted->copy_flags == XDP_ZEROCOPY) {
        return plugin_fail(config, WB_UNSUPPORTED, "the %s driver of %s has no zero-copy (%s)",
                           route->driver, route->interface, strerror(cause));
    }
    return plugin_fail(config, WB_UNSUPPORTED, "cannot open an XDP socket on queue %u of %s: %s",
                       wanted->number, route->interface, strerror(cause));
}

/* 0, or the negative cause. */
static int bind_socket(xdp_queue *self, const queue_config *wanted)
{
    const struct xsk_socket_config rings = {.rx_size = wanted->receive_frames,
                                            .tx_size = QUEUE_SEND_FRAMES,
                                            .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                            .bind_flags = XDP_USE_NEED_WAKEUP | wanted->copy_flags};
    /* The kernel frees the queue some time after the last round's socket was closed. */
    for (int tries = 1;; tries++) {
        const int result =
            xsk_socket__create(&self->socket, wanted->route->interface, wanted->number, self->umem,
                               &self->received, wanted->sends ? &self->transmit : NULL, &rings);
        if (result != -EBUSY || tries == BIND_TRIES) {
            return result;
        }
        nanosleep(&(struct timespec){.tv_nsec = BIND_PAUSE_NS}, NULL);
    }
}

wb_status queue_open(xdp_queue *self, const queue_config *wanted, const wb_config *config)
{
    const size_t longest = FRAME_IP6_HEADER_BYTES + config->max_payload_bytes;
    self->frame_bytes =
        XDP_PACKET_HEADROOM + longest <= SMALL_FRAME_BYTES ? SMALL_FRAME_BYTES : LARGE_FRAME_BYTES;
    self->spare_count = wanted->sends ? QUEUE_SEND_FRAMES : 0;
    self->memory_bytes = (size_t)(wanted->receive_frames + self->spare_count) * self->frame_bytes;
    void *memory = mmap(NULL, self->memory_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) {
        return plugin_fail(config, WB_FAILED, "no memory for the frames; lower --opt frames");
    }
    self->memory = memory;
    const struct xsk_umem_config layout = {.fill_size = wanted->receive_frames,
                                           .comp_size = QUEUE_SEND_FRAMES,
                                           .frame_size = self->frame_bytes};
    int result = xsk_umem__create(&self->umem, memory, self->memory_bytes, &self->fill,
                                  &self->completed, &layout);
    if (result != 0 || (result = bind_socket(self, wanted)) != 0) {
        return explain(wanted, config, -result);
    }
    self->fd = xsk_socket__fd(self->socket);
    struct xdp_options granted = {0};
    getsockopt(self->fd, SOL_XDP, XDP_OPTIONS, &granted, &(socklen_t){sizeof granted});
    self->zero_copy = (granted.flags & XDP_OPTIONS_ZEROCOPY) != 0;
    /* In a stream it would only take cache lines from the writer. */
    self->looks_ahead = config->pattern == WB_PATTERN_RTT;

    for (uint32_t at = 0; at < self->spare_count; at++) {
        self->spare[at] = (wanted->receive_frames + at) * self->frame_bytes;
    }
    uint32_t first = 0;
    xsk_ring_prod__reserve(&self->fill, wanted->receive_frames, &first);
    for (uint32_t at = 0; at < wanted->receive_frames; at++) {
        *xsk_ring_prod__fill_addr(&self->fill, first + at) = (uint64_t)at * self->frame_bytes;
    }
    xsk_ring_prod__submit(&self->fill, wanted->receive_frames);
    return WB_OK;
}

void queue_close(xdp_queue *self)
{
    xsk_socket__delete(self->socket);
    xsk_umem__delete(self->umem);
    if (self->memory != NULL) {
        munmap(self->memory, self->memory_bytes);
    }
}

/* The kernel tells late how far it has read the fill ring, so room there may have to wait. */
void queue_return_frames(xdp_queue *self)
{
    const uint32_t oldest = self->received.cached_cons - self->taken;
    uint32_t first = 0;
    if (xsk_ring_prod__reserve(&self->fill, self->taken, &first) == 0) {
        return;
    }
    for (uint32_t at = 0; at < self->taken; at++) {
        *xsk_ring_prod__fill_addr(&self->fill, first + at) =
            xsk_ring_cons__rx_desc(&self->received, oldest + at)->addr &
            -(uint64_t)self->frame_bytes;
    }
    xsk_ring_cons__release(&self->received, self->taken);
    xsk_ring_prod__submit(&self->fill, self->taken);
    self->taken = 0;
}

/* Frames come in the order of the fill ring. Asking early for the next one and its descriptor lets
 * them cross to this CPU together, and not one after the other. */
static void look_ahead(xdp_queue *self)
{
    const uint32_t next = self->received.cached_cons;
    const uint8_t *frame =
        self->memory + *xsk_ring_prod__fill_addr(&self->fill, next) + XDP_PACKET_HEADROOM;
    __builtin_prefetch(xsk_ring_cons__rx_desc(&self->received, next));
    __builtin_prefetch(frame);
    __builtin_prefetch(frame + CACHE_LINE_BYTES);
}

bool queue_receive(xdp_queue *self, wb_message *frame)
{
    if (self->taken >= QUEUE_RETURN_FRAMES) {
        queue_return_frames(self);
    }
    uint32_t index;
    if (xsk_ring_cons__peek(&self->received, 1, &index) == 0) {
        if (self->looks_ahead) {
            look_ahead(self);
        }
        /* A driver that has run out of frames sleeps until it is told of new ones. */
        if (self->zero_copy && xsk_ring_prod__needs_wakeup(&self->fill)) {
            recv(self->fd, NULL, 0, MSG_DONTWAIT);
        }
        return false;
    }
    const struct xdp_desc *arrived = xsk_ring_cons__rx_desc(&self->received, index);
    *frame = (wb_message){self->memory + arrived->addr, arrived->len};
    self->taken++;
    return true;
}

static void collect_sent(xdp_queue *self)
{
    uint32_t first = 0;
    const uint32_t count = xsk_ring_cons__peek(&self->completed, QUEUE_SEND_FRAMES, &first);
    for (uint32_t at = 0; at < count; at++) {
        self->spare[self->spare_count++] =
            (uint32_t)*xsk_ring_cons__comp_addr(&self->completed, first + at);
    }
    xsk_ring_cons__release(&self->completed, count);
}

uint8_t *queue_claim(xdp_queue *self)
{
    return self->spare_count > 0 ? self->memory + self->spare[self->spare_count - 1] : NULL;
}

/* The ring has a place for every frame, so there is always room. */
void queue_commit(xdp_queue *self, size_t length)
{
    uint32_t index = 0;
    xsk_ring_prod__reserve(&self->transmit, 1, &index);
    *xsk_ring_prod__tx_desc(&self->transmit, index) =
        (struct xdp_desc){.addr = self->spare[--self->spare_count], .len = (uint32_t)length};
    self->held++;
}

static uint32_t unsent(xdp_queue *self)
{
    return QUEUE_SEND_FRAMES - xsk_prod_nb_free(&self->transmit, QUEUE_SEND_FRAMES);
}

static wb_status wake(xdp_queue *self)
{
    if (send(self->fd, NULL, 0, MSG_DONTWAIT) == 0) {
        return WB_OK;
    }
    self->send_drops += errno == EBUSY;
    return errno == EAGAIN || errno == EBUSY || errno == ENOBUFS ? WB_AGAIN : WB_FAILED;
}

/* In copy mode the system call does the sending, and stops after 32 frames. */
static wb_status send_copies(xdp_queue *self)
{
    for (uint32_t left = unsent(self), before = UINT32_MAX; left > 0; left = unsent(self)) {
        if (left == before) {
            return WB_AGAIN;
        }
        if (wake(self) == WB_FAILED) {
            return WB_FAILED;
        }
        before = left;
    }
    return WB_OK;
}

wb_status queue_flush(xdp_queue *self)
{
    xsk_ring_prod__submit(&self->transmit, self->held);
    self->held = 0;
    const wb_status status = !self->zero_copy                               ? send_copies(self)
                             : xsk_ring_prod__needs_wakeup(&self->transmit) ? wake(self)
                                                                            : WB_OK;
    collect_sent(self);
    return status;
}

uint64_t queue_drops(const xdp_queue *self)
{
    struct xdp_statistics counts = {0};
    getsockopt(self->fd, SOL_XDP, XDP_STATISTICS, &counts, &(socklen_t){sizeof counts});
    return counts.rx_dropped + counts.rx_ring_full;
}
