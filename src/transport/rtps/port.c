#include "transport/rtps/port.h"

#include "base/memory.h"
#include "base/random.h"
#include "transport/socket/gso.h"
#include "transport/socket/stray_counter.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A sleep inside the receiving call ends at a scheduler tick, but costs no precise timer. The
 * socket's timeout is one of these, by whether the protocol has something due soon. */
#define SHORT_SLEEP_NS WB_MS
#define LONG_SLEEP_NS (20 * WB_MS)
#define LONGEST_TICK_NS (10 * WB_MS)

enum { PACKET_BYTES = 65536, JOIN_FROM_PARTS = 24 };

struct wb_rtps_port {
    wb_rtps_port_config config;
    wb_address peer; /* aimed anew for each use */
    int fd;
    /* Peers may send from any port, so sending has a connected socket of its own. */
    int connected_fd;
    wb_address sender; /* of the last packet, until the port keeps to one */
    wb_stray_counter strays;
    wb_rtps_locator connected;
    wb_offload offload;
    bool gso_refused;            /* on the path to some peer */
    size_t counted_header_bytes; /* see gso.h */
    int64_t sleep_ns;
    int send_errno;
    wb_random random;
    uint64_t injected_drops;
    struct mmsghdr messages[WB_RTPS_BURST_DATAGRAMS];
    uint8_t notes[WB_RTPS_BURST_DATAGRAMS][CMSG_SPACE(sizeof(uint16_t))]
        __attribute__((aligned(8)));
    _Alignas(WB_CACHE_LINE) uint8_t outgoing[PACKET_BYTES];
    _Alignas(WB_CACHE_LINE) uint8_t incoming[PACKET_BYTES];
};

wb_rtps_locator wb_rtps_locator_of(const wb_address *address)
{
    wb_rtps_locator locator = {.kind = WB_RTPS_UDP4, .port = wb_address_port(address)};
    if (address->any.sa_family == AF_INET6) {
        locator.kind = WB_RTPS_UDP6;
        memcpy(locator.address, &address->v6.sin6_addr, sizeof locator.address);
    } else {
        memcpy(locator.address + 12, &address->v4.sin_addr, 4);
    }
    return locator;
}

static bool has_address(const struct ifaddrs *interface, const wb_address *address)
{
    if (interface->ifa_addr == NULL || interface->ifa_addr->sa_family != address->any.sa_family) {
        return false;
    }
    wb_address own = *address;
    memcpy(&own.any, interface->ifa_addr, address->length);
    wb_address_set_port(&own, wb_address_port(address));
    const wb_rtps_locator locators[] = {wb_rtps_locator_of(&own), wb_rtps_locator_of(address)};
    return wb_rtps_same_locator(&locators[0], &locators[1]);
}

size_t wb_rtps_interface_datagram_bytes(const wb_address *local)
{
    enum { IPV4_UDP_HEADERS = 28, IPV6_UDP_HEADERS = 48 };
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0) {
        return SIZE_MAX;
    }
    struct ifreq request = {0};
    for (const struct ifaddrs *each = interfaces; each != NULL; each = each->ifa_next) {
        if (has_address(each, local)) {
            snprintf(request.ifr_name, sizeof request.ifr_name, "%s", each->ifa_name);
        }
    }
    freeifaddrs(interfaces);
    const int fd = socket(local->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return SIZE_MAX;
    }
    const bool known = ioctl(fd, SIOCGIFMTU, &request) == 0;
    close(fd);
    const int headers = local->any.sa_family == AF_INET6 ? IPV6_UDP_HEADERS : IPV4_UDP_HEADERS;
    return known ? (size_t)(request.ifr_mtu - headers) : SIZE_MAX;
}

/* The locator is of the peer's family, and an IPv6 scope stays as it is. */
static const wb_address *aim(wb_rtps_port *self, const wb_rtps_locator *locator)
{
    wb_address_set_port(&self->peer, (uint16_t)locator->port);
    if (self->peer.any.sa_family == AF_INET6) {
        memcpy(&self->peer.v6.sin6_addr, locator->address, sizeof locator->address);
    } else {
        memcpy(&self->peer.v4.sin_addr, locator->address + 12, 4);
    }
    return &self->peer;
}

static wb_status open_sockets(wb_rtps_port *self)
{
    wb_rtps_port_config *config = &self->config;
    WB_TRY(wb_socket_open_bound(&config->local, SOCK_DGRAM, &self->fd, config->error));
    wb_address any_port = config->local;
    wb_address_set_port(&any_port, 0);
    WB_TRY(wb_socket_open_bound(&any_port, SOCK_DGRAM, &self->connected_fd, config->error));
    wb_socket_ask_buffer(self->fd, SO_RCVBUF, config->buffer_bytes);
    wb_socket_ask_buffer(self->fd, SO_SNDBUF, config->buffer_bytes);
    wb_socket_ask_buffer(self->connected_fd, SO_SNDBUF, config->buffer_bytes);
    return WB_OK;
}

wb_status wb_rtps_port_open(const wb_rtps_port_config *config, wb_rtps_port **opened)
{
    wb_rtps_port *self = wb_alloc_resident(sizeof *self);
    if (self == NULL) {
        return wb_fail_memory(config->error);
    }
    self->config = *config;
    self->fd = self->connected_fd = -1;
    self->strays = WB_NO_STRAY_COUNTER;
    self->offload = WB_OFFLOAD_OFF;
    self->random.state = config->seed;
    const wb_status status = open_sockets(self);
    if (status != WB_OK) {
        wb_rtps_port_close(self);
        return status;
    }
    *opened = self;
    return WB_OK;
}

void wb_rtps_port_close(wb_rtps_port *port)
{
    if (port == NULL) {
        return;
    }
    wb_stray_counter_close(&port->strays);
    if (port->fd >= 0) {
        close(port->fd);
    }
    if (port->connected_fd >= 0) {
        close(port->connected_fd);
    }
    free(port);
}

/* Switches GRO on and gives NULL, or says why GSO cannot be had. */
static const char *try_gso(const wb_rtps_port *self, size_t datagram_bytes)
{
    if (datagram_bytes >
        wb_socket_unfragmented_bytes(self->connected_fd, self->peer.any.sa_family)) {
        return "a datagram is longer than the path's MTU; lower --opt datagram and fragment";
    }
    return wb_gso_enable(self->fd);
}

wb_status wb_rtps_port_connect(wb_rtps_port *port, const wb_address *peer, size_t datagram_bytes,
                               bool bulk)
{
    port->peer = *peer;
    if (connect(port->connected_fd, &peer->any, peer->length) != 0) {
        return wb_fail_errno(port->config.error, WB_FAILED, "cannot reach %s",
                             wb_address_format(peer).text);
    }
    port->connected = wb_rtps_locator_of(peer);
    const wb_offload wanted = bulk ? port->config.offload : WB_OFFLOAD_OFF;
    if (wanted == WB_OFFLOAD_OFF || wanted == WB_OFFLOAD_MMSG) {
        port->offload = wanted;
        return WB_OK;
    }
    const char *obstacle = try_gso(port, datagram_bytes);
    if (obstacle != NULL && wanted == WB_OFFLOAD_GSO) {
        return wb_fail(port->config.error, WB_UNSUPPORTED, "no GSO: %s", obstacle);
    }
    port->gso_refused |= obstacle != NULL;
    if (!port->gso_refused && port->offload != WB_OFFLOAD_GSO) {
        port->counted_header_bytes = wb_gso_counted_header_bytes(&port->config.local);
    }
    port->offload = port->gso_refused ? WB_OFFLOAD_MMSG : WB_OFFLOAD_GSO;
    return WB_OK;
}

void wb_rtps_port_set_data_peer(wb_rtps_port *port, const wb_rtps_locator *locator)
{
    if (!wb_rtps_same_locator(locator, &port->connected) &&
        connect(port->connected_fd, &aim(port, locator)->any, port->peer.length) == 0) {
        port->connected = *locator;
    }
}

wb_status wb_rtps_port_keep_to_sender(wb_rtps_port *port)
{
    if (port->strays.fd >= 0) {
        return WB_OK;
    }
    const wb_rtps_port_config *config = &port->config;
    WB_TRY(wb_stray_counter_take_socket(&port->strays, &config->local, &port->sender, &port->fd,
                                        config->error));
    wb_socket_ask_buffer(port->fd, SO_RCVBUF, config->buffer_bytes);
    port->sleep_ns = 0;
    if (port->offload == WB_OFFLOAD_GSO) {
        wb_gso_enable(port->fd);
    }
    return WB_OK;
}

static bool loses(wb_rtps_port *self)
{
    if (WB_LIKELY(self->config.loss == 0) ||
        wb_random_fraction(&self->random) >= self->config.loss) {
        return false;
    }
    self->injected_drops++;
    return true;
}

/* Says whether to try that send again. A refusal is the echo of an earlier datagram, sent before
 * the peer listened. A full queue, or a packet filter, is loss that the protocol repairs. */
static bool note_send_failure(wb_rtps_port *self)
{
    if (errno == ECONNREFUSED || errno == EINTR) {
        return true;
    }
    const bool outage = errno == ENETUNREACH || errno == EHOSTUNREACH || errno == ENETDOWN;
    if (!wb_socket_would_block() && errno != EPERM && !(outage && self->config.outlasts_outages)) {
        self->send_errno = errno;
    }
    return false;
}

/* Joining the parts here is cheaper than having the kernel read a scatter list. */
static size_t join(wb_rtps_port *self, const struct iovec *parts, size_t part_count)
{
    size_t length = 0;
    for (size_t at = 0; at < part_count; at++) {
        memcpy(self->outgoing + length, parts[at].iov_base, parts[at].iov_len);
        length += parts[at].iov_len;
    }
    return length;
}

static void send_one(wb_rtps_port *self, int fd, const wb_address *to, const struct iovec *parts,
                     size_t part_count)
{
    const size_t length = join(self, parts, part_count);
    while (sendto(fd, self->outgoing, length, 0, to != NULL ? &to->any : NULL,
                  to != NULL ? to->length : 0) < 0 &&
           note_send_failure(self)) {
    }
}

/* Makes one message of each run that GSO can cut up again: equal datagrams, and then perhaps one
 * shorter. Gives their number. */
static size_t group(wb_rtps_port *self, const wb_address *to, const wb_rtps_burst *burst)
{
    const struct iovec *parts = burst->parts;
    size_t count = 0;
    size_t room = 0; /* datagrams that the last message can still take */
    uint32_t segment_bytes = 0;
    for (size_t at = 0; at < burst->count; parts += burst->datagrams[at++].parts) {
        const wb_rtps_datagram datagram = burst->datagrams[at];
        if (loses(self)) {
            room = 0;
        } else if (room > 0 && datagram.bytes <= segment_bytes) {
            struct msghdr *message = &self->messages[count - 1].msg_hdr;
            if (message->msg_control == NULL) {
                wb_gso_set_segment(message, self->notes[count - 1], (uint16_t)segment_bytes);
            }
            message->msg_iovlen += datagram.parts;
            room = datagram.bytes == segment_bytes ? room - 1 : 0;
        } else {
            self->messages[count++].msg_hdr =
                (struct msghdr){.msg_name = to != NULL ? (void *)&to->any : NULL,
                                .msg_namelen = to != NULL ? to->length : 0,
                                .msg_iov = (struct iovec *)parts,
                                .msg_iovlen = datagram.parts};
            segment_bytes = datagram.bytes;
            const size_t most_bytes = wb_gso_max_bytes(segment_bytes, self->counted_header_bytes);
            room = self->offload == WB_OFFLOAD_GSO ? most_bytes / segment_bytes - 1 : 0;
        }
    }
    return count;
}

/* A message of many parts is joined, and so has to leave before the next such one. */
static void send_many(wb_rtps_port *self, int fd, const wb_address *to, const wb_rtps_burst *burst)
{
    const size_t count = group(self, to, burst);
    struct iovec joined = {.iov_base = self->outgoing};
    for (size_t done = 0; done < count;) {
        struct msghdr *message = &self->messages[done].msg_hdr;
        if (message->msg_iovlen >= JOIN_FROM_PARTS) {
            joined.iov_len = join(self, message->msg_iov, message->msg_iovlen);
            message->msg_iov = &joined;
            message->msg_iovlen = 1;
        }
        size_t end = done + 1;
        while (end < count && self->messages[end].msg_hdr.msg_iovlen < JOIN_FROM_PARTS) {
            end++;
        }
        const int sent = sendmmsg(fd, self->messages + done, (unsigned)(end - done), 0);
        done += sent > 0 ? (size_t)sent : !note_send_failure(self);
    }
}

static void send_burst(void *context, const wb_rtps_burst *burst)
{
    wb_rtps_port *self = context;
    int fd = self->connected_fd;
    const wb_address *to = NULL;
    if (!wb_rtps_same_locator(burst->to, &self->connected)) {
        fd = self->fd;
        to = aim(self, burst->to);
    }
    if (burst->count > 1 && self->offload != WB_OFFLOAD_OFF) {
        send_many(self, fd, to, burst);
        return;
    }
    const struct iovec *parts = burst->parts;
    for (size_t at = 0; at < burst->count; parts += burst->datagrams[at++].parts) {
        if (!loses(self)) {
            send_one(self, fd, to, parts, burst->datagrams[at].parts);
        }
    }
}

wb_rtps_sink wb_rtps_port_sink(wb_rtps_port *port)
{
    return (wb_rtps_sink){send_burst, port};
}

/* Gives the flags of the receiving call. */
static int prepare_wait(wb_rtps_port *self, int64_t timeout_ns, int64_t due_in_ns)
{
    if (timeout_ns <= 0 || due_in_ns <= 0) {
        return MSG_DONTWAIT;
    }
    const int64_t sleep_ns = WB_MIN(timeout_ns, due_in_ns) < LONG_SLEEP_NS + LONGEST_TICK_NS
                                 ? SHORT_SLEEP_NS
                                 : LONG_SLEEP_NS;
    if (timeout_ns < SHORT_SLEEP_NS + LONGEST_TICK_NS) {
        wb_socket_wait(self->fd, POLLIN, WB_MIN(timeout_ns, due_in_ns));
        return MSG_DONTWAIT;
    }
    if (sleep_ns != self->sleep_ns) {
        const struct timeval timeout = {.tv_usec = sleep_ns / WB_US};
        setsockopt(self->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        self->sleep_ns = sleep_ns;
    }
    return 0;
}

wb_rtps_packet wb_rtps_packet_of(const struct msghdr *message, size_t length)
{
    wb_rtps_packet packet = {message->msg_iov->iov_base, length, length};
    const struct cmsghdr *note = CMSG_FIRSTHDR(message);
    if (note != NULL && note->cmsg_type == UDP_GRO) {
        int bytes;
        memcpy(&bytes, CMSG_DATA(note), sizeof bytes);
        packet.segment_bytes = (size_t)bytes;
    }
    return packet;
}

wb_status wb_rtps_port_check(const wb_rtps_port *port)
{
    if (WB_LIKELY(port->send_errno == 0)) {
        return WB_OK;
    }
    errno = port->send_errno;
    return wb_fail_errno(port->config.error, WB_FAILED, "cannot send to %s%s",
                         wb_address_format(&port->peer).text,
                         port->offload == WB_OFFLOAD_GSO ? " with GSO (see --opt offload)" : "");
}

wb_status wb_rtps_port_read(wb_rtps_port *port, int64_t timeout_ns, int64_t due_in_ns,
                            wb_rtps_packet *packet)
{
    WB_TRY(wb_rtps_port_check(port));
    const int flags = prepare_wait(port, timeout_ns, due_in_ns);
    const bool coalesced = port->offload == WB_OFFLOAD_GSO;
    const bool named = port->strays.fd < 0;
    wb_rtps_segment_note note;
    struct msghdr message = {.msg_name = named ? &port->sender.any : NULL,
                             .msg_namelen = named ? port->config.local.length : 0,
                             .msg_iov = &(struct iovec){port->incoming, sizeof port->incoming},
                             .msg_iovlen = 1,
                             .msg_control = &note,
                             .msg_controllen = coalesced ? sizeof note : 0};
    const ssize_t length = coalesced
                               ? recvmsg(port->fd, &message, flags)
                               : recvfrom(port->fd, port->incoming, sizeof port->incoming, flags,
                                          message.msg_name, named ? &message.msg_namelen : NULL);
    if (length < 0) {
        return wb_socket_would_block()
                   ? WB_AGAIN
                   : wb_fail_errno(port->config.error, WB_FAILED, "cannot receive");
    }
    port->sender.length = message.msg_namelen;
    *packet = wb_rtps_packet_of(&message, (size_t)length);
    return WB_OK;
}

uint64_t wb_rtps_port_strays(wb_rtps_port *port)
{
    return wb_stray_counter_read(&port->strays);
}

int wb_rtps_port_fd(const wb_rtps_port *port)
{
    return port->fd;
}

const wb_address *wb_rtps_port_address(const wb_rtps_port *port)
{
    return &port->config.local;
}

size_t wb_rtps_port_buffer_bytes(const wb_rtps_port *port)
{
    return wb_socket_buffer_bytes(port->fd, SO_RCVBUF);
}

void wb_rtps_port_describe(const wb_rtps_port *port, const wb_describer *describer)
{
    static const char *const names[] = {
        [WB_OFFLOAD_GSO] = "gso+gro", [WB_OFFLOAD_MMSG] = "mmsg", [WB_OFFLOAD_OFF] = "off"};
    void *context = describer->context;
    describer->text(context, "offload", names[port->offload]);
    describer->number(context, "receive_buffer_bytes", (int64_t)wb_rtps_port_buffer_bytes(port));
    describer->counter(context, "kernel_drops", wb_socket_drops(port->fd));
    if (port->config.loss > 0) {
        describer->counter(context, "injected_drops", port->injected_drops);
    }
}
