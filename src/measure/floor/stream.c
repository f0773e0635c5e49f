/* The floors of stream sockets: the bare bytes, with no framing. Both ends know the length of a
 * message, and a mark shows by its top bit. */
#include "base/memory.h"
#include "base/payload.h"
#include "measure/floor/floor.h"
#include "measure/floor/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_AHEAD_BYTES (64 * WB_KIB)
/* What any socket holds unread, so that two ends that both send cannot wedge each other. */
#define SURE_BUFFER_BYTES (32 * WB_KIB)
/* TCP copies each send to just behind the one before. A bare mark would put all later messages off
 * their alignment, which halves the speed of that copy on some CPUs. So marks are padded, if the
 * far end's address has this ending: those of older releases do not. */
#define PADS_MARKS " pads"
#define PADDED_MARK_BYTES WB_CACHE_LINE

typedef struct endpoint {
    wb_floor_socket socket;
    bool listening;
    size_t mark_bytes; /* on the wire */
    size_t read_at;    /* the buffer holds unread bytes from here to `read_end` */
    size_t read_end;
    uint8_t *batch; /* NULL without batching */
    size_t batch_bytes;
    size_t held_bytes;
} endpoint;

static void close_end(void *opened)
{
    endpoint *self = opened;
    wb_floor_socket_close(&self->socket);
    free(self->batch);
    free(self);
}

static void prepare_tcp(const wb_floor_socket *socket, char address[WB_ADDRESS_MAX])
{
    setsockopt(socket->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* Loopback has no congestion. Reno does the least about it, and any user may choose it. */
    if (wb_floor_on_loopback(socket->config)) {
        setsockopt(socket->fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
    }
    const size_t end = strlen(address);
    snprintf(address + end, WB_ADDRESS_MAX - end, PADS_MARKS);
}

static wb_status open_end(const wb_config *config, bool ip, void **opened,
                          char address[WB_ADDRESS_MAX])
{
    endpoint *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    const size_t length = config->max_payload_bytes;
    wb_status status = wb_floor_socket_open(&self->socket, config, ip, SOCK_STREAM,
                                            length * WB_MAX(READ_AHEAD_BYTES / length, 1), address);
    self->listening = config->opening == WB_OPENING_EITHER ? config->role == WB_RESPONDER
                                                           : config->opening == WB_OPENING_ANSWERS;
    if (status == WB_OK && ip) {
        prepare_tcp(&self->socket, address);
    }
    if (status == WB_OK && self->listening && listen(self->socket.fd, 1) != 0) {
        status = wb_fail_errno(config->error, WB_FAILED, "listen");
    }
    if (status != WB_OK) {
        close_end(self);
        return status;
    }
    self->batch_bytes = WB_MIN(config->batch, READ_AHEAD_BYTES / length) * length;
    self->batch = self->batch_bytes > length
                      ? wb_alloc_resident(self->batch_bytes + PADDED_MARK_BYTES)
                      : NULL;
    *opened = self;
    return WB_OK;
}

static wb_status open_tcp(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, true, opened, address);
}

static wb_status open_unix(const wb_config *config, void **opened, char address[WB_ADDRESS_MAX])
{
    return open_end(config, false, opened, address);
}

static wb_status connect_end(void *opened, const char *address)
{
    endpoint *self = opened;
    self->mark_bytes = strstr(address, PADS_MARKS) != NULL ? PADDED_MARK_BYTES : WB_HEADER_BYTES;
    return self->listening ? WB_OK : wb_floor_socket_connect(&self->socket, address);
}

/* It may wait here: the other's connect() needs nothing more from this end. */
static wb_status accept_peer(void *opened)
{
    endpoint *self = opened;
    if (self->listening) {
        const int fd = accept4(self->socket.fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0) {
            return wb_floor_socket_failure(&self->socket, "accept");
        }
        close(self->socket.fd);
        self->socket.fd = fd;
        self->listening = false;
    }
    return WB_OK;
}

/* Once some bytes are out, it stays until all are. The traits' window keeps that from wedging. */
static wb_status write_all(const wb_floor_socket *socket, const uint8_t *bytes, size_t length)
{
    const wb_config *config = socket->config;
    const int flags = MSG_NOSIGNAL | (config->wait == WB_WAIT_SPIN ? MSG_DONTWAIT : 0);
    for (size_t done = 0; done < length;) {
        const ssize_t written = send(socket->fd, bytes + done, length - done, flags);
        if (written >= 0) {
            done += (size_t)written;
        } else if (wb_floor_socket_failure(socket, "send") != WB_AGAIN) {
            return WB_FAILED;
        } else if (done == 0) {
            return WB_AGAIN;
        }
    }
    return WB_OK;
}

static wb_status flush_batch(void *opened)
{
    endpoint *self = opened;
    WB_TRY(write_all(&self->socket, self->batch, self->held_bytes));
    self->held_bytes = 0;
    return WB_OK;
}

static wb_status put(endpoint *self, const void *bytes, size_t length)
{
    if (self->batch == NULL) {
        return write_all(&self->socket, bytes, length);
    }
    if (self->held_bytes + length > self->batch_bytes) {
        WB_TRY(flush_batch(self));
    }
    memcpy(self->batch + self->held_bytes, bytes, length);
    self->held_bytes += length;
    return WB_OK;
}

static bool is_mark(const void *message)
{
    return wb_payload_sequence(message) >> 63 != 0;
}

static wb_status send_message(void *opened, const void *bytes, size_t length)
{
    endpoint *self = opened;
    if (WB_LIKELY(!is_mark(bytes))) {
        return put(self, bytes, length);
    }
    uint8_t padded[PADDED_MARK_BYTES] = {0};
    memcpy(padded, bytes, WB_HEADER_BYTES);
    return put(self, padded, self->mark_bytes);
}

/* The length on the wire of the first unread message if all of it is there, else 0. */
static size_t whole_length(const endpoint *self)
{
    const size_t unread = self->read_end - self->read_at;
    if (unread < WB_HEADER_BYTES) {
        return 0;
    }
    const size_t length = is_mark(self->socket.buffer + self->read_at)
                              ? self->mark_bytes
                              : self->socket.config->max_payload_bytes;
    return unread >= length ? length : 0;
}

static wb_status receive_message(void *opened, wb_message *message, int64_t timeout_ns)
{
    endpoint *self = opened;
    wb_floor_socket *socket = &self->socket;
    while (whole_length(self) == 0) {
        if (self->read_at > 0) {
            self->read_end -= self->read_at;
            memmove(socket->buffer, socket->buffer + self->read_at, self->read_end);
            self->read_at = 0;
        }
        const ssize_t count =
            recv(socket->fd, socket->buffer + self->read_end, socket->buffer_bytes - self->read_end,
                 wb_floor_socket_wait_flags(socket, timeout_ns));
        if (count <= 0) {
            return count < 0 ? wb_floor_socket_failure(socket, "recv")
                             : wb_fail(socket->config->error, WB_FAILED, "the far end closed");
        }
        self->read_end += (size_t)count;
        /* Over a slow link the rest may be long in coming, and the loop must show signs of life. */
        if (timeout_ns > 0 && socket->config->peer_host != NULL && whole_length(self) == 0) {
            return WB_AGAIN;
        }
    }
    const uint8_t *bytes = socket->buffer + self->read_at;
    const size_t length = whole_length(self);
    *message = (wb_message){bytes, is_mark(bytes) ? WB_HEADER_BYTES : length};
    self->read_at += length;
    return WB_OK;
}

static void stream_traits(void *opened, wb_traits *traits)
{
    const wb_config *config = ((const endpoint *)opened)->socket.config;
    if (config->pattern == WB_PATTERN_RTT) {
        traits->window_messages =
            (uint32_t)WB_MAX(SURE_BUFFER_BYTES / config->max_payload_bytes, 1);
    }
}

const wb_transport wb_floor_tcp = {
    .summary = "bare send() and recv() on a TCP socket with TCP_NODELAY, unframed and aligned",
    .flags = WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_TCP,
    .open = open_tcp,
    .connect = connect_end,
    .ready = accept_peer,
    .send = send_message,
    .flush = flush_batch,
    .receive = receive_message,
    .traits = stream_traits,
    .close = close_end,
};

const wb_transport wb_floor_unix_stream = {
    .summary = "bare send() and recv() on a Unix stream socket, unframed",
    .medium = WB_MEDIUM_UNIX_STREAM,
    .open = open_unix,
    .connect = connect_end,
    .ready = accept_peer,
    .send = send_message,
    .flush = flush_batch,
    .receive = receive_message,
    .traits = stream_traits,
    .close = close_end,
};
