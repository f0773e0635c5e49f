/* `tcp`: messages behind a 32-bit little-endian length, on a connection with TCP_NODELAY. */
#include "base/memory.h"
#include "base/payload.h"
#include "transport/builtin.h"
#include "transport/socket/socket.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPTION_IP, OPTION_BUFFER };

static const wb_option options[] = {
    [OPTION_IP] = WB_IP_OPTION,
    [OPTION_BUFFER] = {"buffer", WB_OPTION_SIZE, "0", NULL,
                       "socket buffers to ask for; 0 lets the kernel tune them"},
};

enum {
    PREFIX_BYTES = 4,
    FRONT = 60,              /* where a frame starts if its payload is to start a cache line */
    COPY_BELOW_BYTES = 2048, /* copying these behind their prefix is cheaper than a sendmsg() */
    CHUNK_BYTES = 65536,     /* read ahead, and held back under a batch */
    SEND_BENCH_BYTES = 60 << 10,
    BACKLOG = 16
};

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
    int fd;
    int listener; /* of the end that is called, until it has its connection */
    bool joined;
    bool stalled;  /* `out` holds what the kernel had no room for, and not just a batch */
    uint32_t held; /* messages in `out` */
    queue out;
    queue in;
    uint64_t stray;
    wb_address peer;
} tcp_endpoint;

static bool is_called(const wb_config *config)
{
    return config->opening == WB_OPENING_EITHER ? config->role == WB_RESPONDER
                                                : config->opening == WB_OPENING_ANSWERS;
}

static void tcp_close(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    if (self->fd >= 0) {
        /* Thousands of rounds would run short of ports. */
        if (self->config->role == WB_RESPONDER) {
            wb_socket_reset_on_close(self->fd);
        }
        close(self->fd);
    }
    if (self->listener >= 0) {
        close(self->listener);
    }
    free(self->out.bytes);
    free(self->in.bytes);
    free(self);
}

static wb_status open_socket(tcp_endpoint *self, char address[WB_ADDRESS_MAX])
{
    const wb_config *config = self->config;
    wb_address local;
    WB_TRY(wb_socket_local_address(config, &config->options[OPTION_IP], &local, config->error));
    int *fd = is_called(config) ? &self->listener : &self->fd;
    WB_TRY(wb_socket_open_bound(&local, SOCK_STREAM | SOCK_NONBLOCK, fd, config->error));
    /* An accepted socket inherits these. */
    wb_socket_set(*fd, IPPROTO_TCP, TCP_NODELAY, 1);
    wb_socket_ask_buffer(*fd, SO_RCVBUF, (size_t)config->options[OPTION_BUFFER].number);
    wb_socket_ask_buffer(*fd, SO_SNDBUF, (size_t)config->options[OPTION_BUFFER].number);
    if (is_called(config) && listen(*fd, BACKLOG) != 0) {
        return wb_fail_errno(config->error, WB_FAILED, "cannot listen for TCP");
    }
    memcpy(address, wb_address_format(&local).text, WB_ADDRESS_MAX);
    return WB_OK;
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
    const size_t capacity = FRONT + CHUNK_BYTES + config->max_payload_bytes + WB_CACHE_LINE;
    *self = (tcp_endpoint){.config = config,
                           .fd = -1,
                           .listener = -1,
                           .out = {.bytes = wb_alloc_resident(capacity)},
                           .in = {.bytes = wb_alloc_resident(capacity)}};
    const wb_status status = self->out.bytes == NULL || self->in.bytes == NULL
                                 ? wb_fail_memory(config->error)
                                 : open_socket(self, address);
    if (status != WB_OK) {
        tcp_close(self);
        return status;
    }
    *endpoint = self;
    return WB_OK;
}

/* What errno means for the caller, after `verb` failed. */
static wb_status explain(const tcp_endpoint *self, const char *verb)
{
    if (wb_socket_would_block()) {
        return WB_AGAIN;
    }
    const char *cause = strerror(errno);
    return wb_fail(self->config->error, WB_FAILED, "cannot %s %s: %s", verb,
                   wb_address_format(&self->peer).text, cause);
}

/* Asking again is how a connect() in progress tells its outcome. */
static wb_status start_connection(tcp_endpoint *self)
{
    if (connect(self->fd, &self->peer.any, self->peer.length) != 0 && errno != EISCONN) {
        return errno == EINPROGRESS || errno == EALREADY ? WB_AGAIN : explain(self, "connect to");
    }
    fcntl(self->fd, F_SETFL, 0);
    self->joined = true;
    return WB_OK;
}

/* Takes the far end's connection and nobody else's. */
static wb_status accept_connection(tcp_endpoint *self)
{
    wb_address caller = {.length = sizeof caller.v6};
    const int fd = accept4(self->listener, &caller.any, &caller.length, SOCK_CLOEXEC);
    if (fd < 0) {
        return errno == ECONNABORTED ? WB_AGAIN : explain(self, "accept");
    }
    if (!wb_address_same_host(&caller, &self->peer) ||
        (self->config->opening == WB_OPENING_EITHER &&
         wb_address_port(&caller) != wb_address_port(&self->peer))) {
        close(fd);
        self->stray++;
        return WB_AGAIN;
    }
    close(self->listener);
    self->listener = -1;
    self->fd = fd;
    self->joined = true;
    return WB_OK;
}

static wb_status tcp_ready(void *endpoint)
{
    tcp_endpoint *self = endpoint;
    return self->joined              ? WB_OK
           : is_called(self->config) ? accept_connection(self)
                                     : start_connection(self);
}

static wb_status tcp_connect(void *endpoint, const char *address)
{
    tcp_endpoint *self = endpoint;
    WB_TRY(wb_address_parse(address, AF_UNSPEC, &self->peer, self->config->error));
    return tcp_ready(self) == WB_FAILED ? WB_FAILED : WB_OK;
}

static wb_status write_pending(tcp_endpoint *self)
{
    queue *out = &self->out;
    while (out->start < out->end) {
        const ssize_t sent = send(self->fd, out->bytes + out->start, out->end - out->start,
                                  MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            self->stalled = true;
            return explain(self, "send to");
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
        wb_socket_wait(self->fd, POLLOUT, limit_ns);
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

static void skip(struct iovec *part, size_t *bytes)
{
    const size_t skipped = WB_MIN(*bytes, part->iov_len);
    *part = (struct iovec){(uint8_t *)part->iov_base + skipped, part->iov_len - skipped};
    *bytes -= skipped;
}

/* Writes straight from the caller's bytes for as long as the far end keeps making room. */
static wb_status send_uncopied(tcp_endpoint *self, uint8_t *prefix, const void *bytes,
                               size_t length)
{
    struct iovec parts[] = {{prefix, PREFIX_BYTES}, {(void *)bytes, length}};
    const struct msghdr frame = {.msg_iov = parts, .msg_iovlen = WB_COUNT(parts)};
    for (int64_t give_up_ns = 0; parts[1].iov_len > 0;) {
        const ssize_t sent = sendmsg(self->fd, &frame, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0) {
            size_t left = (size_t)sent;
            skip(&parts[0], &left);
            skip(&parts[1], &left);
            give_up_ns = 0;
        } else if (explain(self, "send to") == WB_FAILED) {
            return WB_FAILED;
        } else if (parts[0].iov_len == PREFIX_BYTES) {
            wait_for_room(self, WB_SEND_TIMEOUT_NS);
            return WB_AGAIN;
        } else if (give_up_ns == 0) {
            give_up_ns = wb_now_ns() + STALL_NS;
            wait_for_room(self, STALL_NS);
        } else if (wb_now_ns() >= give_up_ns) {
            append(&self->out, parts[0].iov_base, parts[0].iov_len);
            append(&self->out, parts[1].iov_base, parts[1].iov_len);
            self->stalled = true;
            break;
        }
    }
    return WB_OK;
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
    uint8_t prefix[PREFIX_BYTES];
    wb_store_le32(prefix, (uint32_t)length);
    if (!copied) {
        return send_uncopied(self, prefix, bytes, length);
    }
    append(&self->out, prefix, sizeof prefix);
    append(&self->out, bytes, length);
    const bool full = ++self->held >= self->config->batch || self->out.end >= CHUNK_BYTES;
    return full && write_pending(self) == WB_FAILED ? WB_FAILED : WB_OK;
}

/* Lends the first frame's payload if all of it is here; else says how long that frame is. */
static wb_status take_frame(tcp_endpoint *self, wb_message *message, size_t *frame_bytes)
{
    queue *in = &self->in;
    *frame_bytes = 0;
    if (in->end - in->start < PREFIX_BYTES) {
        return WB_AGAIN;
    }
    const size_t length = wb_load_le32(in->bytes + in->start);
    if (WB_UNLIKELY(length > self->config->max_payload_bytes)) {
        return wb_fail(self->config->error, WB_FAILED,
                       "the far end announced %zu bytes, over this endpoint's limit of %zu", length,
                       self->config->max_payload_bytes);
    }
    *frame_bytes = PREFIX_BYTES + length;
    if (in->end - in->start < *frame_bytes) {
        return WB_AGAIN;
    }
    *message = (wb_message){in->bytes + in->start + PREFIX_BYTES, length};
    in->start += *frame_bytes;
    return WB_OK;
}

static wb_status read_more(tcp_endpoint *self, size_t frame_bytes, int flags)
{
    queue *in = &self->in;
    const size_t have = in->end - in->start;
    if (in->start != FRONT) {
        memmove(in->bytes + FRONT, in->bytes + in->start, have);
        *in = (queue){in->bytes, FRONT, FRONT + have};
    }
    /* A long frame is read up to the next prefix only, so that there is next to nothing to move. */
    const size_t wanted = WB_MAX(frame_bytes, CHUNK_BYTES + PREFIX_BYTES) + PREFIX_BYTES - have;
    const ssize_t got = recv(self->fd, in->bytes + in->end, wanted, flags);
    if (got < 0) {
        return explain(self, "receive from");
    }
    if (got == 0) {
        return wb_fail(self->config->error, WB_FAILED, "the far end at %s has gone",
                       wb_address_format(&self->peer).text);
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
        if (self->stalled && timeout_ns > 0) {
            wb_socket_wait(self->fd, POLLIN | POLLOUT, timeout_ns);
            timeout_ns = 0;
        }
        WB_TRY(read_more(self, frame_bytes, wb_socket_receive_flags(self->fd, timeout_ns)));
        timeout_ns = 0;
    }
    return status;
}

static void tcp_describe(void *endpoint, const wb_describer *describer)
{
    const tcp_endpoint *self = endpoint;
    void *context = describer->context;
    char congestion[32] = "";
    getsockopt(self->fd, IPPROTO_TCP, TCP_CONGESTION, congestion,
               &(socklen_t){sizeof congestion - 1});
    describer->text(context, "congestion_control", congestion);
    describer->number(context, "ip_version", self->peer.any.sa_family == AF_INET6 ? 6 : 4);
    /* Buffers that the kernel tunes differ from round to round, so they are no setting. */
    if (self->config->options[OPTION_BUFFER].number > 0) {
        describer->number(context, "receive_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(self->fd, SO_RCVBUF));
        describer->number(context, "send_buffer_bytes",
                          (int64_t)wb_socket_buffer_bytes(self->fd, SO_SNDBUF));
    }
    struct tcp_info info = {0};
    getsockopt(self->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    describer->counter(context, "repairs", info.tcpi_total_retrans);
    describer->counter(context, "stray", self->stray);
}

static int tcp_descriptor(void *endpoint)
{
    return ((const tcp_endpoint *)endpoint)->fd;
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
