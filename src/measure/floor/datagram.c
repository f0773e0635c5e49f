/* The floors of datagram sockets: one send() and one recv() for each message, or for each batch. */
#include "base/memory.h"
#include "base/payload.h"
#include "measure/floor/floor.h"
#include "measure/floor/socket.h"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/socket.h>

#define BUFFER_BYTES (64 * WB_KIB)
/* The kernel charges a datagram at up to twice its length, and this for bookkeeping. */
#define OVERHEAD_BYTES ((size_t)1280)

enum { MOST_PER_BATCH = 64 };

/* The datagrams of one sendmmsg() or recvmmsg(). Those from `next` up to `count` are waiting. */
typedef struct datagrams {
    struct mmsghdr headers[MOST_PER_BATCH];
    struct iovec spans[MOST_PER_BATCH];
    unsigned next;
    unsigned count;
} datagrams;

typedef struct endpoint {
    wb_floor_socket socket;
    size_t per_batch;
    uint8_t *batch;
    size_t held_bytes; /* these three are for segmented UDP */
    size_t read_at;
    size_t read_end;
    datagrams out; /* these two are for batched Unix datagrams */
    datagrams in;
} endpoint;

static void close_end(void *opened)
{
    endpoint *self = opened;
    wb_floor_socket_close(&self->socket);
    free(self->batch);
    free(self);
}

static wb_status open_end(const wb_config *config, bool ip, void **opened,
                          char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    self->per_batch = 1;
    const wb_status status =
        wb_floor_socket_open(&self->socket, config, ip, SOCK_DGRAM, BUFFER_BYTES, address);
    if (status != WB_OK) {
        close_end(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

static wb_status open_udp(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, true, opened, address);
}

static wb_status open_unix(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, false, opened, address);
}

static wb_status connect_end(void *opened, const char *address)
{
    const wb_floor_socket *self = opened;
    return self->knock.opening == WB_OPENING_ANSWERS ? WB_OK
                                                     : wb_floor_socket_connect(self, address);
}

static wb_status meet(void *opened)
{
    wb_floor_socket *self = opened;
    return wb_knock_meet(&self->knock, self->fd, &(wb_address){0}, self->config->error);
}

static wb_status send_failure(const wb_floor_socket *self)
{
    const wb_status status = wb_floor_socket_failure(self, "send");
    if (status == WB_AGAIN) {
        wb_floor_socket_await_room(self);
    }
    return status;
}

static wb_status send_one(void *opened, const void *bytes, size_t length)
{
    const wb_floor_socket *self = opened;
    return WB_LIKELY(send(self->fd, bytes, length, MSG_DONTWAIT) >= 0) ? WB_OK : send_failure(self);
}

static wb_status receive_one(void *opened, wb_message *message, int64_t timeout_ns)
{
    wb_floor_socket *self = opened;
    const ssize_t length = recv(self->fd, self->buffer, self->buffer_bytes,
                                wb_floor_socket_wait_flags(self, timeout_ns));
    if (length < 0) {
        return wb_socket_path_faltered() ? WB_AGAIN : wb_floor_socket_failure(self, "recv");
    }
    *message = (wb_message){self->buffer, (size_t)length};
    return WB_OK;
}

/* The kernel frees a quarter of the buffer late. Only loopback is sure to keep a batch whole. */
static void udp_traits(void *opened, wb_traits *traits)
{
    const endpoint *self = opened;
    const wb_config *config = self->socket.config;
    int granted = 0;
    getsockopt(self->socket.fd, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    const size_t together = wb_floor_on_loopback(config) ? self->per_batch : 1;
    const size_t cost = 2 * config->max_payload_bytes * together + OVERHEAD_BYTES;
    traits->window_messages = (uint32_t)(WB_MAX((size_t)granted / 4 * 3 / cost, 1) * together);
}

static wb_status open_segmented(const wb_config *config, void **opened,
                                char address[WB_ADDRESS_MAX])
{
    WB_TRY(open_udp(config, opened, address));
    endpoint *self = *opened;
    self->per_batch = WB_MIN(WB_MIN(config->batch, MOST_PER_BATCH),
                             WB_MAX_DATAGRAM_BYTES / config->max_payload_bytes);
    self->batch = wb_alloc_resident(BUFFER_BYTES);
    if (self->batch == NULL) {
        close_end(self);
        return wb_fail_memory(config->error);
    }
    const int segment_bytes = (int)config->max_payload_bytes;
    if (setsockopt(self->socket.fd, SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof(int)) != 0 ||
        setsockopt(self->socket.fd, SOL_UDP, UDP_GRO, &(int){1}, sizeof(int)) != 0) {
        close_end(self);
        return wb_fail(config->error, WB_UNSUPPORTED, "this kernel has no UDP GSO or GRO");
    }
    return WB_OK;
}

static wb_status flush_batch(void *opened)
{
    endpoint *self = opened;
    if (self->held_bytes > 0) {
        const wb_status status = send_one(opened, self->batch, self->held_bytes);
        if (status == WB_FAILED && (errno == EINVAL || errno == EMSGSIZE || errno == EIO)) {
            return wb_fail(self->socket.config->error, WB_UNSUPPORTED,
                           "the link cannot segment datagrams of this size");
        }
        WB_TRY(status);
        self->held_bytes = 0;
    }
    return WB_OK;
}

/* Only a mark is short, and a flush follows each, so it is rightly the last segment. */
static wb_status hold(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    if (self->held_bytes == self->per_batch * self->socket.config->max_payload_bytes) {
        WB_TRY(flush_batch(self));
    }
    memcpy(self->batch + self->held_bytes, bytes, length);
    self->held_bytes += length;
    return WB_OK;
}

static wb_status receive_segment(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    if (self->read_at == self->read_end) {
        WB_TRY(receive_one(opened, message, timeout_ns));
        self->read_at = 0;
        self->read_end = message->length;
    }
    const size_t length =
        WB_MIN(self->read_end - self->read_at, self->socket.config->max_payload_bytes);
    *message = (wb_message){self->socket.buffer + self->read_at, length};
    self->read_at += length;
    return WB_OK;
}

static void lay_out(datagrams *list, uint8_t *bytes, size_t count, size_t stride)
{
    for (size_t at = 0; at < count; at++) {
        list->spans[at] = (struct iovec){bytes + at * stride, stride};
        list->headers[at].msg_hdr = (struct msghdr){.msg_iov = &list->spans[at], .msg_iovlen = 1};
    }
}

static wb_status open_batched(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    WB_TRY(open_unix(config, opened, address));
    endpoint *self = *opened;
    const size_t stride = wb_round_up(config->max_payload_bytes, WB_CACHE_LINE);
    self->per_batch = WB_MIN(config->batch, MOST_PER_BATCH);
    self->batch = wb_alloc_resident(2 * self->per_batch * stride);
    if (self->batch == NULL) {
        close_end(self);
        return wb_fail_memory(config->error);
    }
    lay_out(&self->out, self->batch, self->per_batch, stride);
    lay_out(&self->in, self->batch + self->per_batch * stride, self->per_batch, stride);
    return WB_OK;
}

static wb_status flush_many(void *opened)
{
    endpoint *self = opened;
    datagrams *out = &self->out;
    while (out->next < out->count) {
        const int sent = sendmmsg(self->socket.fd, out->headers + out->next, out->count - out->next,
                                  MSG_DONTWAIT);
        if (sent < 0) {
            return send_failure(&self->socket);
        }
        out->next += (unsigned)sent;
    }
    out->next = out->count = 0;
    return WB_OK;
}

static wb_status hold_many(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    if (self->out.count == self->per_batch) {
        WB_TRY(flush_many(self));
    }
    struct iovec *span = &self->out.spans[self->out.count++];
    memcpy(span->iov_base, bytes, length);
    span->iov_len = length;
    return WB_OK;
}

static wb_status receive_many(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    datagrams *in = &self->in;
    if (in->next == in->count) {
        const int flags = wb_floor_socket_wait_flags(&self->socket, timeout_ns) | MSG_WAITFORONE;
        const int count =
            recvmmsg(self->socket.fd, in->headers, (unsigned)self->per_batch, flags, NULL);
        if (count < 0) {
            return wb_floor_socket_failure(&self->socket, "recv");
        }
        in->next = 0;
        in->count = (unsigned)count;
    }
    *message = (wb_message){in->spans[in->next].iov_base, in->headers[in->next].msg_len};
    in->next++;
    return WB_OK;
}

const wb_transport wb_floor_udp = {
    .summary = "bare send() and recv() on a connected UDP socket",
    .flags = WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .open = open_udp,
    .connect = connect_end,
    .ready = meet,
    .send = send_one,
    .receive = receive_one,
    .traits = udp_traits,
    .close = close_end,
};

const wb_transport wb_floor_udp_segmented = {
    .summary =
        "bare send() and recv() of whole batches on a connected UDP socket, with GSO and GRO",
    .flags = WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_UDP,
    .open = open_segmented,
    .connect = connect_end,
    .ready = meet,
    .send = hold,
    .flush = flush_batch,
    .receive = receive_segment,
    .traits = udp_traits,
    .close = close_end,
};

const wb_transport wb_floor_unix_datagram = {
    .summary = "bare send() and recv() on a connected Unix datagram socket",
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .open = open_unix,
    .connect = connect_end,
    .send = send_one,
    .receive = receive_one,
    .close = close_end,
};

const wb_transport wb_floor_unix_batched = {
    .summary = "bare sendmmsg() and recvmmsg() on a connected Unix datagram socket",
    .medium = WB_MEDIUM_UNIX_DATAGRAM,
    .open = open_batched,
    .connect = connect_end,
    .send = hold_many,
    .flush = flush_many,
    .receive = receive_many,
    .close = close_end,
};
