#include "measure/probe/wire.h"

#include "stats/robust.h"

#include <arpa/inet.h>
#include <unistd.h>

/* Waking up takes longer than a short link does, and would widen the bounds on the clocks. */
#define WAKEFUL_NS (100 * WB_US)

enum {
    HEADER_BYTES = 32,
    CALL_BYTES = HEADER_BYTES + WB_PROBE_HOST_MAX,
    STRIDES = 8,
    MOST_STRIDES = 48,
    LONGEST_STRIDE = 24
};

void wb_probe_host_of(const wb_address *address, char host[WB_PROBE_HOST_MAX])
{
    const int family = address->any.sa_family;
    inet_ntop(family,
              family == AF_INET6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr,
              host, WB_PROBE_HOST_MAX);
}

bool wb_probe_send(wb_probe *self, const wb_probe_line *line, wb_probe_packet packet)
{
    const size_t bytes =
        packet.kind == WB_PROBE_CALL ? CALL_BYTES : WB_MAX(packet.bytes, HEADER_BYTES);
    wb_store_le64(self->outgoing, self->token);
    wb_store_le32(self->outgoing + 8, packet.kind);
    wb_store_le32(self->outgoing + 12, (uint32_t)bytes);
    wb_store_le64(self->outgoing + 16, packet.number);
    wb_store_le64(self->outgoing + 24, packet.value);
    self->active_ns = wb_now_ns();
    if (!line->stream) {
        return sendto(line->fd, self->outgoing, bytes, MSG_DONTWAIT, &line->peer.any,
                      line->peer.length) > 0;
    }
    /* A stream that is writable takes a whole packet. */
    struct pollfd room = {.fd = line->fd, .events = POLLOUT};
    return poll(&room, 1, 0) == 1 && room.revents == POLLOUT &&
           send(line->fd, self->outgoing, bytes, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void wb_probe_send_train(wb_probe *self, const wb_probe_line *line, uint64_t train, size_t wagons)
{
    const wb_probe_packet wagon = {WB_PROBE_WAGON, WB_PROBE_TRAIN_BYTES, train, 0};
    for (size_t at = 0; at < WB_MIN(wagons, WB_PROBE_TRAIN_MAX) && wb_probe_send(self, line, wagon);
         at++) {
    }
}

/* A shaper lets the first wagons through at once, and a median passes over a sender's stalls. */
int64_t wb_probe_gap_ns(const wb_probe *self, uint64_t train)
{
    const size_t stride = wb_clamp(self->wagons / 2 / STRIDES, 1, LONGEST_STRIDE);
    double gaps[MOST_STRIDES];
    size_t count = 0;
    for (size_t at = self->wagons / 2; at + stride < self->wagons && count < WB_COUNT(gaps);
         at += stride) {
        gaps[count++] = (double)(self->wagon_ns[at + stride] - self->wagon_ns[at]) / (double)stride;
    }
    return train == self->train && count > 0 ? (int64_t)wb_estimate_median(gaps, count, 0).median
                                             : 0;
}

static void obey(wb_probe *self, wb_probe_line *line, wb_probe_packet packet, int64_t stamp_ns)
{
    const int64_t now = self->active_ns = wb_now_ns();
    wb_probe_packet answer = {WB_PROBE_ANSWER, packet.bytes, packet.number, (uint64_t)now};
    switch (packet.kind) {
    case WB_PROBE_ANSWER:
        if (packet.number == 0 && packet.bytes == CALL_BYTES) {
            memcpy(self->seen_as, line->bytes + HEADER_BYTES, WB_PROBE_HOST_MAX - 1);
        }
        if (packet.number == self->asked) {
            self->answer = packet;
            self->answered_ns = now;
        }
        return;
    case WB_PROBE_TRAIN:
        wb_probe_send_train(self, line, packet.number, packet.value);
        return;
    case WB_PROBE_WAGON:
        self->wagons = packet.number == self->train ? self->wagons : 0;
        self->train = packet.number;
        if (self->wagons < WB_PROBE_TRAIN_MAX) {
            self->wagon_ns[self->wagons++] = stamp_ns != 0 ? stamp_ns : now;
        }
        return;
    case WB_PROBE_CALL:
        wb_probe_host_of(&line->peer, (char *)self->outgoing + HEADER_BYTES);
        break;
    case WB_PROBE_GAP:
        answer.value = (uint64_t)wb_probe_gap_ns(self, packet.value);
        break;
    default:
        break;
    }
    wb_probe_send(self, line, answer);
}

static bool parse(const wb_probe *self, const uint8_t *bytes, wb_probe_packet *packet)
{
    *packet = (wb_probe_packet){(wb_probe_kind)wb_load_le32(bytes + 8), wb_load_le32(bytes + 12),
                                wb_load_le64(bytes + 16), wb_load_le64(bytes + 24)};
    return wb_load_le64(bytes) == self->token && packet->bytes >= HEADER_BYTES &&
           packet->bytes <= WB_PROBE_PACKET_MAX;
}

/* The kernel's time of arrival holds even when this process was late. */
static void read_datagram(wb_probe *self, wb_probe_line *line)
{
    wb_address from = {0};
    _Alignas(struct cmsghdr) uint8_t notes[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr header = {.msg_name = &from.any,
                            .msg_namelen = sizeof from.v6,
                            .msg_iov = &(struct iovec){line->bytes, sizeof line->bytes},
                            .msg_iovlen = 1,
                            .msg_control = notes,
                            .msg_controllen = sizeof notes};
    const ssize_t length = recvmsg(line->fd, &header, MSG_DONTWAIT);
    wb_probe_packet packet;
    if (length < HEADER_BYTES || !parse(self, line->bytes, &packet) || packet.bytes != length) {
        return;
    }
    struct timespec stamp = {0};
    if (CMSG_FIRSTHDR(&header) != NULL) {
        memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof stamp);
    }
    from.length = header.msg_namelen;
    line->peer = from;
    line->heard = true;
    obey(self, line, packet, stamp.tv_sec * WB_SECOND + stamp.tv_nsec);
}

static void read_stream(wb_probe *self, wb_probe_line *line)
{
    wb_probe_packet packet = {.bytes = HEADER_BYTES};
    bool sound = line->filled < HEADER_BYTES || parse(self, line->bytes, &packet);
    if (sound) {
        const ssize_t got =
            recv(line->fd, line->bytes + line->filled, packet.bytes - line->filled, MSG_DONTWAIT);
        sound = got > 0 || (got < 0 && wb_socket_would_block());
        line->filled += (size_t)WB_MAX(got, 0);
    }
    if (!sound) {
        line->refused = true;
        line->filled = 0;
    } else if (line->filled >= HEADER_BYTES && parse(self, line->bytes, &packet) &&
               line->filled == packet.bytes) {
        line->filled = 0;
        line->heard = true;
        obey(self, line, packet, 0);
    }
}

/* A stranger who called first gives way. */
static void accept_call(wb_probe *self)
{
    wb_probe_line *line = &self->lines[WB_TCP_IN];
    wb_address caller = {.length = sizeof caller.v6};
    const int fd = accept4(self->listener, &caller.any, &caller.length, SOCK_CLOEXEC);
    if (fd >= 0) {
        if (line->fd >= 0) {
            close(line->fd);
        }
        line->fd = fd;
        line->peer = caller;
        line->refused = false;
        line->filled = 0;
    }
}

wb_status wb_probe_listen(wb_probe *self, int64_t timeout_ns)
{
    const wb_link link = {.watch = self->context->watch, .error = &self->context->error};
    if (wb_link_beat(&link)) {
        return wb_link_stopped(&link);
    }
    struct pollfd inputs[WB_PROBE_WAYS + 1];
    for (size_t at = 0; at < WB_PROBE_WAYS; at++) {
        inputs[at] = (struct pollfd){self->lines[at].refused ? -1 : self->lines[at].fd, POLLIN, 0};
    }
    inputs[WB_PROBE_WAYS] =
        (struct pollfd){self->lines[WB_TCP_IN].heard ? -1 : self->listener, POLLIN, 0};
    const bool wakeful = wb_now_ns() - self->active_ns < WAKEFUL_NS;
    const struct timespec timeout = wb_timespec(wakeful ? 0 : WB_MIN(timeout_ns, 2 * WB_MS));
    if (ppoll(inputs, WB_COUNT(inputs), &timeout, NULL) <= 0) {
        return WB_OK;
    }
    for (size_t at = 0; at < WB_PROBE_WAYS; at++) {
        if (inputs[at].revents != 0) {
            (self->lines[at].stream ? read_stream : read_datagram)(self, &self->lines[at]);
        }
    }
    if (inputs[WB_PROBE_WAYS].revents != 0) {
        accept_call(self);
    }
    return WB_OK;
}
