#include "transport/socket/datagram.h"

#include "base/numbers.h"
#include "transport/socket/batch.h"
#include "transport/socket/stray_counter.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GRO_PACKETS = 4, /* few enough that what one call brings stays in the cache */
    GRO_PACKET_BYTES = 65535,
    MAX_RECEIVE_PACKETS = 64,
    SKB_OVERHEAD_BYTES = 1280, /* what the kernel charges for a packet, beyond its bytes */
    NIC_PAGE_BYTES = 4096      /* a driver may give every frame a page of its own */
};

struct wb_datagram {
    int fd;
    wb_offload offload; /* in force, once connected */
    wb_batch out;       /* without batching, each half is only a buffer */
    wb_batch in;
    wb_io io;
    wb_packet unread; /* what is left of the packet that `io` gave */
    uint64_t stray;
    uint64_t path_errors;
    wb_stray_counter stray_counter;
    wb_datagram_config config;
    wb_address peer;
};

wb_datagram_config wb_datagram_config_from(const wb_config *config)
{
    return (wb_datagram_config){
        .min_bytes = WB_MIN_PAYLOAD_BYTES,
        .max_bytes = config->max_payload_bytes,
        .knock = wb_knock_of(config),
        .batch = config->batch,
        .sleeps_for_room = config->wait == WB_WAIT_BLOCK && config->pattern != WB_PATTERN_SEND,
        .error = config->error,
    };
}

static bool is_unix(const wb_datagram *self)
{
    return self->config.local.any.sa_family == AF_UNIX;
}

wb_status wb_datagram_open(const wb_datagram_config *config, wb_datagram **opened,
                           char address[WB_ADDRESS_MAX])
{
    wb_datagram *self = malloc(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    *self = (wb_datagram){
        .config = *config, .offload = WB_OFFLOAD_OFF, .stray_counter = WB_NO_STRAY_COUNTER};
    wb_address *local = &self->config.local;
    wb_status status =
        is_unix(self)
            ? wb_socket_open_bound(local, SOCK_DGRAM, &self->fd, config->error)
            : wb_stray_counter_open_socket(&self->stray_counter, local, &self->fd, config->error);
    if (status != WB_OK) {
        free(self);
        return status;
    }
    self->io.stamps.fd = self->fd;
    if ((status = wb_io_options_apply(config->io, self->fd, config->error)) != WB_OK) {
        wb_datagram_close(self);
        return status;
    }
    wb_socket_ask_buffer(self->fd, SO_RCVBUF, config->buffer_bytes);
    /* A Unix datagram must fit its sender's buffer. For UDP that buffer is not where loss is. */
    wb_socket_ask_buffer(self->fd, SO_SNDBUF,
                         config->buffer_bytes > 0 ? WB_MAX(config->buffer_bytes, config->max_bytes)
                                                  : 0);
    memcpy(address, wb_address_format(local).text, WB_ADDRESS_MAX);
    *opened = self;
    return WB_OK;
}

void wb_datagram_close(void *channel)
{
    wb_datagram *self = channel;
    if (self == NULL) {
        return;
    }
    if (is_unix(self) && self->config.local.local.sun_path[0] != '\0') {
        unlink(self->config.local.local.sun_path);
    }
    wb_stray_counter_close(&self->stray_counter);
    wb_uring_close(self->io.uring);
    close(self->fd);
    wb_batch_free(&self->out);
    wb_batch_free(&self->in);
    free(self);
}

/* Switches GRO on and gives NULL, or says why GSO cannot be had. */
static const char *try_gso(const wb_datagram *self)
{
    if (2 * self->config.max_bytes > WB_UDP_MAX_BYTES) {
        return "two such datagrams do not fit one 64 KiB packet";
    }
    if (self->config.max_bytes > wb_socket_unfragmented_bytes(self->fd, self->peer.any.sa_family)) {
        return "such a datagram is longer than the path's MTU";
    }
    return wb_gso_enable(self->fd);
}

static wb_status choose_offload(wb_datagram *self)
{
    const wb_offload wanted = self->config.batch > 1 ? self->config.offload : WB_OFFLOAD_OFF;
    if (wanted == WB_OFFLOAD_OFF || wanted == WB_OFFLOAD_MMSG) {
        self->offload = wanted;
        return WB_OK;
    }
    const char *obstacle = try_gso(self);
    if (obstacle != NULL && wanted == WB_OFFLOAD_GSO) {
        return wb_fail(self->config.error, WB_UNSUPPORTED, "no GSO: %s", obstacle);
    }
    self->offload = obstacle == NULL ? WB_OFFLOAD_GSO : WB_OFFLOAD_MMSG;
    return WB_OK;
}

static bool receives_plainly(const wb_datagram *self)
{
    return !self->config.io.uring && !self->config.io.stamped;
}

/* One byte more than the longest, so that a longer datagram cannot pass as one that fits. */
static size_t room_bytes(const wb_datagram *self)
{
    return self->offload == WB_OFFLOAD_GSO ? GRO_PACKET_BYTES : self->config.max_bytes + 1;
}

static wb_status start_uring(wb_datagram *self)
{
    const wb_uring_config ring = {room_bytes(self), self->out.capacity,
                                  self->offload == WB_OFFLOAD_GSO || self->config.io.stamped};
    WB_TRY(wb_uring_open(ring, &self->io.uring, self->config.error));
    return wb_uring_attach(self->io.uring, self->fd, self->config.error);
}

static wb_status allocate_batches(wb_datagram *self)
{
    const bool gso = self->offload == WB_OFFLOAD_GSO;
    const uint32_t batch = self->offload == WB_OFFLOAD_OFF ? 1 : self->config.batch;
    const size_t max_bytes = self->config.max_bytes;
    const bool done =
        wb_batch_init(&self->out, batch, max_bytes, gso) &&
        (!receives_plainly(self) ? wb_batch_init(&self->in, 1, room_bytes(self), false)
         : gso                   ? wb_batch_init(&self->in, GRO_PACKETS, GRO_PACKET_BYTES, true)
               : wb_batch_init(&self->in, WB_MIN(batch, MAX_RECEIVE_PACKETS), max_bytes, false));
    self->out.counted_header_bytes = gso ? wb_gso_counted_header_bytes(&self->config.local) : 0;
    if (!done) {
        return wb_fail_memory(self->config.error);
    }
    return self->config.io.uring ? start_uring(self) : WB_OK;
}

wb_status wb_datagram_connect(void *channel, const char *address)
{
    wb_datagram *self = channel;
    wb_error *error = self->config.error;
    WB_TRY(is_unix(self)
               ? wb_address_unix(address, &self->peer, error)
               : wb_address_parse(address, self->config.local.any.sa_family, &self->peer, error));
    if (self->config.knock.opening == WB_OPENING_ANSWERS) {
        return WB_OK;
    }
    WB_TRY(wb_socket_connect(self->fd, &self->peer, error));
    while (recv(self->fd, &(char){0}, 1, MSG_DONTWAIT) >= 0) {
        self->stray++;
    }
    WB_TRY(choose_offload(self));
    return allocate_batches(self);
}

wb_status wb_datagram_ready(void *channel)
{
    wb_datagram *self = channel;
    wb_knock *knock = &self->config.knock;
    const bool unconnected = knock->opening == WB_OPENING_ANSWERS && !knock->met;
    WB_TRY(wb_knock_meet(knock, self->fd, &self->peer, self->config.error));
    if (!unconnected) {
        return WB_OK;
    }
    WB_TRY(choose_offload(self));
    return allocate_batches(self);
}

/* What errno means for the caller, after `verb` failed. */
static wb_status explain(wb_datagram *self, const char *verb)
{
    if (wb_socket_would_block()) {
        return WB_AGAIN;
    }
    if (wb_socket_path_faltered()) {
        self->path_errors++;
        return WB_AGAIN;
    }
    const int cause = errno;
    const wb_address_text peer = wb_address_format(&self->peer);
    if (cause == ECONNREFUSED || cause == ECONNRESET || cause == ENOTCONN) {
        return wb_fail(self->config.error, WB_FAILED, "the far end at %s has gone", peer.text);
    }
    if (cause == EIO && self->offload == WB_OFFLOAD_GSO) {
        return wb_fail(self->config.error, WB_FAILED,
                       "the device towards %s cannot do GSO; try --opt offload=mmsg", peer.text);
    }
    errno = cause;
    return wb_fail_errno(self->config.error, WB_FAILED, "cannot %s %s", verb, peer.text);
}

static wb_status explain_send(wb_datagram *self)
{
    const wb_status status = explain(self, "send to");
    if (status == WB_AGAIN && self->config.sleeps_for_room) {
        wb_socket_wait(self->fd, POLLOUT, WB_SEND_TIMEOUT_NS);
    }
    return status;
}

static wb_status refuse_length(const wb_datagram *self, size_t length)
{
    return wb_fail(self->config.error, WB_FAILED,
                   "a datagram of %zu bytes is over this endpoint's limit of %zu", length,
                   self->config.max_bytes);
}

static wb_status send_one(wb_datagram *self, const void *bytes, size_t length)
{
    if (WB_UNLIKELY(wb_io_send(&self->io, bytes, length) < 0)) {
        return explain_send(self);
    }
    self->io.stamps.sent++;
    return WB_OK;
}

wb_status wb_datagram_flush(void *channel)
{
    wb_datagram *self = channel;
    return self->out.held == 0 || wb_batch_send(&self->out, &self->io) ? WB_OK : explain_send(self);
}

wb_status wb_datagram_claim(wb_datagram *channel, size_t length, uint8_t **bytes)
{
    if (WB_UNLIKELY(length > channel->config.max_bytes)) {
        return refuse_length(channel, length);
    }
    if (WB_UNLIKELY(channel->out.held == channel->out.capacity)) {
        WB_TRY(wb_datagram_flush(channel));
    }
    *bytes = wb_batch_tail(&channel->out);
    return WB_OK;
}

wb_status wb_datagram_commit(wb_datagram *channel, size_t length)
{
    if (channel->offload == WB_OFFLOAD_OFF) {
        return send_one(channel, channel->out.bytes, length);
    }
    wb_batch_append(&channel->out, length);
    /* The datagram is taken even if the full batch cannot leave yet. */
    const bool full = channel->out.held == channel->out.capacity;
    return full && wb_datagram_flush(channel) == WB_FAILED ? WB_FAILED : WB_OK;
}

wb_status wb_datagram_send(void *channel, const void *bytes, size_t length)
{
    wb_datagram *self = channel;
    if (self->offload == WB_OFFLOAD_OFF && WB_LIKELY(length <= self->config.max_bytes)) {
        return send_one(self, bytes, length);
    }
    uint8_t *tail;
    WB_TRY(wb_datagram_claim(self, length, &tail));
    memcpy(tail, bytes, length);
    return wb_datagram_commit(self, length);
}

static bool fetch_with_options(wb_datagram *self, wb_message *message, int64_t timeout_ns)
{
    wb_message *rest = &self->unread.content;
    const struct iovec room = {self->in.bytes, room_bytes(self)};
    if (rest->length == 0 && !wb_io_receive(&self->io, room, &self->unread, timeout_ns)) {
        return false;
    }
    *message = (wb_message){rest->bytes, WB_MIN(rest->length, self->unread.segment_bytes)};
    *rest = (wb_message){(const uint8_t *)rest->bytes + message->length,
                         rest->length - message->length};
    return true;
}

static bool fetch(wb_datagram *self, wb_message *message, int64_t timeout_ns)
{
    if (!receives_plainly(self)) {
        return fetch_with_options(self, message, timeout_ns);
    }
    if (self->offload != WB_OFFLOAD_OFF) {
        return wb_batch_next(&self->in, message) ||
               (wb_batch_receive(&self->in, self->fd,
                                 wb_socket_receive_flags(self->fd, timeout_ns)) &&
                wb_batch_next(&self->in, message));
    }
    /* MSG_TRUNC gives the real length, so that a longer datagram cannot pass as one that fits. */
    const ssize_t length = recv(self->fd, self->in.bytes, self->config.max_bytes,
                                wb_socket_receive_flags(self->fd, timeout_ns) | MSG_TRUNC);
    *message = (wb_message){self->in.bytes, (size_t)length};
    return length >= 0;
}

wb_status wb_datagram_receive(void *channel, wb_message *message, int64_t timeout_ns)
{
    wb_datagram *self = channel;
    if (!fetch(self, message, timeout_ns)) {
        return explain(self, "receive from");
    }
    if (WB_UNLIKELY(message->length < self->config.min_bytes ||
                    message->length > self->config.max_bytes)) {
        self->stray += !self->config.knock.met || message->length != WB_KNOCK_BYTES;
        return WB_AGAIN;
    }
    return WB_OK;
}

uint32_t wb_datagram_window(const wb_datagram *channel)
{
    /* On loopback the kernel rounds a packet up to a power of two. Elsewhere it arrives in frames,
     * whose size is not known before connecting: take IPv6's smallest. */
    enum { FRAME_BYTES = 1232 };
    const size_t bytes = channel->config.max_bytes;
    const size_t charge_bytes =
        wb_address_is_loopback(&channel->config.local)
            ? 2 * bytes + SKB_OVERHEAD_BYTES
            : (bytes / FRAME_BYTES + 1) * (NIC_PAGE_BYTES + SKB_OVERHEAD_BYTES);
    /* UDP returns memory lazily, so up to a quarter of the doubled buffer is not to be had. */
    const size_t usable_bytes = wb_socket_buffer_bytes(channel->fd, SO_RCVBUF) * 3 / 2;
    return (uint32_t)WB_MAX(usable_bytes / charge_bytes, 1);
}

int wb_datagram_fd(const wb_datagram *channel)
{
    return channel->fd;
}

wb_stamps *wb_datagram_stamps(wb_datagram *channel)
{
    return channel->config.io.stamped ? &channel->io.stamps : NULL;
}

uint64_t wb_datagram_strays(wb_datagram *channel)
{
    return channel->stray + wb_stray_counter_read(&channel->stray_counter);
}

const char *wb_datagram_offload_name(const wb_datagram *channel)
{
    return channel->offload == WB_OFFLOAD_GSO    ? "gso+gro"
           : channel->offload == WB_OFFLOAD_MMSG ? "mmsg"
                                                 : "off";
}

void wb_datagram_describe(void *channel, const wb_describer *describer)
{
    wb_datagram *self = channel;
    void *context = describer->context;
    describer->text(context, "offload", wb_datagram_offload_name(self));
    describer->number(context, "send_buffer_bytes",
                      (int64_t)wb_socket_buffer_bytes(self->fd, SO_SNDBUF));
    if (self->config.ignored != NULL) {
        describer->text(context, "warning_ignored", self->config.ignored);
    }
    wb_io_options_describe(self->config.io, self->fd, describer);
    describer->counter(context, "stray", wb_datagram_strays(self));
    if (!is_unix(self)) {
        describer->number(context, "ip_version", self->peer.any.sa_family == AF_INET6 ? 6 : 4);
        describer->number(context, "receive_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(self->fd, SO_RCVBUF));
        describer->counter(context, "kernel_drops", wb_socket_drops(self->fd));
    }
    if (self->path_errors > 0) {
        describer->counter(context, "path_errors", self->path_errors);
    }
}
