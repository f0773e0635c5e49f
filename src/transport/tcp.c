/* `tcp`: messages behind a 32-bit little-endian length, on a connection with TCP_NODELAY.
 *
 * The kernel copies each write to just behind the one before, and on some CPUs that copy halves its
 * speed when source and destination are not aligned alike. So an endpoint for long messages pads
 * each length, and each payload, to whole cache lines. The length's top bit says so.
 *
 * Even a padded length costs the kernel one more page when a message fills its pages exactly. So a
 * long message goes bare if it is as long as the last long one. A padded length has a signature,
 * and a message that has the same bytes in that place never goes bare. */
#include "base/memory.h"
#include "base/payload.h"
#include "transport/builtin.h"
#include "transport/socket/connection.h"

#include <netinet/tcp.h>
#include <stdlib.h>

enum { OPTION_IP, OPTION_BUFFER, OPTION_CONGESTION, OPTION_IO };

static const wb_option options[] = {
    [OPTION_IP] = WB_IP_OPTION,
    [OPTION_BUFFER] = {"buffer", WB_OPTION_SIZE, "0", NULL,
                       "socket buffers to ask for; 0 lets the kernel tune them"},
    [OPTION_CONGESTION] = {"congestion", WB_OPTION_TEXT, "auto", NULL,
                           "congestion control; auto is the host's default"},
    [OPTION_IO] = WB_IO_OPTIONS,
};

enum {
    PREFIX_BYTES = 4,
    SIGNATURE_AT = 8,
    SIGNATURE_END = 16,
    LONG_FROM_BYTES = 2048,
    COPY_BELOW_BYTES = 2048, /* copying these behind their prefix is cheaper than a sendmsg() */
    CHUNK_BYTES = 65536,     /* read ahead, and held back under a batch */
    SEND_BENCH_BYTES = 60 << 10
};

#define PADDED (UINT32_C(1) << 31)
#define SIGNATURE UINT64_C(0xC1F5A7E39B6D82D4)
/* How long a half-written message waits for room before its rest is copied aside. */
#define STALL_NS WB_MS

/* The bytes from `start` up to `end` are waiting. */
typedef struct queue {
    uint8_t *bytes;
    size_t start;
    size_t end;
} queue;

typedef struct tcp_endpoint {
    const wb_config *config;
    wb_io io;
    wb_io_options io_options;
    bool pads;
    size_t long_sent; /* the length of the last long message each way, or 0 */
    size_t long_received;
    bool stalled;  /* `out` holds what the kernel had no room for, and not just a batch */
    uint32_t held; /* messages in `out` */
    queue out;
    queue in; /* in `storage`, or in a buffer that io_uring lent */
    uint8_t *storage;
    size_t read_bytes; /* how far a read fills `storage` */
    wb_connection connection;
} tcp_endpoint;

/* Where a payload lies in its frame. */
typedef struct layout {
    size_t before;
    size_t length;
    size_t whole;
} layout;

static layout layout_of(size_t length, bool padded, bool bare)
{
    const size_t before = bare ? 0 : padded ? WB_CACHE_LINE : PREFIX_BYTES;
    return (layout){before, length,
                    before + (padded ? wb_round_up(length, WB_CACHE_LINE) : length)};
}

static bool has_signature(const uint8_t *bytes)
{
    return wb_load_le64(bytes + SIGNATURE_AT) == SIGNATURE;
}

static void tcp_close(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    wb_uring_close(self->io.uring);
    wb_connection_close(&self->connection);
    free(self->out.bytes);
    free(self->storage);
    free(self);
}

static wb_status furnish(tcp_endpoint *self, char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->config;
    WB_TRY(wb_io_options_read(config, &config->options[OPTION_IO], &self->io_options));
    /* Reads end where frames do, so that there is next to nothing to move. But a stamp is that of
     * the last packet read, and only reading on shows whether that held a later message. */
    const size_t longest = layout_of(config->max_payload_bytes, self->pads, self->pads).whole;
    self->read_bytes = (CHUNK_BYTES + longest - 1) / longest * longest +
                       (self->io_options.stamped ? 2 * WB_CACHE_LINE : 0);
    const size_t capacity = CHUNK_BYTES + longest + 4 * WB_CACHE_LINE;
    self->out.bytes = wb_alloc_resident(capacity);
    self->in.bytes = self->storage = wb_alloc_resident(capacity);
    if (self->out.bytes == NULL || self->storage == NULL) {
        return wb_fail_memory(config->error);
    }
    if (self->io_options.uring) {
        const wb_uring_config ring = {CHUNK_BYTES + WB_CACHE_LINE, 1, self->io_options.stamped};
        WB_TRY(wb_uring_open(ring, &self->io.uring, config->error));
    }
    const wb_connection_options wanted = {.ip = &config->options[OPTION_IP],
                                          .buffer_bytes =
                                              (size_t)config->options[OPTION_BUFFER].number,
                                          .congestion = config->options[OPTION_CONGESTION].text,
                                          .io = self->io_options};
    return wb_connection_open(&self->connection, &wanted, address);
}

static wb_status tcp_open(const wb_config *config, void **endpoint, char address[WB_ADDRESS_MAX])
{
    if (config->pattern == WB_PATTERN_SEND && config->max_payload_bytes > SEND_BENCH_BYTES) {
        return wb_fail(config->error, WB_UNSUPPORTED,
                       "over 60 KiB, a send would wait for the receiver");
    }
    tcp_endpoint *self = malloc(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    *self = (tcp_endpoint){.config = config,
                           .io.stamps.fd = -1,
                           .pads = config->max_payload_bytes >= LONG_FROM_BYTES,
                           .connection = {.config = config, .fd = -1}};
    const wb_status status = furnish(self, address);
    if (status != WB_OK) {
        tcp_close(self);
        return status;
    }
    *endpoint = self;
    return WB_OK;
}

static wb_status tcp_ready(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    if (self->connection.joined) {
        return WB_OK;
    }
    WB_TRY(wb_connection_join(&self->connection));
    self->io.stamps.fd = self->connection.fd;
    return self->io.uring != NULL
               ? wb_uring_attach(self->io.uring, self->connection.fd, self->config->error)
               : WB_OK;
}

static wb_status tcp_connect(void *endpoint, const char *address)
{
    tcp_endpoint *self = endpoint;
    WB_TRY(wb_address_parse(address, AF_UNSPEC, &self->connection.peer, self->config->error));
    const wb_status status = tcp_ready(self);
    return status == WB_AGAIN ? WB_OK : status;
}

static wb_status write_pending(tcp_endpoint *self)
{
    queue *out = &self->out;
    while (out->start < out->end) {
        const ssize_t sent = wb_io_send(&self->io, out->bytes + out->start, out->end - out->start);
        if (sent < 0) {
            self->stalled = true;
            return wb_connection_explain(&self->connection, "send to");
        }
        out->start += (size_t)sent;
    }
    out->start = out->end = 0;
    self->held = 0;
    self->stalled = false;
    return WB_OK;
}

static void wait_for_room(const tcp_endpoint *self, int64_t limit_ns)
{
    if (self->config->wait == WB_WAIT_BLOCK && self->config->pattern != WB_PATTERN_SEND) {
        wb_socket_wait(self->connection.fd, POLLOUT, limit_ns);
    }
}

static wb_status tcp_flush(void *endpoint)
{
    return write_pending(endpoint);
}

static wb_status tcp_progress(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    return self->stalled ? write_pending(self) : WB_OK;
}

static void append(queue *to, const void *bytes, size_t length)
{
    memcpy(to->bytes + to->end, bytes, length);
    to->end += length;
}

static void write_prefix(uint8_t *to, layout frame)
{
    if (frame.before == PREFIX_BYTES) {
        wb_store_le32(to, (uint32_t)frame.length);
    } else if (frame.before > 0) {
        wb_store_le32(to, (uint32_t)frame.length | PADDED);
        wb_store_le64(to + SIGNATURE_AT, SIGNATURE);
    }
}

static void skip(struct msghdr *frame, size_t bytes)
{
    for (; frame->msg_iovlen > 0 && bytes >= frame->msg_iov->iov_len; frame->msg_iovlen--) {
        bytes -= frame->msg_iov++->iov_len;
    }
    if (frame->msg_iovlen > 0) {
        struct iovec *part = frame->msg_iov;
        *part = (struct iovec){(uint8_t *)part->iov_base + bytes, part->iov_len - bytes};
    }
}

/* Writes straight from the caller's bytes for as long as the far end keeps making room. */
static wb_status send_uncopied(tcp_endpoint *self, const void *bytes, layout shape)
{
    static const uint8_t zeros[WB_CACHE_LINE];
    _Alignas(WB_CACHE_LINE) uint8_t prefix[WB_CACHE_LINE] = {0};
    write_prefix(prefix, shape);
    const size_t after = shape.whole - shape.before - shape.length;
    struct iovec parts[] = {
        {prefix, shape.before}, {(void *)bytes, shape.length}, {(void *)zeros, after}};
    struct msghdr frame = {.msg_iov = parts, .msg_iovlen = after > 0 ? 3 : 2};
    skip(&frame, 0); /* an empty prefix */
    bool begun = false;
    for (int64_t give_up_ns = 0; frame.msg_iovlen > 0;) {
        const ssize_t sent = wb_io_sendmsg(&self->io, &frame);
        if (sent > 0) {
            skip(&frame, (size_t)sent);
            begun = true;
            give_up_ns = 0;
        } else if (wb_connection_explain(&self->connection, "send to") == WB_FAILED) {
            return WB_FAILED;
        } else if (!begun) {
            wait_for_room(self, WB_SEND_TIMEOUT_NS);
            return WB_AGAIN;
        } else if (give_up_ns == 0) {
            give_up_ns = wb_now_ns() + STALL_NS;
            wait_for_room(self, STALL_NS);
        } else if (wb_now_ns() >= give_up_ns) {
            for (size_t at = 0; at < frame.msg_iovlen; at++) {
                append(&self->out, frame.msg_iov[at].iov_base, frame.msg_iov[at].iov_len);
            }
            self->stalled = true;
            break;
        }
    }
    return WB_OK;
}

/* The padding is whatever `out` held there before: zeros, or earlier messages. */
static wb_status send_copied(tcp_endpoint *self, const void *bytes, layout shape)
{
    uint8_t *frame = self->out.bytes + self->out.end;
    write_prefix(frame, shape);
    memcpy(frame + shape.before, bytes, shape.length);
    self->out.end += shape.whole;
    const bool full = ++self->held >= self->config->batch || self->out.end >= CHUNK_BYTES;
    return full && write_pending(self) == WB_FAILED ? WB_FAILED : WB_OK;
}

static wb_status tcp_send(void *endpoint, const void *bytes, size_t length)
{
    tcp_endpoint *self = endpoint;
    if (WB_UNLIKELY(length > self->config->max_payload_bytes)) {
        return wb_fail(self->config->error, WB_FAILED,
                       "a message of %zu bytes is over this endpoint's limit of %zu", length,
                       self->config->max_payload_bytes);
    }
    const bool copied = length < (self->config->batch > 1 ? CHUNK_BYTES / 2 : COPY_BELOW_BYTES);
    if (self->stalled || !copied) {
        const wb_status status = write_pending(self);
        if (status == WB_AGAIN) {
            wait_for_room(self, WB_SEND_TIMEOUT_NS);
        }
        WB_TRY(status);
    }
    const bool is_long = length >= LONG_FROM_BYTES;
    const layout shape = layout_of(length, self->pads,
                                   is_long && length == self->long_sent && !has_signature(bytes));
    WB_TRY(copied ? send_copied(self, bytes, shape) : send_uncopied(self, bytes, shape));
    self->long_sent = is_long ? length : self->long_sent;
    self->io.stamps.sent += (uint32_t)shape.whole;
    return WB_OK;
}

/* Lends the first frame's payload if all of it is here; else says how long that frame is. */
static wb_status take_frame(tcp_endpoint *self, wb_message *message, size_t *frame_bytes)
{
    queue *in = &self->in;
    *frame_bytes = 0;
    if (in->end - in->start < (self->long_received > 0 ? SIGNATURE_END : PREFIX_BYTES)) {
        return WB_AGAIN;
    }
    const uint8_t *frame = in->bytes + in->start;
    const bool bare = self->long_received > 0 && !has_signature(frame);
    const uint32_t prefix = bare ? (uint32_t)self->long_received | PADDED : wb_load_le32(frame);
    const size_t length = prefix & ~PADDED;
    if (WB_UNLIKELY(length > self->config->max_payload_bytes)) {
        return wb_fail(self->config->error, WB_FAILED,
                       "the far end announced %zu bytes, over this endpoint's limit of %zu", length,
                       self->config->max_payload_bytes);
    }
    const layout shape = layout_of(length, prefix >= PADDED, bare);
    *frame_bytes = shape.whole;
    if (in->end - in->start < *frame_bytes) {
        return WB_AGAIN;
    }
    *message = (wb_message){frame + shape.before, length};
    if (prefix >= PADDED && length >= LONG_FROM_BYTES) {
        self->long_received = length;
    }
    in->start += *frame_bytes;
    self->io.stamps.followed = in->start < in->end;
    return WB_OK;
}

/* As recv() into `room`, which is at the end of `in`. */
static ssize_t read_with_options(tcp_endpoint *self, struct iovec room, int64_t timeout_ns)
{
    wb_packet packet;
    if (!wb_io_receive(&self->io, room, &packet, timeout_ns)) {
        return -1;
    }
    if (self->io.uring != NULL && self->in.end == 0) {
        self->in.bytes = (uint8_t *)packet.content.bytes;
    } else if (self->io.uring != NULL) {
        memcpy(room.iov_base, packet.content.bytes, packet.content.length);
    }
    return (ssize_t)packet.content.length;
}

static wb_status read_more(tcp_endpoint *self, size_t frame_bytes, int64_t timeout_ns)
{
    queue *in = &self->in;
    const size_t have = in->end - in->start;
    if (in->bytes + in->start != self->storage) {
        memmove(self->storage, in->bytes + in->start, have);
        *in = (queue){self->storage, 0, have};
    }
    const int fd = self->connection.fd;
    const struct iovec room = {self->storage + have, WB_MAX(frame_bytes, self->read_bytes) - have};
    const ssize_t got =
        self->io_options.uring || self->io_options.stamped
            ? read_with_options(self, room, timeout_ns)
            : recv(fd, room.iov_base, room.iov_len, wb_socket_receive_flags(fd, timeout_ns));
    if (got < 0) {
        return wb_connection_explain(&self->connection, "receive from");
    }
    if (got == 0) {
        return wb_fail(self->config->error, WB_FAILED, "the far end at %s has gone",
                       wb_address_format(&self->connection.peer).text);
    }
    in->end += (size_t)got;
    return WB_OK;
}

static wb_status tcp_receive(void *endpoint, wb_message *message, int64_t timeout_ns)
{
    tcp_endpoint *self = endpoint;
    if (WB_UNLIKELY(tcp_progress(self) == WB_FAILED)) {
        return WB_FAILED;
    }
    size_t frame_bytes;
    wb_status status;
    while ((status = take_frame(self, message, &frame_bytes)) == WB_AGAIN) {
        if (self->stalled && timeout_ns > 0 &&
            (self->io.uring == NULL || !wb_uring_holds_input(self->io.uring))) {
            wb_socket_wait(self->connection.fd, POLLIN | POLLOUT, timeout_ns);
            timeout_ns = 0;
        }
        WB_TRY(read_more(self, frame_bytes, timeout_ns));
        timeout_ns = 0;
    }
    return status;
}

static void tcp_describe(void *endpoint, const wb_describer *describer)
{
    const tcp_endpoint *self = endpoint;
    const int fd = self->connection.fd;
    void *context = describer->context;
    char congestion[32] = "";
    getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, congestion, &(socklen_t){sizeof congestion - 1});
    describer->text(context, "congestion_control", congestion);
    describer->number(context, "ip_version",
                      self->connection.peer.any.sa_family == AF_INET6 ? 6 : 4);
    /* Buffers that the kernel tunes differ from round to round, so they are no setting. */
    if (self->config->options[OPTION_BUFFER].number > 0) {
        describer->number(context, "receive_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(fd, SO_RCVBUF));
        describer->number(context, "send_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(fd, SO_SNDBUF));
    }
    wb_io_options_describe(self->io_options, fd, describer);
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    describer->counter(context, "repairs", info.tcpi_total_retrans);
    describer->counter(context, "stray", self->connection.stray);
}

static int tcp_descriptor(void *endpoint)
{
    const tcp_endpoint *self = endpoint;
    return self->io.uring != NULL ? wb_uring_descriptor(self->io.uring) : self->connection.fd;
}

wb_stamps *wb_tcp_stamps(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    return self->io_options.stamped ? &self->io.stamps : NULL;
}

const wb_transport wb_tcp_transport = {
    .abi_version = WB_ABI_VERSION,
    .struct_size = sizeof(wb_transport),
    .name = "tcp",
    .summary = "length-prefixed messages over TCP, with TCP_NODELAY",
    .flags = WB_CROSSES_HOSTS | WB_CAN_BLOCK | WB_BATCHES | WB_KEEPS_TO_PORTS,
    .medium = WB_MEDIUM_TCP,
    .max_payload_bytes = WB_MAX_PAYLOAD_BYTES,
    .options = options,
    .option_count = WB_COUNT(options),
    .open = tcp_open,
    .connect = tcp_connect,
    .ready = tcp_ready,
    .send = tcp_send,
    .flush = tcp_flush,
    .receive = tcp_receive,
    .progress = tcp_progress,
    .describe = tcp_describe,
    .close = tcp_close,
    .descriptor = tcp_descriptor,
};
