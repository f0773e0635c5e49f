#include "transport/socket/uring.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <liburing.h>
#include <stdlib.h>
#include <string.h>

/* The buffers take turns, so all of them together should stay in the cache. */
#define ALL_BUFFERS_BYTES (256 * WB_KIB)

enum {
    FEWEST_BUFFERS = 4,
    MOST_BUFFERS = 64,
    MOST_ARRIVALS = 2 * MOST_BUFFERS, /* one for each buffer, and one that ends the receive */
    SOCKET = 0,                       /* its place among the registered files */
    SEND = 1,                         /* the kinds of request */
    RECEIVE = 2
};

typedef struct completion {
    int32_t result;
    uint32_t flags;
} completion;

struct wb_uring {
    struct io_uring ring;
    bool has_ring;
    bool receiving;      /* the multishot receive is in force */
    struct msghdr shape; /* tells that receive how much room control messages get */
    struct io_uring_buf_ring *provided;
    uint8_t *buffers;
    size_t buffer_bytes;
    unsigned buffer_count;
    int lent; /* a buffer's number, or -1 */

    /* Sends and the receive share one completion queue, so a send sets arrivals aside here. */
    completion arrivals[MOST_ARRIVALS];
    unsigned first_arrival;
    unsigned end_arrival;

    unsigned sends_left;
    unsigned sends_done;
    int send_result; /* of the first that failed, or else the last */
};

static uint8_t *buffer_at(const wb_uring *self, int number)
{
    return self->buffers + (size_t)number * wb_round_up(self->buffer_bytes, WB_CACHE_LINE);
}

static void provide(wb_uring *self, int number)
{
    io_uring_buf_ring_add(self->provided, buffer_at(self, number), (unsigned)self->buffer_bytes,
                          (unsigned short)number, io_uring_buf_ring_mask(self->buffer_count), 0);
    io_uring_buf_ring_advance(self->provided, 1);
}

static wb_status refuse(int result, wb_error *error)
{
    const char *hint = result == -EPERM    ? "; see kernel.io_uring_disabled, or a seccomp filter"
                       : result == -EINVAL ? "; it needs Linux 6.1 or later"
                       : result == -ENOMEM ? "; see `ulimit -l`"
                                           : "";
    return wb_fail(error, WB_UNSUPPORTED, "the kernel refuses io_uring: %s%s", strerror(-result),
                   hint);
}

static wb_status set_up(wb_uring *self, wb_uring_config config, wb_error *error)
{
    /* The kernel's share of a receive waits until this thread asks for it, and a flag in shared
     * memory says when there is some. So nothing interrupts a spinner. */
    struct io_uring_params params = {.flags = IORING_SETUP_SINGLE_ISSUER |
                                              IORING_SETUP_DEFER_TASKRUN |
                                              IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_CQSIZE,
                                     .cq_entries = 2 * config.batch + MOST_ARRIVALS};
    int result = io_uring_queue_init_params(config.batch + 1, &self->ring, &params);
    if (result < 0) {
        return refuse(result, error);
    }
    self->has_ring = true;
    /* It saves a look-up in each call. A thread gets it for its first 16 rings only. */
    io_uring_register_ring_fd(&self->ring);

    /* Aligned to the largest page that a host has, as the kernel demands. */
    self->provided = aligned_alloc(64 * WB_KIB, 64 * WB_KIB);
    self->buffers =
        wb_alloc_resident(self->buffer_count * wb_round_up(self->buffer_bytes, WB_CACHE_LINE));
    if (self->provided == NULL || self->buffers == NULL) {
        return wb_fail_memory(error);
    }
    io_uring_buf_ring_init(self->provided);
    struct io_uring_buf_reg group = {.ring_addr = (uintptr_t)self->provided,
                                     .ring_entries = self->buffer_count};
    result = io_uring_register_buf_ring(&self->ring, &group, 0);
    for (unsigned number = 0; number < self->buffer_count; number++) {
        provide(self, (int)number);
    }
    return result < 0 ? refuse(result, error) : WB_OK;
}

static size_t header_bytes(const wb_uring *self)
{
    _Static_assert((sizeof(struct io_uring_recvmsg_out) + WB_CONTROL_BYTES) % WB_CACHE_LINE == 0,
                   "a payload starts a cache line");
    return self->shape.msg_controllen > 0 ? sizeof(struct io_uring_recvmsg_out) + WB_CONTROL_BYTES
                                          : 0;
}

wb_status wb_uring_open(wb_uring_config config, wb_uring **opened, wb_error *error)
{
    wb_uring *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(error);
    }
    self->lent = -1;
    self->shape.msg_controllen = config.with_control ? WB_CONTROL_BYTES : 0;
    self->buffer_bytes = header_bytes(self) + config.packet_bytes;
    self->buffer_count = MOST_BUFFERS;
    while (self->buffer_count > FEWEST_BUFFERS &&
           self->buffer_count * config.packet_bytes > ALL_BUFFERS_BYTES) {
        self->buffer_count /= 2;
    }
    const wb_status status = set_up(self, config, error);
    if (status != WB_OK) {
        wb_uring_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

wb_status wb_uring_attach(wb_uring *self, int fd, wb_error *error)
{
    const int result = io_uring_register_files(&self->ring, &fd, 1);
    return result < 0 ? refuse(result, error) : WB_OK;
}

void wb_uring_close(wb_uring *self)
{
    if (self == NULL) {
        return;
    }
    if (self->has_ring) {
        /* A ring ends in the background, and would keep the socket open until then. */
        struct io_uring_sync_cancel_reg receive = {.addr = RECEIVE, .timeout = {.tv_sec = 1}};
        io_uring_register_sync_cancel(&self->ring, &receive);
        io_uring_get_events(&self->ring);
        io_uring_unregister_files(&self->ring);
        io_uring_queue_exit(&self->ring);
    }
    free(self->provided);
    free(self->buffers);
    free(self);
}

static void take_completions(wb_uring *self)
{
    struct io_uring_cqe *found[MOST_BUFFERS];
    const unsigned count = io_uring_peek_batch_cqe(&self->ring, found, MOST_BUFFERS);
    for (unsigned at = 0; at < count; at++) {
        const completion done = {found[at]->res, found[at]->flags};
        if (found[at]->user_data == RECEIVE) {
            self->arrivals[self->end_arrival++ % MOST_ARRIVALS] = done;
            self->receiving = (done.flags & IORING_CQE_F_MORE) != 0;
        } else {
            self->sends_left--;
            self->sends_done += done.result >= 0;
            self->send_result = self->send_result < 0 ? self->send_result : done.result;
        }
    }
    io_uring_cq_advance(&self->ring, count);
}

static int as_system_call(int result)
{
    if (result < 0) {
        errno = -result;
        return -1;
    }
    return result;
}

static void label_send(struct io_uring_sqe *request, unsigned flags)
{
    io_uring_sqe_set_flags(request, IOSQE_FIXED_FILE | flags);
    io_uring_sqe_set_data64(request, SEND);
}

/* None waits for room, so this takes one system call as a rule. */
static int finish_sends(wb_uring *self, unsigned count)
{
    self->sends_left = count;
    self->sends_done = 0;
    self->send_result = 0;
    while (self->sends_left > 0) {
        const int result = io_uring_submit_and_wait(&self->ring, self->sends_left);
        if (result < 0 && result != -EINTR && result != -EAGAIN) {
            return as_system_call(result);
        }
        take_completions(self);
    }
    return as_system_call(self->send_result);
}

ssize_t wb_uring_send(wb_uring *self, const void *bytes, size_t length)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&self->ring);
    io_uring_prep_send(request, SOCKET, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
    label_send(request, 0);
    return finish_sends(self, 1);
}

static void queue_packet(wb_uring *self, const struct msghdr *packet, unsigned flags)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&self->ring);
    io_uring_prep_sendmsg(request, SOCKET, packet, MSG_DONTWAIT | MSG_NOSIGNAL);
    label_send(request, flags);
}

ssize_t wb_uring_sendmsg(wb_uring *self, const struct msghdr *packet)
{
    queue_packet(self, packet, 0);
    return finish_sends(self, 1);
}

int wb_uring_sendmmsg(wb_uring *self, const struct mmsghdr *packets, unsigned count)
{
    /* Linked, so that none overtakes one that found no room. */
    for (unsigned at = 0; at < count; at++) {
        queue_packet(self, &packets[at].msg_hdr, at + 1 < count ? IOSQE_IO_LINK : 0);
    }
    finish_sends(self, count);
    return self->sends_done > 0 ? (int)self->sends_done : -1;
}

static int start_receiving(wb_uring *self)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&self->ring);
    if (header_bytes(self) > 0) {
        io_uring_prep_recvmsg_multishot(request, SOCKET, &self->shape, 0);
    } else {
        io_uring_prep_recv_multishot(request, SOCKET, NULL, 0, 0);
    }
    io_uring_sqe_set_flags(request, IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT);
    io_uring_sqe_set_data64(request, RECEIVE);
    request->buf_group = 0;
    self->receiving = true;
    return io_uring_submit(&self->ring);
}

bool wb_uring_holds_input(const wb_uring *self)
{
    return self->first_arrival != self->end_arrival;
}

static completion next_arrival(wb_uring *self, int64_t timeout_ns)
{
    if (!wb_uring_holds_input(self)) {
        int result = self->receiving ? 0 : start_receiving(self);
        if (result >= 0 && timeout_ns > 0) {
            struct __kernel_timespec limit = {timeout_ns / WB_SECOND, timeout_ns % WB_SECOND};
            result = io_uring_wait_cqe_timeout(&self->ring, &(struct io_uring_cqe *){NULL}, &limit);
        }
        take_completions(self);
        if (!wb_uring_holds_input(self)) {
            return (completion){.result = result >= 0 || result == -ETIME ? -EAGAIN : result};
        }
    }
    return self->arrivals[self->first_arrival++ % MOST_ARRIVALS];
}

ssize_t wb_uring_receive(wb_uring *self, const uint8_t **bytes, struct msghdr *control,
                         int64_t timeout_ns)
{
    if (self->lent >= 0) {
        provide(self, self->lent);
        self->lent = -1;
    }
    completion arrival;
    /* The receive ends when it runs out of buffers. They are all back by now. */
    while ((arrival = next_arrival(self, timeout_ns)).result == -ENOBUFS) {
    }
    *bytes = self->buffers;
    control->msg_controllen = 0;
    if ((arrival.flags & IORING_CQE_F_BUFFER) != 0) {
        self->lent = (int)(arrival.flags >> IORING_CQE_BUFFER_SHIFT);
    }
    if (arrival.result <= 0) {
        return as_system_call(arrival.result);
    }
    uint8_t *buffer = buffer_at(self, self->lent);
    if (header_bytes(self) > 0) {
        struct io_uring_recvmsg_out *header = (void *)buffer;
        control->msg_control = header + 1;
        control->msg_controllen = header->controllen;
    }
    *bytes = buffer + header_bytes(self);
    return arrival.result - (ssize_t)header_bytes(self);
}

int wb_uring_descriptor(const wb_uring *self)
{
    return self->ring.ring_fd;
}
